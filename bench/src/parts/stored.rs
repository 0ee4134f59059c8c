//! The commands over many stored events: a look-up by key, and those that go through them all.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::report::Target::{AtLeast, AtMost};
use crate::report::{Report, Times};
use crate::rig::dev::Project;
use crate::rig::events::{PLAIN, SMALL, webhook};
use crate::rig::process::Process;
use crate::rig::programs::{Programs, Release};

const SIZES: [usize; 3] = [1_000, 10_000, 100_000];
const LOOKUPS: usize = 51;
const READS: usize = 11;
const REPLAY: &str = "replay --force --yes";

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading("Commands over the events that landfall dev has delivered");
    let keys = format!("sources.{PLAIN}.keys.customer = 'data.customer'");
    let open = |release, settings| Project::of(programs, release, settings).map(Store::new);
    let (mut now, mut lookups, mut memory) = (open(Release::Today, &keys)?, vec![], vec![]);
    for size in SIZES {
        now.fill(now.ids.len()..size)?;
        lookups.push(now.look_up()?);
        report.times(&format!("events list --key, among {size}"), &lookups[lookups.len() - 1]);
        memory.push(now.run("events export")?.1);
    }
    report.figure("look-up, last ÷ first", lookups[2].median() / lookups[0].median(), "×", AtMost(2.0, None));
    report.figure("an export's peak memory, last ÷ second", memory[2] / memory[1], "×", AtMost(1.25, None));

    // A replay leaves its events pending, so the smaller one has a store of its own.
    let mut smaller = open(Release::Today, &keys)?;
    smaller.fill(0..SIZES[1])?;
    // The timed runs read only each line's id.
    for command in ["events list", "events export"] {
        ensure!(smaller.project.rows(command)?.len() == SIZES[1], "{command} has not given a JSON row for each event");
    }
    let smaller_replay = smaller.run(REPLAY)?.1;

    let mut stores = [now, open(Release::First, "")?];
    stores.iter_mut().try_for_each(|store| store.fill(store.ids.len()..SIZES[2]))?;
    for command in ["events list", "events export", REPLAY] {
        let (mut times, mut peaks) = ([Times::default(), Times::default()], [0.0; 2]);
        // A replay leaves nothing to replay.
        for turn in (0..stores.len()).cycle().take(stores.len() * if command == REPLAY { 1 } else { READS }) {
            let (time, peak) = stores[turn].run(command)?;
            times[turn].push(time);
            peaks[turn] = peak.max(peaks[turn]);
        }
        let text = |turn: usize| format!("{:.1} s, peak {:.1} MB", times[turn].median() / 1000.0, peaks[turn]);
        report.line(command, &text(0));
        if command == REPLAY {
            report.figure("  its memory ÷ that for a tenth", peaks[0] / smaller_replay, "×", AtMost(1.25, None));
        }
        report.line("  the first release", &text(1));
        let ratio = times[1].median() / times[0].median();
        report.figure(&format!("  {command}: faster by"), ratio, "×", AtLeast(4.0, None));
    }
    let pending = stores[0].run("events list --state pending");
    pending.map(drop).context("the replay has not started every event")
}

/// A data folder, and the events that are in it.
struct Store {
    project: Project,
    ids: BTreeSet<String>,
}

impl Store {
    fn new(project: Project) -> Self {
        Self { project, ids: BTreeSet::new() }
    }

    fn fill(&mut self, seeds: Range<usize>) -> Result<()> {
        let dev = self.project.dev()?;
        for seeds in Vec::from_iter(seeds).chunks(10_000) {
            let webhooks: Vec<_> = seeds.iter().map(|seed| webhook(PLAIN, SMALL, *seed)).collect();
            self.project.deliver_all(&dev, &webhooks)?;
            self.ids.extend(webhooks.into_iter().map(|webhook| webhook.id));
        }
        while !self.project.rows("events list --state pending")?.is_empty() {
            thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    /// The times of the whole command, each for another customer.
    fn look_up(&self) -> Result<Times> {
        let mut times = Times::default();
        for seed in (0..LOOKUPS).map(|number| number * self.ids.len() / LOOKUPS) {
            let event: Value = serde_json::from_str(&webhook(PLAIN, SMALL, seed).body)?;
            let (customer, start) = (event["data"]["customer"].as_str().unwrap_or_default(), Instant::now());
            let rows = self.project.rows(&format!("events list --key customer={customer}"))?;
            times.push(start.elapsed());
            ensure!(rows.len() == 1 && rows[0]["id"] == event["id"], "{customer} has {rows:?}");
        }
        Ok(times)
    }

    /// The time and peak memory of a command that must give each event once.
    fn run(&self, command: &str) -> Result<(Duration, f64)> {
        let (mut command, start) = (self.project.landfall(&format!("{command} --json")), Instant::now());
        let mut process = Process::start(command.stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let mut output = BufReader::with_capacity(64 * 1024, process.0.stdout.take().context("there is no output")?);
        let (mut line, mut ids, mut memory) = (String::new(), Vec::new(), f64::NAN);
        while output.read_line(&mut line)? > 0 {
            if ids.len() % 500 == 0 {
                memory = process.peak_memory().unwrap_or(memory);
            }
            // To parse or keep whole lines would take much of a core from the command.
            let id = line.split_once(r#""id":""#).and_then(|(_, rest)| rest.split('"').next());
            ids.push(id.filter(|_| line.ends_with("}\n")).with_context(|| format!("{line} is no row"))?.to_owned());
            line.clear();
        }
        ensure!(process.0.wait()?.success(), "{command:?} has failed");
        let (time, rows) = (start.elapsed(), ids.len());
        let is_each_once = rows == self.ids.len() && BTreeSet::from_iter(ids) == self.ids;
        ensure!(is_each_once, "{command:?} gave {rows} rows, or the wrong ones");
        Ok((time, memory))
    }
}
