//! Keeps events and secrets from other users and from Git.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// The files of a data folder, as Git's patterns. It may hold its owner's files too, and those are left alone.
const OWN_FILES: [&str; 11] = [
    "table.sqlite*",
    "setup.lock",
    "dev.lock",
    "dev.json",
    "landfall-environment",
    "console-token",
    "sam-env.json",
    "listen-*.json",
    "secret-*-??????.txt",
    ".tmp??????",
    "secrets/.tmp??????",
];
/// Its folders, each with the pattern of what Landfall puts there.
const OWN_FOLDERS: [(&str, &str); 4] =
    [("bodies", "?"), ("outbox", "*.jsonl"), ("secrets", "LANDFALL_*"), ("spill", "*")];

/// Creates `path` and the folders above it, for their owner alone.
pub(crate) fn create_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options with which a new file is its owner's alone.
pub fn options() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// A private file with all of `contents` on disk, ready to be renamed to `path`.
pub(crate) fn stage(path: &Path, contents: &[u8]) -> Result<NamedTempFile> {
    let folder = path.parent().context("a file has no folder")?;
    create_folder(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Puts a private file with `contents` at `path`, whole or not at all.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    Ok(stage(path, contents)?.persist(path).map(drop)?)
}

/// The text of the file at `path`, which is first made from `initial` if there is none.
pub fn read_or_create(path: &Path, initial: impl FnOnce() -> Result<String>) -> Result<String> {
    if !path.exists() {
        // If another process was first, its text stands.
        match stage(path, initial()?.as_bytes())?.persist_noclobber(path) {
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => return Err(failure.into()),
            _ => {}
        }
    }
    fs::read_to_string(path).with_context(|| path.display().to_string())
}

/// Writes where the owner asked, which may be a link, a device or a file that others could read so far.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let mut file = options().write(true).create(true).truncate(true).open(path)?;
    if file.metadata()?.is_file() {
        restrict(path)?;
    }
    Ok(file.write_all(contents)?)
}

/// Takes all access to `path` from everybody but its owner.
fn restrict(path: &Path) -> Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let restricted = fs::metadata(path).and_then(|found| match found.permissions().mode() {
            mode if mode & 0o077 == 0 => Ok(()),
            mode => fs::set_permissions(path, fs::Permissions::from_mode(mode & !0o077)),
        });
        // SQLite's files come and go as other processes open and close the table.
        if restricted.as_ref().is_err_and(|error| error.kind() != ErrorKind::NotFound) {
            restricted.with_context(|| format!("others can read {}, and that cannot be changed", path.display()))?;
        }
    }
    Ok(())
}

/// Whether `name` fits a `pattern` with Git's `*` and `?`.
fn fits(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| fits(rest, &name[skipped..])),
        ([wanted, rest @ ..], [first, others @ ..]) => [b'?', *first].contains(wanted) && fits(rest, others),
        _ => pattern.is_empty() && name.is_empty(),
    }
}

/// Restricts the entries of `folder` that fit one of `patterns`, and gives the names of the others.
fn restrict_entries(folder: &Path, patterns: &[&str]) -> Result<Vec<String>> {
    let mut others = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if patterns.iter().any(|pattern| fits(pattern.as_bytes(), name.as_bytes())) {
            restrict(&entry.path())?;
        } else {
            others.push(name);
        }
    }
    Ok(others)
}

/// Makes what Landfall keeps in the data folder at `path` private and ignored by Git, whoever made the folder.
pub(crate) fn protect(path: &Path) -> Result<()> {
    create_folder(path)?;
    let mut others = restrict_entries(path, &OWN_FILES)?;
    others.retain(|name| name != ".gitignore");
    for (name, pattern) in OWN_FOLDERS {
        let folder = path.join(name);
        if folder.is_dir() && restrict_entries(&folder, &[pattern, ".tmp??????"])?.is_empty() {
            restrict(&folder)?;
            others.retain(|other| other != name);
        }
    }
    // The folder that the owner works in will have the owner's files, even if it has none yet.
    let is_worked_in = std::env::current_dir()?.canonicalize()?.starts_with(path.canonicalize()?);
    if others.is_empty() && !is_worked_in {
        // A volume may belong to another user, and each thing in it is private by itself.
        _ = restrict(path);
        return ignore(path, vec!["*".into()]);
    }
    let in_folders = OWN_FOLDERS.map(|(name, pattern)| format!("/{name}/{pattern}"));
    ignore(path, OWN_FILES.map(|pattern| format!("/{pattern}")).into_iter().chain(in_folders).collect())
}

/// Adds to the folder's `.gitignore` those of `patterns` that it lacks.
fn ignore(folder: &Path, mut patterns: Vec<String>) -> Result<()> {
    let path = folder.join(".gitignore");
    let text = if path.exists() { String::from_utf8_lossy(&fs::read(&path)?).into_owned() } else { String::new() };
    patterns.retain(|pattern| !text.lines().any(|line| line == "*" || line == pattern));
    if patterns.is_empty() {
        return Ok(());
    }
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let addition = format!("{gap}# Landfall's events and secrets\n{}\n", patterns.join("\n"));
    Ok(File::options().create(true).append(true).open(&path)?.write_all(addition.as_bytes())?)
}
