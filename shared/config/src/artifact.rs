//! A configuration as files in a function's artifact.

use std::collections::BTreeMap;
use std::io;

use crate::values::hash;
use crate::{CONFIG_FILE, ConfigError, Project};

/// The file that says which release an artifact, or a folder of prebuilt functions, is of.
pub const RELEASE_FILE: &str = "landfall-release";

impl Project {
    /// The text of each file, by its path in an artifact.
    pub fn to_artifact(&self) -> BTreeMap<String, &str> {
        let named = self.files().named.iter().map(|(path, text)| (in_artifact(path), &**text));
        named.chain([(CONFIG_FILE.to_owned(), &*self.files().config)]).collect()
    }

    /// Reads it back. `read` is given a path in the artifact.
    pub fn from_artifact(read: impl Fn(&str) -> io::Result<String>) -> Result<Self, ConfigError> {
        let text = read(CONFIG_FILE).map_err(|cause| ConfigError::Unreadable { path: CONFIG_FILE.into(), cause })?;
        Self::build(CONFIG_FILE, &text, |path| read(&in_artifact(path)))
    }
}

/// A file keeps its path, unless that leaves the project's folder or means something else on another system.
fn in_artifact(path: &str) -> String {
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if path.split('/').all(is_plain) && [".json", ".js", ".mjs"].iter().any(|kind| path.ends_with(kind)) {
        path.into()
    } else {
        format!("files/{}", hash(path))
    }
}
