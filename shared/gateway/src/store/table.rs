//! The calls that every kind of item is read and written with.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use aws_sdk_dynamodb::Client;
use landfall_core::Time;
use landfall_core::delivery::Lease;

use super::DynamoDb;
use super::items::{self, key, text};
use super::port::{AnyOf, Item, ItemWrite, Key, Page, Query, Range, Table, Test, TransactionRefused, Written};
use crate::Rng;
use crate::ports::Clock;

/// Each round has a winner, and an event's 20 destinations may all be writing. The waits come to about 13 s.
pub(crate) const MAX_ROUNDS: u32 = 64;
const LONGEST_BACK_OFF: Duration = Duration::from_millis(500);

/// A gateway's DynamoDB table.
pub struct Store {
    pub(super) client: Client,
    pub(super) table: String,
    clock: Arc<dyn Clock>,
    pub(crate) rng: Rng,
    /// If no other process does work on this table, when this one started.
    alone_since: Option<Time>,
    /// Whether records are read without their contents.
    pub(super) conceals: bool,
    pub(super) port: Arc<dyn Table>,
}

/// Whether a conditional write took effect.
#[derive(PartialEq)]
pub(super) enum Swap {
    Done,
    /// The item has changed, perhaps by this very write, if its reply was lost and it was retried.
    Beaten,
}

/// The condition that an item is at `revision`, or with none that there is no such item.
pub(super) fn at_revision(revision: Option<&str>) -> AnyOf {
    AnyOf(vec![revision.map_or(Test::Lacks("rev"), |revision| Test::Is("rev", text(revision)))])
}

impl Store {
    /// The table called `table`.
    pub fn new(client: Client, table: String, clock: Arc<dyn Clock>, rng: Rng) -> Self {
        let port = Arc::new(DynamoDb { client: client.clone(), name: table.clone() });
        Self { client, table, clock, rng, alone_since: None, conceals: false, port }
    }

    /// The same with a shorter way to the table.
    pub fn through(self, port: Arc<dyn Table>) -> Self {
        Self { port, ..self }
    }

    /// The same for a process that is the only one to work on the table, so that every older lease is dead.
    pub fn alone(self) -> Self {
        Self { alone_since: Some(self.now()), ..self }
    }

    /// Another table of the same account.
    pub fn beside(&self, table: &str) -> Self {
        let other = Self::new(self.client.clone(), table.into(), self.clock.clone(), Rng::seeded(self.rng.roll()));
        Self { alone_since: self.alone_since, conceals: self.conceals, ..other }
    }

    /// The same table for a reader who may see no bodies. Each record is [concealed](landfall_core::record::Record::conceal).
    pub fn concealing(&self) -> Self {
        Self { conceals: true, port: self.port.clone(), ..self.beside(&self.table) }
    }

    /// Whether reads gain nothing from going side by side, while writes that do so share a commit.
    pub(crate) fn is_local(&self) -> bool {
        self.port.is_local()
    }

    pub(crate) fn is_alone(&self) -> bool {
        self.alone_since.is_some()
    }

    /// Leases that began before this are dead, whatever their end.
    pub(crate) fn lease_epoch(&self) -> Time {
        self.alone_since.unwrap_or(Time::EPOCH)
    }

    pub(crate) fn is_live(&self, lease: &Lease) -> bool {
        lease.is_live(self.now(), self.lease_epoch())
    }

    pub(crate) fn clock(&self) -> &Arc<dyn Clock> {
        &self.clock
    }

    /// The client that reaches the table, for the owner's own items.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The table's name.
    pub fn table(&self) -> &str {
        &self.table
    }

    /// The time on its clock.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub(super) async fn get(&self, partition: &str) -> Result<Option<Item>> {
        self.get_at(key(partition, items::ONLY)).await
    }

    pub(super) async fn get_at(&self, key: Key) -> Result<Option<Item>> {
        self.port.get(key).await.context("cannot read the table")
    }

    pub(super) async fn query(&self, query: Query<'_>) -> Result<Page> {
        self.port.query(query).await.context("cannot query the table")
    }

    pub(super) async fn put(&self, item: Item) -> Result<()> {
        self.write_when_free(ItemWrite::Put(item, AnyOf::default()))
            .await
            .map(drop)
            .context("cannot write to the table")
    }

    pub(super) async fn delete(&self, key: Key) -> Result<()> {
        let delete = ItemWrite::Delete(key, AnyOf::default());
        self.write_when_free(delete).await.map(drop).context("cannot delete from the table")
    }

    /// Deletes the item if it is at `revision`, and says whether it did.
    pub(super) async fn delete_if(&self, key: Key, revision: &str) -> Result<bool> {
        let delete = ItemWrite::Delete(key, at_revision(Some(revision)));
        self.write_when_free(delete).await.context("cannot delete from the table")
    }

    /// Waits out the transactions that hold its item, and says whether its condition held.
    async fn write_when_free(&self, write: ItemWrite) -> Result<bool> {
        for round in 0..MAX_ROUNDS {
            match self.port.write(vec![write.clone()]).await? {
                Written::Busy => self.back_off(round).await,
                written => return Ok(written == Written::Done),
            }
        }
        bail!("transactions hold the item")
    }

    /// Up to `most` unexpired items of `partition` whose sort keys are from `first` up to but not `end`, the last first.
    pub(super) async fn latest_items(&self, partition: &str, first: &str, end: &str, most: usize) -> Result<Vec<Item>> {
        let (mut found, mut after) = (Vec::new(), None);
        while first < end && found.len() < most {
            let range = Range::Between(partition, first.into()..=end.into());
            let page =
                self.query(Query { range, ascending: false, after: after.as_ref(), limit: most.min(1000) + 1 }).await?;
            let counts = |item: &Item| item.get("sk") != Some(&text(end)) && !items::has_expired(item, self.now());
            found.extend(page.items.into_iter().filter(counts));
            after = page.after;
            if after.is_none() {
                break;
            }
        }
        found.truncate(most);
        Ok(found)
    }

    /// Up to `limit` items of `partition` that sort after `sort_key`.
    pub(super) async fn items_after(&self, partition: &str, sort_key: &str, limit: usize) -> Result<Vec<Item>> {
        Ok(self
            .query(Query { range: Range::After(partition, sort_key), ascending: true, after: None, limit })
            .await?
            .items)
    }

    pub(super) async fn swap(&self, item: Item, condition: AnyOf) -> Result<Swap> {
        self.swap_all(vec![ItemWrite::Put(item, condition)], 1).await
    }

    /// The conditions of the first `swaps` writes are on revisions. Another's failing is an error.
    pub(super) async fn swap_all(&self, writes: Vec<ItemWrite>, swaps: usize) -> Result<Swap> {
        match self.port.write(writes).await {
            Ok(Written::Done) => Ok(Swap::Done),
            Ok(Written::Failed(index, _)) if index >= swaps => {
                bail!(TransactionRefused {
                    what: format!("write {index}: The conditional request failed"),
                    is_denied: false
                })
            }
            Ok(Written::Failed(..) | Written::Busy) => Ok(Swap::Beaten),
            Err(refused) if refused.is::<TransactionRefused>() => Err(refused),
            Err(error) => Err(error.context("cannot write to the table")),
        }
    }

    pub(super) async fn back_off(&self, round: u32) {
        tokio::time::sleep(self.rng.up_to(LONGEST_BACK_OFF.min(Duration::from_millis(20) * round))).await;
    }
}
