//! Rows in Landfall's own table, of which the newest under each key is kept.
//!
//! A repeat or an older event writes nothing, so every order of arrival gives the same rows.

use std::collections::HashMap;

use anyhow::{Context, Result};
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::AttributeValue::{self, S};
use aws_sdk_dynamodb::types::{Put, TransactWriteItem};
use jiff::{SignedDuration, Timestamp};
use landfall_core::label::digest;
use landfall_gateway::sinks::Incoming;
use landfall_gateway::store::pass_over;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A partition takes 1,000 write units a second, so the rows are spread over several.
const PARTITIONS: u8 = 64;
/// How far ahead a provider's clock is believed to be.
pub(crate) const MAX_AHEAD: SignedDuration = SignedDuration::from_hours(24);

/// What a handler keeps.
pub trait Row: Serialize + DeserializeOwned {
    /// Sets its keys apart from other rows'.
    const KIND: &str;

    /// What it is about, within its source.
    fn key(&self) -> Vec<&str>;

    /// Of two rows with one key, the later is kept.
    fn time(&self) -> Timestamp;
}

/// When the event happened: at `claimed`, unless that is so far ahead that it would outrank every later event.
pub fn credible_time(incoming: &Incoming<'_>, claimed: Timestamp) -> Result<Timestamp> {
    let received = Timestamp::from_second(incoming.event.received_at.0 / 1000)?;
    Ok(if claimed > received + MAX_AHEAD { received } else { claimed })
}

/// The write that stores `row`, or none if its key has a row that is as new.
pub async fn keep_newest<R: Row>(incoming: &Incoming<'_>, row: R) -> Result<Vec<TransactWriteItem>> {
    let parts: Vec<_> = [&*incoming.event.source].into_iter().chain(row.key()).map(str::as_bytes).collect();
    let hash = digest(&parts);
    let pk = S(format!("app#{}#{}", R::KIND, u8::from_str_radix(&hash[..2], 16)? % PARTITIONS));
    let sk = S(hash);
    // Text that sorts by time. The id settles a tie the same way every time.
    let version = format!("{:.9} {}", row.time(), incoming.event.id);

    let get = incoming.dynamodb.get_item().table_name(incoming.table).key("pk", pk.clone()).key("sk", sk.clone());
    let stored = get.consistent_read(true).send().await?.item.unwrap_or_default();
    if matches!(stored.get("version"), Some(S(stored)) if *stored >= version) {
        return Ok(Vec::new());
    }
    let put = (Put::builder().table_name(incoming.table).item("pk", pk).item("sk", sk))
        .item("version", S(version.clone()))
        .item("doc", S(serde_json::to_string(&row)?))
        // If a newer event commits first, this attempt fails, and its retry finds nothing to write.
        .condition_expression("attribute_not_exists(pk) OR #version < :version")
        .expression_attribute_names("#version", "version")
        .expression_attribute_values(":version", S(version));
    Ok(vec![TransactWriteItem::builder().put(put.build()?).build()])
}

/// Calls `visit` with every row of a kind, in no order.
pub async fn read<R: Row>(dynamodb: &Client, table: &str, mut visit: impl FnMut(R)) -> Result<()> {
    for partition in 0..PARTITIONS {
        let query = dynamodb.query().table_name(table).consistent_read(true).key_condition_expression("pk = :pk");
        let query = query.expression_attribute_values(":pk", S(format!("app#{}#{partition}", R::KIND)));
        let mut items = query.into_paginator().items().send();
        while let Some(item) = items.try_next().await.with_context(|| format!("cannot read the {}", R::KIND))? {
            decode(&item).map_or_else(|error| pass_over(&error), &mut visit);
        }
    }
    Ok(())
}

pub(crate) fn decode<R: DeserializeOwned>(item: &HashMap<String, AttributeValue>) -> Result<R> {
    let text = |name| item.get(name).and_then(|value| value.as_s().ok()).map_or("", String::as_str);
    serde_json::from_str(text("doc")).with_context(|| format!("the row {} {} is damaged", text("pk"), text("sk")))
}
