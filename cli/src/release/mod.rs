//! Which Landfall this is, and where the functions and the source of that same one are.

pub mod functions;
mod hash;
pub mod tools;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use landfall_admin::project::starter::Dependency;
use url::Url;

/// The version, and a hash of the source, since builds between two releases share a version.
pub const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("LANDFALL_SOURCE_HASH"));
/// Where the source was when this was built.
const SOURCE_FOLDER: &str = env!("LANDFALL_SOURCE_FOLDER");

/// Whether the folder at `root` has the source that this was built from.
fn is_own_source(root: &Path) -> bool {
    hash::of(root).is_ok_and(|hash| hash == env!("LANDFALL_SOURCE_HASH"))
}

/// The Git repository, and the tag or commit in it, of a release or of a command from `cargo install --git`.
fn repository() -> Option<(String, &'static str)> {
    let (written, revision) = option_env!("LANDFALL_REPOSITORY").zip(option_env!("LANDFALL_REVISION"))?;
    let mut url = Url::parse(written).ok()?;
    // It goes into files that the owner commits.
    if url.scheme().starts_with("http") {
        _ = (url.set_username(""), url.set_password(None));
    }
    Some((url.into(), revision))
}

/// The folder that this was built from, if it is still as it was.
fn source_folder() -> Result<PathBuf> {
    ensure!(
        is_own_source(Path::new(SOURCE_FOLDER)),
        "this command was built from {SOURCE_FOLDER}, which has since changed or gone, so functions from there could \
         differ from it; in your clone of Landfall, run: cargo install --locked --path cli"
    );
    Ok(SOURCE_FOLDER.into())
}

/// What an owner's crate depends on to get this release.
pub fn dependency() -> Result<Dependency> {
    let keys = match repository() {
        Some((url, tag)) if tag.starts_with('v') => vec![("git", url), ("tag", tag.into())],
        Some((url, commit)) => vec![("git", url), ("rev", commit.into())],
        None => vec![("path", source_folder()?.join("app").display().to_string())],
    };
    Ok(Dependency { keys, lock: include_str!("../../../Cargo.lock") })
}
