//! Adding a source to `landfall.toml`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use landfall_config::Project;
use landfall_core::label::shorten;
use landfall_providers::Provider;
use toml_edit::{Array, InlineTable, Table, value};

use super::editing::{read, with_tables, write};
use crate::error::require;
use crate::{Error, Result};

/// A configuration that has a new source, and is not written yet.
pub struct NewSource {
    /// What it now says.
    pub project: Project,
    path: PathBuf,
    pub(super) text: String,
}

impl NewSource {
    /// Writes it.
    pub fn write(&self) -> Result<()> {
        Ok(write(&self.path, &self.text)?)
    }
}

/// The configuration at `path` with a source called `name`, and with whichever of the `shipped` handlers is its provider's.
pub fn add_source(
    path: &Path,
    environment: Option<&str>,
    name: &str,
    provider: &Provider,
    shipped: &[&str],
) -> Result<NewSource> {
    with_source(path, &read(path)?, environment, name, provider, shipped)
}

/// The same, if the file had `text`.
pub(super) fn with_source(
    path: &Path,
    text: &str,
    environment: Option<&str>,
    name: &str,
    provider: &Provider,
    shipped: &[&str],
) -> Result<NewSource> {
    landfall_config::check_name(name).map_err(Error::Refused)?;
    let config = Project::parse_at(path, text).and_then(|project| project.environment(environment))?;
    let is_taken = config.sources.contains_key(name) || config.disabled.sources.contains_key(name);
    require!(!is_taken, "there is a source called {name}; give this one another with --name");

    let under = |kind, name| environment.into_iter().flat_map(|env| ["env", env]).chain([kind, name]).collect();
    let mut tables = vec![(under("sources", name), source_table(provider))];
    // A shipped handler is named after its provider and what it keeps, as cleff-payouts is.
    let own = shipped.iter().find_map(|handler| {
        let kept = handler.strip_prefix(provider.name)?.strip_prefix('-')?;
        Some((*handler, format!("{}-{kept}", shorten(name, 39 - kept.len()))))
    });
    if let Some((handler, destination)) = &own {
        require!(
            !config.destinations.contains_key(destination) && !config.disabled.destinations.contains_key(destination),
            "there is a destination called {destination}; give the source another name with --name"
        );
        let keys =
            [("type", value("handler")), ("handler", value(*handler)), ("sources", value(Array::from_iter([name])))];
        tables.push((under("destinations", destination), Table::from_iter(keys)));
    }
    let text = with_tables(text, tables)?;
    let project =
        Project::parse_at(path, &text).context("adding the source would break the file, so it is unchanged")?;
    Ok(NewSource { project, path: path.into(), text })
}

fn source_table(provider: &Provider) -> Table {
    let mut table = Table::from_iter([("provider", provider.name)]);
    if let Some((keys, line)) = provider.suggested_keys().zip(table["provider"].as_value_mut()) {
        line.decor_mut().set_suffix(format!("\n# To find and erase events by these values:\n# {keys}"));
    }
    if provider.name == Provider::CUSTOM {
        // The commonest scheme, for the owner to edit.
        let signature =
            [("header", "X-Signature"), ("algorithm", "hmac-sha256"), ("encoding", "hex"), ("signed", "{body}")];
        table.extend([
            ("id", value("id")),
            ("type", value("type")),
            ("signature", value(InlineTable::from_iter(signature))),
        ]);
    }
    table
}
