//! Each held delivery has a hold entry, by which it is found again. Unlike an index, these never lag.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use landfall_core::EventKey;
use landfall_core::record::Record;

use super::items::{read_event_key, read_text};
use super::table::Swap;
use super::{HOLD_SHARDS, Store, keys};

const PAGE: usize = 100;
/// Mostly another has released it and the entry is gone. One that is still there is left to the sweeper.
const DISCARD_ROUNDS: u32 = 2;

pub(crate) struct HoldEntry {
    destination: String,
    event: EventKey,
    revision: String,
}

impl Store {
    /// The record of `entry`, if its delivery is held. If not the entry is deleted, unless a new hold has rewritten it.
    pub(crate) async fn load_held(&self, entry: &HoldEntry) -> Result<Option<Record>> {
        let is_held = |record: &Record| record.deliveries.get(&entry.destination).is_some_and(|one| one.held);
        for round in 0..DISCARD_ROUNDS {
            let seen = self.load(&entry.event).await?;
            if seen.as_ref().is_some_and(is_held) {
                return Ok(seen);
            }
            let own = (keys::hold_entry(&entry.destination, &entry.event), &*entry.revision);
            if self.delete_unused(own, (&entry.event, seen.as_ref()), round).await? == Swap::Done {
                break;
            }
        }
        Ok(None)
    }

    /// The destinations that have held deliveries, whether or not they are still configured.
    pub(crate) async fn destinations_with_holds(&self) -> Result<BTreeSet<String>> {
        let in_shard = |shard| async move {
            let (mut after, mut names) = ("#".to_owned(), Vec::new());
            loop {
                let entries = self.hold_entries_after(shard, &after).await?;
                let Some(last) = entries.last() else { return anyhow::Ok(names) };
                // Past the rest of that destination's.
                after = format!("{}#~", last.destination);
                names.extend(entries.into_iter().map(|entry| entry.destination));
            }
        };
        Ok(try_join_all((0..HOLD_SHARDS).map(in_shard)).await?.into_iter().flatten().collect())
    }

    /// What `map` makes of each event that is held for `destination`.
    pub(crate) async fn map_held<T>(&self, destination: &str, map: fn(EventKey) -> T) -> Result<Vec<T>> {
        let in_shard = |shard| async move {
            let (mut all, mut page) = (Vec::new(), self.hold_entries(destination, shard, None).await?);
            while !page.is_empty() {
                let next = self.hold_entries(destination, shard, page.last()).await?;
                all.extend(std::mem::replace(&mut page, next).into_iter().map(|entry| map(entry.event)));
            }
            anyhow::Ok(all)
        };
        Ok(try_join_all((0..HOLD_SHARDS).map(in_shard)).await?.into_iter().flatten().collect())
    }

    /// The first few of `destination`'s entries in `shard`, or the few that follow `after`. None means the end.
    pub(crate) async fn hold_entries(
        &self,
        destination: &str,
        shard: u8,
        after: Option<&HoldEntry>,
    ) -> Result<Vec<HoldEntry>> {
        let after = after.map_or(format!("{destination}#"), |entry| keys::hold_sort_key(destination, &entry.event));
        let mut entries = self.hold_entries_after(shard, &after).await?;
        entries.retain(|entry| entry.destination == destination);
        Ok(entries)
    }

    async fn hold_entries_after(&self, shard: u8, sort_key: &str) -> Result<Vec<HoldEntry>> {
        let items = self.items_after(&keys::hold_partition(shard), sort_key, PAGE).await?;
        let entry = |item| {
            let (destination, event) = read_text(item, "sk")?.split_once('#').context("a hold entry is damaged")?;
            let revision = read_text(item, "rev")?.into();
            Ok(HoldEntry { destination: destination.into(), event: read_event_key(event)?, revision })
        };
        items.iter().map(entry).collect()
    }
}
