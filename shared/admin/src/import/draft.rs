//! A project with what an import adds to it, before any of that is written.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use landfall_config::{Config, Project};
use toml_edit::{DocumentMut, Table};

use super::names::Names;
use super::report::ORIGIN;
use super::transform::Transform;
use crate::Result;
use crate::project::editing::{read, with_tables};

pub struct Draft<'a> {
    path: &'a Path,
    /// The project as it was.
    pub before: Config,
    document: DocumentMut,
    pub text: String,
    /// Every file that the configuration names.
    named: BTreeMap<String, String>,
    /// Those of them that are new.
    pub files: BTreeMap<String, String>,
}

impl<'a> Draft<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let text = read(path)?;
        let project = Project::parse_at(path, &text)?;
        let (document, named) = (text.parse().context("the configuration is not TOML")?, project.files().named.clone());
        Ok(Self { path, before: project.environment(None)?, document, text, named, files: BTreeMap::new() })
    }

    /// The one of `kind`, which is sources or destinations, that an earlier import made of Hookdeck's `id`.
    pub fn imported(&self, kind: &str, id: &str) -> Option<&str> {
        let mut names = self.document.get(kind)?.as_table()?.iter().map(|(name, _)| name);
        names.find(|name| self.origin(kind, name).is_some_and(|origin| origin.contains(&format!("({id})"))))
    }

    /// What the comment of an earlier import says that the table came from.
    pub fn origin(&self, kind: &str, name: &str) -> Option<&str> {
        let comments = self.document.get(kind)?.get(name)?.as_table()?.decor().prefix()?.as_str()?;
        comments.lines().find_map(|line| line.strip_prefix(ORIGIN))
    }

    /// A path that is free, or that has this very code.
    pub fn path_for(&self, transform: &Transform) -> String {
        let mut names = Names::default();
        loop {
            let name = names.next(&transform.name.to_lowercase());
            let file = format!("transforms/{name}.js");
            let on_disk = self.path.with_file_name(&file);
            let is_usable = match self.named.get(&file) {
                Some(code) => *code == transform.code,
                None => on_disk.symlink_metadata().is_err() || read(&on_disk).is_ok_and(|code| code == transform.code),
            };
            if is_usable {
                return file;
            }
            names.take(&name);
        }
    }

    /// What the project would be with one more table, and the file that this names.
    pub fn with(&self, kind: &str, name: &str, table: &Table, file: Option<(&str, &str)>) -> Result<Project> {
        let mut named = self.named.clone();
        named.extend(file.map(|(path, code)| (path.into(), code.into())));
        Ok(Project::parse_with(&with_tables(&self.text, vec![(vec![kind, name], table.clone())])?, &named)?)
    }

    pub fn add(&mut self, kind: &str, name: &str, mut table: Table, comment: &str) -> Result<()> {
        table.decor_mut().set_prefix(comment);
        self.text = with_tables(&self.text, vec![(vec![kind, name], table)])?;
        Ok(())
    }

    pub fn add_file(&mut self, path: &str, code: &str) {
        self.named.insert(path.into(), code.into());
        if !self.path.with_file_name(path).exists() {
            self.files.insert(path.into(), code.into());
        }
    }

    pub fn project(&self) -> Result<Project> {
        Ok(Project::parse_with(&self.text, &self.named)
            .context("the import would break the file, so it is unchanged")?)
    }
}
