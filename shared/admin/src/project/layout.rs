//! What a project has beside its configuration.

use std::fs;
use std::path::{Path, PathBuf};

use landfall_deploy::terraform::PLAN_FILE;

/// What a project has beside its configuration.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The configuration file.
    pub config_path: PathBuf,
    /// Whether it is a clone of Landfall, and so builds the functions and the command from its own source.
    pub is_clone: bool,
    /// Whether it has a crate of the owner's handlers.
    pub has_handlers: bool,
    /// Whether it has the Terraform module.
    pub has_terraform: bool,
}

impl Layout {
    /// The manifest of the owner's crate.
    pub const HANDLERS: &str = "handlers/Cargo.toml";

    /// That of the project whose configuration is at `config_path`.
    pub fn of(config_path: &Path) -> Self {
        let manifest = |name| fs::read_to_string(config_path.with_file_name(name)).unwrap_or_default();
        Self {
            config_path: config_path.into(),
            is_clone: manifest("functions/Cargo.toml").contains("name = \"landfall-functions\""),
            has_handlers: manifest(Self::HANDLERS).contains("landfall-app"),
            has_terraform: config_path.with_file_name(PLAN_FILE).exists(),
        }
    }

    /// The files and folders that the owner's handlers are compiled from.
    pub(super) fn handlers_source(&self) -> &'static [&'static str] {
        match self {
            Self { has_handlers: true, .. } => &[Self::HANDLERS, "handlers/Cargo.lock", "handlers/src"],
            Self { is_clone: true, .. } => &["Cargo.lock", "shared/handlers/src"],
            _ => &[],
        }
    }

    /// Where the project has the file or folder called `name`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.config_path.with_file_name(name)
    }
}
