//! Deliveries whose destination is stopped, paused or removed. They are not due, so they cost nothing.

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::future::{join_all, try_join_all};

use crate::record::{Delivery, Record};
use crate::store::markers::{Marker, SHARDS};
use crate::{Gateway, Time};

impl Gateway {
    /// Applies `edit` and holds the delivery, unless `edit` returns false. Gives the marker if it did.
    pub(crate) async fn hold(
        &self,
        record: &mut Record,
        destination: &str,
        mut edit: impl FnMut(&mut Record) -> bool,
    ) -> Result<Option<Marker>> {
        let (marker, marking) = self.store.marking(destination, &record.key)?;
        let hold =
            |record: &mut Record| edit(record) && record.deliveries.get_mut(destination).map(Delivery::hold).is_some();
        Ok(self.store.change(record, &[marking], hold).await?.then_some(marker))
    }

    pub(crate) async fn takes_deliveries(&self, destination: &str) -> Result<bool> {
        Ok(self.config.destinations.contains_key(destination) && self.health(destination).await?.is_active())
    }

    /// Releases the deliveries held for `destination`, until `deadline`, and counts them.
    pub(crate) async fn release_held(&self, destination: &str, deadline: Time) -> Result<u64> {
        let release_shard = |shard| async move {
            let (mut after, mut released) = (Marker::before(destination), 0);
            loop {
                let markers = self.markers_of(destination, shard, &after).await?;
                let Some(last) = markers.last() else { return Ok(released) };
                after = last.sort_key();
                for marker in &markers {
                    if self.now() >= deadline {
                        return Ok(released);
                    }
                    released += u64::from(self.release(marker).await?);
                }
            }
        };
        // One shard's failure does not cut the others short.
        join_all((0..SHARDS).map(release_shard)).await.into_iter().sum()
    }

    pub(crate) async fn release(&self, marker: &Marker) -> Result<bool> {
        let name = &marker.destination;
        if let Some(mut record) = self.store.load(&marker.event).await? {
            let now = self.now();
            let start = |record: &mut Record| {
                record.deliveries.get_mut(name).filter(|delivery| delivery.held).map(|held| held.start(now)).is_some()
            };
            if self.store.change(&mut record, &[self.store.unmarking(name, &marker.event)?], start).await? {
                self.announce_next(&record, name).await;
                return Ok(true);
            }
        }
        self.store.discard(marker).await?;
        Ok(false)
    }

    /// The destinations that have held deliveries, whether or not they are still configured.
    pub async fn destinations_with_holds(&self) -> Result<BTreeSet<String>> {
        let in_shard = |shard| async move {
            let (mut after, mut names) = (Marker::START.to_owned(), Vec::new());
            loop {
                let markers = self.store.markers(shard, &after).await?;
                let Some(last) = markers.last() else { return anyhow::Ok(names) };
                after = Marker::after(&last.destination);
                names.extend(markers.into_iter().map(|marker| marker.destination));
            }
        };
        Ok(try_join_all((0..SHARDS).map(in_shard)).await?.into_iter().flatten().collect())
    }

    /// How many deliveries are held for `destination`.
    pub async fn count_held(&self, destination: &str) -> Result<usize> {
        let in_shard = |shard| async move {
            let (mut after, mut count) = (Marker::before(destination), 0);
            loop {
                let markers = self.markers_of(destination, shard, &after).await?;
                let Some(last) = markers.last() else { return anyhow::Ok(count) };
                (after, count) = (last.sort_key(), count + markers.len());
            }
        };
        Ok(try_join_all((0..SHARDS).map(in_shard)).await?.into_iter().sum())
    }

    async fn markers_of(&self, destination: &str, shard: u8, after: &str) -> Result<Vec<Marker>> {
        let mut markers = self.store.markers(shard, after).await?;
        markers.retain(|marker| marker.destination == destination);
        Ok(markers)
    }
}
