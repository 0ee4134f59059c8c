//! The owner's Rust code, whose DynamoDB writes commit exactly once.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::TransactWriteItem;
use futures_util::FutureExt;
use landfall_config::sink::HandlerConfig;
use landfall_core::event::Event;

use super::writes::MAX_WRITES;
use super::{Outgoing, Receipt, Sink};
use crate::Services;
use crate::store::Store;

/// The handlers, by the name that `handler = "…"` gives.
pub type Handlers = BTreeMap<&'static str, Arc<dyn Handler>>;

/// An event as a handler gets it.
#[non_exhaustive]
pub struct Incoming<'a> {
    /// Its source, id, type and times.
    pub event: &'a Event,
    /// The bytes that the provider sent, unless the owner redacts or transforms them.
    pub body: &'a [u8],
    /// Whether a newer event for its entity came first.
    pub stale: bool,
    /// How many attempts came before this one.
    pub retry_count: u32,
    /// For reads. A write made through it is outside the transaction, and may be repeated.
    pub dynamodb: &'a Client,
    /// Landfall's own table, whose keys are the strings `pk` and `sk`.
    pub table: &'a str,
}

/// Turns an event into DynamoDB writes.
#[async_trait]
pub trait Handler: Send + Sync {
    /// The writes to commit in the transaction that marks the event done.
    ///
    /// This may run more than once for an event, but only one run's writes commit. An error, a panic
    /// or a write whose condition fails is a failed attempt.
    async fn handle(&self, incoming: &Incoming<'_>) -> Result<Vec<TransactWriteItem>>;

    /// Creates the owner's tables in the local store, if they are missing. It never runs on AWS.
    async fn create_local_tables(&self, _dynamodb: &Client) -> Result<()> {
        Ok(())
    }
}

pub(super) struct HandlerSink {
    name: String,
    /// None if this build lacks it.
    handler: Option<Arc<dyn Handler>>,
    store: Arc<Store>,
}

impl HandlerSink {
    pub fn new(HandlerConfig { name, .. }: &HandlerConfig, services: &Services, handlers: &Handlers) -> Self {
        Self { name: name.clone(), handler: handlers.get(name.as_str()).cloned(), store: services.store.clone() }
    }
}

#[async_trait]
impl Sink for HandlerSink {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        let handler =
            self.handler.as_ref().with_context(|| format!("this build has no handler called {:?}", self.name))?;
        let &Outgoing { event, body, stale, retry_count, .. } = outgoing;
        let incoming =
            Incoming { event, body, stale, retry_count, dynamodb: self.store.client(), table: self.store.table() };
        let handle = async {
            AssertUnwindSafe(handler.handle(&incoming)).catch_unwind().await.map_err(|panic| {
                let message =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                anyhow!("the handler panicked: {}", message.unwrap_or_default())
            })?
        };
        let writes = outgoing.within_timeout(handle).await?;
        ensure!(
            writes.len() <= MAX_WRITES,
            "the handler returned {} writes; {MAX_WRITES} fit a transaction",
            writes.len()
        );
        Ok(Receipt { writes, ..Receipt::default() })
    }
}
