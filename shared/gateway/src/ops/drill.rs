//! Removing what a drill has stored.

use anyhow::Result;
use futures_util::future::join_all;
use landfall_config::DRILL;
use landfall_core::EventKey;
use landfall_core::record::{Body, Withheld};

use super::Operations;

impl Operations {
    /// Deletes the drill's events of `source` at `keys`, whatever has become of them. It leaves any other event alone.
    pub async fn remove_drill_events(&self, source: &str, keys: &[EventKey]) -> Result<()> {
        // Some may be in the spill. The others go even if that cannot be drained.
        let drained = Box::pin(self.drain.empty(source)).await;
        let removed = join_all(keys.iter().map(|key| self.remove_drill_event(key))).await;
        removed.into_iter().chain([drained]).collect()
    }

    async fn remove_drill_event(&self, key: &EventKey) -> Result<()> {
        let record = self.store.load(key).await?;
        let Some(record) = record.filter(|record| record.withheld == Some(Withheld::Drill)) else { return Ok(()) };
        if let Body::Object(object) = &record.body {
            self.blobs.delete(object).await?;
        }
        if let Some(order_key) = record.event.order.at(DRILL) {
            self.store.delete_entity(DRILL, order_key).await?;
        }
        self.store.delete_record(key).await
    }
}
