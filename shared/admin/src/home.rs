//! Where a session's data is: in a local folder, or in a deployed stack.

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;
use landfall_config::{Project, Source};
use landfall_core::Time;
use landfall_gateway::drill::Account;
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
    /// Whether it is a stack.
    fn is_stack(&self) -> bool {
        self.stack().is_some()
    }
    /// The stack, if a command has opened one.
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
    /// Who runs this process: on a stack their AWS identity, and otherwise their user name.
    async fn identity(&self) -> Result<String>;
    /// How many requests a stack's sources have refused since `since`, by the code of each cause. A folder has none.
    async fn refusals(&self, since: Time) -> Result<Vec<(&'static str, u64)>>;
}

/// What only a stack has.
#[async_trait]
pub trait DeployedStack: Send + Sync {
    /// How its last deploy stands, if that was through CloudFormation.
    async fn status(&self) -> Result<Option<String>>;
    /// The command that shows its sweeper's log.
    fn sweeper_log_command(&self) -> String;
    /// How the local configuration compares with the deployed one, which the session has.
    fn local_file(&self) -> LocalFile;
    /// The endpoint that serves `url`, if that is the stack's own and the stack is in an emulator.
    fn emulator_for(&self, url: &Url) -> Option<&str>;
    /// Where its team console is, if it has one.
    fn console_url(&self) -> Option<String>;
    /// Its dead-letter queue.
    fn dead_letters(&self) -> Result<Box<dyn DeadLetterQueue>>;
    /// Its name.
    fn name(&self) -> &str;
    /// Its account, for a drill.
    fn account(&self) -> Result<Box<dyn Account>>;
}

/// The configuration on this machine, beside a stack's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LocalFile {
    /// There is none.
    Absent,
    /// It has the same settings.
    Equal,
    /// It has others, or cannot be read. The text says how, and has the file's name.
    Differs(String),
}
