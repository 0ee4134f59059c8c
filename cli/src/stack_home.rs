//! A deployed stack, beside whatever project this machine has.

use anyhow::Result;
use async_trait::async_trait;
use landfall_admin::{DeployedStack, LocalFile};
use landfall_aws::stack::Stack;
use landfall_config::{Config, ConfigError, Fingerprints, Project, differences};
use landfall_deploy::plan::Setting;
use landfall_gateway::Services;
use landfall_gateway::drill::Account;
use landfall_gateway::ports::DeadLetterQueue;
use url::Url;

use crate::options::Options;

pub struct StackHome {
    pub stack: Stack,
    options: Options,
    deployed: Fingerprints,
}

impl StackHome {
    /// The stack called `name`, and its adapters for the configuration that is deployed.
    pub async fn open(options: &Options, name: &str) -> Result<(Self, Services)> {
        let samconfig = options.config_path().with_file_name("samconfig.toml");
        let stack = Stack::find(name, &samconfig, options.env.as_deref(), &prepare(options)).await?;
        let mut config = stack.project.environment(Some(&stack.environment))?;
        let home = Self { stack, options: options.clone(), deployed: config.fingerprints.clone() };
        // A command finds the provider's API by the local file, so a change there needs no deploy.
        for (name, local) in home.local_config().into_iter().flat_map(|local| local.sources) {
            let same = config.sources.get_mut(&name).filter(|source| source.provider.name == local.provider.name);
            if let Some(source) = same {
                (source.api_url, source.account) = (local.api_url, local.account);
            }
        }
        let services = Services { scripts: landfall_script::load(&config), ..home.stack.services(config)? };
        Ok((home, services))
    }

    fn local_config(&self) -> Result<Config, ConfigError> {
        Project::load(self.options.config_path())?.environment(Some(&self.stack.environment))
    }

    /// What deploys the project's files to it.
    pub fn redeploy(&self) -> String {
        let build = Options::default().command("build");
        let commands = format!("{} && {}", prepare(&self.options), self.stack.deploy_command(&build));
        if self.options.is_demo() { format!("in its project's folder: {commands}") } else { commands }
    }
}

/// The commands that bring the project's files up to date, and go to its folder.
fn prepare(options: &Options) -> String {
    Vec::from_iter([options.file_command("template")].into_iter().chain(options.change_to_project())).join(" && ")
}

#[async_trait]
impl DeployedStack for StackHome {
    async fn status(&self) -> Result<Option<String>> {
        self.stack.status().await
    }

    fn sweeper_log_command(&self) -> String {
        self.stack.sweeper_log_command()
    }

    fn local_file(&self) -> LocalFile {
        if self.options.is_demo() {
            return LocalFile::Absent;
        }
        let file = self.options.config_path().display();
        match self.local_config().map(|local| differences(&local.fingerprints, &self.deployed)) {
            Ok(tables) if tables.is_empty() => LocalFile::Equal,
            Ok(tables) => {
                LocalFile::Differs(format!("the local {file} differs from the stack's in {}", tables.join(", ")))
            }
            Err(error) => LocalFile::Differs(format!("the local {file} cannot be compared with the stack's: {error}")),
        }
    }

    fn emulator_for(&self, url: &Url) -> Option<&str> {
        self.stack.emulator().filter(|_| self.stack.serves(url))
    }

    fn console_url(&self) -> Option<String> {
        self.stack.manifest.get(&Setting::ConsoleUrl).ok().map(Into::into)
    }

    fn dead_letters(&self) -> Result<Box<dyn DeadLetterQueue>> {
        self.stack.dead_letters()
    }

    fn name(&self) -> &str {
        &self.stack.name
    }

    fn account(&self) -> Result<Box<dyn Account>> {
        self.stack.account()
    }
}
