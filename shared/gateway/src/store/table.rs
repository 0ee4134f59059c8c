//! The calls that every kind of item is read and written with.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::error::ProvideErrorMetadata;
use aws_sdk_dynamodb::operation::delete_item::DeleteItemError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{CancellationReason, Put, TransactWriteItem};
use futures_util::FutureExt;
use landfall_core::Time;
use landfall_core::delivery::Lease;

use super::DirectTable;
use super::items::{self, key, text};
use super::unknown::Item;
use crate::Rng;
use crate::ports::Clock;

/// Each round has a winner, and an event's 20 destinations may all be writing. The waits come to about 13 s.
pub(crate) const MAX_ROUNDS: u32 = 64;
const LONGEST_BACK_OFF: Duration = Duration::from_millis(500);

/// In an error, says that DynamoDB will not take a transaction as it is written. The table works.
#[derive(Debug, thiserror::Error)]
#[error("DynamoDB refused {0}")]
pub(crate) struct TransactionRefused(String);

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
    pub(super) direct: Option<Arc<dyn DirectTable>>,
}

/// Whether a conditional write took effect.
#[derive(PartialEq)]
pub(super) enum Swap {
    Done,
    /// The item has changed, perhaps by this very write, if its reply was lost and it was retried.
    Beaten,
}

/// Whether a transaction that was cancelled for `reason` is worth trying again as it is.
pub(super) fn is_passing(reason: &CancellationReason) -> bool {
    matches!(reason.code(), Some("TransactionConflict" | "ThrottlingError"))
}

impl Store {
    /// The table called `table`.
    pub fn new(client: Client, table: String, clock: Arc<dyn Clock>, rng: Rng) -> Self {
        Self { client, table, clock, rng, alone_since: None, conceals: false, direct: None }
    }

    /// The same with a shorter way to the table.
    pub fn with_direct(self, direct: Arc<dyn DirectTable>) -> Self {
        Self { direct: Some(direct), ..self }
    }

    /// The same for a process that is the only one to work on the table, so that every older lease is dead.
    pub fn alone(self) -> Self {
        Self { alone_since: Some(self.now()), ..self }
    }

    /// Another table of the same account.
    pub fn beside(&self, table: &str) -> Self {
        let (client, clock) = (self.client.clone(), self.clock.clone());
        Self { client, table: table.into(), clock, rng: Rng::seeded(self.rng.roll()), direct: None, ..*self }
    }

    /// The same table for a reader who may see no bodies. Each record is [concealed](landfall_core::record::Record::conceal).
    pub fn concealing(&self) -> Self {
        Self { conceals: true, direct: self.direct.clone(), ..self.beside(&self.table) }
    }

    /// Whether reads gain nothing from going side by side, while writes that do so share a commit.
    pub(crate) fn is_direct(&self) -> bool {
        self.direct.is_some()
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

    /// The client that reaches the table.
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

    pub(super) async fn get_at(&self, key: Item) -> Result<Option<Item>> {
        let get = self.client.get_item().table_name(&self.table).set_key(Some(key));
        Ok(get.consistent_read(true).send().boxed().await.context("cannot read the table")?.item)
    }

    pub(super) async fn put(&self, item: Item) -> Result<()> {
        let put = self.client.put_item().table_name(&self.table).set_item(Some(item));
        put.send().boxed().await.map(drop).context("cannot write to the table")
    }

    pub(super) async fn delete(&self, key: Item) -> Result<()> {
        let delete = self.client.delete_item().table_name(&self.table).set_key(Some(key));
        delete.send().boxed().await.map(drop).context("cannot delete from the table")
    }

    /// Up to `most` unexpired items of `partition` whose sort keys are from `first` up to but not `end`, the last first.
    pub(super) async fn latest_items(&self, partition: &str, first: &str, end: &str, most: usize) -> Result<Vec<Item>> {
        let (mut found, mut after) = (Vec::new(), None);
        while first < end && found.len() < most {
            let output = (self.client.query().table_name(&self.table).consistent_read(true).scan_index_forward(false))
                .key_condition_expression("pk = :pk AND sk BETWEEN :first AND :end")
                .expression_attribute_values(":pk", text(partition))
                .expression_attribute_values(":first", text(first))
                .expression_attribute_values(":end", text(end))
                .limit(most.min(1000) as i32 + 1)
                .set_exclusive_start_key(after)
                .send()
                .boxed()
                .await
                .context("cannot query the table")?;
            let counts = |item: &Item| item.get("sk") != Some(&text(end)) && !items::has_expired(item, self.now());
            found.extend(output.items.into_iter().flatten().filter(counts));
            after = output.last_evaluated_key;
            if after.is_none() {
                break;
            }
        }
        found.truncate(most);
        Ok(found)
    }

    /// Up to `most` items of `partition` that sort after `sort_key`.
    pub(super) async fn items_after(&self, partition: &str, sort_key: &str, most: i32) -> Result<Vec<Item>> {
        let output = (self.client.query().table_name(&self.table).consistent_read(true).limit(most))
            .key_condition_expression("pk = :pk AND sk > :after")
            .expression_attribute_values(":pk", text(partition))
            .expression_attribute_values(":after", text(sort_key))
            .send()
            .boxed()
            .await
            .context("cannot query the table")?;
        Ok(output.items.unwrap_or_default())
    }

    /// A put of `item` over the given revision of it, or over nothing.
    pub(super) fn put_over(&self, item: Item, revision: Option<&str>) -> Result<Put> {
        let put = Put::builder().table_name(&self.table).set_item(Some(item));
        let put = match revision {
            Some(revision) => {
                put.condition_expression("rev = :rev").expression_attribute_values(":rev", text(revision))
            }
            None => put.condition_expression("attribute_not_exists(rev)"),
        };
        Ok(put.build()?)
    }

    pub(super) async fn swap(&self, put: Put) -> Result<Swap> {
        let request = (self.client.put_item().table_name(put.table_name).set_item(Some(put.item)))
            .set_condition_expression(put.condition_expression)
            .set_expression_attribute_values(put.expression_attribute_values);
        let Err(error) = request.send().boxed().await else { return Ok(Swap::Done) };
        match error.as_service_error() {
            Some(PutItemError::ConditionalCheckFailedException(_) | PutItemError::TransactionConflictException(_)) => {
                Ok(Swap::Beaten)
            }
            _ => Err(error).context("cannot write to the table"),
        }
    }

    /// The conditions of the first `swaps` writes are on revisions. Another's failing is an error.
    pub(super) async fn transact(&self, writes: Vec<TransactWriteItem>, swaps: usize) -> Result<Swap> {
        let Err(error) = self.client.transact_write_items().set_transact_items(Some(writes)).send().boxed().await
        else {
            return Ok(Swap::Done);
        };
        let Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) = error.as_service_error() else {
            return match error.code() {
                Some("ValidationException" | "ResourceNotFoundException" | "AccessDeniedException") => {
                    bail!(TransactionRefused(format!(
                        "the transaction: {}",
                        error.message().or(error.code()).unwrap_or_default()
                    )))
                }
                _ => Err(error).context("the transaction failed"),
            };
        };
        let reasons = cancelled.cancellation_reasons();
        match reasons.iter().enumerate().find(|(_, reason)| reason.code().is_some_and(|code| code != "None")) {
            Some((_, reason)) if is_passing(reason) => Ok(Swap::Beaten),
            Some((index, reason)) if index < swaps && reason.code() == Some("ConditionalCheckFailed") => {
                Ok(Swap::Beaten)
            }
            Some((index, reason)) => {
                bail!(TransactionRefused(format!(
                    "write {index}: {}",
                    reason.message().or(reason.code()).unwrap_or_default()
                )))
            }
            None => Err(error).context("the transaction failed"),
        }
    }

    /// Deletes the item if it is at `revision`, and says whether it did.
    pub(super) async fn delete_if(&self, key: Item, revision: &str) -> Result<bool> {
        for round in 0..MAX_ROUNDS {
            let delete = self.client.delete_item().table_name(&self.table).set_key(Some(key.clone()));
            let delete = delete.condition_expression("rev = :rev").expression_attribute_values(":rev", text(revision));
            let Err(error) = delete.send().boxed().await else { return Ok(true) };
            match error.as_service_error() {
                Some(DeleteItemError::ConditionalCheckFailedException(_)) => return Ok(false),
                Some(DeleteItemError::TransactionConflictException(_)) => self.back_off(round).await,
                _ => return Err(error).context("cannot delete from the table"),
            }
        }
        bail!("cannot delete from the table: transactions hold the item")
    }

    pub(super) async fn back_off(&self, round: u32) {
        tokio::time::sleep(self.rng.up_to(LONGEST_BACK_OFF.min(Duration::from_millis(20) * round))).await;
    }
}
