//! One delivery that is being worked on.

use anyhow::Result;
use landfall_config::{Destination, Stale};
use landfall_core::Time;
use landfall_core::delivery::{Delivery, Lane};
use landfall_core::health::Health;
use landfall_core::step::Input;

use super::event_task::EventTask;
use super::worker::Worker;
use crate::watermark::Watermark;

pub(super) struct DeliveryTask<'a> {
    pub worker: &'a Worker,
    pub parent: &'a EventTask<'a>,
    pub destination: &'a Destination,
    pub name: &'a str,
    skips_stale: bool,
}

impl<'a> DeliveryTask<'a> {
    pub async fn new(parent: &'a EventTask<'a>, destination: &'a Destination) -> Self {
        let name = &destination.name;
        let skips_stale =
            destination.stale == Stale::Skip && parent.delivery(name).await.is_none_or(|one| !one.sends_stale);
        Self { worker: parent.worker, parent, destination, name, skips_stale }
    }

    pub fn now(&self) -> Time {
        self.worker.store.now()
    }

    pub async fn delivery(&self) -> Option<Delivery> {
        self.parent.delivery(self.name).await
    }

    pub async fn step(&self, input: Input) -> Result<()> {
        self.parent.step(self.name, input, &[]).await
    }

    pub async fn health(&self) -> Result<Health> {
        self.worker.driver.health.recent(self.name).await
    }

    /// None if the event has no order.
    pub async fn watermark(&self) -> Result<Option<Watermark<'a>>> {
        let (Worker { config, store, .. }, EventTask { key, event, .. }) = (self.worker, self.parent);
        Watermark::read(config, store, self.name, key, event).await
    }

    /// Whether it is stale, and is not to be sent for that.
    pub fn is_skipped(&self, watermark: Option<&Watermark<'_>>) -> bool {
        self.skips_stale && watermark.is_some_and(Watermark::may_be_skipped)
    }

    /// Has the process's next deliveries to this destination take `lane`.
    pub fn note_lane(&self, lane: Lane) {
        self.worker.memory.note_lane(self.name, lane, self.now());
    }
}
