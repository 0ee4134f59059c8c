//! A gateway's process in the world.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use aws_sdk_dynamodb::Client;
use landfall_config::sink::SinkConfig;
use landfall_config::{Config, Project};
use landfall_core::Time;
use landfall_core::record::Record;
use landfall_gateway::dispatch::Dispatcher;
use landfall_gateway::ingest::Ingest;
use landfall_gateway::jobs::Jobs;
use landfall_gateway::ops::{Operations, Replay};
use landfall_gateway::processor::Processor;
use landfall_gateway::public_keys::PublicKeys;
use landfall_gateway::scripts::Scripts;
use landfall_gateway::secrets::{CACHE_LIFE, Secrets};
use landfall_gateway::sinks::FunctionSink;
use landfall_gateway::store::port::Table;
use landfall_gateway::store::{DynamoDb, Store};
use landfall_gateway::sweep::Sweeper;
use landfall_gateway::{Rng, Services, sinks};
use landfall_local::{Reply, TABLE_NAME, Wire};

use crate::destinations::{Destinations, Function};
use crate::ledger::Ledger;
use crate::services::Network;
use crate::skipper::{self, Skipper};
use crate::world::{Backend, World};

/// Every part but the processor. It dereferences to what they are built from.
pub struct Process {
    pub ingest: Ingest,
    pub sweeper: Sweeper,
    pub ops: Operations,
    pub jobs: Jobs,
    pub(crate) world: Arc<World>,
    services: Services,
}

impl Deref for Process {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.services
    }
}

impl Process {
    pub fn now(&self) -> Time {
        self.store.now()
    }

    /// Replays what it can of `record`, as the command does, and names the destinations.
    pub async fn replay(&self, record: Record, replay: &Replay) -> Result<Vec<String>> {
        self.ops.replay(self.ops.replayable(record, replay).await?, replay).await
    }
}

/// Behind the client of a store whose table is in memory.
struct Nowhere;

#[async_trait::async_trait]
impl Wire for Nowhere {
    async fn call(&self, operation: &str, _: &[u8]) -> std::io::Result<Reply> {
        panic!("{operation} goes around the store's port")
    }
}

impl World {
    /// A new process.
    pub fn gateway(self: &Arc<Self>, config: &str) -> Arc<Process> {
        self.process(config, false)
    }

    /// One that meets no faults, for looking at what is stored.
    pub fn inspector(self: &Arc<Self>, config: &str) -> Arc<Process> {
        self.process(config, true)
    }

    /// A new process's processor, with the shipped handlers and the [`Ledger`].
    pub fn dispatcher(self: &Arc<Self>, config: &str, attempts: u32) -> Arc<Processor> {
        let (services, destinations) =
            (self.services(config, false), Arc::new(Destinations { world: self.clone(), is_earlier: false }));
        let mut handlers = landfall_handlers::all();
        handlers.insert(Ledger::NAME, Arc::new(Ledger(destinations.clone())));
        let sinks = sinks::build(&services, destinations.clone(), &handlers, |config| match config {
            SinkConfig::Lambda(config) => Some(Arc::new(FunctionSink::new(
                config,
                &services,
                Function(destinations.clone(), config.function.clone()),
            ))),
            _ => Some(destinations.clone()),
        });
        Arc::new(Processor::new(&services, Dispatcher::new(&services, sinks, attempts)))
    }

    fn process(self: &Arc<Self>, config: &str, is_reliable: bool) -> Arc<Process> {
        let services = self.services(config, is_reliable);
        Arc::new(Process {
            ingest: Ingest::new(&services),
            sweeper: Sweeper::new(&services),
            ops: Operations::new(&services),
            jobs: Jobs::new(&services),
            world: self.clone(),
            services,
        })
    }

    /// The table, as a process reaches it.
    pub fn table(self: &Arc<Self>, is_reliable: bool) -> Arc<dyn Table> {
        let network = Arc::new(Network { world: self.clone(), is_reliable });
        match self.backend {
            Backend::Dynoxide => {
                Arc::new(DynamoDb { client: landfall_local::client(network), name: TABLE_NAME.into() })
            }
            Backend::Memory => network,
        }
    }

    fn read(&self, text: &str) -> (Arc<Config>, Arc<Scripts>) {
        if let Some(known) = self.state().configs.get(text) {
            return known.clone();
        }
        let config = Project::parse_with(text, &self.state().files).unwrap().environment(None).unwrap();
        let mut scripts = Arc::unwrap_or_clone(landfall_script::load(&config));
        for (name, destination) in &config.destinations {
            if destination.transform.as_ref().is_some_and(|script| script.path == skipper::PATH) {
                scripts.transforms.insert(name.clone(), Arc::new(Skipper));
            }
        }
        let read = (Arc::new(config), Arc::new(scripts));
        // A test may change the files that it names.
        if self.backend == Backend::Memory {
            self.state().configs.insert(text.into(), read.clone());
        }
        read
    }

    fn services(self: &Arc<Self>, config: &str, is_reliable: bool) -> Services {
        static UNUSED: LazyLock<Client> = LazyLock::new(|| landfall_local::client(Arc::new(Nowhere)));
        let (network, rng) =
            (Arc::new(Network { world: self.clone(), is_reliable }), Rng::seeded(self.state().rng.u64(..)));
        let store = |client| Store::new(client, TABLE_NAME.into(), self.clone(), rng);
        let (config, scripts) = self.read(config);
        Services {
            config,
            scripts,
            store: Arc::new(match self.backend {
                Backend::Dynoxide => store(landfall_local::client(network.clone())),
                Backend::Memory => store(UNUSED.clone()).through(network.clone()),
            }),
            blobs: network.clone(),
            copies: None,
            queue: network.clone(),
            keys: PublicKeys::new(network.clone(), self.clone()).into(),
            secrets: Secrets::new(network, BTreeMap::new(), CACHE_LIFE).into(),
            meter: self.clone(),
        }
    }
}
