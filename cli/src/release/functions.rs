//! The functions' binaries: prebuilt where this release has them, and otherwise compiled from its source.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use landfall_admin::project::Layout;
use landfall_aws::variable;
use landfall_config::{PROCESSOR_BINARY, RELEASE_FILE};
use landfall_deploy::plan::Architecture;
use tempfile::TempDir;

use super::{RELEASE, is_own_source, repository, source_folder, tools};

/// Names a folder of prebuilt functions, in place of `functions` beside the command.
pub const FOLDER_VARIABLE: &str = "LANDFALL_FUNCTIONS";
const OWN_PROCESSOR: &str = "handlers-processor";
const NEEDS: &str = "compiling a function takes Rust and Cargo Lambda (pip install cargo-lambda)";

/// Where the prebuilt functions would be.
pub fn folder() -> Result<PathBuf> {
    match variable(FOLDER_VARIABLE) {
        Some(folder) => Ok(folder.into()),
        None => Ok(std::env::current_exe()?.canonicalize()?.with_file_name("functions")),
    }
}

/// The file of `binary`, if the project takes it prebuilt. One of another release may not read this one's configuration.
pub fn prebuilt(layout: &Layout, binary: &str, architecture: Architecture) -> Option<PathBuf> {
    let is_own = layout.is_clone || layout.has_handlers && binary == PROCESSOR_BINARY;
    let folder = folder().ok().filter(|_| !is_own)?;
    let is_same_release = fs::read_to_string(folder.join(RELEASE_FILE)).ok()?.trim() == RELEASE;
    Some(folder.join(architecture.name()).join(binary)).filter(|path| is_same_release && path.exists())
}

/// The bytes of `binary`, for the project with this `layout`.
pub fn get(layout: &Layout, binary: &str, architecture: Architecture) -> Result<Vec<u8>> {
    if let Some(path) = prebuilt(layout, binary, architecture) {
        return fs::read(&path).with_context(|| format!("cannot read {}", path.display()));
    }
    let target = std::path::absolute(layout.path("target"))?;
    fs::create_dir_all(&target).with_context(|| format!("cannot make {}", target.display()))?;
    // Under `sam build --parallel`, two of these would take one binary from under each other.
    let lock = File::create(target.join("landfall.lock"))?;
    lock.lock()?;

    let (mut cargo, output) = (tools::cargo(), TempDir::new_in(&target)?);
    cargo.args(["lambda", "build", "--release", "--lambda-dir"]).arg(output.path());
    cargo.arg(if architecture == Architecture::Arm64 { "--arm64" } else { "--x86-64" });
    let name = if layout.has_handlers && binary == PROCESSOR_BINARY {
        cargo.args(["--no-default-features", "--bin", OWN_PROCESSOR]).current_dir(layout.path("handlers"));
        OWN_PROCESSOR
    } else {
        // All at once, since the others come next.
        cargo.args(["--package", "landfall-functions"]).current_dir(source(layout, &target)?);
        if !layout.is_clone {
            cargo.arg("--locked").env("CARGO_TARGET_DIR", variable("CARGO_TARGET_DIR").map_or(target, Into::into));
        }
        binary
    };
    tools::run(&mut cargo, NEEDS)?;
    Ok(fs::read(output.path().join(name).join("bootstrap"))?)
}

/// A folder with the source that this command was built from, so that the functions have the handlers that it has.
fn source(layout: &Layout, target: &Path) -> Result<PathBuf> {
    if layout.is_clone {
        let root = std::path::absolute(layout.path("functions"))?.with_file_name("");
        ensure!(
            is_own_source(&root),
            "this command is not built from this clone; run: cargo run --bin landfall -- build"
        );
        return Ok(root);
    }
    let (Err(_), Some((url, revision))) = (source_folder(), repository()) else { return source_folder() };
    let (folder, need) = (target.join("landfall").join(revision), format!("the functions are built from {url}"));
    if !is_own_source(&folder) {
        _ = fs::remove_dir_all(&folder);
        tools::run(Command::new("git").args(["clone", "--quiet", "--no-checkout", "--", &url]).arg(&folder), &need)?;
        tools::run(Command::new("git").args(["checkout", "--quiet", revision]).current_dir(&folder), &need)?;
    }
    ensure!(is_own_source(&folder), "{revision} of {url} is not the source of this command; install it anew");
    Ok(folder)
}
