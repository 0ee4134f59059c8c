//! `simulate COUNT [FIRST_SEED]` runs the simulation, and prints what it went through.

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|number| number.parse()).collect();
    let numbers = numbers.unwrap_or_default();
    let (count, first) = (numbers.first().context("usage: simulate COUNT [FIRST_SEED]")?, numbers.get(1).unwrap_or(&0));
    for (what, total) in landfall_tests::simulation::run_all(*first..first + count)? {
        println!("{total:>10} {what}");
    }
    println!("{count} seeds kept every promise.");
    Ok(())
}
