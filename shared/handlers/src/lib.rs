//! The owner's Rust handlers, whose DynamoDB writes commit exactly once.
//!
//! Implement [`Handler`], add it to [`all`], and name it in `landfall.toml`:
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
