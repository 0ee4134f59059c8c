//! Where a session's data is: in a local folder, or in a deployed stack.

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;
use landfall_config::{Project, SecretName, Source};
use landfall_core::Time;
use landfall_gateway::ports::{DeadLetterQueue, Wakeup};
use url::Url;

/// What differs between a folder and a stack.
#[async_trait]
pub trait Home: Send + Sync {
    /// Differs between any two stacks or folders, even of one name.
    fn id(&self) -> String;
    /// What a person calls it.
    fn name(&self) -> String;
    /// The name of the environment that it runs.
    fn environment(&self) -> &str;
    /// The stack, if it is one.
    fn stack(&self) -> Option<&dyn DeployedStack>;

    /// The command line that runs `arguments` on it.
    fn command(&self, arguments: &str) -> String;
    /// The same, for a command that works on the project's files.
    fn file_command(&self, arguments: &str) -> String;
    /// What puts the local configuration into effect.
    fn redeploy(&self) -> String;
    /// The configuration file.
    fn config_path(&self) -> &Path;
    /// Whether that file, or one that it names, differs by now from `loaded`.
    fn is_edited_since(&self, loaded: &Project) -> bool;
    /// A folder on this machine that only its owner can enter and that Git ignores.
    fn private_folder(&self) -> Result<PathBuf>;

    /// When what runs now was deployed or started.
    fn started_at(&self) -> Result<Option<Time>>;
    /// Whether work that is due has nothing to do it.
    fn is_idle(&self) -> Result<bool>;
    /// Where the gateway itself serves `source`, the usual place first.
    fn source_urls(&self, source: &Source) -> Result<Vec<String>>;
    /// Has the work of `wakeup` done, even if it is idle.
    async fn dispatch(&self, wakeup: &Wakeup) -> Result<()>;
}

/// What only a stack has.
pub trait DeployedStack: Send + Sync {
    /// As CloudFormation gives it.
    fn status(&self) -> &str;
    /// The options that have `sam` work on it.
    fn sam_options(&self) -> String;
    /// The endpoint that serves `url`, if that is the stack's own and the stack is in an emulator.
    fn emulator_for(&self, url: &Url) -> Option<&str>;
    /// Fails if the secret is in the configuration but not yet deployed.
    fn check_deployed(&self, secret: &SecretName) -> Result<()>;
    /// Its dead-letter queue.
    fn dead_letters(&self) -> Result<Box<dyn DeadLetterQueue>>;
}
