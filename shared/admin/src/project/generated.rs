//! The files that follow from the configuration: SAM's, and the Terraform module.

use std::collections::BTreeMap;

use anyhow::Context;
use landfall_config::{CONFIG_FILE, DEFAULT_ENVIRONMENT, Project};
use landfall_deploy::plan::Plan;
use landfall_deploy::sam::{self, Loss, makefile};
use landfall_deploy::terraform;
use serde_json::Value;

use super::editing::{read, write};
use super::layout::Layout;
use super::samconfig;
use crate::error::{refuse, require};
use crate::{Error, Result};

const TEMPLATE: &str = "template.yaml";
const SAMCONFIG: &str = "samconfig.toml";

/// What the generated files should be. They are not written yet.
pub struct Generated {
    /// What they describe.
    pub plan: Plan,
    layout: Layout,
    template: Value,
    /// Those that are out of date, each with its right text.
    stale: Vec<(String, String)>,
}

/// What the files of `layout` should be under the release of Landfall that is called `release`.
pub fn generate(layout: &Layout, project: &Project, release: &str) -> Result<Generated> {
    let samconfig = read(&layout.path(SAMCONFIG))?;
    // Terraform would replace a stack whose name changed, so the module keeps its names whatever SAM's file says.
    let names = terraform::names_in(&read(&layout.path(terraform::PLAN_FILE))?);
    let Rendered { plan, files } = render(layout, project, release, &samconfig, &names)?;
    let mut stale = Vec::new();
    for (name, text) in files {
        let is_current =
            if name == SAMCONFIG { text == samconfig } else { sam::agrees(&read(&layout.path(&name))?, &text) };
        stale.extend((!is_current).then_some((name, text)));
    }
    let template = sam::build(&plan).map_err(|error| Error::Refused(error.to_string()))?;
    Ok(Generated { plan, layout: layout.clone(), template, stale })
}

pub(super) struct Rendered {
    plan: Plan,
    /// Each file's path and text.
    pub files: Vec<(String, String)>,
}

/// Every generated file. `given` has the names that some environments' stacks have already.
pub(super) fn render(
    layout: &Layout,
    project: &Project,
    release: &str,
    samconfig: &str,
    given: &BTreeMap<String, String>,
) -> Result<Rendered> {
    let refused = |error: &dyn std::error::Error| Error::Refused(error.to_string());
    let plan = project.to_plan().map_err(|error| refused(&error))?;
    let usual = given.get(DEFAULT_ENVIRONMENT).map_or(samconfig::DEFAULT_STACK, |name| name);
    let mut names = samconfig::stack_names(samconfig, &plan, usual).context("samconfig.toml is not valid TOML")?;
    let mut files = vec![
        (TEMPLATE.into(), sam::render(&plan).map_err(|error| refused(&error))?),
        (SAMCONFIG.into(), samconfig::updated(samconfig, &plan, &names)?),
    ];
    // Any other project names its release, so that no colleague's older command deploys it unnoticed.
    let (command, release) = match layout.is_clone {
        true => ("cargo run --quiet --bin landfall --", "this clone".into()),
        false => ("landfall", format!("Landfall {release}")),
    };
    let file = layout.config_path.file_name().unwrap_or_default().to_string_lossy();
    let is_plain = file.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    require!(is_plain, "a Makefile must name {file:?}, so give it a name of only letters, digits and -_.");
    let option = if file == CONFIG_FILE { String::new() } else { format!(" --config={file}") };
    files.extend(makefile::render(&format!("{command}{option}"), &release));
    if layout.has_terraform {
        names.extend(given.clone());
        files.extend(terraform::render(&plan, &names, &release));
    }
    Ok(Rendered { plan, files })
}

impl Generated {
    /// The names of the files that are out of date.
    pub fn stale(&self) -> Vec<&str> {
        self.stale.iter().map(|(name, _)| &**name).collect()
    }

    /// Those of them that a build must not go on with. What `samconfig.toml` says can be given to `sam` in other ways.
    pub fn stale_for_build(&self) -> Vec<&str> {
        self.stale().into_iter().filter(|name| *name != SAMCONFIG).collect()
    }

    /// What a stack of the saved template would lose. It fails on a change of table or bucket, unless that is allowed.
    /// `command` is the one that writes the template.
    pub fn losses(&self, allows_new_table: bool, command: &str) -> Result<Vec<Loss>> {
        let path = self.layout.path(TEMPLATE);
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
        Ok(self.stale.iter().try_for_each(|(name, text)| write(&self.layout.path(name), text))?)
    }
}
