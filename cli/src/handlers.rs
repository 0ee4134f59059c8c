//! Hands a command over to the owner's own build of it, which has their handlers.

use std::io::{self, IsTerminal};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use landfall_admin::project::Layout;

use crate::output::note;
use crate::release::{self, functions, tools};

/// The crate's release is the one that is deployed, so installing a newer command alone upgrades nothing.
pub fn note_other_release(layout: &Layout) {
    let manifest = std::fs::read_to_string(layout.path(Layout::HANDLERS)).unwrap_or_default();
    let Ok(own) = release::dependency() else { return };
    if let [_, (key, revision)] = &own.keys[..]
        && !manifest.contains(&format!("\"{revision}\""))
    {
        note(&format!(
            "note: the project runs the Landfall that {} names, which is not this one. To move to this one, give \
             landfall-app {key} = \"{revision}\" there",
            Layout::HANDLERS
        ));
    }
}

/// Runs this process's arguments through the crate of the project with this `layout`.
pub fn run_own_command(layout: &Layout) -> Result<ExitCode> {
    let mut cargo = tools::cargo();
    cargo.args(["run", "--bin", "handlers-cli", "--manifest-path"]).arg(layout.path(Layout::HANDLERS));
    // A first build takes minutes, and shows its progress only on a terminal.
    cargo.args((!io::stderr().is_terminal()).then_some("--quiet"));
    cargo.arg("--").args(std::env::args_os().skip(1)).env(functions::FOLDER_VARIABLE, functions::folder()?);
    replace_process(cargo).context("cannot run cargo, which this needs to build the project's crate of handlers")
}

/// So that a signal reaches the command, and leaves nothing running.
#[cfg(unix)]
fn replace_process(mut command: Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(&mut command))
}

#[cfg(not(unix))]
fn replace_process(mut command: Command) -> io::Result<ExitCode> {
    Ok(if command.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
