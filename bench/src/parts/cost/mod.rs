//! What a million events cost, from the calls, item sizes, times and log lines of a hundred.

pub mod meter;

use std::thread::{self, sleep};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use landfall_config::cost::{self, Load, Standing, Usage};
use landfall_deploy::plan::Architecture::{Arm64, X86_64};

use crate::report::Report;
use crate::report::Target::AtMost;
use crate::rig::capacity::Tally;
use crate::rig::destination::Destination;
use crate::rig::events::{ORDERED, PLAIN, SMALL, entity_step, source, webhook};
use crate::rig::parked;
use crate::rig::programs::{Programs, Release};
use crate::rig::stack::{DESTINATION_TIME, Stack};
use meter::{Meter, usage};

const EVENTS: usize = 100;
/// So few that all are parked before the first retry is due.
const BLOCKED_ENTITIES: usize = 25;
const MINUTES_A_MONTH: f64 = 30.0 * 24.0 * 60.0;
const IN_ORDER: &str = "in_order = true\n";
const SETTLE: &str = "settle = \"5s\"\n";

/// How far `landfall cost` may be from what is counted, in per cent.
const MODEL_ERROR: f64 = 5.0;

/// A stream of events, and what it is to cost for a million on arm64.
struct Case {
    name: &'static str,
    source: &'static str,
    size: usize,
    batch: usize,
    /// They continue the destination's table.
    settings: String,
    must: f64,
    aim: Option<f64>,
}

impl Case {
    /// What one event uses.
    fn count(&self, stack: &Stack<'_>) -> Result<Tally> {
        let webhooks: Vec<_> = (0..self.batch + EVENTS).map(|seed| webhook(self.source, self.size, seed)).collect();
        let (first, counted) = webhooks.split_at(self.batch);
        let mut meter = Meter::start(stack, first)?;
        counted.chunks(self.batch).try_for_each(|webhooks| meter.send(webhooks))?;
        meter.drain()?;
        stack.destination.expect(counted)?;
        meter.finish(EVENTS)
    }

    /// Gives how far the model is off, in per cent.
    fn report(&self, programs: &Programs, report: &mut Report) -> Result<f64> {
        let stack = Stack::start_with(programs, DESTINATION_TIME, &self.settings)?;
        let (tally, config) = (self.count(&stack)?, stack.settings()?);
        row(report, self.name, &tally, self.must, self.aim);
        let load = Load { size: self.size, batch: self.batch as u32, answer_time: DESTINATION_TIME };
        let estimate = (load.usage(&config, &config.sources[self.source]) * 1e6).bill(Arm64);
        report.line("  landfall cost says", &format!("{:.2}", estimate.total()));
        if self.aim.is_some() {
            let first = self.count(&Stack::alone(programs, Release::First, self.source)?)?;
            report.line("  80f1a4b", &format!("{:.2}", for_a_million(usage(&first))));
        }
        Ok(100.0 * (estimate.total() / for_a_million(usage(&tally)) - 1.0).abs())
    }
}

fn for_a_million(each: Usage) -> f64 {
    (each * 1e6).bill(Arm64).total()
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

/// A month of four sources and one destination, with no events. Of five calm sweeps, four are light.
fn idle(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading("A month of an idle stack, with four sources and one destination");
    let others = ["cleff", "paddle", "svix"].map(|name| source(Release::Today, name) + "\n").concat();
    let text = |to: &Destination| format!("{}\n{others}{}", source(Release::Today, PLAIN), to.table());
    let (stack, mut mean) = (Stack::of(programs, Release::Today, DESTINATION_TIME, text)?, Usage::default());
    for (seed, name, pause, share) in [(0, "a sweep that looks at everything", 0, 0.2), (1, "a light one", 31, 0.8)] {
        let mut meter = Meter::start(&stack, &[webhook(PLAIN, SMALL, seed)])?;
        sleep(Duration::from_secs(pause));
        meter.sweep()?;
        let tally = meter.finish(1)?;
        report.line(name, &amounts(&tally));
        mean = mean + usage(&tally) * share;
    }
    let config = stack.settings()?;
    let [counted, estimated] = [mean, cost::sweep(&config)].map(|usage| (usage * MINUTES_A_MONTH).bill(Arm64).total());
    report.line("the sweeper", &format!("{counted:.2} dollars, and landfall cost says {estimated:.2}"));
    let parts = Standing::all(&config, Arm64, 0);
    report
        .line("the rest", &Vec::from_iter(parts.iter().map(|it| format!("{} {:.2}", it.name, it.dollars))).join(", "));
    let sum = |without: &str| {
        parts.iter().filter(|it| it.name != without).map(|it| it.dollars).sum::<f64>() + counted - estimated
    };
    report.figure("idle", sum(""), " dollars", AtMost(9.0, None));
    report.figure("idle, without the dashboard", sum("dashboard"), " dollars", AtMost(6.0, None));
    Ok(())
}

fn amounts(tally: &Tally) -> String {
    let amount = |(what, amount): (&String, &f64)| format!("{} {what}", (amount * 1000.0).round() / 1000.0);
    tally.0.iter().map(amount).collect::<Vec<_>>().join(", ")
}

fn row(report: &mut Report, name: &str, tally: &Tally, must: f64, aim: Option<f64>) {
    let [bill, on_x86] = [Arm64, X86_64].map(|architecture| (usage(tally) * 1e6).bill(architecture));
    report.figure(name, bill.total(), " dollars", AtMost(must, aim));
    report.line("  of which", &bill.services.map(|(service, dollars)| format!("{service} {dollars:.2}")).join(", "));
    report.line("  on x86_64, and storage for a month", &format!("{:.2}, and {:.2}", on_x86.total(), bill.storage));
    report.line("  each event", &amounts(tally));
}

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading("A million events to one HTTP destination, at the prices of arm64");
    let key = |source| format!("[sources.{source}.keys]\ncustomer = 'data.customer'\n");
    let (large, none) = (10 * SMALL, String::new);
    let cases = [
        ("2 KB", PLAIN, SMALL, 1, none(), 7.9, Some(7.5)),
        ("2 KB, in batches of 10", PLAIN, SMALL, 10, none(), 6.6, Some(5.5)),
        ("2 KB, ordered", ORDERED, SMALL, 1, none(), 9.7, Some(9.0)),
        ("20 KB", PLAIN, large, 1, none(), 12.1, Some(11.0)),
        ("20 KB, in batches of 10", PLAIN, large, 10, none(), 11.0, None),
        ("20 KB, ordered", ORDERED, large, 1, none(), 14.0, None),
        ("2 KB, with one key", PLAIN, SMALL, 1, key(PLAIN), 9.3, None),
        ("2 KB, ordered, with one key", ORDERED, SMALL, 1, key(ORDERED), 11.7, None),
        ("2 KB, with in_order", ORDERED, SMALL, 1, IN_ORDER.into(), 15.5, None),
        ("2 KB, with settle", ORDERED, SMALL, 1, SETTLE.into(), 18.5, None),
        ("2 KB, with both", ORDERED, SMALL, 1, format!("{IN_ORDER}{SETTLE}"), 18.5, None),
    ];
    let mut worst = 0.0_f64;
    for (name, source, size, batch, settings, must, aim) in cases {
        worst = worst.max(Case { name, source, size, batch, settings, must, aim }.report(programs, report)?);
    }
    report.figure("landfall cost, at its furthest from these", worst, "%", AtMost(MODEL_ERROR, None));
    row(report, "2 KB, with in_order, parked behind a retry", &parked_usage(programs)?, 40.0, None);
    idle(programs, report)
}
