//! Hands a command over to the owner's own build of it, which has their handlers.

use std::process::ExitCode;

use anyhow::{Context, Result};
use landfall_admin::project::Layout;

use crate::release::{functions, tools};

/// Runs this process's arguments through the crate of the project with this `layout`.
pub fn run_own_command(layout: &Layout) -> Result<ExitCode> {
    let mut cargo = tools::cargo();
    cargo.args(["run", "--bin", "handlers-cli", "--manifest-path"]).arg(layout.path(Layout::HANDLERS));
    // A first build takes minutes, and shows its progress only on a terminal.
    cargo.args((!std::io::IsTerminal::is_terminal(&std::io::stderr())).then_some("--quiet"));
    cargo.arg("--").args(std::env::args_os().skip(1)).env(functions::FOLDER_VARIABLE, functions::folder()?);
    replace_process(cargo).context("cannot run cargo, which this needs to build the project's crate of handlers")
}

/// So that a signal reaches the command, and leaves nothing running.
#[cfg(unix)]
fn replace_process(mut command: std::process::Command) -> std::io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(&mut command))
}

#[cfg(not(unix))]
fn replace_process(mut command: std::process::Command) -> std::io::Result<ExitCode> {
    Ok(if command.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
