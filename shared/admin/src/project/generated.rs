//! `template.yaml` and `samconfig.toml`, which follow from the configuration.

use landfall_config::DEFAULT_ENVIRONMENT;
use std::path::{Path, PathBuf};

use anyhow::Context;
use landfall_config::Project;
use landfall_deploy::sam::{self, Loss};
use serde_json::Value;
use toml_edit::{DocumentMut, Table, value};

use super::editing::{read, with_tables, write};
use crate::error::{refuse, require};
use crate::{Error, Result};

const TEMPLATE: &str = "template.yaml";
const SAMCONFIG: &str = "samconfig.toml";

/// The generated files that are out of date. They are not written yet.
pub struct Generated {
    config_path: PathBuf,
    template: Value,
    /// Each with its right text.
    stale: Vec<(&'static str, String)>,
}

/// What the files beside the configuration at `config_path` should be.
pub fn generate(config_path: &Path, project: &Project) -> Result<Generated> {
    let refused = |error: &dyn std::error::Error| Error::Refused(error.to_string());
    let plan = project.to_plan().map_err(|error| refused(&error))?;
    let (template, mut stale) = (sam::build(&plan).map_err(|error| refused(&error))?, Vec::new());
    let rendered = sam::render(&plan).map_err(|error| refused(&error))?;
    if !sam::agrees(&read(&config_path.with_file_name(TEMPLATE))?, &rendered) {
        stale.push((TEMPLATE, rendered));
    }
    let samconfig = with_every_environment(&read(&config_path.with_file_name(SAMCONFIG))?, project);
    stale.extend(samconfig.context("samconfig.toml is not valid TOML")?.map(|text| (SAMCONFIG, text)));
    Ok(Generated { config_path: config_path.into(), template, stale })
}

impl Generated {
    /// The names of the files.
    pub fn stale(&self) -> Vec<&'static str> {
        self.stale.iter().map(|(name, _)| *name).collect()
    }

    /// What a stack of the saved template would lose. It fails on a change of table or bucket, unless that is allowed.
    /// `command` is the one that writes the template.
    pub fn losses(&self, allows_new_table: bool, command: &str) -> Result<Vec<Loss>> {
        let path = self.config_path.with_file_name(TEMPLATE);
        let text = read(&path)?;
        let saved = match yaml_serde::from_str(text.trim_start_matches('\u{feff}')) {
            Ok(saved) => saved,
            Err(error) if text.contains("TableName") && !allows_new_table => refuse!(
                "{} cannot be read ({error}), so a change of table would go unnoticed. Restore the one that you last \
                 deployed, or run: {command} --new-table",
                path.display()
            ),
            Err(_) => return Ok(Vec::new()),
        };
        let losses = sam::losses(&saved, &self.template);
        let storage: Vec<_> =
            losses.iter().filter(|loss| matches!(loss, Loss::Storage { .. })).map(Loss::to_string).collect();
        require!(
            storage.is_empty() || allows_new_table,
            "nothing was written, since {}. Pending and failed events would stay behind, and providers' retries would \
             be delivered again. Put adopt back as it was. If you mean this, or that stack is not deployed, run: \
             {command} --new-table",
            storage.join(", and ")
        );
        Ok(losses)
    }

    /// Writes them.
    pub fn write(&self) -> Result<()> {
        Ok(self.stale.iter().try_for_each(|(name, text)| write(&self.config_path.with_file_name(name), text))?)
    }
}

/// `samconfig` with a section for each environment. None if it has them all.
fn with_every_environment(samconfig: &str, project: &Project) -> anyhow::Result<Option<String>> {
    let (existing, mut tables) = (samconfig.parse::<DocumentMut>()?, Vec::new());
    for name in project.environments().keys().filter(|name| !existing.contains_key(name)) {
        let stack = match name.as_str() {
            DEFAULT_ENVIRONMENT => "landfall".into(),
            name => format!("landfall-{}", name.replace('_', "-")),
        };
        let global =
            [("stack_name", stack), ("parameter_overrides", format!("Environment={name} Architecture=x86_64"))];
        let deploy = [
            ("capabilities", value("CAPABILITY_IAM CAPABILITY_AUTO_EXPAND")),
            ("resolve_s3", value(true)),
            ("fail_on_empty_changeset", value(false)),
        ];
        tables.push((vec![name.as_str(), "global", "parameters"], Table::from_iter(global)));
        tables.push((vec![name.as_str(), "deploy", "parameters"], Table::from_iter(deploy)));
    }
    // SAM reads no file without its version.
    let start = if existing.is_empty() { format!("{samconfig}\nversion = 0.1\n") } else { samconfig.into() };
    (!tables.is_empty()).then(|| with_tables(start.trim_start_matches('\n'), tables)).transpose()
}
