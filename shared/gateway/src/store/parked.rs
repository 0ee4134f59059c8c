//! Each parked delivery has a park entry, which sorts by its destination and then by how long it has been parked.

use anyhow::{Context, Result};
use landfall_core::record::Record;
use landfall_core::{EventKey, Time};

use super::items::{read_event_key, read_text};
use super::{Store, keys};

pub(crate) struct ParkEntry {
    pub destination: String,
    pub since: Time,
    event: EventKey,
    revision: String,
    sort_key: String,
}

/// Where a walk through the park entries goes on.
pub(crate) enum Past {
    Nothing,
    Entry(ParkEntry),
    Destination(String),
}

impl Store {
    pub(crate) async fn next_park_entry(&self, past: &Past) -> Result<Option<ParkEntry>> {
        let after = match past {
            Past::Nothing => "#".into(),
            Past::Entry(entry) => entry.sort_key.clone(),
            Past::Destination(name) => format!("{name}#~"),
        };
        let items = self.items_after(keys::PARK_PARTITION, &after, 1).await?;
        let Some(item) = items.first() else { return Ok(None) };
        let sort_key = read_text(item, "sk")?;
        let [destination, since, event] =
            sort_key.splitn(3, '#').collect::<Vec<_>>().try_into().ok().context("a park entry is damaged")?;
        Ok(Some(ParkEntry {
            destination: destination.into(),
            since: Time(since.parse().context("a park entry is damaged")?),
            event: read_event_key(event)?,
            revision: read_text(item, "rev")?.into(),
            sort_key: sort_key.into(),
        }))
    }

    /// The record of `entry`, if its delivery is parked. If not the entry is deleted, now or at a later look.
    pub(crate) async fn load_parked(&self, entry: &ParkEntry) -> Result<Option<Record>> {
        let ParkEntry { destination, since, event, revision, .. } = entry;
        let seen = self.load(event).await?;
        if seen.as_ref().and_then(|record| record.deliveries.get(destination)?.parked) == Some(*since) {
            return Ok(seen);
        }
        let own = (keys::park_entry(destination, *since, event), &**revision);
        self.delete_unused(own, (event, seen.as_ref()), 0).await.map(|_| None)
    }
}
