//! A gateway's process in the world.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use anyhow::Result;
use landfall_config::Project;
use landfall_config::sink::SinkConfig;
use landfall_core::Time;
use landfall_core::record::Record;
use landfall_gateway::dispatch::Dispatcher;
use landfall_gateway::ingest::Ingest;
use landfall_gateway::jobs::Jobs;
use landfall_gateway::ops::{Operations, Replay};
use landfall_gateway::processor::Processor;
use landfall_gateway::public_keys::PublicKeys;
use landfall_gateway::secrets::{CACHE_LIFE, Secrets};
use landfall_gateway::sinks::FunctionSink;
use landfall_gateway::store::Store;
use landfall_gateway::sweep::Sweeper;
use landfall_gateway::{Rng, Services, sinks};
use landfall_local::TABLE_NAME;

use crate::destinations::{Destinations, Function};
use crate::ledger::Ledger;
use crate::services::Network;
use crate::skipper::{self, Skipper};
use crate::world::World;

/// Every part but the processor. It dereferences to what they are built from.
pub struct Process {
    pub ingest: Ingest,
    pub sweeper: Sweeper,
    pub ops: Operations,
    pub jobs: Jobs,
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
        let (services, destinations) = (self.services(config, false), Arc::new(Destinations(self.clone())));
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
            services,
        })
    }

    fn services(self: &Arc<Self>, config: &str, is_reliable: bool) -> Services {
        let (network, rng) =
            (Arc::new(Network { world: self.clone(), is_reliable }), Rng::seeded(self.state().rng.u64(..)));
        let config = Project::parse_with(config, &self.state().files).unwrap().environment(None).unwrap();
        let mut scripts = Arc::unwrap_or_clone(landfall_script::load(&config));
        for (name, destination) in &config.destinations {
            if destination.transform.as_ref().is_some_and(|script| script.path == skipper::PATH) {
                scripts.transforms.insert(name.clone(), Arc::new(Skipper));
            }
        }
        Services {
            config: config.into(),
            scripts: scripts.into(),
            store: Store::new(landfall_local::client(network.clone()), TABLE_NAME.into(), self.clone(), rng).into(),
            blobs: network.clone(),
            copies: None,
            queue: network.clone(),
            keys: PublicKeys::new(network.clone(), self.clone()).into(),
            secrets: Secrets::new(network, BTreeMap::new(), CACHE_LIFE).into(),
            meter: self.clone(),
        }
    }
}
