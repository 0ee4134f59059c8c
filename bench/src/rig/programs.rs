//! Where the programs under test are.

use std::path::{Path, PathBuf};

/// Whose binaries run.
#[derive(Clone, Copy, PartialEq)]
pub enum Release {
    Today,
    /// 80f1a4b.
    First,
}

#[derive(clap::Args)]
pub struct Programs {
    /// The folder of Landfall's binaries
    #[arg(long)]
    pub binaries: PathBuf,
    /// The folder of an earlier build's binaries, to compare ingest with
    #[arg(long)]
    pub before: Option<PathBuf>,
    /// The folder of the first release's binaries, to compare with
    #[arg(long)]
    pub first: PathBuf,
    /// The plain Rust peer
    #[arg(long)]
    pub rust_peer: PathBuf,
    /// A Python that has the Powertools peer's packages
    #[arg(long)]
    pub python: PathBuf,
}

impl Programs {
    pub fn of(&self, release: Release) -> &Path {
        if release == Release::First { &self.first } else { &self.binaries }
    }
}
