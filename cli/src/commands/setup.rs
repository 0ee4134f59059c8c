//! `landfall add` and `template`: the commands that work on the project's files.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use landfall_admin::project::{add_source, generate, warnings_of_all};
use landfall_config::Project;
use landfall_deploy::sam::Loss;
use landfall_providers::{Provider, Scheme};
use serde_json::json;

use super::build;
use crate::options::Options;
use crate::output::{note, report, warn};
use crate::prompt::confirm;
use crate::release::RELEASE;

#[derive(clap::Args)]
pub struct AddArgs {
    /// One of `landfall providers`, or custom
    provider: String,
    /// The source's name, which ends its URL [default: the provider's]
    #[arg(long)]
    name: Option<String>,
}

#[derive(clap::Args)]
pub struct TemplateArgs {
    /// Write nothing, and fail if a file that this writes is out of date
    #[arg(long)]
    check: bool,
    /// Allow a change of `adopt` that gives a stack another table or bucket
    #[arg(long)]
    new_table: bool,
    /// Add the module for Terraform or OpenTofu, to a project that has none
    #[arg(long)]
    terraform: bool,
    /// Do not ask before a source's URLs are dropped
    #[arg(long)]
    yes: bool,
}

pub fn add(options: &Options, args: AddArgs) -> Result<()> {
    options.refuse_stack("add")?;
    let custom = Provider::custom(Default::default());
    let is_custom = args.provider == Provider::CUSTOM;
    let provider = if is_custom { &custom } else { super::providers::find(options, &args.provider)? };
    let name = args.name.as_deref().unwrap_or(provider.name);
    let path = options.config_path();
    let added = add_source(path, options.env.as_deref(), name, provider, &landfall_handlers::SHIPPED)?;
    save(options, &added.project, || added.write())?;

    let mut text = format!(
        "Added the source {name} to {}. It is served at /webhooks/{name} by dev at once, and by a stack once you deploy.\n\
         Its secret is {}. Store it with: {}",
        path.display(),
        provider.secret_help(),
        options.command(&format!("secret set {name}"))
    );
    if is_custom {
        text += "\nFirst edit its id, type and signature to match what the provider sends: see docs/guides/custom-providers.md.";
    }
    if provider.schemes.iter().any(Scheme::signs_url) {
        text +=
            &format!("\n{} signs the URL. Behind a proxy or a domain that changes it, set public_url.", provider.name);
    }
    text.extend(provider.note().map(|note| format!("\n{note}")));
    Ok(report(options.json, &json!({"source": name, "provider": provider.name}), &text)?)
}

/// Has `write` save `project`, and keeps any generated files current. Nothing is written if they cannot be made.
pub fn save(options: &Options, project: &Project, write: impl FnOnce() -> landfall_admin::Result<()>) -> Result<()> {
    let (layout, mut generated) = (options.layout(), None);
    if layout.has_terraform || layout.path("template.yaml").exists() {
        options.check_code(project)?;
        let generated = generated.insert(generate(&layout, project, RELEASE)?);
        review(&generated.losses(false, &options.command("template"))?, false)?;
    }
    write()?;
    if let Some(generated) = generated {
        generated.write()?;
        build::follow_module(&layout, project)?;
    }
    Ok(())
}

pub fn template(options: &Options, args: TemplateArgs) -> Result<()> {
    options.refuse_stack("template")?;
    let (mut layout, project) = (options.layout(), options.project_to_deploy()?);
    layout.has_terraform |= args.terraform;
    // One template serves every environment, so this only checks the name.
    project.environment(options.env.as_deref())?;
    let generated = generate(&layout, &project, RELEASE)?;
    warn(&warnings_of_all(&project));
    let (names, command) = (generated.stale(), options.command("template"));
    ensure!(!args.check || names.is_empty(), "out of date: {}; run: {command}", names.join(", "));
    review(&generated.losses(args.new_table, &command)?, args.yes)?;
    if !args.check {
        generated.write()?;
        build::follow_module(&layout, &project)?;
    }

    let text =
        if names.is_empty() { "template.yaml is up to date.".into() } else { format!("Wrote {}.", names.join(", ")) };
    Ok(report(options.json, &json!({"written": names}), &text)?)
}

/// Keeps a new template from taking a stack's data or URLs unnoticed.
fn review(losses: &[Loss], is_agreed: bool) -> Result<()> {
    warn(losses);
    if losses.iter().any(|loss| matches!(loss, Loss::Storage { new: None, .. })) {
        note("Deploy this with --disable-rollback, since a rollback deletes a new table with the events that it took.");
    }
    if losses.iter().any(|loss| !matches!(loss, Loss::Storage { .. })) && !is_agreed && io::stdin().is_terminal() {
        confirm("Write the template?", "written")?;
    }
    Ok(())
}
