//! The current state of each Cleff payout.
//!
//! Each field keeps the value of the newest event that had one, so every order of arrival gives the
//! same result. An older event can still add a field, so this wants stale events too.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::{AttributeValue, Put, TransactWriteItem};
use jiff::Timestamp;
use landfall_core::label::digest;
use landfall_gateway::sinks::{Handler, Incoming};
use landfall_gateway::store::pass_over;
use serde::{Deserialize, Serialize};

use crate::payloads::{Cleff, Payload};
use crate::rows::{MAX_AHEAD, credible_time, decode};

/// The handler's name in `landfall.toml`.
pub const NAME: &str = "cleff-payouts";

/// Keeps a [`Payout`] for each payout, in Landfall's own table.
pub struct CleffPayouts;

/// What is known about a payout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Payout {
    /// The source that reports it.
    pub source: String,
    /// Cleff's id.
    pub payout_id: String,
    fields: BTreeMap<String, Field>,
    /// Counts the writes, so that two at once cannot undo each other.
    writes: u64,
}

/// Compares by the event that gave the value. The id settles a tie the same way every time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Field {
    occurred_at: Timestamp,
    sequence: u64,
    event_id: String,
    value: String,
}

impl Payout {
    /// The fields that have a value, by name.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.iter().map(|(name, field)| (name.as_str(), field.value.as_str()))
    }

    fn merge(&mut self, event: Cleff) {
        // The first release took any time.
        let (data, latest) = (event.data, Timestamp::now() + MAX_AHEAD);
        for (name, value) in [
            ("acknowledged_at", data.acknowledged_at),
            ("amount", Some(data.amount.to_string())),
            ("beneficiary_id", Some(data.beneficiary_id)),
            ("currency", Some(data.currency)),
            ("expected_delivery_date", data.expected_delivery_date),
            ("external_ref", data.external_ref),
            ("last_event", Some(event.event_type)),
            ("rail_ref", data.rail_ref),
            ("status", data.status),
            ("updated_at", Some(format!("{:.3}", event.occurred_at))),
        ] {
            let Some(value) = value else { continue };
            let new =
                Field { occurred_at: event.occurred_at, sequence: event.sequence, event_id: event.id.clone(), value };
            if self.fields.get(name).is_none_or(|old| *old < new || old.occurred_at > latest) {
                self.fields.insert(name.into(), new);
            }
        }
    }
}

fn text(value: String) -> AttributeValue {
    AttributeValue::S(value)
}

/// A payout's write takes up to four units, and a partition 1,000 a second.
const PARTITIONS: u8 = 64;

fn partition(shard: u8) -> AttributeValue {
    text(format!("payouts#{shard}"))
}

fn shard(hash: &str) -> Result<u8> {
    Ok(u8::from_str_radix(&hash[..2], 16)? % PARTITIONS)
}

#[async_trait]
impl Handler for CleffPayouts {
    async fn handle(&self, incoming: &Incoming<'_>) -> Result<Vec<TransactWriteItem>> {
        if incoming.event.provider != "cleff" || !incoming.event.event_type.starts_with("payout.") {
            return Ok(Vec::new());
        }
        let (mut event, source) = (Cleff::parse(incoming.body)?, &incoming.event.source);
        event.occurred_at = credible_time(incoming, event.occurred_at)?;
        let hash = digest(&[event.data.payout_id.as_bytes()]);
        let key =
            HashMap::from([("pk".into(), partition(shard(&hash)?)), ("sk".into(), text(format!("{hash}#{source}")))]);
        let get = incoming.dynamodb.get_item().table_name(incoming.table).set_key(Some(key.clone()));
        let mut payout = match get.consistent_read(true).send().await?.item {
            Some(item) => decode(&item)?,
            None => Payout { source: source.clone(), payout_id: event.data.payout_id.clone(), ..Payout::default() },
        };
        payout.merge(event);
        payout.writes += 1;
        let put = (Put::builder().table_name(incoming.table).set_item(Some(key)))
            .item("v", AttributeValue::N("1".into()))
            .item("rev", text(payout.writes.to_string()))
            .item("doc", text(serde_json::to_string(&payout)?))
            .condition_expression("attribute_not_exists(pk) OR rev = :read")
            .expression_attribute_values(":read", text((payout.writes - 1).to_string()));
        Ok(vec![TransactWriteItem::builder().put(put.build()?).build()])
    }
}

/// Calls `visit` with every payout, or with each source's payout that has this id.
pub async fn read(
    dynamodb: &Client,
    table: &str,
    id: Option<&str>,
    mut visit: impl FnMut(Payout) -> Result<()>,
) -> Result<()> {
    let hash = id.map(|id| digest(&[id.as_bytes()]));
    let only = hash.as_deref().map(shard).transpose()?;
    for shard in only.map_or(0..PARTITIONS, |only| only..only + 1) {
        let query = dynamodb.query().table_name(table).consistent_read(true);
        let query = match &hash {
            Some(hash) => (query.key_condition_expression("pk = :pk AND begins_with(sk, :hash)"))
                .expression_attribute_values(":hash", text(hash.clone())),
            None => query.key_condition_expression("pk = :pk"),
        };
        let query = query.expression_attribute_values(":pk", partition(shard));
        let mut items = query.into_paginator().items().send();
        while let Some(item) = items.try_next().await.context("cannot read the payouts")? {
            match decode(&item) {
                Ok(payout) => visit(payout)?,
                Err(error) => pass_over(&error),
            }
        }
    }
    Ok(())
}
