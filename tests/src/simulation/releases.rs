//! Two releases on one stack, as during a deploy or after a rollback. `tests/mixed` brings the earlier one's code.

use std::sync::Arc;

use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use fastrand::Rng;
use landfall_gateway::ingest::Answer;
use landfall_gateway::ports::{BlobStore, Clock, Message, Queue, SecretStore, Wakeup};
use landfall_providers::Request;

use crate::destinations::Destinations;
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

    pub fn share_in(&self, burst: u64) -> u8 {
        self.shares[(burst as usize).min(self.shares.len() - 1)]
    }
}
