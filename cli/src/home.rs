//! Opens what the options name: the local data, or a deployed stack.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use landfall_admin::{DeployedStack, Home, LocalFile, Session};
use landfall_config::{Config, Project, Source};
use landfall_core::Time;
use landfall_gateway::Services;
use landfall_gateway::dispatch::Dispatcher;
use landfall_gateway::ports::Wakeup;
use landfall_local::{Folder, RunFile, environments};
use landfall_web::server::raise_file_limit;
use tempfile::TempDir;

use crate::options::Options;
use crate::output::{note, notice};
use crate::stack_home::StackHome;

/// In flight at once, in one process.
const MOST_ATTEMPTS: u64 = 1024;

pub async fn open(options: &Options) -> Result<Session> {
    let session = match &options.stack {
        Some(name) => open_stack(options, name).await?,
        None => open_local(options, options.project()?).await?,
    };
    if session.project.environments().len() > 1 {
        note(&format!("note: working on the {}", session.home.name()));
    }
    Ok(session)
}

async fn open_stack(options: &Options, name: &str) -> Result<Session> {
    let (home, services) = StackHome::open(options, name).await?;
    if let LocalFile::Differs(how) = home.local_file() {
        note(&format!("note: this uses the deployed configuration, and {how}"));
    }
    Ok(session(options, home.stack.project.clone(), services, Location::Stack(home.into())))
}

async fn open_local(options: &Options, project: Project) -> Result<Session> {
    let (config, path) = (project.environment(options.env.as_deref())?, options.data_path());
    if options.needs_no_folder && !Folder::exists(&path) {
        note(&format!("note: there is no data in {} yet", path.display()));
        let scratch = TempDir::new()?;
        return over(options, project, Folder::open(scratch.path(), &config)?, config, Some(scratch));
    }
    let folder = open_folder(options, &project, &config).await?;
    over(options, project, folder, config, None)
}

/// The data folder of the environment that `options` name.
pub async fn open_folder(options: &Options, project: &Project, config: &Config) -> Result<Folder> {
    let (folder, remark) = environments::open(&options.data_path(), project, options.environment(), config).await?;
    remark.into_iter().for_each(|remark| note(&format!("note: {remark}")));
    Ok(folder)
}

/// This machine's own secrets, with the configuration of `session`.
pub fn beside(options: &Options, session: &Session) -> Result<Session> {
    let folder = Folder::open(&options.data_path(), &session.config)?;
    over(&options.on_this_machine(), Project::clone(&session.project), folder, Config::clone(&session.config), None)
}

fn over(
    options: &Options,
    project: Project,
    folder: Folder,
    mut config: Config,
    scratch: Option<TempDir>,
) -> Result<Session> {
    RunFile::read(&folder)?.add_forwarding(&mut config)?;
    Ok(session(options, project, folder.services(config)?, Location::Local { folder, _scratch: scratch }))
}

/// The session of `dev`, which has adapters of its own.
pub fn running(options: &Options, project: Project, services: Services, folder: Folder) -> Session {
    session(options, project, services, Location::Local { folder, _scratch: None })
}

fn session(options: &Options, project: Project, services: Services, location: Location) -> Session {
    let home = Box::new(Opened { options: options.clone(), services: services.clone(), location });
    Session::new(&services, project, home, Arc::new(notice))
}

pub async fn local_dispatcher(options: &Options, services: &Services, folder: &Folder) -> Result<Dispatcher> {
    // The rest are for senders' connections, idle connections to destinations, and files.
    let attempts = (raise_file_limit() / 4).min(MOST_ATTEMPTS) as u32;
    Ok(Dispatcher::new(services, folder.sinks(services, options.app.handlers()).await?, attempts))
}

struct Opened {
    options: Options,
    services: Services,
    location: Location,
}

enum Location {
    Local {
        folder: Folder,
        /// Stands in for a data folder that is not there, and that the command has no reason to make.
        _scratch: Option<TempDir>,
    },
    Stack(Box<StackHome>),
}

#[async_trait]
impl Home for Opened {
    fn id(&self) -> String {
        match &self.location {
            Location::Stack(home) => home.stack.id.clone(),
            Location::Local { folder, .. } => folder.path.display().to_string(),
        }
    }

    fn name(&self) -> String {
        let home = match &self.location {
            Location::Stack(home) => format!("stack {}", home.stack.name),
            Location::Local { .. } => "local data".into(),
        };
        match self.options.is_demo() && self.stack().is_none() {
            true => format!("{home}, demo configuration"),
            false => format!("{home}, environment {}", self.environment()),
        }
    }

    fn environment(&self) -> &str {
        match &self.location {
            Location::Stack(home) => &home.stack.environment,
            Location::Local { .. } => self.options.environment(),
        }
    }

    fn stack(&self) -> Option<&dyn DeployedStack> {
        if let Location::Stack(stack) = &self.location { Some(&**stack) } else { None }
    }

    fn command(&self, arguments: &str) -> String {
        self.options.command(arguments)
    }

    fn file_command(&self, arguments: &str) -> String {
        self.options.file_command(arguments)
    }

    fn redeploy(&self) -> String {
        match &self.location {
            Location::Stack(home) => home.redeploy(),
            Location::Local { .. } => format!("start it anew: {}", self.command("dev")),
        }
    }

    fn config_path(&self) -> &Path {
        self.options.config_path()
    }

    fn is_edited_since(&self, loaded: &Project) -> bool {
        self.options.is_edited_since(loaded)
    }

    fn private_folder(&self) -> Result<PathBuf> {
        Folder::create(&self.options.data_path())
    }

    fn started_at(&self) -> Result<Option<Time>> {
        Ok(match &self.location {
            Location::Stack(home) => home.stack.deployed_at,
            Location::Local { folder, .. } => folder.is_running()?.then(|| RunFile::written_at(folder)).flatten(),
        })
    }

    fn is_idle(&self) -> Result<bool> {
        Ok(matches!(&self.location, Location::Local { folder, .. } if !folder.is_running()?))
    }

    fn source_urls(&self, source: &Source) -> Result<Vec<String>> {
        match &self.location {
            Location::Stack(home) => home.stack.manifest.urls(source),
            Location::Local { folder, .. } => Ok(vec![RunFile::read(folder)?.url(&source.name)?]),
        }
    }

    async fn dispatch(&self, wakeup: &Wakeup) -> Result<()> {
        // A stack's own processor makes the attempt, with its role and from its network.
        let Location::Local { folder, .. } = &self.location else { return self.services.queue.send(wakeup).await };
        let dispatcher = local_dispatcher(&self.options, &self.services, folder).await?;
        dispatcher.process(std::slice::from_ref(&wakeup.message)).await.into_iter().collect()
    }

    async fn identity(&self) -> Result<String> {
        let Location::Stack(home) = &self.location else {
            let name = ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(landfall_aws::variable);
            return Ok(name.unwrap_or("local".into()));
        };
        home.stack.identity().await
    }

    async fn refusals(&self, since: Time) -> Result<Vec<(&'static str, u64)>> {
        match &self.location {
            Location::Stack(home) => home.stack.refusals(since).await,
            Location::Local { .. } => Ok(Vec::new()),
        }
    }
}
