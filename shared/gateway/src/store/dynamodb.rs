//! The table's calls, as DynamoDB's requests.
//!
//! The SDK's futures are boxed. They are large, and would be copied on the stack into each caller's.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::error::ProvideErrorMetadata;
use aws_sdk_dynamodb::operation::delete_item::DeleteItemError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::ReturnValuesOnConditionCheckFailure::AllOld;
use aws_sdk_dynamodb::types::{
    AttributeValue, ConditionCheck, Delete, KeysAndAttributes, Put, ReturnValue, TransactWriteItem,
};
use futures_util::FutureExt;

use super::items::{number, read_number, text};
use super::port::{
    AnyOf, Item, ItemWrite, Key, Page, Query, Range, Reservation, Table, Test, TransactionRefused, Written,
};

/// The waits before asking again for the rest of a batch, which is all but unheard of unless the table is throttled.
const BATCH_PAUSES: std::ops::Range<u32> = 0..32;
const BATCH_PAUSE: Duration = Duration::from_millis(20);

/// A table in DynamoDB.
pub struct DynamoDb {
    /// Reaches it.
    pub client: Client,
    /// Its name.
    pub name: String,
}

impl AnyOf {
    /// Its expression, and the values that this names.
    pub fn expression(self) -> (Option<String>, Option<Item>) {
        let mut values = Item::new();
        let term = |test| {
            let (name, operator, value) = match test {
                Test::Lacks(name) => return format!("attribute_not_exists({name})"),
                Test::Has(name) => return format!("attribute_exists({name})"),
                Test::Is(name, value) => (name, "=", value),
                Test::AtMost(name, value) => (name, "<=", value),
                Test::Above(name, value) => (name, ">", value),
            };
            let placeholder = format!(":v{}", values.len());
            values.insert(placeholder.clone(), value);
            format!("{name} {operator} {placeholder}")
        };
        let terms = self.0.into_iter().map(term).collect::<Vec<_>>().join(" OR ");
        (Some(terms).filter(|terms| !terms.is_empty()), Some(values).filter(|values| !values.is_empty()))
    }
}

impl DynamoDb {
    async fn put(&self, item: Item, condition: AnyOf) -> Result<Written> {
        let (condition, values) = condition.expression();
        let put = (self.client.put_item().table_name(&self.name).set_item(Some(item)))
            .set_return_values_on_condition_check_failure(condition.as_ref().map(|_| AllOld))
            .set_condition_expression(condition)
            .set_expression_attribute_values(values);
        let Err(error) = put.send().boxed().await else { return Ok(Written::Done) };
        match error.as_service_error() {
            Some(PutItemError::ConditionalCheckFailedException(found)) => Ok(Written::Failed(0, found.item().cloned())),
            Some(PutItemError::TransactionConflictException(_)) => Ok(Written::Busy),
            _ => Err(error.into()),
        }
    }

    async fn delete(&self, key: Key, condition: AnyOf) -> Result<Written> {
        let (condition, values) = condition.expression();
        let delete = self.client.delete_item().table_name(&self.name).set_key(Some(key.into_item()));
        let delete = delete.set_condition_expression(condition).set_expression_attribute_values(values);
        let Err(error) = delete.send().boxed().await else { return Ok(Written::Done) };
        match error.as_service_error() {
            Some(DeleteItemError::ConditionalCheckFailedException(_)) => Ok(Written::Failed(0, None)),
            Some(DeleteItemError::TransactionConflictException(_)) => Ok(Written::Busy),
            _ => Err(error.into()),
        }
    }

    fn in_transaction(&self, write: ItemWrite) -> Result<TransactWriteItem> {
        let builder = TransactWriteItem::builder();
        let builder = match write {
            ItemWrite::Owners(write) => return Ok(*write),
            ItemWrite::Put(item, condition) => {
                let (condition, values) = condition.expression();
                let put = (Put::builder().table_name(&self.name).set_item(Some(item)))
                    .set_return_values_on_condition_check_failure(condition.as_ref().map(|_| AllOld));
                builder.put(put.set_condition_expression(condition).set_expression_attribute_values(values).build()?)
            }
            ItemWrite::Delete(key, condition) => {
                let (condition, values) = condition.expression();
                let delete = Delete::builder().table_name(&self.name).set_key(Some(key.into_item()));
                builder
                    .delete(delete.set_condition_expression(condition).set_expression_attribute_values(values).build()?)
            }
            ItemWrite::Check(key, condition) => {
                let (condition, values) = condition.expression();
                let check = ConditionCheck::builder().table_name(&self.name).set_key(Some(key.into_item()));
                let check = check.set_condition_expression(condition).set_expression_attribute_values(values);
                builder.condition_check(check.build()?)
            }
        };
        Ok(builder.build())
    }

    async fn transact(&self, writes: Vec<ItemWrite>) -> Result<Written> {
        let writes = writes.into_iter().map(|write| self.in_transaction(write)).collect::<Result<_>>()?;
        let transaction = self.client.transact_write_items().set_transact_items(Some(writes));
        let Err(error) = transaction.send().boxed().await else { return Ok(Written::Done) };
        let Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) = error.as_service_error() else {
            let is_denied = match error.code() {
                Some("AccessDeniedException") => true,
                Some("ValidationException" | "ResourceNotFoundException") => false,
                _ => return Err(error.into()),
            };
            let why = error.message().or(error.code()).unwrap_or_default();
            bail!(TransactionRefused { what: format!("the transaction: {why}"), is_denied });
        };
        let mut reasons = cancelled.cancellation_reasons().iter().enumerate();
        match reasons.find_map(|(index, reason)| Some((index, reason, reason.code().filter(|code| *code != "None")?))) {
            Some((_, _, "TransactionConflict" | "ThrottlingError")) => Ok(Written::Busy),
            Some((index, reason, "ConditionalCheckFailed")) => Ok(Written::Failed(index, reason.item().cloned())),
            Some((index, reason, code)) => {
                let what = format!("write {index}: {}", reason.message().unwrap_or(code));
                bail!(TransactionRefused { what, is_denied: false })
            }
            None => Err(error.into()),
        }
    }
}

#[async_trait]
impl Table for DynamoDb {
    async fn get(&self, key: Key) -> Result<Option<Item>> {
        let get = self.client.get_item().table_name(&self.name).set_key(Some(key.into_item()));
        Ok(get.consistent_read(true).send().boxed().await?.item)
    }

    async fn get_many(&self, keys: Vec<Key>) -> Result<Vec<Option<Item>>> {
        let all = keys.iter().cloned().map(Key::into_item).collect();
        let asked = KeysAndAttributes::builder().set_keys(Some(all)).consistent_read(true).build()?;
        let (mut asked, mut found) = (HashMap::from([(self.name.clone(), asked)]), BTreeMap::new());
        for round in BATCH_PAUSES {
            let output = self.client.batch_get_item().set_request_items(Some(asked)).send().boxed().await?;
            let items = output.responses.into_iter().flatten().flat_map(|(_, items)| items);
            found.extend(items.map(|item| (Key::of(&item), item)));
            asked = output.unprocessed_keys.unwrap_or_default();
            if asked.is_empty() {
                return Ok(keys.iter().map(|key| found.remove(key)).collect());
            }
            tokio::time::sleep(BATCH_PAUSE * round).await;
        }
        bail!("it is throttled")
    }

    async fn query(&self, Query { range, ascending, after, limit }: Query<'_>) -> Result<Page> {
        let query = self.client.query().table_name(&self.name).scan_index_forward(ascending).limit(limit.try_into()?);
        let (query, condition, values) = match range {
            Range::Between(pk, keys) => {
                let values = [(":pk", text(pk)), (":first", text(keys.start())), (":last", text(keys.end()))];
                (query.consistent_read(true), "pk = :pk AND sk BETWEEN :first AND :last", Vec::from(values))
            }
            Range::After(pk, after) => (
                query.consistent_read(true),
                "pk = :pk AND sk > :after",
                vec![(":pk", text(pk)), (":after", text(after))],
            ),
            Range::Index { sort_key, shard, values } => {
                let names = [("#shard", "shard"), ("#time", sort_key)].map(|(name, it)| (name.into(), it.into()));
                let query =
                    query.index_name(format!("by-{sort_key}")).set_expression_attribute_names(Some(names.into()));
                let values =
                    [(":shard", number(shard)), (":first", number(*values.start())), (":last", number(*values.end()))];
                (query, "#shard = :shard AND #time BETWEEN :first AND :last", values.into())
            }
        };
        let values = values.into_iter().map(|(name, value): (_, AttributeValue)| (name.into(), value)).collect();
        let query = query.key_condition_expression(condition).set_expression_attribute_values(Some(values));
        let output = query.set_exclusive_start_key(after.cloned()).send().boxed().await?;
        Ok(Page { items: output.items.unwrap_or_default(), after: output.last_evaluated_key })
    }

    async fn write(&self, writes: Vec<ItemWrite>) -> Result<Written> {
        match <[_; 1]>::try_from(writes) {
            Ok([ItemWrite::Put(item, condition)]) => self.put(item, condition).await,
            Ok([ItemWrite::Delete(key, condition)]) => self.delete(key, condition).await,
            Ok(other) => self.transact(other.into()).await,
            Err(several) => self.transact(several).await,
        }
    }

    async fn reserve(&self, key: Key, Reservation { now, step, span }: Reservation) -> Result<Option<i64>> {
        let extend = ("SET free_at = free_at + :by", "free_at >= :now AND step_ms = :step", span);
        let begin = (
            "SET free_at = :by, step_ms = :step",
            "attribute_not_exists(pk) OR free_at < :now OR step_ms <> :step",
            now + span,
        );
        for (update, condition, by) in [extend, begin] {
            let request = (self.client.update_item().table_name(&self.name).set_key(Some(key.clone().into_item())))
                .update_expression(update)
                .condition_expression(condition)
                .expression_attribute_values(":step", number(step))
                .expression_attribute_values(":now", number(now))
                .expression_attribute_values(":by", number(by))
                .return_values(ReturnValue::AllNew);
            match request.send().boxed().await {
                Ok(output) => {
                    let schedule = output.attributes.context("the answer has no schedule")?;
                    return Ok(Some(read_number(&schedule, "free_at")? - span));
                }
                Err(error) if error.as_service_error().is_some_and(|it| it.is_conditional_check_failed_exception()) => {
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(None)
    }
}
