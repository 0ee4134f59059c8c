//! Ingest's writes. It may not read the table, so it learns what is there from a put that fails.

use anyhow::{Context, Result, bail};
use aws_sdk_dynamodb::error::ProvideErrorMetadata;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{AttributeValue, Put, ReturnValuesOnConditionCheckFailure, TransactWriteItem};
use futures_util::FutureExt;
use landfall_core::record::Record;
use landfall_core::step::Write;

use super::Store;
use super::items::{self, number, text};
use super::table::is_passing;
use super::unknown::Item;

/// A transaction holds an item for a few milliseconds.
const PUT_ROUNDS: u32 = 3;
/// Two copies of a request can cancel each other's transactions. The waits come to at most 0.6 s.
const TRANSACTION_ROUNDS: u32 = 8;
/// Every round that is lost is another writer's progress, and the sender's deadline bounds them too.
const AMEND_ROUNDS: u32 = 32;

#[derive(Debug, thiserror::Error)]
#[error("the role may not write to the order queues")]
struct Denied;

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
            Err(error) if error.is::<Denied>() => {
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
            let put = self.put_if(items::encode(&next, self.now())?, "rev = :value", text(&record.revision));
            *record = match put.await.context("cannot write to the table")? {
                Conditional::Done => next.clone(),
                Conditional::Found(item) if item.is_empty() => bail!("{} has just expired", record.key.as_str()),
                Conditional::Found(item) => items::decode(&item)?,
            };
            if record.revision == next.revision {
                return Ok(true);
            }
            self.back_off(round.min(PUT_ROUNDS)).await;
        }
        bail!("too many writers are changing {}", record.key.as_str())
    }

    /// Puts `item` if `condition`, which names one `:value`, holds.
    pub(super) async fn put_if(&self, item: Item, condition: &str, value: AttributeValue) -> Result<Conditional> {
        let put = (self.client.put_item().table_name(&self.table).set_item(Some(item)))
            .condition_expression(condition)
            .expression_attribute_values(":value", value)
            .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld);
        for round in 0..PUT_ROUNDS {
            let Err(error) = put.clone().send().boxed().await else { return Ok(Conditional::Done) };
            match error.as_service_error() {
                Some(PutItemError::ConditionalCheckFailedException(found)) => {
                    return Ok(Conditional::Found(found.item().cloned().unwrap_or_default()));
                }
                Some(PutItemError::TransactionConflictException(_)) => self.back_off(round).await,
                _ => return Err(error.into()),
            }
        }
        bail!("a transaction holds the item")
    }

    async fn put_new(&self, record: &Record) -> Result<Conditional> {
        // DynamoDB deletes expired items days late.
        let condition = "attribute_not_exists(pk) OR expires <= :value";
        let (item, value) = (items::encode(record, self.now())?, number(self.now().0 / 1000));
        let placed = record.deliveries.keys().filter(|name| record.place_at(name).is_some());
        let queues: Vec<_> = record.entered.iter().chain(placed).collect();
        if queues.is_empty() {
            return self.put_if(item, condition, value).await;
        }
        let put = (Put::builder().table_name(&self.table).set_item(Some(item)))
            .condition_expression(condition)
            .expression_attribute_values(":value", value)
            .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld);
        let mut writes = vec![TransactWriteItem::builder().put(put.build()?).build()];
        for destination in queues {
            writes.push(self.write_entry(record, destination, Write::PutOrderEntry)?);
        }
        let transaction = self.client.transact_write_items().set_transact_items(Some(writes));
        for round in 0..TRANSACTION_ROUNDS {
            let Err(error) = transaction.clone().send().boxed().await else { return Ok(Conditional::Done) };
            let reasons = match error.as_service_error() {
                Some(TransactWriteItemsError::TransactionCanceledException(it)) => it.cancellation_reasons(),
                _ if error.code() == Some("AccessDeniedException") => return Err(error).context(Denied),
                _ => &[],
            };
            match reasons.first().and_then(|reason| reason.item()) {
                Some(found) => return Ok(Conditional::Found(found.clone())),
                None if reasons.iter().any(is_passing) => self.back_off(round).await,
                None => return Err(error.into()),
            }
        }
        bail!("other transactions hold the item, or the table is throttled")
    }
}
