//! What an event's destinations cost each other: in bytes written, and in time if one hangs.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use landfall_config::MAX_DESTINATIONS;

use super::cost::meter::Meter;
use crate::report::Report;
use crate::report::Target::AtMost;
use crate::rig::aws::Aws;
use crate::rig::capacity::WRITTEN_BYTES;
use crate::rig::destination::Destination;
use crate::rig::dev::Project;
use crate::rig::events::{PLAIN, SMALL, Webhook, source, webhook};
use crate::rig::lambda::Function;
use crate::rig::programs::{Programs, Release};
use crate::rig::stack::{self, DESTINATION_TIME, Inbox, Stack};

const EVENTS: usize = 20;
/// The default `processor_concurrency`.
const PROCESSORS: usize = 4;
const TIMEOUT: &str = "timeout = '10s'\nretry = []\n";
/// Each of so many events, this far apart, so that they outlast the first attempts.
const STREAM: (usize, Duration) = (240, Duration::from_millis(50));

fn bytes_written(programs: &Programs, release: Release, destinations: usize) -> Result<f64> {
    let others = Destination::start(DESTINATION_TIME)?;
    let more = String::from_iter((1..destinations).map(|number| others.table_as(&format!("d{number}"))));
    let stack = Stack::of(programs, release, DESTINATION_TIME, |to| {
        format!("{}\n{}{more}", source(release, PLAIN), to.table())
    })?;
    let webhooks = Vec::from_iter((0..=EVENTS).map(|seed| webhook(PLAIN, SMALL, seed)));
    let mut meter = Meter::start(&stack, &webhooks[..1])?;
    webhooks[1..].chunks(1).try_for_each(|webhook| meter.send(webhook))?;
    stack.destination.expect(&webhooks[1..])?;
    ensure!(others.arrivals.try_iter().count() == (destinations - 1) * webhooks.len(), "not each was delivered once");
    Ok(meter.finish(EVENTS)?.get(WRITTEN_BYTES))
}

/// The longest time, in seconds, from when an event was sent until `well` had it.
fn longest_delay(well: &Destination, sent: &BTreeMap<String, Instant>) -> Result<f64> {
    let delay = |_| well.next().map(|it| (it.at - sent[&it.id]).as_secs_f64());
    Ok((0..sent.len()).map(delay).collect::<Result<Vec<_>>>()?.into_iter().fold(0.0, f64::max))
}

fn stream(
    mut send: impl FnMut(&Webhook) -> Result<()>,
    (count, pause): (usize, Duration),
) -> Result<BTreeMap<String, Instant>> {
    let one = |seed| {
        let (webhook, at) = (webhook(PLAIN, SMALL, seed), Instant::now());
        send(&webhook)?;
        sleep(pause.saturating_sub(at.elapsed()));
        Ok((webhook.id, at))
    };
    (1..=count).map(one).collect()
}

/// Lambda's poller for one processor of the fast lane. The slow lane's messages stay in their queue.
fn poll(aws: &Aws, processor: &Function, is_over: &AtomicBool) -> Result<()> {
    while !is_over.load(Relaxed) {
        let batch = aws.state().receive(true);
        if batch.is_empty() { sleep(Duration::from_millis(2)) } else { stack::process(processor, &batch).map(drop)? }
    }
    Ok(())
}

fn delay_on_a_stack(programs: &Programs, release: Release) -> Result<f64> {
    let hung = Destination::start(Duration::from_secs(60))?;
    let text = |to: &Destination| format!("{}\n{}{}{TIMEOUT}", source(release, PLAIN), to.table(), hung.table_as("d1"));
    let (stack, is_over) = (Stack::of(programs, release, Duration::ZERO, text)?, &AtomicBool::default());
    let (ingest, _) = stack.open(Inbox::Fetched, &webhook(PLAIN, SMALL, 0))?;
    stack.aws.state().queue.clear();
    let (processors, aws) = ((0..PROCESSORS).map(|_| stack.processor()).collect::<Result<Vec<_>>>()?, &stack.aws);
    thread::scope(|scope| {
        let pollers = Vec::from_iter(processors.into_iter().map(|it| scope.spawn(move || poll(aws, &it, is_over))));
        let sent = stream(|webhook| ingest.invoke(&webhook.lambda_event()).map(drop), STREAM);
        let delay = sent.and_then(|sent| longest_delay(&stack.destination, &sent));
        is_over.store(true, Relaxed);
        pollers.into_iter().try_for_each(|poller| poller.join().ok().context("a poller panicked")?).and(delay)
    })
}

fn delay_in_dev(programs: &Programs, release: Release) -> Result<f64> {
    let hung = Destination::start(Duration::from_secs(60))?;
    let project = Project::of(programs, release, &(hung.table_as("d1") + TIMEOUT))?;
    let dev = project.dev()?;
    let mut connection = dev.connect()?;
    let send = |webhook: &Webhook| webhook.check(&connection.exchange(&webhook.request().to_bytes())?.body);
    // Faster, since it has room for more batches.
    longest_delay(&project.destination, &stream(send, (5 * STREAM.0, STREAM.1 / 5))?)
}

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading("The bytes that one event of 2 KB has written to the table");
    let of = |release| {
        anyhow::Ok([bytes_written(programs, release, 1)?, bytes_written(programs, release, MAX_DESTINATIONS)?])
    };
    let ([one, many], [first_one, first_many]) = (of(Release::Today)?, of(Release::First)?);
    report.line("with 1 destination, and with 20", &format!("{one:.0} and {many:.0}"));
    report.figure("20 ÷ 1", many / one, "×", AtMost(8.0, None));
    report.line("  80f1a4b", &format!("{:.2}×", first_many / first_one));

    report.heading("From an event's sending to a healthy destination, at the most, while another hangs for 10 s");
    for (name, delay) in [("on a stack", delay_on_a_stack as fn(_, _) -> _), ("in landfall dev", delay_in_dev)] {
        report.figure(name, delay(programs, Release::Today)?, " s", AtMost(1.0, None));
        report.line("  80f1a4b", &format!("{:.2} s", delay(programs, Release::First)?));
    }
    Ok(())
}
