//! What a command works on: a configuration, and the local data or a deployed stack.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use landfall_config::{Config, Destination, Project, Source};
use landfall_gateway::delivery::{HttpClient, Processor, SystemResolver};
use landfall_gateway::ports::{Doorbell, Ring, Unmetered};
use landfall_gateway::record::{EventKey, Record, State};
use landfall_gateway::secrets::{self, Secrets};
use landfall_gateway::store::Store;
use landfall_gateway::{Dice, Gateway, SystemClock, Time};
use landfall_local::{Folder, TABLE_NAME};

use crate::dev::RunFile;
use crate::output::quoted;
use crate::stack::Stack;

const DEFAULT_CONFIG: &str = include_str!("default.toml");
/// How long a test may spend in the queue, beyond the destination's timeout.
const QUEUE_TIME: Duration = Duration::from_secs(45);
const DEFAULT_DATA: &str = ".landfall";
/// Local secrets are files, so a change can be noticed at once.
const SECRET_LIFE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// The configuration [default: ./landfall.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use the [env.NAME] overrides
    #[arg(long, global = true, value_name = "NAME")]
    pub env: Option<String>,
    /// The local data folder
    #[arg(long, global = true, value_name = "DIR", default_value = DEFAULT_DATA)]
    pub data: PathBuf,
    /// Work on a deployed stack, with your own AWS credentials
    #[arg(long, global = true, value_name = "NAME")]
    pub stack: Option<String>,
    /// Print JSON Lines
    #[arg(long, global = true)]
    pub json: bool,
}

impl Options {
    pub fn config_path(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new("landfall.toml"))
    }

    /// The configuration file, or the four founding providers if there is none and none was named.
    pub fn project(&self) -> Result<Project> {
        if self.config.is_none() && !self.config_path().exists() {
            return Ok(Project::parse(DEFAULT_CONFIG)?);
        }
        Ok(Project::load(self.config_path())?)
    }

    fn flags(&self) -> String {
        let data = Some(&self.data).filter(|data| self.stack.is_none() && *data != Path::new(DEFAULT_DATA));
        let path = |path: &PathBuf| path.display().to_string();
        let env = self.env.clone().filter(|_| self.stack.is_none());
        let flags = [
            ("stack", self.stack.clone()),
            ("env", env),
            ("config", self.config.as_ref().map(path)),
            ("data", data.map(path)),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", quoted(&value?)))).collect()
    }

    /// For the commands that have no meaning on a deployed stack.
    pub fn refuse_stack(&self, command: &str) -> Result<()> {
        ensure!(self.stack.is_none(), "landfall {command} works on this machine only; leave out --stack");
        Ok(())
    }
}

/// Fails if a destination names a handler that this build lacks.
pub fn check_handlers(project: &Project) -> Result<()> {
    Ok(project.check_handlers(&landfall_handlers::all().into_keys().collect::<Vec<_>>())?)
}

fn names<T>(known: &BTreeMap<impl AsRef<str>, T>) -> String {
    if known.is_empty() { "none".into() } else { known.keys().map(AsRef::as_ref).collect::<Vec<_>>().join(", ") }
}

pub enum Home {
    Local(Folder),
    Stack(Box<Stack>),
}

pub struct Session {
    pub gateway: Arc<Gateway>,
    pub home: Home,
    pub project: Project,
    data: PathBuf,
    /// The options that make another command work on the same thing.
    flags: String,
}

/// A command has no way to reach `dev`, whose sweeper finds what is due within a second.
struct NoDoorbell;

#[async_trait]
impl Doorbell for NoDoorbell {
    async fn ring(&self, _: &Ring) -> Result<()> {
        Ok(())
    }
}

pub fn local_gateway(config: Config, folder: &Folder, doorbell: Arc<dyn Doorbell>) -> Result<Gateway> {
    let client = landfall_local::client(Arc::new(folder.table.clone()));
    Ok(Gateway {
        config,
        store: Store::new(client, TABLE_NAME.into(), Arc::new(SystemClock), Dice::new()?),
        bodies: folder.bodies.clone(),
        doorbell,
        secrets: Secrets::new(folder.secrets.clone(), secrets::variables(), SECRET_LIFE),
        meter: Arc::new(Unmetered),
        alone_since: None,
    })
}

pub async fn local_processor(gateway: &Arc<Gateway>, folder: &Folder) -> Result<Processor> {
    let handlers = landfall_handlers::all();
    for (name, handler) in &handlers {
        let created = handler.create_local_tables(gateway.store.client()).await;
        created.with_context(|| format!("the handler {name} cannot create its tables"))?;
    }
    let http = Arc::new(HttpClient::new(Arc::new(SystemResolver))?);
    Ok(Processor::new(gateway.clone(), http, folder.outbox.clone(), handlers))
}

impl Session {
    pub async fn open(options: &Options) -> Result<Self> {
        let project = options.project()?;
        let Some(name) = &options.stack else {
            return Self::open_local(options, project.environment(options.env.as_deref())?);
        };
        let stack = Stack::find(name).await?;
        let gateway = Arc::new(stack.gateway(&project, options.env.as_deref())?);
        Self::new(options, gateway, Home::Stack(Box::new(stack)))
    }

    /// The local data, whatever `--stack` says.
    pub fn open_local(options: &Options, mut config: Config) -> Result<Self> {
        let folder = Folder::open(&options.data, &config)?;
        RunFile::read(&folder)?.add_forwarding(&mut config)?;
        Self::new(options, Arc::new(local_gateway(config, &folder, Arc::new(NoDoorbell))?), Home::Local(folder))
    }

    pub fn new(options: &Options, gateway: Arc<Gateway>, home: Home) -> Result<Self> {
        Ok(Self { gateway, home, project: options.project()?, data: options.data.clone(), flags: options.flags() })
    }

    /// What a person calls it.
    pub fn home_name(&self) -> String {
        match &self.home {
            Home::Stack(stack) => format!("stack {}", stack.name),
            Home::Local(_) => "local data".into(),
        }
    }

    /// Differs between any two stacks or folders, even of one name.
    pub fn home_id(&self) -> String {
        match &self.home {
            Home::Stack(stack) => stack.id.clone(),
            Home::Local(folder) => folder.path.display().to_string(),
        }
    }

    /// The local data folder, which only its owner can enter and Git ignores.
    pub fn private_folder(&self) -> Result<PathBuf> {
        Folder::create(&self.data)
    }

    /// The command line that runs `arguments` on the same stack or folder.
    pub fn command(&self, arguments: &str) -> String {
        format!("landfall {arguments}{}", self.flags)
    }

    /// What puts the local configuration into effect.
    pub fn redeploy(&self) -> String {
        match &self.home {
            Home::Stack(stack) => stack.redeploy(),
            Home::Local(_) => format!("start it anew: {}", self.command("dev")),
        }
    }

    /// When what runs now was deployed or started.
    pub fn started_at(&self) -> Result<Option<Time>> {
        Ok(match &self.home {
            Home::Stack(stack) => stack.deployed_at,
            Home::Local(folder) => crate::dev::is_running(folder)?.then(|| RunFile::written_at(folder)).flatten(),
        })
    }

    pub fn source(&self, name: &str) -> Result<&Source> {
        let sources = &self.gateway.config.sources;
        sources.get(name).with_context(|| {
            format!(
                "there is no source {name:?}. The sources are: {}. Add one with: landfall add <provider>",
                names(sources)
            )
        })
    }

    /// The destination called `name`, or with no name the only one that `fits`.
    pub fn destination(&self, name: Option<&str>, fits: fn(&Destination) -> bool) -> Result<&Destination> {
        let all = &self.gateway.config.destinations;
        let fitting: BTreeMap<_, _> = all.iter().filter(|(_, destination)| fits(destination)).collect();
        let found = match name {
            Some(name) => all.get(name).filter(|destination| fits(destination)),
            None => fitting.values().next().copied().filter(|_| fitting.len() == 1),
        };
        let problem =
            name.map_or("name a destination".into(), |name| format!("{name:?} is no destination for this command"));
        found.with_context(|| format!("{problem}. Those in the configuration that fit are: {}", names(&fitting)))
    }

    /// The stored event with this id.
    pub async fn event(&self, source: &str, id: &str) -> Result<Record> {
        let record = self.gateway.find(source, id).await?;
        record.with_context(|| format!("{source} has no event {id:?}; see: landfall events list --source {source}"))
    }

    /// The record once each delivery has been tried or held, or as it is when `patience` runs out.
    pub async fn watch(&self, key: &EventKey, patience: Duration) -> Result<Option<Record>> {
        let deadline = self.gateway.now() + patience;
        let is_settled = |record: &Record| {
            let mut deliveries = record.deliveries.values().filter(|delivery| delivery.state == State::Pending);
            (record.state() != State::Pending || !record.deliveries.is_empty())
                && deliveries.all(|delivery| delivery.held || delivery.lease.is_none() && delivery.tries > 0)
        };
        loop {
            let record = self.gateway.store.load(key).await?;
            if record.as_ref().is_none_or(is_settled) || self.gateway.now() >= deadline {
                return Ok(record);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// Has one synthetic event sent, and gives its record, which has a delivery to `destination`.
    pub async fn test_destination(&self, destination: &Destination) -> Result<Record> {
        let ring = self.gateway.probe(&destination.name).await?;
        match &self.home {
            // The stack's own processor makes the attempt, with its role and from its network.
            Home::Stack(_) => self.gateway.doorbell.ring(&ring).await?,
            Home::Local(folder) => {
                let processor = local_processor(&self.gateway, folder).await?;
                processor.process(std::slice::from_ref(&ring.message)).await.into_iter().collect::<Result<()>>()?;
            }
        }
        self.watch(&ring.message.event, destination.timeout + QUEUE_TIME).await?.context("the test is gone")
    }

    /// Whether work that is due has nothing to do it.
    pub fn is_idle(&self) -> Result<bool> {
        Ok(matches!(&self.home, Home::Local(folder) if !crate::dev::is_running(folder)?))
    }

    pub fn note_if_idle(&self) -> Result<()> {
        if self.is_idle()? {
            crate::output::note("They go out once the gateway runs: landfall dev");
        }
        Ok(())
    }
}
