//! A hash of the source that the functions are built from. The build script has this file too.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};

const NOT_BUILT_IN: [&str; 3] = ["fuzz", "target", "tests"];

/// The files and folders under Landfall's `root` that go into the functions.
pub fn inputs(root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut inputs = vec![root.join("Cargo.toml"), root.join("Cargo.lock")];
    for folder in entries(&root.join("shared"))?.into_iter().filter(|it| it.is_dir()).chain([root.join("functions")]) {
        inputs
            .extend(entries(&folder)?.into_iter().filter(|path| !NOT_BUILT_IN.iter().any(|name| path.ends_with(name))));
    }
    Ok(inputs)
}

/// The same for any copy of that source, with whatever line ends Git has given it.
pub fn of(root: &Path) -> io::Result<String> {
    let (mut hash, mut next) = (Sha256::new(), inputs(root)?);
    while let Some(path) = next.pop() {
        hash.update(path.file_name().unwrap_or_default().as_encoded_bytes());
        if path.is_dir() {
            next.extend(entries(&path)?);
        } else {
            hash.update(fs::read(&path)?.into_iter().filter(|byte| *byte != b'\r').collect::<Vec<_>>());
        }
    }
    Ok(hash.finalize()[..5].iter().map(|byte| format!("{byte:02x}")).collect())
}

/// In order, without what editors and file managers leave.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    Ok(paths)
}
