//! What a million events cost, from the calls, item sizes, times and log lines of a hundred.

use anyhow::{Context, Result};
use landfall_config::{FUNCTION_MEMORY, PROCESSOR_MEMORY};
use serde_json::json;

use crate::report::Report;
use crate::report::Target::AtMost;
use crate::rig::capacity::{OBJECT_BYTES, READ_UNITS, TABLE_BYTES, Tally, WRITE_UNITS};
use crate::rig::events::{ORDERED, PLAIN, SMALL, webhook};
use crate::rig::lambda::{Function, Invocation};
use crate::rig::programs::Programs;
use crate::rig::stack::{Inbox, Stack};

const EVENTS: usize = 100;
const MINUTES_A_MONTH: f64 = 30.0 * 24.0 * 60.0;
const GB: f64 = (1 << 30) as f64;

const INVOCATIONS: &str = "invocations";
const GB_SECONDS: &str = "GB-seconds";
const LOG_BYTES: &str = "log bytes";
/// Lambda's receive and delete for each batch.
const POLLER_CALLS: &str = "receives and deletes";
/// CloudWatch bills this much more for each line.
const LINE_OVERHEAD: usize = 26;
/// Lambda's own START, END and REPORT lines.
const PLATFORM_LOG: usize = 270 + 3 * LINE_OVERHEAD;

/// Dollars for a million of each: us-east-1, first tier, x86_64, no free tier.
const PRICES: [(&str, &[(&str, f64)]); 5] = [
    ("DynamoDB", &[(WRITE_UNITS, 0.625), (READ_UNITS, 0.125)]),
    ("S3", &[("PutObject", 5.0), ("ListObjects", 5.0), ("GetObject", 0.4)]),
    ("SQS", &[("SendMessage", 0.4), (POLLER_CALLS, 0.4)]),
    ("Lambda", &[(INVOCATIONS, 0.2), (GB_SECONDS, 16.6667)]),
    ("logs", &[(LOG_BYTES, 0.5e6 / GB)]),
];
/// The same for keeping each byte a month. The table's is $0.25, and $0.20 more for point-in-time recovery.
const STORAGE_PRICES: [(&str, f64); 3] =
    [(TABLE_BYTES, 0.45e6 / GB), (OBJECT_BYTES, 0.023e6 / GB), (LOG_BYTES, 0.03e6 / GB)];

/// Dollars for a million times `tally`.
fn price(tally: &Tally, prices: &[(&str, f64)]) -> f64 {
    prices.iter().map(|(what, price)| tally.get(what) * price).sum()
}

fn total(tally: &Tally) -> f64 {
    PRICES.iter().map(|(_, prices)| price(tally, prices)).sum()
}

fn count_invocation(tally: &mut Tally, invocation: &Invocation, memory: u32) {
    let seconds = invocation.billed_time().as_micros().div_ceil(1000) as f64 / 1000.0;
    tally.add(INVOCATIONS, 1.0);
    tally.add(GB_SECONDS, seconds * f64::from(memory) / 1024.0);
    tally.add(LOG_BYTES, PLATFORM_LOG as f64);
}

fn log_bytes(functions: &[&Function]) -> Result<f64> {
    let logs = functions.iter().map(|function| function.log()).collect::<Result<String>>()?;
    Ok(logs.lines().map(|line| (line.len() + LINE_OVERHEAD) as f64).sum())
}

/// What one event uses, when the processor gets `batch` at a time.
fn usage(programs: &Programs, source: &'static str, size: usize, batch: usize) -> Result<Tally> {
    let stack = Stack::start(programs)?;
    let (ingest, processor) = (stack.open(Inbox::Fetched, &webhook(source, size, 0))?.0, stack.processor()?);
    let webhooks: Vec<_> = (1..=batch + EVENTS).map(|seed| webhook(source, size, seed)).collect();
    stack.deliver(&ingest, &processor, &webhooks[..batch])?;

    let (mut ran, logged_before) = (Tally::default(), log_bytes(&[&ingest, &processor])?);
    stack.aws.state().tally = Some(Tally::default());
    for webhooks in webhooks[batch..].chunks(batch) {
        for (turn, invocation) in stack.deliver(&ingest, &processor, webhooks)?.iter().enumerate() {
            count_invocation(&mut ran, invocation, if turn < batch { FUNCTION_MEMORY } else { PROCESSOR_MEMORY });
        }
        ran.add(POLLER_CALLS, 2.0);
    }
    ran.add(LOG_BYTES, log_bytes(&[&ingest, &processor])? - logged_before);
    let called = stack.aws.state().tally.take().context("nothing was counted")?;
    Ok(Tally(called.0.into_iter().chain(ran.0).map(|(what, amount)| (what, amount / EVENTS as f64)).collect()))
}

fn sweep_usage(programs: &Programs) -> Result<Tally> {
    let stack = Stack::start(programs)?;
    let (sweeper, _) = Function::start(stack.landfall("sweeper"), &json!({}))?;
    let logged_before = log_bytes(&[&sweeper])?;
    stack.aws.state().tally = Some(Tally::default());
    let invocation = sweeper.invoke(&json!({}))?;
    let mut tally = stack.aws.state().tally.take().context("nothing was counted")?;
    count_invocation(&mut tally, &invocation, FUNCTION_MEMORY);
    tally.add(LOG_BYTES, log_bytes(&[&sweeper])? - logged_before);
    Ok(tally)
}

fn amounts(tally: &Tally) -> String {
    let amount = |(what, amount): (&String, &f64)| format!("{} {what}", (amount * 1000.0).round() / 1000.0);
    tally.0.iter().map(amount).collect::<Vec<_>>().join(", ")
}

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    for (size, must, aim) in [(SMALL, 13.0, 8.0), (10 * SMALL, 16.0, 10.0)] {
        let deflated = miniz_oxide::deflate::compress_to_vec(webhook(PLAIN, size, 0).body.as_bytes(), 6).len();
        report.heading(&format!("A million events of {size} bytes ({deflated} deflated) to one HTTP destination"));
        for (source, kind, batch) in [(PLAIN, "unordered", 1), (PLAIN, "unordered", 10), (ORDERED, "ordered", 1)] {
            let tally = usage(programs, source, size, batch)?;
            let name = format!("{} KB, {kind}, in batches of {batch}", size / 1024);
            report.figure(&name, total(&tally), " dollars", AtMost(must, Some(aim)));
            let shares = PRICES.map(|(service, prices)| format!("{service} {:.2}", price(&tally, prices)));
            report.line("  of which", &shares.join(", "));
            report.line("  storage, apart", &format!("{:.2} a month", price(&tally, &STORAGE_PRICES)));
            report.line("  each event", &amounts(&tally));
        }
    }
    report.heading("The sweeper, with nothing to do");
    let tally = sweep_usage(programs)?;
    report.line("a month", &format!("{:.2} dollars", total(&tally) * MINUTES_A_MONTH / 1e6));
    report.line("  each run", &amounts(&tally));
    Ok(())
}
