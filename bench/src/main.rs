//! Measures the release binaries on loopback. `bench/run` builds what it needs and starts it.

mod parts;
mod report;
mod rig;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use report::Report;
use rig::programs::Programs;

#[derive(Parser)]
struct Args {
    /// What to measure [default: all]
    parts: Vec<Part>,
    #[command(flatten)]
    programs: Programs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// A warm function's answer, against one bare call and the peers
    Answer,
    /// From a process's start to its first answer
    Start,
    /// Large bodies: time and memory
    Size,
    /// Ingest's answer, start and memory, against those of the build in --before
    Before,
    /// What a filter and a transform add to a delivery
    Scripts,
    /// The processor, with one message and with ten
    Batch,
    /// Calls, capacity and logs, at list prices
    Cost,
    /// What 20 destinations write, and what one that hangs costs another
    Destinations,
    /// A minute in which the table refuses, hangs or throttles
    Outage,
    /// `landfall dev`'s events a second, against the first release's
    Rate,
    /// From receipt to delivery in `landfall dev`
    Dev,
    /// `landfall dev` under load up to 100,000 events
    Load,
    /// A look-up by key among 100,000 events, and the commands that go through them all, against the first release's
    Stored,
    /// One entity's 200 held events, and its 2,000
    Order,
    /// What 1,000 entities that are blocked under `in_order` cost the others
    Blocked,
    /// Ordered events through kills and pauses
    Kills,
}

fn main() -> Result<ExitCode> {
    let Args { parts, programs } = Args::parse();
    let report = &mut Report::default();
    println!("These figures come from a stand-in on this machine, not from AWS.");
    for part in Part::value_variants().iter().filter(|part| parts.is_empty() || parts.contains(part)) {
        let measure = match part {
            Part::Answer => parts::ingest::warm_answer,
            Part::Start => parts::ingest::cold_start,
            Part::Size => parts::ingest::large_bodies,
            Part::Before => parts::before::measure,
            Part::Scripts => parts::scripts::measure,
            Part::Batch => parts::batch::measure,
            Part::Cost => parts::cost::measure,
            Part::Destinations => parts::destinations::measure,
            Part::Outage => parts::outage::measure,
            Part::Rate => parts::load::rate,
            Part::Dev => parts::dev::measure,
            Part::Load => parts::load::measure,
            Part::Stored => parts::stored::measure,
            Part::Order => parts::order::order_queue,
            Part::Blocked => parts::blocked::measure,
            Part::Kills => parts::order::kills,
        };
        measure(&programs, report)?;
    }
    Ok(report.conclude())
}
