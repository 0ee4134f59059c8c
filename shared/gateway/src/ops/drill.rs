//! Removing what a drill has stored.

use anyhow::Result;
use landfall_config::DRILL;
use landfall_core::EventKey;
use landfall_core::record::{Body, Withheld};

use super::Operations;

impl Operations {
    /// Deletes the drill's event at `key`, whatever has become of it. It leaves any other event alone.
    pub async fn remove_drill_event(&self, key: &EventKey) -> Result<()> {
        let mut record = self.store.load(key).await?;
        if record.is_none() {
            // It may be in the spill.
            Box::pin(self.drain.empty(key.source())).await?;
            record = self.store.load(key).await?;
        }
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
