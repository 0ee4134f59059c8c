//! The options that say what a command works on, and command lines that work on the same.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Result, anyhow, ensure};
use landfall_admin::project::Layout;
use landfall_config::{CONFIG_FILE, DEFAULT_ENVIRONMENT, Project};
use landfall_core::printable::quoted;
use landfall_handlers::App;
use landfall_local::{Folder, environments};

use crate::output::note;

const DEMO_CONFIG: &str = include_str!("default.toml");

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// The configuration [default: landfall.toml, here or in a folder above]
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
    /// The handlers of this build.
    #[arg(skip)]
    pub app: App,
    /// The configuration, where it was found in a folder above this one.
    #[arg(skip)]
    above: Option<PathBuf>,
}

impl Options {
    /// Looks for the configuration in the folders above, unless it is here or was named.
    pub fn find_project(&mut self) -> Result<()> {
        // Local data that was made here, with the demo configuration, must stay in reach.
        if !self.is_demo() || self.data.is_none() && self.stack.is_none() && Folder::exists(&self.data_path()) {
            return Ok(());
        }
        self.above = config_above();
        if let Some(found) = &self.above {
            ensure!(
                is_of_this_folders_owner(found)?,
                "{} belongs to another user, who could have this command run anything; to use it, give it with --config",
                found.display()
            );
        }
        Ok(())
    }

    pub fn config_path(&self) -> &Path {
        self.config.as_deref().or(self.above.as_deref()).unwrap_or(Path::new(CONFIG_FILE))
    }

    pub fn layout(&self) -> Layout {
        Layout::of(self.config_path())
    }

    pub fn environment(&self) -> &str {
        self.env.as_deref().unwrap_or(DEFAULT_ENVIRONMENT)
    }

    /// The data folder. With a stack it has only this machine's own things, which belong to no environment.
    pub fn data_path(&self) -> PathBuf {
        let environment = if self.stack.is_some() { DEFAULT_ENVIRONMENT } else { self.environment() };
        let usual = environments::default_path(environment);
        self.data.clone().or(self.above.as_ref().map(|config| config.with_file_name(&usual))).unwrap_or(usual)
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
            let hint =
                config_above().map(|path| format!(", with the data that is here. For {}, go there", path.display()));
            let hint = hint.unwrap_or_default();
            note(&format!("note: there is no {CONFIG_FILE} here, so this uses the demo configuration{hint}"));
        });
        Ok(Project::parse(DEMO_CONFIG)?)
    }

    /// The configuration, if its filters and transforms compile and this build has each handler that it names.
    pub fn project_to_run(&self) -> Result<Project> {
        let project = self.project()?;
        self.check_code(&project)?;
        Ok(project)
    }

    /// The same, but never the demo configuration.
    pub fn project_to_deploy(&self) -> Result<Project> {
        let start =
            if self.config.is_some() { self.command("add <provider>") } else { Self::default().command("init") };
        ensure!(self.config_path().exists(), "there is no {}; start one with: {start}", self.config_path().display());
        self.project_to_run()
    }

    pub fn check_code(&self, project: &Project) -> Result<()> {
        project.check_scripts(landfall_script::check)?;
        let checked = project.check_handlers(&self.app.handlers().keys().copied().collect::<Vec<_>>());
        checked.map_err(|error| match self.layout().is_clone {
            true => anyhow!("{error}. If this clone has it, use the clone's own command: cargo run --bin landfall --"),
            false => error.into(),
        })
    }

    /// Whether the configuration, or a file that it names, differs by now from `loaded`.
    pub fn is_edited_since(&self, loaded: &Project) -> bool {
        let (path, files) = (self.config_path(), loaded.files());
        let read = |path: &Path| fs::read_to_string(path).unwrap_or_default();
        files.config != if self.is_demo() { DEMO_CONFIG.into() } else { read(path) }
            || files.named.iter().any(|(name, text)| read(&path.with_file_name(name)) != *text)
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

    /// For the commands that work on no project.
    pub fn refuse_project(&self, command: &str) -> Result<()> {
        self.refuse_stack(command)?;
        let is_plain = self.config.is_none() && self.env.is_none() && self.data.is_none();
        ensure!(is_plain, "the command {command} takes none of --config, --env and --data");
        Ok(())
    }
}

fn config_above() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    here.ancestors().map(|folder| folder.join(CONFIG_FILE)).find(|path| path.is_file())
}

/// Anybody can put a file in a shared folder such as `/tmp`.
#[cfg(unix)]
fn is_of_this_folders_owner(path: &Path) -> Result<bool> {
    let owner = |path: &Path| fs::metadata(path).map(|it| std::os::unix::fs::MetadataExt::uid(&it));
    Ok([0, owner(Path::new("."))?].contains(&owner(path)?))
}

#[cfg(not(unix))]
fn is_of_this_folders_owner(_: &Path) -> Result<bool> {
    Ok(true)
}
