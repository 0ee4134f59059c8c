//! `simulate COUNT [FIRST_SEED] [--dynoxide]` runs the simulation, and prints what it went through.

use std::time::Instant;

use anyhow::{Context, Result};
use landfall_tests::world::Backend;

fn main() -> Result<()> {
    let (flags, numbers): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument == "--dynoxide");
    let numbers = numbers.iter().map(|number| number.parse()).collect::<Result<Vec<u64>, _>>().unwrap_or_default();
    let count = numbers.first().context("usage: simulate COUNT [FIRST_SEED] [--dynoxide]")?;
    let (backend, first) =
        (if flags.is_empty() { Backend::Memory } else { Backend::Dynoxide }, numbers.get(1).unwrap_or(&0));
    let start = Instant::now();
    for (what, total) in landfall_tests::simulation::run_all(backend, *first..first + count)? {
        println!("{total:>10} {what}");
    }
    println!("{count} seeds kept every promise, at {:.1} a second.", *count as f64 / start.elapsed().as_secs_f64());
    Ok(())
}
