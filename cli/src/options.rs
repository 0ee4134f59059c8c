//! The options that say what a command works on, and command lines that work on the same.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Result, ensure};
use landfall_config::{DEFAULT_ENVIRONMENT, Project};
use landfall_core::printable::quoted;
use landfall_local::environments;

use crate::output::note;

const DEMO_CONFIG: &str = include_str!("default.toml");
const CONFIG_FILE: &str = "landfall.toml";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// The configuration [default: ./landfall.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use the [env.NAME] overrides, and that environment's local data
    #[arg(long, global = true, value_name = "NAME")]
    pub env: Option<String>,
    /// The local data folder [default: .landfall, or with --env .landfall-NAME]
    #[arg(long, global = true, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Work on a deployed stack, with your own AWS credentials
    #[arg(long, global = true, value_name = "NAME")]
    pub stack: Option<String>,
    /// Print JSON Lines
    #[arg(long, global = true)]
    pub json: bool,
    /// Whether the command leaves a data folder that is not there unmade.
    #[arg(skip)]
    pub needs_no_folder: bool,
}

impl Options {
    pub fn config_path(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new(CONFIG_FILE))
    }

    pub fn environment(&self) -> &str {
        self.env.as_deref().unwrap_or(DEFAULT_ENVIRONMENT)
    }

    /// The data folder. With a stack it has only this machine's own things, which belong to no environment.
    pub fn data_path(&self) -> PathBuf {
        let environment = if self.stack.is_some() { DEFAULT_ENVIRONMENT } else { self.environment() };
        self.data.clone().unwrap_or_else(|| environments::default_path(environment))
    }

    /// Whether there is no configuration file, and none was named.
    pub fn is_demo(&self) -> bool {
        self.config.is_none() && !self.config_path().exists()
    }

    /// The configuration file, or else the four founding providers.
    pub fn project(&self) -> Result<Project> {
        static SAID: Once = Once::new();
        if !self.is_demo() {
            return Ok(Project::load(self.config_path())?);
        }
        SAID.call_once(|| {
            let here = std::env::current_dir().unwrap_or_default();
            let above = here.ancestors().find(|folder| folder.join(CONFIG_FILE).exists());
            let hint = above.map(|folder| format!(". There is one in {}; run this there", folder.display()));
            let hint = hint.unwrap_or_default();
            note(&format!("note: there is no {CONFIG_FILE} here, so this uses the demo configuration{hint}"));
        });
        Ok(Project::parse(DEMO_CONFIG)?)
    }

    /// The texts of the configuration and its schemas as they are now, if they are not those of `loaded`.
    pub fn edit_since(&self, loaded: &Project) -> Option<Vec<String>> {
        let (path, files) = (self.config_path(), loaded.files());
        let read = |path: &Path| fs::read_to_string(path).unwrap_or_default();
        let mut now = vec![if self.is_demo() { DEMO_CONFIG.into() } else { read(path) }];
        now.extend(files.schemas.keys().map(|name| read(&path.with_file_name(name))));
        now.iter().ne([&files.config].into_iter().chain(files.schemas.values())).then_some(now)
    }

    /// The command line that runs `arguments` on the same stack or folder.
    pub fn command(&self, arguments: &str) -> String {
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let env = self.env.clone().filter(|_| self.stack.is_none());
        let flags =
            [("stack", self.stack.clone()), ("env", env), ("config", path(&self.config)), ("data", path(&self.data))];
        let words = flags.into_iter().filter_map(|(flag, value)| {
            let value = quoted(&value?);
            Some(format!(" --{flag}{}{value}", if value.starts_with('-') { '=' } else { ' ' }))
        });
        format!("landfall {arguments}{}", words.collect::<String>())
    }

    /// The same, for a command that works on the project's files and takes no stack.
    pub fn file_command(&self, arguments: &str) -> String {
        Self { stack: None, ..self.clone() }.command(arguments)
    }

    /// The options that work on the data folder that these use, even if these name a stack.
    pub fn on_this_machine(&self) -> Self {
        if self.stack.is_none() {
            return self.clone();
        }
        let env = environments::owner(&self.data_path()).filter(|owner| owner != DEFAULT_ENVIRONMENT);
        Self { stack: None, data: self.data.clone().or(env.is_some().then(|| self.data_path())), env, ..self.clone() }
    }

    /// The command that goes to the configuration's folder, where SAM is run, unless that is this one.
    pub fn change_to_project(&self) -> Option<String> {
        let folder = self.config_path().parent().filter(|folder| !["", "."].map(Path::new).contains(folder))?;
        Some(format!("cd {}", quoted(&folder.display().to_string())))
    }

    /// For the commands that have no meaning on a deployed stack.
    pub fn refuse_stack(&self, command: &str) -> Result<()> {
        ensure!(self.stack.is_none(), "the command {command} works on this machine only; leave out --stack");
        Ok(())
    }
}
