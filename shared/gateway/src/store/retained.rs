//! The events whose bodies have passed their retention, and are kept since they are unfinished.

use anyhow::Result;
use landfall_core::EventKey;

use super::items::{self, key, read_event_key, read_text};
use super::{Store, keys};

const PAGE: usize = 100;

impl Store {
    pub(crate) async fn retain(&self, event: &EventKey) -> Result<()> {
        self.put(items::versioned(keys::RETAINED_PARTITION, event.as_str(), event.hash())).await
    }

    pub(crate) async fn release_retained(&self, event: &EventKey) -> Result<()> {
        self.delete(key(keys::RETAINED_PARTITION, event.as_str())).await
    }

    /// The first few, or the few that follow `after`. None means the end.
    pub(crate) async fn retained(&self, after: Option<&EventKey>) -> Result<Vec<EventKey>> {
        let entries = self.items_after(keys::RETAINED_PARTITION, after.map_or("#", EventKey::as_str), PAGE).await?;
        entries.iter().map(|item| read_event_key(read_text(item, "sk")?)).collect()
    }
}
