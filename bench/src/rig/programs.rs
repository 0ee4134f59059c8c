//! Where the programs under test are.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Programs {
    /// The folder of Landfall's binaries
    #[arg(long)]
    pub binaries: PathBuf,
    /// The folder of an earlier build's binaries, to compare ingest with
    #[arg(long)]
    pub before: Option<PathBuf>,
    /// The folder of the first release's `landfall`, to compare the commands with
    #[arg(long)]
    pub first: Option<PathBuf>,
    /// The plain Rust peer
    #[arg(long)]
    pub rust_peer: PathBuf,
    /// A Python that has the Powertools peer's packages
    #[arg(long)]
    pub python: PathBuf,
}
