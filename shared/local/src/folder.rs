//! A data folder, and the adapters over it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use landfall_config::Config;
use landfall_config::sink::{LambdaConfig, SinkConfig};
use landfall_gateway::http_client::{HttpClient, KeyClient, SystemResolver};
use landfall_gateway::ports::{Queue, SystemClock, Unmetered, Wakeup};
use landfall_gateway::public_keys::PublicKeys;
use landfall_gateway::secrets::{self, Secrets};
use landfall_gateway::sinks::{self, FunctionSink, Handlers, LocalFunction, Sinks};
use landfall_gateway::store::{DynamoDb, Store, port};
use landfall_gateway::{Rng, Services};

use crate::copies::Copies;
use crate::direct::Direct;
use crate::{BodyFolder, Outbox, SecretFolder, TABLE_NAME, Table, client, private, tables};

const TABLE_FILE: &str = "table.sqlite";
/// Local secrets are files, so a change can be noticed at once.
const SECRET_LIFE: Duration = Duration::from_secs(1);

/// A data folder. Several processes may have one open.
#[derive(Clone)]
pub struct Folder {
    /// Where it is.
    pub path: PathBuf,
    /// The embedded DynamoDB.
    pub table: Table,
    /// Large bodies.
    pub bodies: Arc<BodyFolder>,
    /// Secrets, one file each.
    pub secrets: Arc<SecretFolder>,
    /// What the destinations on AWS would have been sent.
    pub outbox: Arc<Outbox>,
}

impl Folder {
    /// Opens the folder at `path` for `config`, creating what is missing.
    pub fn open(path: &Path, config: &Config) -> Result<Self> {
        Self::try_open(path, config).with_context(|| format!("cannot use {} as the data folder", path.display()))
    }

    /// Makes the folder itself, and all of Landfall's in it private and ignored by Git. Gives its absolute path.
    pub fn create(path: &Path) -> Result<PathBuf> {
        let path = std::path::absolute(path)?;
        private::protect(&path)?;
        Ok(path)
    }

    /// Whether the folder at `path` has ever been opened.
    pub fn exists(path: &Path) -> bool {
        path.join(TABLE_FILE).exists()
    }

    /// The same folder, for another configuration.
    pub fn for_config(&self, config: &Config) -> Self {
        Self { secrets: SecretFolder::of(&self.path, config).into(), ..self.clone() }
    }

    /// The adapters of a command. It has no way to reach `dev`, whose sweeper finds what is due within a second.
    pub fn services(&self, config: Config) -> Result<Services> {
        Ok(Services {
            scripts: landfall_script::load(&config),
            config: config.into(),
            store: self.store()?.into(),
            blobs: self.bodies.clone(),
            copies: Some(Arc::new(Copies {
                table: self.table.clone(),
                table_file: self.path.join(TABLE_FILE),
                outbox: self.outbox.0.clone(),
            })),
            queue: Arc::new(NoQueue),
            secrets: Secrets::new(self.secrets.clone(), secrets::variables(), SECRET_LIFE).into(),
            keys: PublicKeys::new(Arc::new(KeyClient::default()), Arc::new(SystemClock)).into(),
            meter: Arc::new(Unmetered),
        })
    }

    /// The adapters of `dev`, which is the only process that works on the table.
    pub fn services_alone(&self, config: Config, queue: Arc<dyn Queue>) -> Result<Services> {
        Ok(Services { store: self.store()?.alone().into(), queue, ..self.services(config)? })
    }

    /// Creates the owner's tables, and gives each destination's sink.
    pub async fn sinks(&self, services: &Services, handlers: &Handlers) -> Result<Sinks> {
        tables::create(services.store.client(), &services.config, handlers).await?;
        let http = Arc::new(HttpClient::new(Arc::new(SystemResolver))?);
        Ok(sinks::build(services, http.clone(), handlers, |config| match config {
            SinkConfig::Lambda(config @ LambdaConfig { local_url: Some(url), .. }) => Some(Arc::new(
                FunctionSink::new(config, services, LocalFunction { url: url.clone(), client: http.clone() }),
            )),
            _ => Some(self.outbox.clone()),
        }))
    }

    fn store(&self) -> Result<Store> {
        let store =
            Store::new(client(Arc::new(self.table.clone())), TABLE_NAME.into(), Arc::new(SystemClock), Rng::new()?);
        Ok(store.through(self.direct_table()?))
    }

    /// The table, as the store reaches it.
    pub fn direct_table(&self) -> Result<Arc<dyn port::Table>> {
        let dynoxide = DynamoDb { client: client(Arc::new(self.table.clone())), name: TABLE_NAME.into() };
        Ok(Arc::new(Direct::new(self.path.join(TABLE_FILE), dynoxide)?))
    }

    fn try_open(path: &Path, config: &Config) -> Result<Self> {
        let path = Self::create(path)?;
        let create = |name| private::options().create(true).append(true).open(path.join(name));
        // Two processes that both found no table would both create it.
        let setup = create("setup.lock")?;
        setup.lock()?;
        if !Self::exists(&path) {
            // SQLite would let others read it, and gives its own files the mode of this one.
            create(TABLE_FILE)?;
        }
        Ok(Self {
            table: Table::open(&path.join(TABLE_FILE))?,
            bodies: Arc::new(BodyFolder::new(path.clone())),
            secrets: SecretFolder::of(&path, config).into(),
            outbox: Arc::new(Outbox(path.join("outbox"))),
            path,
        })
    }
}

struct NoQueue;

#[async_trait]
impl Queue for NoQueue {
    async fn send(&self, _: &Wakeup) -> Result<()> {
        Ok(())
    }
}
