//! Two releases on one stack, as during a deploy or after a rollback. `tests/mixed` brings the earlier one's code.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use fastrand::Rng;
use landfall_gateway::ingest::Answer;
use landfall_gateway::ports::{BlobStore, Clock, Message, Queue, SecretStore, Wakeup};
use landfall_gateway::processor::Processor;
use landfall_providers::Request;

use super::Run;
use super::scenario::BURST_GAP;
use crate::destinations::Destinations;
use crate::process::Process;
use crate::services::Network;
use crate::world::World;

/// A release's ingest, processor and sweeper.
#[async_trait]
pub trait Functions: Send + Sync {
    async fn receive(&self, source: &str, request: &Request) -> Answer;
    async fn enqueue(&self, wakeups: &[Wakeup]);
    async fn process(&self, batch: &[Message]);
    /// One that is not whole only queues what is overdue.
    async fn sweep(&self, is_whole: bool);
}

/// The world, faults included, as an earlier release reaches it.
pub struct Ports {
    pub table: Client,
    pub queue: Arc<dyn Queue>,
    pub blobs: Arc<dyn BlobStore>,
    pub secrets: Arc<dyn SecretStore>,
    pub destinations: Arc<Destinations>,
    pub clock: Arc<dyn Clock>,
    pub seed: u64,
}

/// Starts an earlier release with a configuration.
pub type Release = fn(Ports, &str) -> Arc<dyn Functions>;

/// The earlier release of a mixed run, and when it runs.
pub(super) struct Earlier {
    release: Release,
    /// Of two invocations, how many are its, from each burst of events on. Any change is a deploy or a rollback.
    shares: [u8; 4],
}

impl Earlier {
    pub fn new(release: Release, rng: &mut Rng) -> Self {
        Self { release, shares: std::array::from_fn(|_| rng.choice([0, 1, 1, 2]).unwrap()) }
    }

    pub fn deploy(&self, world: &Arc<World>, config: &str) -> Arc<dyn Functions> {
        let network = Arc::new(Network { world: world.clone(), is_reliable: false });
        let ports = Ports {
            table: landfall_local::client(network.clone()),
            queue: network.clone(),
            blobs: network.clone(),
            secrets: network,
            destinations: Arc::new(Destinations { world: world.clone(), is_earlier: true }),
            clock: world.clone(),
            seed: world.state().rng.u64(..),
        };
        let is_known = |line: &&str| !["spill =", "retries_change ="].iter().any(|key| line.starts_with(key));
        (self.release)(ports, &Vec::from_iter(config.lines().filter(is_known)).join("\n"))
    }

    fn share_at(&self, age: Duration) -> u8 {
        self.shares[((age.as_secs() / BURST_GAP.as_secs()) as usize).min(self.shares.len() - 1)]
    }
}

/// Today's functions.
struct Current(Arc<Process>, Arc<Processor>);

#[async_trait]
impl Functions for Current {
    async fn receive(&self, source: &str, request: &Request) -> Answer {
        self.0.ingest.receive(source, request).await
    }

    async fn enqueue(&self, wakeups: &[Wakeup]) {
        self.0.ingest.enqueue(wakeups).await;
    }

    async fn process(&self, batch: &[Message]) {
        self.1.process(batch).await;
    }

    async fn sweep(&self, is_whole: bool) {
        _ = if is_whole { self.0.sweeper.sweep().await } else { self.0.sweeper.queue_overdue().await };
    }
}

impl Run {
    /// What Lambda runs for the next invocation. Once the storm is over, the upgrade is too.
    pub(super) fn functions(&self, rng: &mut Rng) -> Arc<dyn Functions> {
        let (deployment, is_stormy) = {
            let notes = self.notes();
            (notes.deployment.clone(), notes.is_stormy)
        };
        if let Some((earlier, functions)) = self.scenario.earlier.as_ref().zip(deployment.earlier)
            && is_stormy
            && rng.u8(..2) < earlier.share_at(self.world.age())
        {
            self.count("invocations of the earlier release");
            return functions;
        }
        Arc::new(Current(deployment.gateway, rng.choice(deployment.processors).unwrap()))
    }
}
