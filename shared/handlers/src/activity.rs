//! How much CleanedWeb has reported each day. Its own Unit ledger, and not this, is what it bills by.

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::TransactWriteItem;
use jiff::Timestamp;
use landfall_gateway::sinks::{Handler, Incoming};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::payloads::{CleanedWeb, Payload};
use crate::rows::{self, Row};

/// The handler's name in `landfall.toml`.
pub const NAME: &str = "cleanedweb-activity";

/// Keeps a row for each event. Unlike a counter, that counts no event twice, and no two events contend for it.
pub struct CleanedWebActivity;

#[derive(Serialize, Deserialize)]
struct Report {
    source: String,
    event_id: String,
    event_type: String,
    /// The contract gives an event no time of its own.
    received_at: Timestamp,
    records: u64,
    units: u64,
}

impl Row for Report {
    const KIND: &str = "activity";

    fn key(&self) -> Vec<&str> {
        vec![&self.event_id]
    }

    fn time(&self) -> Timestamp {
        self.received_at
    }
}

#[async_trait]
impl Handler for CleanedWebActivity {
    async fn handle(&self, incoming: &Incoming<'_>) -> Result<Vec<TransactWriteItem>> {
        if incoming.event.provider != "cleanedweb" {
            return Ok(Vec::new());
        }
        let event = CleanedWeb::parse(incoming.body)?;
        // An event may have neither count.
        let count = |name: &str| match event.rest.get("data").map(|data| &data[name]) {
            None | Some(Value::Null) => Ok(0),
            Some(value) => u64::deserialize(value).map_err(|_| anyhow::anyhow!("data.{name} is not a count")),
        };
        let report = Report {
            source: incoming.event.source.clone(),
            event_id: incoming.event.id.clone(),
            event_type: incoming.event.event_type.clone(),
            received_at: Timestamp::from_millisecond(incoming.event.received_at.0)?,
            records: count("record_count")?,
            units: count("units")?,
        };
        rows::keep_newest(incoming, report).await
    }
}

/// A day's events of one source and type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Total {
    /// The day of their receipt, in UTC.
    pub day: String,
    /// The source that reports them.
    pub source: String,
    /// Their type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// How many there were.
    pub events: u64,
    /// The sum of their `record_count`.
    pub records: u64,
    /// The sum of their `units`.
    pub units: u64,
}

/// The totals, oldest day first.
pub async fn read(dynamodb: &Client, table: &str) -> Result<Vec<Total>> {
    let mut totals = BTreeMap::new();
    let add = |Report { source, event_type, received_at, records, units, .. }| {
        let day = received_at.strftime("%F").to_string();
        let key = (day.clone(), source.clone(), event_type.clone());
        let total = totals.entry(key).or_insert(Total { day, source, event_type, ..Total::default() });
        total.events += 1;
        total.records = total.records.saturating_add(records);
        total.units = total.units.saturating_add(units);
    };
    rows::read(dynamodb, table, add).await?;
    Ok(totals.into_values().collect())
}
