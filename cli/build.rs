//! Tells the command which source it was built from, so that it deploys only functions of the same.

#[path = "src/release/hash.rs"]
mod hash;

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let manifest_folder = env::var("CARGO_MANIFEST_DIR")?;
    let root = Path::new(&manifest_folder).parent().ok_or("the crate has no workspace")?;
    for input in hash::inputs(root)? {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    println!("cargo::rustc-env=LANDFALL_SOURCE_HASH={}", hash::of(root)?);
    println!("cargo::rustc-env=LANDFALL_SOURCE_FOLDER={}", root.display());
    // `dist/build` sets both for a release.
    if let Some((url, commit)) = fetched_by_cargo(root) {
        println!("cargo::rustc-env=LANDFALL_REPOSITORY={url}\ncargo::rustc-env=LANDFALL_REVISION={commit}");
    }
    Ok(())
}

/// The URL and the commit, if `root` is Cargo's own checkout: `git/checkouts/<name>/<commit>`, of `git/db/<name>`.
fn fetched_by_cargo(root: &Path) -> Option<(String, String)> {
    let checkouts = root.parent().filter(|_| root.join(".cargo-ok").exists())?;
    let database = checkouts.parent()?.with_file_name("db").join(checkouts.file_name()?);
    let fetched = fs::read_to_string(database.join("FETCH_HEAD")).ok()?;
    // "<commit>\t\t<url>", or "<commit>\t\tbranch 'main' of <url>".
    let origin = fetched.lines().next()?.rsplit('\t').next()?;
    let url = origin.split_once("' of ").map_or(origin, |(_, url)| url);
    let commit = Command::new("git").args(["rev-parse", "HEAD"]).current_dir(root).output().ok()?;
    commit.status.success().then(|| (url.into(), String::from_utf8_lossy(&commit.stdout).trim().into()))
}
