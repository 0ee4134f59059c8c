//! A handler whose writes are not idempotent, so that a second commit shows.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use aws_sdk_dynamodb::types::{AttributeValue, TransactWriteItem, Update};
use landfall_gateway::sinks::{Handler, Incoming};
use landfall_gateway::store::port::Key;

use crate::attempts::Sent;
use crate::destinations::Destinations;
use crate::world::World;

pub struct Ledger(pub Arc<Destinations>);

/// One commit.
#[derive(Debug, PartialEq)]
pub struct Line {
    pub event_id: String,
    pub stale: bool,
}

fn text(value: &str) -> AttributeValue {
    AttributeValue::S(value.into())
}

impl Ledger {
    /// The name of the handler and of its destination.
    pub const NAME: &str = "ledger";

    /// What has been committed, in order.
    pub async fn lines(world: &Arc<World>) -> Vec<Line> {
        lines(&item(world, Self::NAME).await)
    }
}

pub(crate) async fn item(world: &Arc<World>, pk: &str) -> HashMap<String, AttributeValue> {
    let key = Key { pk: pk.into(), sk: "-".into() };
    world.table(true).get(key).await.unwrap().unwrap_or_default()
}

pub(crate) fn lines(item: &HashMap<String, AttributeValue>) -> Vec<Line> {
    let line = |line: &AttributeValue| {
        let (stale, event_id) = line.as_s().unwrap().split_once(' ').unwrap();
        Line { event_id: event_id.into(), stale: stale == "true" }
    };
    item.get("entries").into_iter().flat_map(|lines| lines.as_l().unwrap()).map(line).collect()
}

#[async_trait]
impl Handler for Ledger {
    async fn handle(&self, incoming: &Incoming<'_>) -> Result<Vec<TransactWriteItem>> {
        self.writes(incoming.table, &incoming.event.id, incoming.stale, incoming.body).await
    }
}

impl Ledger {
    /// What it answers an event with.
    pub async fn writes(&self, table: &str, id: &str, stale: bool, body: &[u8]) -> Result<Vec<TransactWriteItem>> {
        let Some(status) = self.0.react(Sent::new(Self::NAME, id, stale, body.to_vec().into())).await.status else {
            // Unlike `panic!`, this prints nothing.
            std::panic::resume_unwind(Box::new("out of ink"));
        };
        ensure!(status == 200, "the ledger is closed");
        let append = (Update::builder().table_name(table).key("pk", text(Self::NAME)).key("sk", text("-")))
            .update_expression("SET entries = list_append(if_not_exists(entries, :none), :line)")
            .expression_attribute_values(":none", AttributeValue::L(Vec::new()))
            .expression_attribute_values(":line", AttributeValue::L(vec![text(&format!("{stale} {id}"))]));
        Ok(vec![TransactWriteItem::builder().update(append.build()?).build()])
    }
}
