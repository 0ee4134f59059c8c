//! Importing Hookdeck's connections. What cannot be carried exactly is reported, and is left out or disabled.

mod address;
mod destination;
mod draft;
mod export;
mod filter;
mod names;
mod pace;
mod report;
mod route;
mod source;
mod tables;
mod transform;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use landfall_config::Project;

use crate::Result;
use crate::error::require;
use crate::project::editing::write;
use draft::Draft;
pub use export::Export;
pub use report::{DestinationRow, Effect, Finding, Report, SecretStep, SourceRow};
use tables::Tables;

/// A project with Hookdeck's connections added. It is not written yet.
pub struct Import {
    /// What its configuration now says.
    pub project: Project,
    /// What was carried over, and what was not.
    pub report: Report,
    /// The new transforms, by their paths from the configuration's folder.
    pub files: BTreeMap<String, String>,
    path: PathBuf,
}

/// The configuration at `path`, which need not exist, with tables for `export` at its end.
pub fn hookdeck(path: &Path, export: &Export) -> Result<Import> {
    require!(!export.connections.is_empty(), "the files have no connection; give the answer of GET /connections");
    let mut tables = Tables { export, draft: Draft::open(path)?, report: Report::default() };
    tables.add_all()?;
    let Tables { draft, mut report, .. } = tables;
    report.not_carried.sort_by_key(|finding| finding.effect);
    Ok(Import { project: draft.project()?, report, files: draft.files, path: path.into() })
}

impl Import {
    /// Whether it adds anything.
    pub fn is_empty(&self) -> bool {
        self.report.sources.is_empty() && self.report.destinations.is_empty()
    }

    /// Writes the transforms, and then the configuration that names them.
    pub fn write(&self) -> Result<()> {
        self.files.iter().try_for_each(|(name, code)| write(&self.path.with_file_name(name), code))?;
        Ok(write(&self.path, &self.project.files().config)?)
    }
}
