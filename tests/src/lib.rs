//! The real gateway code in a world of its own: AWS and the destinations in memory, with faults on
//! demand, on Tokio's virtual clock.

#![allow(clippy::unwrap_used, missing_docs, reason = "this crate is test support")]
// The SDK's futures nest deeper than the default allows.
#![recursion_limit = "256"]

pub mod attempts;
pub mod books;
pub mod destinations;
pub mod faults;
pub mod ledger;
mod memory;
mod memory_calls;
mod owner;
pub mod process;
pub mod sender;
mod services;
pub mod simulation;
mod skipper;
mod transactions;
pub mod world;

use std::time::Duration;

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);
