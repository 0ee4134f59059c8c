//! Ingest's writes. It may not read the table, so it learns what is there from a put that fails.

use anyhow::{Context, Result, bail};
use landfall_core::record::Record;
use landfall_core::step::Write;

use super::Store;
use super::items::{self, text};
use super::port::{AnyOf, Item, ItemWrite, TransactionRefused, Written};
use super::table::at_revision;

/// A transaction holds an item for a few milliseconds, and two copies of a request can cancel each other's transactions. The waits come to at most 0.6 s.
const TRANSACTION_ROUNDS: u32 = 8;
/// Every round that is lost is another writer's progress, and the sender's deadline bounds them too.
const AMEND_ROUNDS: u32 = 32;
/// The wait between those rounds grows for only so many.
const GROWING_ROUNDS: u32 = 3;

/// What became of a new record.
pub(crate) enum Insert {
    Stored,
    /// This record has the key.
    Taken(Box<Record>),
    /// An item has the key that is damaged, or in a later format.
    Unreadable,
}

/// What became of a conditional put.
pub(super) enum Conditional {
    Done,
    /// The condition failed on this item, which is empty if there is none.
    Found(Item),
}

impl Store {
    /// Stores `record` unless its key is taken, and with it the order entries that it has.
    pub(crate) async fn insert(&self, record: &Record) -> Result<Insert> {
        let put = match self.put_new(record).await {
            // A deploy changes the role and the function at different times. The processor then writes the entries.
            Err(error) if error.downcast_ref().is_some_and(|it: &TransactionRefused| it.is_denied) => {
                tracing::warn!(error = format!("{error:#}"), "it is stored without its order entries");
                self.put_new(&Record { entered: Vec::new(), ..record.clone() }).await
            }
            put => put,
        };
        Ok(match put.context("cannot store the event")? {
            Conditional::Done => Insert::Stored,
            // A retry whose first try landed finds its own receipt.
            Conditional::Found(item) if item.get("receipt") == Some(&text(&record.receipt)) => Insert::Stored,
            Conditional::Found(item) => items::decode(&item).map_or(Insert::Unreadable, |it| Insert::Taken(it.into())),
        })
    }

    /// Like [`Store::change`] with puts alone, for an `edit` that leaves the deliveries as they are.
    pub(crate) async fn amend(&self, record: &mut Record, mut edit: impl FnMut(&mut Record) -> bool) -> Result<bool> {
        for round in 0..AMEND_ROUNDS {
            let mut next = record.clone();
            if !edit(&mut next) {
                return Ok(false);
            }
            next.revision = self.rng.token();
            let put = self.put_if(items::encode(&next, self.now())?, at_revision(Some(&record.revision)));
            *record = match put.await.context("cannot write to the table")? {
                Conditional::Done => next.clone(),
                Conditional::Found(item) if item.is_empty() => bail!("{} has just expired", record.key.as_str()),
                Conditional::Found(item) => items::decode(&item)?,
            };
            if record.revision == next.revision {
                return Ok(true);
            }
            self.back_off(round.min(GROWING_ROUNDS)).await;
        }
        bail!("too many writers are changing {}", record.key.as_str())
    }

    /// Puts `item` if `condition` holds.
    pub(super) async fn put_if(&self, item: Item, condition: AnyOf) -> Result<Conditional> {
        self.write_if(|| Ok(vec![ItemWrite::Put(item.clone(), condition.clone())])).await
    }

    async fn put_new(&self, record: &Record) -> Result<Conditional> {
        let writes = || {
            let placed = record.deliveries.keys().filter(|name| record.place_at(name).is_some());
            let entries =
                record.entered.iter().chain(placed).map(|to| self.write_entry(record, to, Write::PutOrderEntry));
            let put = items::encode(record, self.now()).map(|item| ItemWrite::Put(item, self.is_vacant()));
            [put].into_iter().chain(entries).collect()
        };
        self.write_if(writes).await
    }

    /// Makes `writes`, of which only the first has a condition.
    async fn write_if(&self, writes: impl Fn() -> Result<Vec<ItemWrite>>) -> Result<Conditional> {
        for round in 0..TRANSACTION_ROUNDS {
            match self.port.write(writes()?).await? {
                Written::Done => return Ok(Conditional::Done),
                Written::Failed(_, found) => return Ok(Conditional::Found(found.unwrap_or_default())),
                Written::Busy => self.back_off(round).await,
            }
        }
        bail!("other transactions hold the item, or the table is throttled")
    }
}
