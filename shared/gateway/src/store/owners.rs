//! Reading what destinations have committed.

use anyhow::{Context, Result};
use aws_sdk_dynamodb::types::AttributeValue;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use super::Store;
use super::items::text;
use super::port::Item;

/// What the `pk` of the owner's items starts with, in this table.
pub const OWNERS_PREFIX: &str = "app#";

/// An item in DynamoDB's JSON, where each value has its type.
pub type TypedItem = Map<String, Value>;

impl Store {
    /// Calls `visit` with each item of this table whose `pk` is `partition`, in order.
    pub async fn read_partition(&self, partition: &str, mut visit: impl FnMut(TypedItem) -> Result<()>) -> Result<()> {
        let query =
            self.client.query().table_name(&self.table).consistent_read(true).key_condition_expression("pk = :pk");
        let mut items = query.expression_attribute_values(":pk", text(partition)).into_paginator().items().send();
        while let Some(item) = items.try_next().await.context("cannot read the table")? {
            visit(typed_item(&item))?;
        }
        Ok(())
    }

    /// Calls `visit` with each item of the owner's `table`, in no order.
    pub async fn read_table(&self, table: &str, mut visit: impl FnMut(TypedItem) -> Result<()>) -> Result<()> {
        let mut items = self.client.scan().table_name(table).consistent_read(true).into_paginator().items().send();
        while let Some(item) = items.try_next().await.with_context(|| format!("cannot read the table {table}"))? {
            visit(typed_item(&item))?;
        }
        Ok(())
    }
}

fn typed_item(item: &Item) -> TypedItem {
    item.iter().map(|(name, value)| (name.clone(), typed(value))).collect()
}

fn typed(value: &AttributeValue) -> Value {
    match value {
        AttributeValue::S(text) => json!({"S": text}),
        AttributeValue::N(number) => json!({"N": number}),
        AttributeValue::B(bytes) => json!({"B": BASE64_STANDARD.encode(bytes)}),
        AttributeValue::Bool(flag) => json!({"BOOL": flag}),
        AttributeValue::M(item) => json!({"M": typed_item(item)}),
        AttributeValue::L(values) => json!({"L": values.iter().map(typed).collect::<Value>()}),
        AttributeValue::Ss(texts) => json!({"SS": texts}),
        AttributeValue::Ns(numbers) => json!({"NS": numbers}),
        AttributeValue::Bs(all) => {
            json!({"BS": all.iter().map(|bytes| BASE64_STANDARD.encode(bytes)).collect::<Value>()})
        }
        _ => json!({"NULL": true}),
    }
}
