//! A new project, as `landfall init` writes it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use jiff::Timestamp;
use landfall_config::{CONFIG_FILE, DEFAULT_ENVIRONMENT, Project};
use landfall_core::address;
use landfall_deploy::plan::Architecture;
use landfall_providers::Provider;
use toml_edit::{InlineTable, Value};

use super::layout::Layout;
use super::sources::with_source;
use super::{events, generated, samconfig};
use crate::error::require;
use crate::{Error, Result};

/// A folder that has other things in it may well have these, and a project does without its own.
const OPTIONAL: [&str; 2] = ["README.md", ".gitignore"];
/// The Terraform module takes 40, which leaves room for an environment's name.
const LONGEST_STACK_NAME: usize = 26;

/// What the owner has chosen.
pub struct Choices<'a> {
    /// Each gets a source of its name.
    pub providers: Vec<&'a Provider>,
    /// The owner's service.
    pub forward_to: Option<String>,
    /// Who hears the alarms.
    pub alarm_email: Option<String>,
    /// What a crate for the owner's handlers depends on, if there is to be one.
    pub rust: Option<Dependency>,
    /// Whether there is to be a Terraform module.
    pub terraform: bool,
}

/// Where Cargo finds this release of Landfall.
pub struct Dependency {
    /// The keys of its entry in `[dependencies]`.
    pub keys: Vec<(&'static str, String)>,
    /// Its `Cargo.lock`, so that the owner starts with the versions that it was tested with.
    pub lock: &'static str,
}

/// A project that is checked, and not written yet.
pub struct Starter {
    /// What its configuration says.
    pub project: Project,
    /// What it has.
    pub layout: Layout,
    /// The name of its stack.
    pub stack: String,
    /// The files to write, by their paths in its folder.
    pub files: Vec<(String, String)>,
    /// Those that the folder has already, and keeps.
    pub kept: Vec<(String, String)>,
}

/// Fails if `folder` has a project, so that this is known before the owner is asked anything.
pub fn check_unused(folder: &Path) -> Result<()> {
    let path = folder.join(CONFIG_FILE);
    require!(!exists(&path), "{} is there already, and init overwrites nothing; name another folder", path.display());
    Ok(())
}

/// The project for `folder`. `shipped` names the handlers that come with a provider, and `release` this Landfall.
pub fn prepare(folder: &Path, choices: &Choices<'_>, shipped: &[&str], release: &str) -> Result<Starter> {
    let config_path = folder.join(CONFIG_FILE);
    let text = configuration(&config_path, choices, shipped)?;
    let (project, stack) = (Project::parse(&text)?, stack_name(folder)?);
    let (has_handlers, has_terraform) = (choices.rust.is_some(), choices.terraform);
    let layout = Layout { config_path, is_clone: false, has_handlers, has_terraform };

    let source = choices.providers.first().map_or("<source>", |provider| provider.name);
    let mut files = vec![(CONFIG_FILE.into(), text)];
    files.extend(
        generated::render(&layout, &project, release, "", &[(DEFAULT_ENVIRONMENT.into(), stack.clone())].into())?.files,
    );
    files.extend(events::files(&project.environment(None)?, Timestamp::now())?);
    let mut readme = vec![include_str!("readme/start.md")];
    if let Some(dependency) = &choices.rust {
        files.extend(handlers(dependency));
        readme.push(include_str!("readme/handlers.md"));
    }
    readme.extend(choices.terraform.then_some(include_str!("readme/terraform.md")));
    let function = landfall_deploy::plan::logical_id("Source", source, "Function");
    let readme =
        readme.join("\n").replace("{stack}", &stack).replace("{source}", source).replace("{function}", &function);
    files.extend([("README.md".into(), readme), (".gitignore".into(), include_str!("gitignore").into())]);

    let (kept, files): (Vec<_>, Vec<_>) = files.into_iter().partition(|(name, _)| exists(&folder.join(name)));
    let needed: Vec<_> = kept.iter().map(|(name, _)| &**name).filter(|name| !OPTIONAL.contains(name)).collect();
    require!(
        needed.is_empty(),
        "{} has {} already, and init overwrites nothing; name another folder, as in: landfall init webhooks",
        folder.display(),
        needed.join(", ")
    );
    Ok(Starter { project, layout, stack, files, kept })
}

impl Starter {
    /// Writes it. If that fails, it takes back the files that it wrote.
    pub fn write(&self) -> Result<()> {
        let mut written: Vec<PathBuf> = Vec::new();
        let result = self.files.iter().try_for_each(|(name, text)| {
            let path = self.layout.path(name);
            let mut create = || {
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                let mut file = File::create_new(&path)?;
                written.push(path.clone());
                file.write_all(text.as_bytes())
            };
            create().with_context(|| format!("cannot write {}", path.display()))
        });
        Ok(result.inspect_err(|_| written.iter().for_each(|path| _ = fs::remove_file(path)))?)
    }
}

/// A link that leads nowhere counts too.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The destination `app`, for `url`.
pub fn destination(url: &str) -> Result<String> {
    let url = url.trim();
    let example = "write the service's URL as https://app.example.com/webhooks, or as http://localhost:3000/webhooks";
    let mut secure = address::parse(url, true).map_err(|_| Error::Refused(example.into()))?;
    let is_public_http = secure.scheme() == "http" && secure.set_scheme("https").is_ok();
    require!(
        !is_public_http || address::parse(secure.as_str(), false).is_err(),
        "over http, anybody on the way could read the events; give the service's https URL"
    );
    let private = match address::parse(url, false) {
        Ok(_) => "",
        Err(_) => "allow_private = true # a stack reaches only a public address, or one in its VPC\n",
    };
    Ok(format!("[destinations.app]\ntype = \"http\"\nurl = {}\n{private}", Value::from(url)))
}

/// The line of `[stack]` for `address`.
pub fn alarm_email(address: &str) -> Result<String> {
    let line = format!("alarm_email = {}\n", Value::from(address.trim()));
    let is_valid = Project::parse(&format!("[stack]\n{line}")).is_ok();
    require!(is_valid, "{:?} is not one e-mail address, such as oncall@example.com", address.trim());
    Ok(line)
}

fn configuration(path: &Path, choices: &Choices<'_>, shipped: &[&str]) -> Result<String> {
    let mut text = "# The one file that you edit. `landfall check` shows what it routes where.\n".to_owned();
    for provider in &choices.providers {
        text = with_source(path, &text, None, provider.name, provider, shipped)?.text;
    }
    text += "\n# Your service. It gets every event, unless you add a filter such as: events = [\"invoice.*\"]\n";
    text += &match &choices.forward_to {
        Some(url) => destination(url)?,
        None => destination("https://app.example.com/webhooks")?.lines().map(|line| format!("# {line}\n")).collect(),
    };
    if choices.rust.is_some() {
        text += "\n# The example in handlers/src/lib.rs.\n[destinations.ledger]\ntype = \"handler\"\nhandler = \"ledger\"\n";
    }
    text += &format!("\n[stack]\narchitecture = \"{}\"\n", Architecture::HOST);
    text += &match &choices.alarm_email {
        Some(address) => alarm_email(address)?,
        None => "# alarm_email = \"oncall@example.com\" # without it, the alarms reach nobody\n".into(),
    };
    Ok(text)
}

/// After the folder, so that two projects do not deploy over each other, nor over the owner's own stack of that name.
fn stack_name(folder: &Path) -> Result<String> {
    let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder)).context("the folder has no name")?;
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let own: Vec<_> = words.skip_while(|word| *word == samconfig::DEFAULT_STACK).collect();
    let whole = format!("{}-{}", samconfig::DEFAULT_STACK, if own.is_empty() { "inbox".into() } else { own.join("-") });
    Ok(whole[..whole.len().min(LONGEST_STACK_NAME)].trim_end_matches('-').into())
}

fn handlers(Dependency { keys, lock }: &Dependency) -> [(String, String); 5] {
    let mut entry = InlineTable::from_iter(keys.iter().map(|(key, value)| (*key, value.as_str())));
    entry.insert("default-features", false.into());
    let manifest = include_str!("handlers/manifest.toml").replace("\"{dependency}\"", &entry.to_string());
    [
        ("Cargo.toml", &*manifest),
        ("Cargo.lock", lock),
        ("src/lib.rs", include_str!("handlers/lib.rs")),
        ("src/bin/handlers-cli.rs", include_str!("handlers/cli.rs")),
        ("src/bin/handlers-processor.rs", include_str!("handlers/processor.rs")),
    ]
    .map(|(name, text)| (format!("handlers/{name}"), text.into()))
}
