//! Reading and changing records.

use anyhow::{Context, Result, bail};
use landfall_core::EventKey;
use landfall_core::order::OrderKey;
use landfall_core::record::Record;
use landfall_core::step::Write;

use super::items::{self, key, number, text};
use super::port::{AnyOf, Item, ItemWrite, Key, Test};
use super::table::{Swap, at_revision};
use super::{MAX_ROUNDS, Store, keys};

const MOST_IN_TRANSACTION: usize = 100;
/// DynamoDB reads no more in one call.
pub(crate) const MOST_IN_BATCH: usize = 100;

/// In an error, says that one record is damaged or in a later format. The table works, and so do other records.
#[derive(Debug, thiserror::Error)]
#[error("the stored event {} cannot be read", .0.as_str())]
pub struct Unreadable(EventKey);

/// Tells the owner of a damaged item that is left out, so that the rest can go on.
pub fn pass_over(error: &anyhow::Error) {
    tracing::warn!(error = format!("{error:#}"), "passed over");
}

/// What became of a write over a record.
#[derive(PartialEq)]
pub(crate) enum Replaced {
    Done,
    /// Another writer came first, and the record has been read again.
    Beaten,
    /// The record has expired.
    Gone,
}

impl Store {
    /// Opens a connection, with a put that stores nothing, since that is the only call that ingest may make.
    pub(crate) async fn connect(&self, source: &str) {
        let nothing = key(&format!("event#{source}#"), items::ONLY).into_item();
        _ = self.swap(nothing, AnyOf(vec![Test::Has("pk")])).await;
    }

    /// The condition that a key has no record. DynamoDB deletes expired items days late.
    pub(super) fn is_vacant(&self) -> AnyOf {
        AnyOf(vec![Test::Lacks("pk"), Test::AtMost("expires", number(self.now().0 / 1000))])
    }

    /// The record at `event`, unless there is none or it has expired.
    pub async fn load(&self, event: &EventKey) -> Result<Option<Record>> {
        let item = self.get(event.as_str()).await?.filter(|item| !items::has_expired(item, self.now()));
        item.map(|item| self.decode(event, &item)).transpose()
    }

    /// What [`Store::load`] would give for each of up to [`MOST_IN_BATCH`] different `events`, in one call.
    pub(crate) async fn load_many(&self, events: &[EventKey]) -> Result<Vec<Result<Option<Record>>>> {
        let keys = events.iter().map(|event| key(event.as_str(), items::ONLY)).collect();
        let found = self.port.get_many(keys).await.context("cannot read the table")?;
        let now = self.now();
        let read = |(event, item): (&EventKey, Option<Item>)| {
            item.filter(|item| !items::has_expired(item, now)).map(|item| self.decode(event, &item)).transpose()
        };
        Ok(events.iter().zip(found).map(read).collect())
    }

    fn decode(&self, event: &EventKey, item: &Item) -> Result<Record> {
        let mut record = items::decode(item).with_context(|| Unreadable(event.clone()))?;
        if self.conceals {
            record.conceal();
        }
        Ok(record)
    }

    /// Like [`Store::load`], but one that cannot be read is [passed over](pass_over).
    pub(crate) async fn load_readable(&self, event: &EventKey) -> Result<Option<Record>> {
        match self.load(event).await {
            Err(error) if error.is::<Unreadable>() => {
                pass_over(&error);
                Ok(None)
            }
            found => found,
        }
    }

    /// Like [`Store::load`], but an expired record is deleted, so that nothing can revive it.
    pub(crate) async fn load_or_purge(&self, event: &EventKey) -> Result<Option<Record>> {
        let Some(item) = self.get(event.as_str()).await? else { return Ok(None) };
        let record = self.decode(event, &item)?;
        let is_gone = items::has_expired(&item, self.now())
            && self.delete_if(key(event.as_str(), items::ONLY), &record.revision).await?;
        Ok((!is_gone).then_some(record))
    }

    /// Deletes a drill's record. Any other must stay until it expires.
    pub(crate) async fn delete_record(&self, event: &EventKey) -> Result<()> {
        self.delete(key(event.as_str(), items::ONLY)).await
    }

    /// Deletes the watermark and the order queue of a drill's entity.
    pub(crate) async fn delete_entity(&self, destination: &str, order_key: &OrderKey) -> Result<()> {
        let partition = keys::order_partition(destination, order_key);
        for item in self.items_after(&partition, " ", MOST_IN_BATCH).await? {
            self.delete(key(&partition, items::read_text(&item, "sk")?)).await?;
        }
        Ok(())
    }

    /// Applies `edit` to the latest state of `record` and stores the result. Says whether it did: `edit` declines by
    /// returning false. After a lost reply it may meet its own earlier result.
    ///
    /// A delivery is changed through the [driver](crate::driver::Driver), which also keeps its entries true.
    pub(crate) async fn change(&self, record: &mut Record, mut edit: impl FnMut(&mut Record) -> bool) -> Result<bool> {
        for round in 0..MAX_ROUNDS {
            let mut next = record.clone();
            if !edit(&mut next) {
                return Ok(false);
            }
            match self.replace(record, next, &[], &[], round).await? {
                Replaced::Beaten => {}
                other => return Ok(other == Replaced::Done),
            }
        }
        bail!("too many writers are changing {}", record.key.as_str())
    }

    /// Stores `next` if the table still has `record`, in one transaction with `alongside` and with the `entries` of
    /// its deliveries. `record` is afterwards what the table has.
    pub(crate) async fn replace(
        &self,
        record: &mut Record,
        mut next: Record,
        alongside: &[ItemWrite],
        entries: &[(&str, Write)],
        round: u32,
    ) -> Result<Replaced> {
        next.revision = self.rng.token();
        let mut writes = vec![ItemWrite::Put(items::encode(&next, self.now())?, at_revision(Some(&record.revision)))];
        writes.extend_from_slice(alongside);
        // A sink's writes may fill the transaction. An order entry that is left behind is deleted when it is next met.
        let is_full = 1 + alongside.len() >= MOST_IN_TRANSACTION;
        for (destination, write) in entries.iter().filter(|(_, write)| !is_full || *write != Write::DeleteOrderEntry) {
            writes.push(self.write_entry(&next, destination, *write)?);
        }
        writes.extend(self.move_early_entries(record, &next)?);
        if self.swap_all(writes, 1).await? == Swap::Done {
            *record = next;
            return Ok(Replaced::Done);
        }
        self.back_off(round).await;
        let Some(latest) = self.load(&record.key).await? else { return Ok(Replaced::Gone) };
        *record = latest;
        Ok(if record.revision == next.revision { Replaced::Done } else { Replaced::Beaten })
    }

    /// Keeps true the order entries that no step has written: those of a record whose destinations are not chosen.
    ///
    /// Its plan may want none, and it moves to another entity if it turns out to be a test.
    fn move_early_entries(&self, was: &Record, next: &Record) -> Result<Vec<ItemWrite>> {
        let has = |record: &Record, name: &String, other: &Record| {
            (record.entered.contains(name) || record.deliveries.contains_key(name))
                && record.event.order.at(name) == other.event.order.at(name)
        };
        let gone = was.entered.iter().filter(|name| !has(next, name, was));
        let new = next.entered.iter().filter(|name| !has(was, name, next));
        let deletes = gone.map(|name| self.write_entry(was, name, Write::DeleteOrderEntry));
        deletes.chain(new.map(|name| self.write_entry(next, name, Write::PutOrderEntry))).collect()
    }

    pub(super) fn write_entry(&self, record: &Record, destination: &str, write: Write) -> Result<ItemWrite> {
        let key = match write {
            Write::PutHold | Write::DeleteHold => keys::hold_entry(destination, &record.key),
            Write::PutOrderEntry | Write::DeleteOrderEntry => keys::order_entry(destination, record)?,
            Write::PutParkEntry(since) | Write::DeleteParkEntry(since) => {
                keys::park_entry(destination, since, &record.key)
            }
        };
        if matches!(write, Write::DeleteHold | Write::DeleteOrderEntry | Write::DeleteParkEntry(_)) {
            return Ok(ItemWrite::Delete(key, AnyOf::default()));
        }
        let mut item = items::versioned_at(key, &record.revision);
        item.extend((write == Write::PutOrderEntry).then(|| ("event".into(), text(record.key.as_str()))));
        Ok(ItemWrite::Put(item, AnyOf::default()))
    }

    /// Deletes an entry at `revision`, for which the record of `event`, as it was `seen`, has no use.
    ///
    /// A transaction's items appear one by one to plain reads, so `seen` may be from before the item was written.
    /// The record's revision is therefore checked too. If either has changed, this waits a moment and does nothing.
    pub(super) async fn delete_unused(
        &self,
        (entry, revision): (Key, &str),
        (event, seen): (&EventKey, Option<&Record>),
        round: u32,
    ) -> Result<Swap> {
        let as_seen = match seen {
            Some(record) => at_revision(Some(&record.revision)),
            None => self.is_vacant(),
        };
        let check = ItemWrite::Check(key(event.as_str(), items::ONLY), as_seen);
        let swap = self.swap_all(vec![ItemWrite::Delete(entry, at_revision(Some(revision))), check], 2).await?;
        if swap == Swap::Beaten {
            self.back_off(round).await;
        }
        Ok(swap)
    }
}
