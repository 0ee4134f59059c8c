//! `simulate-mixed COUNT [FIRST_SEED]`: the functions of 80f1a4b, as the simulation invokes them.

// The SDK's futures nest deeper than the default allows.
#![recursion_limit = "256"]

mod ports;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use first_gateway::delivery::{Handlers, Processor};
use first_gateway::ports::{Ring, Unmetered};
use first_gateway::secrets::{CACHE_LIFE, Secrets};
use first_gateway::store::Store;
use first_gateway::{Dice, Gateway};
use landfall_gateway::ingest::Answer;
use landfall_gateway::ports::{Message, Wakeup};
use landfall_providers::Request;
use landfall_tests::ledger::Ledger;
use landfall_tests::simulation::releases::{Functions, Ports};
use landfall_tests::simulation::{report, run_mixed};

use ports::{Adapter, through_json, wakeup};

struct FirstRelease(Arc<Gateway>, Processor);

fn start(ports: Ports, config: &str) -> Arc<dyn Functions> {
    let (table, dice, world) = (ports.table.clone(), Dice::seeded(ports.seed), Arc::new(Adapter(ports)));
    let project = first_config::Project::parse(config).expect("a configuration that the first release knows");
    let gateway = Arc::new(Gateway {
        config: project.environment(None).expect("the default environment"),
        store: Store::new(table, landfall_local::TABLE_NAME.into(), world.clone(), dice),
        bodies: world.clone(),
        doorbell: world.clone(),
        secrets: Secrets::new(world.clone(), BTreeMap::new(), CACHE_LIFE),
        meter: Arc::new(Unmetered),
        alone_since: None,
    });
    let mut handlers = Handlers::new();
    handlers.insert(Ledger::NAME, world.clone());
    Arc::new(FirstRelease(gateway.clone(), Processor::new(gateway, world.clone(), world, handlers)))
}

#[async_trait]
impl Functions for FirstRelease {
    async fn receive(&self, source: &str, request: &Request) -> Answer {
        let Request { method, url, query, headers, body, received } = request.clone();
        let request = first_providers::Request { method, url, query, headers, body, received };
        let answer = self.0.receive(source, &request).await;
        Answer { response: answer.response, wakeups: answer.rings.iter().map(wakeup).collect() }
    }

    async fn enqueue(&self, wakeups: &[Wakeup]) {
        let ring = |wakeup: &Wakeup| Ring { message: through_json(&wakeup.message), delay: wakeup.delay };
        self.0.announce_all(&Vec::from_iter(wakeups.iter().map(ring))).await;
    }

    async fn process(&self, batch: &[Message]) {
        self.1.process(&Vec::from_iter(batch.iter().map(through_json))).await;
    }

    async fn sweep(&self, is_whole: bool) {
        _ = if is_whole { self.0.sweep().await } else { self.0.queue_overdue().await };
    }
}

fn main() -> anyhow::Result<()> {
    report(&Vec::from_iter(std::env::args().skip(1)), |seed| run_mixed(start, seed))
}
