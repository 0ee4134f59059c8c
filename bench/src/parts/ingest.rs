//! Ingest's time and memory. The contenders take turns, so that the machine's drift falls on all alike.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::report::Target::{AtLeast, AtMost};
use crate::report::{Report, Times};
use crate::rig::aws::PEER_TABLE;
use crate::rig::events::{PLAIN, SMALL, Webhook, webhook};
use crate::rig::http::{Connection, Message};
use crate::rig::programs::{Programs, Release};
use crate::rig::stack::{Inbox, Stack};

const WARM_UP: usize = 20;

/// The floor: one conditional put of the body on an open connection, unsigned, and written out beforehand.
fn bare_call(connection: &mut Connection<impl Read + Write>, webhook: &Webhook) -> Result<Duration> {
    let item = json!({"id": {"S": webhook.id}, "body": {"S": webhook.body}});
    let put = json!({"TableName": PEER_TABLE, "Item": item, "ConditionExpression": "attribute_not_exists(id)"});
    let request = Message::new("POST / HTTP/1.1", &[("x-amz-target", "DynamoDB_20120810.PutItem")], put.to_string());
    let (request, start) = (request.to_bytes(), Instant::now());
    let (response, time) = (connection.exchange(&request)?, start.elapsed());
    ensure!(response.subject() == "200", "the bare call got {}", response.start);
    Ok(time)
}

pub fn warm_answer(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading("A warm function's answer to 2 KB");
    let (stack, mut seeds) = (Stack::start(programs)?, 0..);
    let mut next = || webhook(PLAIN, SMALL, seeds.next().unwrap_or_default());
    let (mut connection, mut floor) = (stack.aws.connect()?, Times::default());
    let mut contenders = Vec::new();
    for inbox in [Inbox::Fetched, Inbox::PlainRust, Inbox::Python] {
        contenders.push((inbox, stack.open(inbox, &next())?.0, Times::default()));
    }
    let first = Stack::alone(programs, Release::First, PLAIN)?;
    let (earlier, mut earlier_times) = (first.open(Inbox::Fetched, &next())?.0, Times::default());
    for round in 0..WARM_UP + 500 {
        let keep = |times: &mut Times, time| (round >= WARM_UP).then(|| times.push(time));
        keep(&mut floor, bare_call(&mut connection, &next())?);
        for (_, function, times) in &mut contenders {
            keep(times, stack.send(function, &next())?.answer_time());
        }
        keep(&mut earlier_times, first.send(&earlier, &next())?.answer_time());
    }
    report.times("one bare call", &floor);
    for (inbox, function, times) in &contenders {
        report.times(inbox.name(), times);
        let (ratio, memory) = (times.median() / floor.median(), function.process.peak_memory()?);
        report.line("", &format!("{ratio:.2}× the bare call, in {memory:.1} MB"));
    }
    let (_, landfall, times) = &contenders[0];
    report.times("80f1a4b, secret fetched", &earlier_times);
    report.line("", &format!("{:.2}× the bare call", earlier_times.median() / floor.median()));
    // The bound leaves room for a slower host, where the stand-in's wait is a smaller part of the answer.
    report.figure("warm answer ÷ bare call", times.median() / floor.median(), "×", AtMost(1.25, Some(1.15)));
    report.figure("warm answer ÷ 80f1a4b", times.median() / earlier_times.median(), "×", AtMost(1.01, None));
    report.figure("peak memory", landfall.process.peak_memory()?, " MB", AtMost(20.0, Some(12.0)));
    Ok(())
}

pub fn cold_start(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading("From the start of the process to its first answer");
    let (stack, inboxes) = (Stack::start(programs)?, [Inbox::Given, Inbox::Fetched, Inbox::PlainRust, Inbox::Python]);
    let mut times = inboxes.map(|_| Times::default());
    for (seed, turn) in (0..inboxes.len()).cycle().take(31 * inboxes.len()).enumerate() {
        let (function, first) = stack.open(inboxes[turn], &webhook(PLAIN, SMALL, seed))?;
        times[turn].push(first.answered - function.started);
    }
    inboxes.iter().zip(&times).for_each(|(inbox, times)| report.times(inbox.name(), times));
    let [given, fetched, rust, python] = times.map(|times| times.median());
    report.figure("Python ÷ secret given", python / given, "×", AtLeast(30.0, Some(50.0)));
    report.figure("secret fetched ÷ plain Rust", fetched / rust, "×", AtMost(1.0, Some(0.6)));

    let stacks = [Stack::alone(programs, Release::Today, PLAIN)?, Stack::alone(programs, Release::First, PLAIN)?];
    for (inbox, calls) in [(Inbox::Fetched, 2), (Inbox::Given, 1)] {
        let mut times = [Times::default(), Times::default()];
        for (seed, turn) in (1000 * inbox as usize..).zip([0, 1].into_iter().cycle().take(2 * 101)) {
            let (function, first) = stacks[turn].open(inbox, &webhook(PLAIN, SMALL, seed))?;
            times[turn].push(first.answered - function.started);
        }
        let [today, first] = times.map(|times| times.median());
        report.line(&format!("{}, and 80f1a4b", inbox.name()), &format!("{today:.2} ms and {first:.2} ms"));
        report.figure(&format!("{} ÷ 80f1a4b", inbox.name()), today / first, "×", AtMost(1.05, Some(0.75)));
        let floor = bare_start(&stack, calls)?;
        report.line("  its calls alone, on a new connection", &format!("{floor:.2} ms, or {:.2}×", floor / first));
    }
    Ok(())
}

/// The floor of a start, in a process that is running already: one handshake and so many bare `calls` in turn.
fn bare_start(stack: &Stack<'_>, calls: usize) -> Result<f64> {
    let mut times = Times::default();
    for round in 0..31 {
        let webhooks = Vec::from_iter((0..calls).map(|call| webhook(PLAIN, SMALL, 1000 * (calls + call * 2) + round)));
        let (start, mut connection) = (Instant::now(), stack.aws.connect()?);
        webhooks.iter().try_for_each(|webhook| bare_call(&mut connection, webhook).map(drop))?;
        times.push(start.elapsed());
    }
    Ok(times.median())
}

pub fn large_bodies(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading("A warm function's answer to a large body");
    let (stack, mut seeds) = (Stack::start(programs)?, 0..);
    let mut next = |size| webhook(PLAIN, size, seeds.next().unwrap_or_default());
    let (ingest, _) = stack.open(Inbox::Fetched, &next(100_000))?;
    let mut medians = Vec::new();
    for (name, size) in [("20 KB", 10 * SMALL), ("100 KB", 100_000), ("1 MB", 1_000_000), ("4 MB", 4_000_000)] {
        let mut times = Times::default();
        for _ in 0..31 {
            times.push(stack.send(&ingest, &next(size))?.answer_time());
        }
        report.times(name, &times);
        medians.push(times.median());
    }
    report.figure("1 MB ÷ 100 KB", medians[2] / medians[1], "×", AtMost(10.0, None));
    report.figure("peak memory after them all", ingest.process.peak_memory()?, " MB", AtMost(64.0, Some(32.0)));
    Ok(())
}
