//! Whose code an invocation runs.

use std::sync::Arc;

use async_trait::async_trait;
use fastrand::Rng;
use landfall_gateway::ingest::Answer;
use landfall_gateway::ports::{Message, Wakeup};
use landfall_gateway::processor::Processor;
use landfall_providers::Request;

use super::Run;
use super::releases::Functions;
use super::scenario::BURST_GAP;
use crate::process::Process;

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
            && rng.u8(..2) < earlier.share_in(self.world.age().as_secs() / BURST_GAP.as_secs())
        {
            self.count("invocations of the earlier release");
            return functions;
        }
        Arc::new(Current(deployment.gateway, rng.choice(deployment.processors).unwrap()))
    }
}
