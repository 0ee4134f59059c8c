//! Rust handlers, whose DynamoDB writes commit exactly once.
//!
//! Implement [`Handler`], add it to your [`App`] (or in a clone to [`all`]), and name it in `landfall.toml`:
//!
//! ```
//! use aws_sdk_dynamodb::types::{AttributeValue, TransactWriteItem, Update};
//! use landfall_handlers::payloads::{Cleff, Payload};
//! use landfall_handlers::{Handler, Incoming};
//!
//! struct Ledger;
//!
//! #[async_trait::async_trait]
//! impl Handler for Ledger {
//!     async fn handle(&self, incoming: &Incoming<'_>) -> anyhow::Result<Vec<TransactWriteItem>> {
//!         // Each of a payout's events carries its amount, and only this one means that it was paid.
//!         if incoming.event.event_type != "payout.disbursed" {
//!             return Ok(Vec::new());
//!         }
//!         let payout = Cleff::parse(incoming.body)?.data;
//!         let add = Update::builder()
//!             .table_name("ledger")
//!             .key("beneficiary", AttributeValue::S(payout.beneficiary_id))
//!             .key("currency", AttributeValue::S(payout.currency))
//!             .update_expression("ADD paid :amount")
//!             .expression_attribute_values(":amount", AttributeValue::N(payout.amount.to_string()));
//!         Ok(vec![TransactWriteItem::builder().update(add.build()?).build()])
//!     }
//! }
//! ```

pub mod accounts;
pub mod activity;
pub mod analyses;
pub mod payloads;
pub mod payouts;
pub mod rows;

use std::any::type_name;
use std::sync::Arc;

pub use landfall_gateway::sinks::{Handler, Handlers, Incoming};

/// The handlers that `landfall add` gives a source of their provider.
pub const SHIPPED: [&str; 4] = [accounts::NAME, activity::NAME, analyses::NAME, payouts::NAME];

/// Every handler, by the name that `handler = "…"` gives.
pub fn all() -> Handlers {
    let mut handlers = Handlers::new();
    handlers.insert(accounts::NAME, Arc::new(accounts::ProperlyAccounts));
    handlers.insert(activity::NAME, Arc::new(activity::CleanedWebActivity));
    handlers.insert(analyses::NAME, Arc::new(analyses::CleverSearchAnalyses));
    handlers.insert(payouts::NAME, Arc::new(payouts::CleffPayouts));
    handlers
}

/// Handlers by name, to give to the processor and to the command.
#[derive(Clone)]
pub struct App {
    handlers: Handlers,
    crates: Vec<&'static str>,
}

impl App {
    /// The handlers of [`all`].
    pub fn new() -> Self {
        Self { handlers: all(), crates: Vec::new() }
    }

    /// Adds `handler`, for destinations with `handler = "<name>"`. It replaces any other of that name.
    #[must_use]
    pub fn handler<H: Handler + 'static>(mut self, name: &'static str, handler: H) -> Self {
        self.handlers.insert(name, Arc::new(handler));
        self.crates.extend(type_name::<H>().split("::").next());
        self
    }

    /// Every handler.
    pub fn handlers(&self) -> &Handlers {
        &self.handlers
    }

    /// The crates that the added handlers are from, whose `tracing` lines go to the log.
    pub fn crates(&self) -> &[&'static str] {
        &self.crates
    }
}

impl Default for App {
    fn default() -> Self {
        Self::new()
    }
}
