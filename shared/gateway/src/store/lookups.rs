//! Lookup entries: for each term of an event, an item that names the event. Each is only a hint.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use landfall_core::record::Record;

use super::{Store, items, keys};

/// A provider's last retry can prolong a record, and must not outlive its entries.
const MARGIN: Duration = Duration::from_hours(32 * 24);

impl Store {
    /// Has `record` found by each of `terms`. It is safe to repeat. A conflict gets its entries once it is promoted.
    pub(crate) async fn put_lookups(&self, record: &Record, terms: &BTreeSet<String>) -> Result<()> {
        if record.event.is_erased() || record.is_conflict() {
            return Ok(());
        }
        let put = |term: &String| {
            let mut item = items::versioned_at(keys::lookup_entry(term, record), &record.receipt);
            item.extend([items::expiry(record.keep_until.max(self.now()) + MARGIN)]);
            self.put(item)
        };
        try_join_all(terms.iter().map(put)).await.map(drop).context("cannot index the event")
    }

    pub(crate) async fn delete_lookups(&self, record: &Record, terms: &BTreeSet<String>) -> Result<()> {
        try_join_all(terms.iter().map(|term| self.delete(keys::lookup_entry(term, record)))).await.map(drop)
    }
}
