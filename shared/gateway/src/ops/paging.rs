//! Listings for somebody who is waiting: a page, or as much as can be found in a given time.

use std::time::Duration;

use anyhow::Result;
use landfall_core::Time;
use landfall_core::lookup::{Field, Lookup, term};
use landfall_core::record::Record;
use tokio::time::timeout;

use super::{Direction, Filter, Operations};

const MILLISECOND: Duration = Duration::from_millis(1);
/// More events than this for one entity are for the list to show.
const MOST_NEIGHBOURS: usize = 100;

/// Some of a listing.
pub struct Page {
    /// Its events.
    pub records: Vec<Record>,
    /// If there may be more, the time that the rest starts at.
    pub next: Option<Time>,
    /// What is wrong with each event that had to be passed over.
    pub unreadable: Vec<String>,
}

impl Operations {
    /// The newest `size` events that match, or those that are found within `time_limit`.
    ///
    /// A page ends between two milliseconds, so the next one neither repeats nor skips an event.
    pub async fn page(&self, filter: Filter, size: usize, time_limit: Duration) -> Result<Page> {
        self.page_toward(Direction::NewestFirst, filter, size, time_limit).await
    }

    async fn page_toward(
        &self,
        direction: Direction,
        filter: Filter,
        size: usize,
        time_limit: Duration,
    ) -> Result<Page> {
        let start = filter.until.unwrap_or(self.now() + MILLISECOND);
        let (mut listing, mut records) = (self.list(filter, direction), Vec::<Record>::new());
        let fill = async {
            while let Some(record) = listing.next().await? {
                let at = record.event.received_at;
                if records.len() >= size && records.last().is_some_and(|last| last.event.received_at != at) {
                    return Ok(Some(at));
                }
                records.push(record);
            }
            anyhow::Ok(None)
        };
        let next = match timeout(time_limit, fill).await {
            Ok(next) => next?,
            Err(_) => Some(listing.reached().unwrap_or(start)),
        };
        records.retain(|record| Some(record.event.received_at) != next);
        Ok(Page { records, next, unreadable: listing.unreadable().into() })
    }

    /// The events of `record`'s entity in their order, as far as they are found within `time_limit`, and whether that
    /// is all. The search goes outward in time from `record`, since only a source with keys has its entities indexed.
    pub async fn history(&self, record: &Record, time_limit: Duration) -> Result<(Vec<Record>, bool)> {
        let (event, at) = (&record.event, record.event.received_at);
        let Some(order_key) = event.order.iter().next() else { return Ok((Vec::new(), true)) };
        let terms = vec![term(order_key.entity_label()), term(&order_key.entity)];
        let lookups = vec![Lookup { field: Field::Entity, terms }];
        let of_entity = Filter { source: Some(event.source.clone()), lookups, ..Filter::default() };
        let side = |direction, filter| self.page_toward(direction, filter, MOST_NEIGHBOURS, time_limit);
        let (before, after) = tokio::try_join!(
            side(Direction::NewestFirst, Filter { until: Some(at), ..of_entity.clone() }),
            side(Direction::OldestFirst, Filter { since: Some(at + MILLISECOND), ..of_entity.clone() })
        )?;
        let mut records = [before.records, after.records].concat();
        // A test of the same name has a history of its own.
        let is_of_entity = |other: &Record| other.event.order.iter().any(|key| key.entity == order_key.entity);
        records.retain(|other| other.key != record.key && is_of_entity(other));
        records.push(record.clone());
        records.sort_by_cached_key(|Record { event, .. }| {
            let key = event.order.iter().find(|key| key.entity == order_key.entity);
            (key.map(|key| key.position.clone()), event.received_at)
        });
        Ok((records, before.next.is_none() && after.next.is_none()))
    }
}
