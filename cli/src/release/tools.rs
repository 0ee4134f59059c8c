//! Running Cargo and Git.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Cargo, as if it were run from the shell.
pub fn cargo() -> Command {
    let mut cargo = Command::new("cargo");
    // `cargo run` has set these, and build scripts that watch them would have everything built anew.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|start| name.to_string_lossy().starts_with(start)) {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Runs `command`, whose own messages go to standard error. `need` says what it is for, should it be missing.
pub fn run(command: &mut Command, need: &str) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command.stdout(std::io::stderr()).status().with_context(|| format!("cannot run {program}; {need}"))?;
    ensure!(status.success(), "{program} has failed, as it says above; {need}");
    Ok(())
}
