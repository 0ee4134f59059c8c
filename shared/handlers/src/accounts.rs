//! Each Properly account's latest event of each kind.

use anyhow::Result;
use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::TransactWriteItem;
use jiff::Timestamp;
use landfall_gateway::sinks::{Handler, Incoming};
use serde::{Deserialize, Serialize};

use crate::payloads::{Payload, Properly};
use crate::rows::{self, Row};

/// The handler's name in `landfall.toml`.
pub const NAME: &str = "properly-accounts";

/// Keeps a [`Latest`] for each account and event name.
pub struct ProperlyAccounts;

/// An account's latest event of one kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Latest {
    /// Properly's id for the account, if the event names one.
    pub account_id: Option<String>,
    /// The source that reports it.
    pub source: String,
    /// The kind of event.
    pub event_name: String,
    /// When it happened.
    pub created_at: Timestamp,
    /// The id for `landfall events show`.
    pub event_id: String,
    /// The caller's id for the API request that caused it.
    pub client_request_id: Option<String>,
}

impl Row for Latest {
    const KIND: &str = "accounts";

    fn key(&self) -> Vec<&str> {
        vec![self.account_id.as_deref().unwrap_or_default(), &self.event_name]
    }

    fn time(&self) -> Timestamp {
        self.created_at
    }
}

#[async_trait]
impl Handler for ProperlyAccounts {
    async fn handle(&self, incoming: &Incoming<'_>) -> Result<Vec<TransactWriteItem>> {
        if incoming.event.provider != "properly" {
            return Ok(Vec::new());
        }
        let event = Properly::parse(incoming.body)?;
        let latest = Latest {
            account_id: event.target_account_id,
            source: incoming.event.source.clone(),
            event_name: event.event_name,
            created_at: rows::credible_time(incoming, event.created_at)?,
            event_id: incoming.event.id.clone(),
            client_request_id: event.client_request_id,
        };
        rows::keep_newest(incoming, latest).await
    }
}

/// The latest events, by account.
pub async fn read(dynamodb: &Client, table: &str) -> Result<Vec<Latest>> {
    let mut all = Vec::new();
    rows::read(dynamodb, table, |latest: Latest| all.push(latest)).await?;
    all.sort();
    Ok(all)
}
