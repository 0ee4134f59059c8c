//! Whether `landfall dev` slows down or grows as events are stored.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::report::Target::{AtLeast, AtMost};
use crate::report::{Report, Times, quantile};
use crate::rig::dev::{CONSOLE_TOKEN, Dev, Project, SENDERS};
use crate::rig::events::{PLAIN, SMALL, webhook};
use crate::rig::http::Message;
use crate::rig::programs::{Programs, Release};

const WINDOW: usize = 10_000;
const TOTAL: usize = 100_000;
const ROUND: usize = 4000;
const ROUNDS: usize = 5;

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading(&format!("landfall dev, with {SENDERS} senders that each wait only for their last answer"));
    let project = Project::new(programs)?;
    let (dev, mut windows) = (project.dev()?, Vec::new());
    for first in (0..TOTAL).step_by(WINDOW) {
        let webhooks: Vec<_> = (first..first + WINDOW).map(|seed| webhook(PLAIN, SMALL, seed)).collect();
        let time = project.deliver_all(&dev, &webhooks)?;
        let (rate, memory) = (WINDOW as f64 / time.as_secs_f64(), dev.process.peak_memory()?);
        let stored = first + WINDOW;
        let text = format!("{rate:.0} answered and delivered a second, peak {memory:.1} MB");
        report.line(&format!("up to {stored} events"), &text);
        windows.push((rate, memory));
        if [WINDOW, TOTAL].contains(&stored) {
            report.times("  the console's first page of events", &first_page(&dev)?);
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
    Ok(())
}

/// The two releases take turns, each with its `dev` stopped while the other's runs.
pub fn rate(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading(&format!("Events answered and delivered a second by landfall dev, with {SENDERS} senders"));
    let projects = [Project::of(programs, Release::Today, "")?, Project::of(programs, Release::First, "")?];
    let mut rates = [Vec::new(), Vec::new()];
    for first in (0..).step_by(ROUND).take(ROUNDS) {
        let webhooks: Vec<_> = (first..first + ROUND).map(|seed| webhook(PLAIN, SMALL, seed)).collect();
        for (project, rates) in projects.iter().zip(&mut rates) {
            let dev = project.dev()?;
            rates.push(ROUND as f64 / project.deliver_all(&dev, &webhooks)?.as_secs_f64());
            // For the last results to be recorded.
            thread::sleep(Duration::from_secs(1));
        }
    }
    let [today, first] = rates.map(|rates| quantile(&rates, 0.5));
    report.line("today, and 80f1a4b", &format!("{today:.0} and {first:.0}"));
    report.figure("today ÷ 80f1a4b", today / first, "×", AtLeast(4.0, None));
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
