//! `simulate COUNT [FIRST_SEED] [--dynoxide]` runs the simulation, and prints what it went through.

use landfall_tests::simulation;
use landfall_tests::world::Backend;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<()> {
    let (flags, numbers): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument == "--dynoxide");
    let backend = if flags.is_empty() { Backend::Memory } else { Backend::Dynoxide };
    simulation::report(&numbers, |seed| simulation::run(backend, seed))
}
