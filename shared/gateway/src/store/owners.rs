//! Reading what destinations have committed.

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::Store;
use super::items::text;
use super::port::Item;
use super::typed_json::Typed;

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
            visit(typed_item(&item)?)?;
        }
        Ok(())
    }

    /// Calls `visit` with each item of the owner's `table`, in no order.
    pub async fn read_table(&self, table: &str, mut visit: impl FnMut(TypedItem) -> Result<()>) -> Result<()> {
        let mut items = self.client.scan().table_name(table).consistent_read(true).into_paginator().items().send();
        while let Some(item) = items.try_next().await.with_context(|| format!("cannot read the table {table}"))? {
            visit(typed_item(&item)?)?;
        }
        Ok(())
    }
}

fn typed_item(item: &Item) -> Result<TypedItem> {
    item.iter().map(|(name, value)| Ok((name.clone(), serde_json::to_value(Typed(value))?))).collect()
}
