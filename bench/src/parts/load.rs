//! Whether `landfall dev` and the commands that read everything slow down or grow as events are stored.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::report::Target::{AtLeast, AtMost};
use crate::report::{Report, Times};
use crate::rig::dev::{CONSOLE_TOKEN, Dev, Project, SENDERS};
use crate::rig::events::{PLAIN, SMALL, webhook};
use crate::rig::http::Message;
use crate::rig::process::Process;
use crate::rig::programs::Programs;

const WINDOW: usize = 10_000;
const TOTAL: usize = 100_000;

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading(&format!("landfall dev, with {SENDERS} senders that each wait only for their last answer"));
    let project = Project::new(programs)?;
    let (dev, mut stored, mut windows) = (project.dev()?, BTreeSet::new(), Vec::new());
    for first in (0..TOTAL).step_by(WINDOW) {
        let webhooks: Vec<_> = (first..first + WINDOW).map(|seed| webhook(PLAIN, SMALL, seed)).collect();
        let time = project.deliver_all(&dev, &webhooks)?;
        let (rate, memory) = (WINDOW as f64 / time.as_secs_f64(), dev.process.peak_memory()?);
        stored.extend(webhooks.into_iter().map(|webhook| webhook.id));
        let text = format!("{rate:.0} answered and delivered a second, peak {memory:.1} MB");
        report.line(&format!("up to {} events", stored.len()), &text);
        windows.push((rate, memory));
        if [WINDOW, TOTAL].contains(&stored.len()) {
            report.times("  the console's first page of events", &first_page(&dev)?);
            for command in ["events list", "events export"] {
                report.line(&format!("  {command}"), &read_all(&project, command, &stored)?);
            }
        }
    }
    let (first, last) = (windows[0], windows[windows.len() - 1]);
    report.figure("throughput, last ÷ first", last.0 / first.0, "×", AtLeast(0.8, None));
    report.figure("peak memory, last ÷ first", last.1 / first.1, "×", AtMost(1.25, None));

    thread::sleep(Duration::from_secs(1));
    ensure!(project.destination.arrivals.try_recv().is_err(), "an event was delivered twice");
    drop(dev);
    let unfinished = project.landfall("events list --state pending --json").output()?;
    ensure!(unfinished.status.success() && unfinished.stdout.is_empty(), "some events are still pending");
    report.line("lost, or delivered twice", "none");
    report.line("replay --force --yes", &read_all(&project, "replay --force --yes", &stored)?);
    Ok(())
}

fn first_page(dev: &Dev) -> Result<Times> {
    let bearer = format!("Bearer {CONSOLE_TOKEN}");
    let request =
        Message::new("GET /events HTTP/1.1", &[("host", "127.0.0.1"), ("authorization", &bearer)], "").to_bytes();
    let (mut connection, mut times) = (dev.connect()?, Times::default());
    for _ in 0..51 {
        let start = Instant::now();
        let page = connection.exchange(&request)?;
        times.push(start.elapsed());
        ensure!(str::from_utf8(&page.body)?.matches(r#"class="row""#).count() >= 50, "the first page is not full");
    }
    Ok(times)
}

/// The time and peak memory of a command that must give each of `stored` once.
fn read_all(project: &Project, command: &str, stored: &BTreeSet<String>) -> Result<String> {
    let (mut command, start) = (project.landfall(&format!("{command} --json")), Instant::now());
    let mut process = Process::start(command.stdout(Stdio::piped()).stderr(Stdio::null()))?;
    let (mut missing, mut memory) = (stored.iter().map(String::as_str).collect::<BTreeSet<_>>(), f64::NAN);
    for line in BufReader::new(process.0.stdout.take().context("there is no output")?).lines() {
        let row: Value = serde_json::from_str(&line?)?;
        ensure!(missing.remove(row["id"].as_str().unwrap_or_default()), "{command:?} repeats or invents {row}");
        if missing.len() % 500 == 0 {
            memory = process.peak_memory().unwrap_or(memory);
        }
    }
    ensure!(process.0.wait()?.success() && missing.is_empty(), "{command:?} left out {} events", missing.len());
    Ok(format!("{:.1?}, peak {memory:.1} MB", start.elapsed()))
}
