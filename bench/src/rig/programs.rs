//! Where the programs under test are.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Programs {
    /// The folder of Landfall's binaries
    #[arg(long)]
    pub binaries: PathBuf,
    /// The plain Rust peer
    #[arg(long)]
    pub rust_peer: PathBuf,
    /// A Python that has the Powertools peer's packages
    #[arg(long)]
    pub python: PathBuf,
}
