//! `landfall add`, `template` and `providers`: the commands that work on the project's files.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use landfall_config::{Project, template};
use landfall_gateway::label::shorten;
use landfall_handlers::payouts;
use landfall_providers::catalog;
use serde_json::json;

use crate::output::{Table, note, report};
use crate::session::{Options, check_handlers};

#[derive(clap::Args)]
pub struct AddArgs {
    /// The provider; `landfall providers` lists them
    provider: String,
    /// The source's name, which ends its URL [default: the provider's]
    #[arg(long)]
    name: Option<String>,
}

#[derive(clap::Args)]
pub struct TemplateArgs {
    /// Write nothing, and fail if template.yaml or samconfig.toml is out of date
    #[arg(long)]
    check: bool,
}

/// A file that does not exist yet is empty.
fn read(path: &Path) -> Result<String> {
    if !path.exists() {
        return Ok(String::new());
    }
    fs::read_to_string(path).with_context(|| format!("cannot read {} as UTF-8 text", path.display()))
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// `text` and then `addition`, in the line endings that `text` has.
fn append(text: &str, addition: &str) -> String {
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let addition = format!("{gap}{}", if text.is_empty() { addition.trim_start() } else { addition });
    text.to_owned() + &if text.contains("\r\n") { addition.replace('\n', "\r\n") } else { addition }
}

pub fn add(options: &Options, args: AddArgs) -> Result<()> {
    options.refuse_stack("add")?;
    let known = || catalog::all().iter().map(|provider| provider.name).collect::<Vec<_>>().join(", ");
    let provider = catalog::find(&args.provider)
        .with_context(|| format!("there is no provider {:?}; use one of: {}", args.provider, known()))?;
    let name = args.name.as_deref().unwrap_or(provider.name);
    landfall_config::check_name(name).map_err(anyhow::Error::msg)?;
    let (path, text) = (options.config_path(), read(options.config_path())?);
    let config = Project::parse_at(path, &text)?.environment(options.env.as_deref())?;
    ensure!(!config.sources.contains_key(name), "there is a source called {name}; give this one another with --name");

    let table = options.env.as_ref().map(|env| format!("env.{env}.")).unwrap_or_default();
    let mut addition = format!("\n[{table}sources.{name}]\nprovider = \"{}\"\n", provider.name);
    if provider.name == "cleff" {
        addition += &format!(
            "\n[{table}destinations.{}-payouts]\ntype = \"handler\"\nhandler = \"{}\"\nsources = [\"{name}\"]\n",
            shorten(name, 32),
            payouts::NAME
        );
    }
    let text = append(&text, &addition);
    let project =
        Project::parse_at(path, &text).context("adding the source would break the file, so it is unchanged")?;
    let has_template = path.with_file_name("template.yaml").exists();
    let stale = if has_template { stale_files(path, &project)? } else { Vec::new() };
    write(path, &text)?;
    stale.iter().try_for_each(|(file, text)| write(&path.with_file_name(file), text))?;

    let text = format!(
        "Added the source {name} to {}. It is served at /webhooks/{name} once you restart or deploy.\n\
         Its secret is {}. Store it with: landfall secret set {name}",
        path.display(),
        provider.secret_help
    );
    Ok(report(options.json, &json!({"source": name, "provider": provider.name}), &text)?)
}

/// The generated files that are out of date, each with its right text.
fn stale_files(config_path: &Path, project: &Project) -> Result<Vec<(&'static str, String)>> {
    check_handlers(project)?;
    let mut stale = Vec::new();
    let rendered = template::render(project)?;
    if !template::agrees(&read(&config_path.with_file_name("template.yaml"))?, &rendered) {
        stale.push(("template.yaml", rendered));
    }
    let samconfig = read(&config_path.with_file_name("samconfig.toml"))?;
    let missing = template::missing_sam_sections(project, &samconfig).context("samconfig.toml is not valid TOML")?;
    if !missing.is_empty() {
        stale.push(("samconfig.toml", append(&samconfig, &missing)));
    }
    Ok(stale)
}

pub fn template(options: &Options, args: TemplateArgs) -> Result<()> {
    options.refuse_stack("template")?;
    let path = options.config_path();
    ensure!(path.exists(), "there is no {}; start one with: landfall add <provider>", path.display());
    let project = options.project()?;
    // One template serves every environment, so this only checks the name.
    project.environment(options.env.as_deref())?;
    let stale = stale_files(path, &project)?;
    let names: Vec<_> = stale.iter().map(|(file, _)| *file).collect();
    ensure!(!args.check || stale.is_empty(), "out of date: {}; run: landfall template", names.join(", "));
    stale.iter().try_for_each(|(file, text)| write(&path.with_file_name(file), text))?;

    let text = if stale.is_empty() {
        "template.yaml is up to date.".into()
    } else {
        format!("Wrote {}.", names.join(" and "))
    };
    report(options.json, &json!({"written": names}), &text)?;
    if !args.check && !path.with_file_name("functions").exists() {
        note("note: `sam build` compiles the folder functions, so run it in a clone of Landfall that has these files");
    }
    Ok(())
}

pub fn providers(options: &Options) -> Result<()> {
    let mut table = Table::new(options.json, ["PROVIDER", "SIGNATURE HEADER", "SAMPLES"]);
    for provider in catalog::all() {
        let (name, header, samples) = (provider.name, provider.scheme.header.as_str(), provider.sample_types);
        let row = json!({"name": name, "signature_header": header, "secret": provider.secret_help, "samples": samples});
        table.row(&row, [name, header, &samples.join(", ")])?;
    }
    Ok(table.flush()?)
}
