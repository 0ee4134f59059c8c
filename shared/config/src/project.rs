//! The whole file: the base configuration and each environment laid over it.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;
use toml::de::DeTable;

use crate::destination::RawDestination;
use crate::error::{Mistake, unknown};
use crate::source::RawSource;
use crate::stack::RawStack;
use crate::values::{Name, ReadFile, distinct};
use crate::{Config, ConfigError, Destination, Disabled, ScriptError, environment, fingerprints, shape};

/// The name of the configuration that no `[env.<name>]` table overrides.
pub const DEFAULT_ENVIRONMENT: &str = "default";

/// What a project calls its configuration.
pub const CONFIG_FILE: &str = "landfall.toml";
/// With its attempt logs full, an event for this many destinations still fits a DynamoDB item.
pub const MAX_DESTINATIONS: usize = 20;
/// Each source takes at least eleven of a stack's 500 resources.
pub const MAX_SOURCES: usize = 40;
/// `Fn::Or` joins at most ten conditions.
const MAX_ENVIRONMENTS: usize = 10;

/// A checked `landfall.toml`, with all its environments.
#[derive(Clone, Debug)]
pub struct Project {
    environments: BTreeMap<String, Config>,
    files: Files,
    file_name: String,
}

/// The text of a configuration and of the files that it names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files {
    /// `landfall.toml`.
    pub config: String,
    /// Schemas and transforms, by the path that the configuration gives.
    pub named: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawConfig {
    #[serde(default)]
    sources: BTreeMap<Spanned<Name>, RawSource>,
    #[serde(default)]
    destinations: BTreeMap<Spanned<Name>, RawDestination>,
    #[serde(default)]
    stack: RawStack,
    #[serde(default)]
    env: BTreeMap<Spanned<Name>, IgnoredAny>,
}

impl Project {
    /// Reads the file at `path` and the files that it names.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let text =
            std::fs::read_to_string(path).map_err(|cause| ConfigError::Unreadable { path: path.into(), cause })?;
        Self::parse_at(path, &text)
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse_at(path: &Path, text: &str) -> Result<Self, ConfigError> {
        let read = |name: &str| std::fs::read_to_string(path.with_file_name(name));
        Self::build(&path.display().to_string(), text, read)
    }

    /// Reads a configuration that names no other file.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        Self::parse_with(text, &BTreeMap::new())
    }

    /// Reads a configuration whose other files are in `named`, by their paths.
    pub fn parse_with(text: &str, named: &BTreeMap<String, String>) -> Result<Self, ConfigError> {
        Self::build(CONFIG_FILE, text, |path| named.get(path).cloned().ok_or(io::ErrorKind::NotFound.into()))
    }

    /// Everything that was read.
    pub fn files(&self) -> &Files {
        &self.files
    }

    /// Every environment by name, with the default one and any that [`Project::environment`] refuses.
    pub fn environments(&self) -> &BTreeMap<String, Config> {
        &self.environments
    }

    /// The settings of the environment `name`, or of the default one.
    pub fn environment(&self, name: Option<&str>) -> Result<Config, ConfigError> {
        let name = name.unwrap_or(DEFAULT_ENVIRONMENT);
        let config = self.environments.get(name).ok_or_else(|| ConfigError::UnknownEnvironment {
            name: name.into(),
            known: self.environments.keys().cloned().collect::<Vec<_>>().join(", "),
        })?;
        match config.refusal.clone() {
            Some(mistake) => Err(mistake.locate(&self.file_name, &self.files.config)),
            None => Ok(config.clone()),
        }
    }

    /// Fails if a destination names a handler that is not `known`.
    pub fn check_handlers(&self, known: &[&str]) -> Result<(), ConfigError> {
        let all =
            self.environments.values().flat_map(|it| it.destinations.values().chain(it.disabled.destinations.values()));
        let mut named = all.filter_map(|destination| destination.sink.handler());
        let Some(handler) = named.find(|handler| !known.contains(&&*handler.name)) else { return Ok(()) };
        let problem = unknown("handler", &handler.name, known.iter().copied());
        let message = format!("{problem} (to add your own, see docs/guides/handlers.md)");
        Err(Mistake { span: handler.span.clone(), message }.locate(&self.file_name, &self.files.config))
    }

    /// Fails, with its line, on the first filter or transform that `check` finds fault with.
    pub fn check_scripts(
        &self,
        mut check: impl FnMut(&Config, &Destination) -> Result<(), ScriptError>,
    ) -> Result<(), ConfigError> {
        let text = &self.files.config;
        for config in self.environments.values() {
            for destination in config.destinations.values() {
                let (start, message) = match check(config, destination) {
                    Ok(()) => continue,
                    Err(ScriptError::Filter { line, message }) => (
                        destination.filter.as_ref().map(|it| it.start_of(line, text)),
                        format!("in the filter, {message}"),
                    ),
                    Err(ScriptError::Transform(message)) => {
                        (destination.transform.as_ref().map(|it| it.span.start), message)
                    }
                };
                let start = start.unwrap_or_default();
                return Err(Mistake { span: start..start, message }.locate(&self.file_name, text));
            }
        }
        Ok(())
    }

    pub(crate) fn build(
        file: &str,
        text: &str,
        read: impl Fn(&str) -> io::Result<String>,
    ) -> Result<Self, ConfigError> {
        let mut files = Files { config: text.into(), ..Files::default() };
        let mut read_and_keep =
            |name: &str| read(name).inspect(|text| _ = files.named.insert(name.into(), text.clone()));
        let environments = environments(text, &mut read_and_keep).map_err(|mistake| mistake.locate(file, text))?;
        Ok(Self { environments, files, file_name: file.into() })
    }
}

fn environments(text: &str, read: ReadFile<'_>) -> Result<BTreeMap<String, Config>, Mistake> {
    let base = DeTable::parse(text)?;
    let mut environments = BTreeMap::from([(DEFAULT_ENVIRONMENT.to_owned(), check(base.clone(), read)?)]);
    let overrides = base.get_ref().get("env").and_then(|env| env.get_ref().as_table());
    for (name, value) in overrides.into_iter().flatten() {
        let Some(table) = value.get_ref().as_table().filter(|table| !table.contains_key("env")) else {
            return Err(Mistake::at(name, "an environment holds tables such as [env.staging.destinations.app]"));
        };
        let merged = environment::merged(&base, table);
        let mut config = merged.and_then(|merged| check(merged, read)).map_err(|mistake| Mistake {
            message: format!("{} (in the environment {name})", mistake.message),
            ..mistake
        })?;
        config.refusal = environment::check_targets(name, table, &config, &environments[DEFAULT_ENVIRONMENT]).err();
        environment::check_stack(name, &config, &environments)?;
        environments.insert(name.get_ref().to_string(), config);
    }
    Ok(environments)
}

fn check(table: Spanned<DeTable<'_>>, read: ReadFile<'_>) -> Result<Config, Mistake> {
    shape::check(table.get_ref())?;
    let raw = RawConfig::deserialize(toml::de::Deserializer::from(table.clone()))?;
    check_names("sources", raw.sources.keys().collect(), MAX_SOURCES)?;
    check_names("destinations", raw.destinations.keys().collect(), MAX_DESTINATIONS)?;
    check_names("environments", raw.env.keys().collect(), MAX_ENVIRONMENTS)?;
    // Both already mean something at the top of samconfig.toml.
    let reserved =
        |name: &&Spanned<Name>| [DEFAULT_ENVIRONMENT, "version"].contains(&&*name.get_ref().0.to_lowercase());
    if let Some(name) = raw.env.keys().find(reserved) {
        return Err(Mistake::at(name, "this name is reserved; give the environment another"));
    }

    let (mut sources, mut disabled_sources) = (BTreeMap::new(), Vec::new());
    for (name, source) in raw.sources {
        let name = name.into_inner().0;
        disabled_sources.extend((source.enabled == Some(false)).then(|| name.clone()));
        sources.insert(name.clone(), source.check(name, read)?);
    }
    let (mut destinations, mut disabled_destinations) = (BTreeMap::new(), BTreeMap::new());
    for (name, destination) in raw.destinations {
        let name = name.into_inner().0;
        let kept = if destination.enabled == Some(false) { &mut disabled_destinations } else { &mut destinations };
        let written = shape::table(table.get_ref(), "destinations").and_then(|all| shape::table(all, &name));
        kept.insert(name.clone(), destination.check(&name, written.unwrap_or(&DeTable::new()), &sources, read)?);
    }
    // Only now, since a destination may name a disabled source, whose stored events still go out.
    let disabled = Disabled {
        sources: disabled_sources.iter().filter_map(|name| sources.remove_entry(name)).collect(),
        destinations: disabled_destinations,
    };
    let stack = raw.stack.check()?;
    let settings = toml::Table::deserialize(toml::de::Deserializer::from(table))?;
    let fingerprints = fingerprints::of(&settings, &sources, &destinations);
    Ok(Config { sources, destinations, disabled, stack, fingerprints, refusal: None })
}

fn check_names(what: &str, mut names: Vec<&Spanned<Name>>, most: usize) -> Result<(), Mistake> {
    names.sort_by_key(|name| name.span().start);
    if let Some(extra) = names.get(most) {
        return Err(Mistake::at(extra, format!("one file may have up to {most} {what}; remove this one")));
    }
    distinct(names.into_iter())
}
