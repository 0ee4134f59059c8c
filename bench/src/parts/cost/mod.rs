//! What a million events cost, from the calls, item sizes, times and log lines of a hundred.

mod meter;
mod prices;

use std::thread::{self, sleep};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::report::Report;
use crate::report::Target::{self, AtMost};
use crate::rig::capacity::Tally;
use crate::rig::events::{ORDERED, PLAIN, SMALL, entity_step, webhook};
use crate::rig::parked;
use crate::rig::programs::Programs;
use crate::rig::stack::{DESTINATION_TIME, Stack};
use meter::Meter;
use prices::{PRICES, STORAGE_PRICES, price, total};

const EVENTS: usize = 100;
/// So few that all are parked before the first retry is due.
const BLOCKED_ENTITIES: usize = 25;
const MINUTES_A_MONTH: f64 = 30.0 * 24.0 * 60.0;
const IN_ORDER: &str = "in_order = true\n";
const SETTLE: &str = "settle = \"5s\"\n";

/// What one event uses, when its destination has `settings` and the processor gets `batch` at a time.
fn usage(programs: &Programs, source: &'static str, size: usize, batch: usize, settings: &str) -> Result<Tally> {
    let stack = Stack::start_with(programs, DESTINATION_TIME, settings)?;
    let webhooks: Vec<_> = (0..batch + EVENTS).map(|seed| webhook(source, size, seed)).collect();
    let (first, counted) = webhooks.split_at(batch);
    let mut meter = Meter::start(&stack, first)?;
    counted.chunks(batch).try_for_each(|webhooks| meter.send(webhooks))?;
    meter.drain()?;
    stack.destination.expect(counted)?;
    meter.finish(EVENTS)
}

/// What an entity uses whose first event fails once, and has `waiters` parked behind it until its retry.
fn blocked_usage(programs: &Programs, waiters: usize) -> Result<Tally> {
    let stack = Stack::start_with(programs, DESTINATION_TIME, &format!("{IN_ORDER}retry = [\"80s\"]\n"))?;
    let step = |step| (1..=BLOCKED_ENTITIES).map(move |entity| entity_step(SMALL, entity, step));
    let webhooks: Vec<_> = (0..=waiters).flat_map(step).collect();
    let mut meter = Meter::start(&stack, &[webhook(ORDERED, SMALL, 0)])?;
    stack.destination.answer_with(500);
    webhooks.chunks(1).try_for_each(|webhook| meter.send(webhook))?;
    stack.destination.expect(&webhooks[..BLOCKED_ENTITIES])?;
    stack.destination.answer_with(200);

    sleep(parked::AFTER + Duration::from_secs(1));
    meter.sweep()?;
    let parked = parked::count(&stack.aws.state().table)?;
    ensure!(parked == waiters * BLOCKED_ENTITIES, "the sweeper has parked {parked}");
    meter.drain()?;
    stack.destination.expect(&webhooks)?;
    meter.finish(BLOCKED_ENTITIES)
}

/// What a parked event uses from its receipt to its delivery, with the writes that it causes to the one in front.
fn parked_usage(programs: &Programs) -> Result<Tally> {
    // Side by side, since both mostly sleep.
    let (mut with, without) = thread::scope(|scope| {
        let without = scope.spawn(|| blocked_usage(programs, 0));
        anyhow::Ok((blocked_usage(programs, 1)?, without.join().ok().context("a run panicked")??))
    })?;
    without.0.iter().for_each(|(what, amount)| with.add(what, -amount));
    Ok(with)
}

fn sweep_usage(programs: &Programs) -> Result<Tally> {
    let stack = Stack::start(programs)?;
    let mut meter = Meter::start(&stack, &[webhook(PLAIN, SMALL, 0)])?;
    meter.sweep()?;
    meter.finish(1)
}

fn amounts(tally: &Tally) -> String {
    let amount = |(what, amount): (&String, &f64)| format!("{} {what}", (amount * 1000.0).round() / 1000.0);
    tally.0.iter().map(amount).collect::<Vec<_>>().join(", ")
}

fn row(report: &mut Report, name: &str, tally: &Tally, target: Target) {
    report.figure(name, total(tally), " dollars", target);
    let shares = PRICES.map(|(service, prices)| format!("{service} {:.2}", price(tally, prices)));
    report.line("  of which", &shares.join(", "));
    report.line("  storage, apart", &format!("{:.2} a month", price(tally, &STORAGE_PRICES)));
    report.line("  each event", &amounts(tally));
}

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    for (size, must, aim) in [(SMALL, 13.0, 8.0), (10 * SMALL, 16.0, 10.0)] {
        let deflated = miniz_oxide::deflate::compress_to_vec(webhook(PLAIN, size, 0).body.as_bytes(), 6).len();
        report.heading(&format!("A million events of {size} bytes ({deflated} deflated) to one HTTP destination"));
        for (source, kind, batch) in [(PLAIN, "unordered", 1), (PLAIN, "unordered", 10), (ORDERED, "ordered", 1)] {
            let name = format!("{} KB, {kind}, in batches of {batch}", size / 1024);
            row(report, &name, &usage(programs, source, size, batch, "")?, AtMost(must, Some(aim)));
        }
    }
    report.heading("A million ordered events of 2 KB, in batches of 1, to a destination that sorts them");
    let both = format!("{IN_ORDER}{SETTLE}");
    for (name, settings, must) in [("in_order", IN_ORDER, 17.5), ("settle", SETTLE, 21.0), ("both", &both, 21.0)] {
        row(report, name, &usage(programs, ORDERED, SMALL, 1, settings)?, AtMost(must, None));
    }
    row(report, "in_order, parked behind a retry", &parked_usage(programs)?, AtMost(43.0, None));

    report.heading("A million events of 2 KB, in batches of 1, from a source with one key");
    for (source, name, must) in [(PLAIN, "unordered, with a key", 13.0), (ORDERED, "ordered, with a key", 16.0)] {
        let key = format!("[sources.{source}.keys]\ncustomer = 'data.customer'\n");
        row(report, name, &usage(programs, source, SMALL, 1, &key)?, AtMost(must, None));
    }

    report.heading("The sweeper, with nothing to do");
    let tally = sweep_usage(programs)?;
    report.line("a month", &format!("{:.2} dollars", total(&tally) * MINUTES_A_MONTH / 1e6));
    report.line("  each run", &amounts(&tally));
    Ok(())
}
