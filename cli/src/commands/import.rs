//! `landfall import`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use landfall_admin::import::{self, Effect, Export, Import};
use landfall_core::printable::{count, inline};

use super::setup;
use crate::options::Options;
use crate::output::report;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add Hookdeck's connections, and list what cannot be carried over
    Hookdeck {
        /// The API's JSON: each page of /connections and /transformations, and single sources or destinations
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
}

pub fn run(options: &Options, Command::Hookdeck { files }: Command) -> Result<()> {
    options.refuse_stack("import")?;
    ensure!(options.env.is_none(), "the command import adds to the base configuration; leave out --env");
    let mut export = Export::default();
    for file in files {
        let name = file.display().to_string();
        export.add(&name, &fs::read(&file).with_context(|| format!("cannot read {name}"))?)?;
    }
    let mut import = import::hookdeck(options.config_path(), &export)?;
    if !import.is_empty() {
        setup::save(options, &import.project, || import.write())?;
    }
    import.report.secrets.iter_mut().for_each(|step| step.command = options.command(&step.command));
    let mut row = serde_json::to_value(&import.report)?;
    row["transforms"] = import.files.keys().cloned().collect();
    Ok(report(options.json, &row, &describe(options, &import))?)
}

fn describe(options: &Options, Import { report, files, .. }: &Import) -> String {
    let mut lines = vec![format!(
        "Added {} and {} to {}.",
        count(report.sources.len(), "source", "sources"),
        count(report.destinations.len(), "destination", "destinations"),
        options.config_path().display()
    )];
    let state = |is_enabled| if is_enabled { "" } else { ", disabled" };
    lines
        .extend(report.sources.iter().map(|it| format!("  source {} ({}){}", it.name, it.provider, state(it.enabled))));
    for it in &report.destinations {
        lines.push(format!("  destination {}, from {}{}", it.name, it.sources.join(" and "), state(it.enabled)));
    }
    lines.extend(files.keys().map(|path| format!("  {path}")));
    if report.imported_before > 0 {
        lines.push(format!("{} imported before.", count(report.imported_before, "connection was", "connections were")));
    }

    for group in report.not_carried.chunk_by(|one, other| one.effect == other.effect) {
        lines.push(String::from(match group[0].effect {
            Effect::LeftOut => "\nLeft out:",
            Effect::Disabled => "\nWritten with enabled = false:",
            Effect::Differs => "\nCarried with a difference:",
        }));
        lines.extend(group.iter().map(|it| format!("  {}: {}.\n    To do: {}.", it.subject, it.problem, it.fix)));
    }
    if !report.secrets.is_empty() {
        lines.push("\nNo secret was copied. Run these, with --stack NAME for a deployed stack:".into());
        let width = report.secrets.iter().map(|step| step.command.len()).max().unwrap_or_default();
        lines.extend(report.secrets.iter().map(|step| format!("  {:width$}  # {}", step.command, inline(&step.what))));
    }
    if !report.destinations.is_empty() {
        lines.push(format!("\nNext: {}. For the move itself, see docs/guides/hookdeck.md.", options.command("check")));
    }
    lines.join("\n")
}
