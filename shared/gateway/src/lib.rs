//! Landfall at work: receiving, storing, delivering and sweeping events.
//!
//! The table is the truth, and a queue message only names a record. Four parts work on the table, each built from
//! the [`Services`] that it needs:
//!
//! - [`Ingest`](ingest::Ingest) verifies a request and stores its events, or else [spills](spill) them;
//! - [`Dispatcher`](dispatch::Dispatcher) delivers the events that messages name, through [`sinks`];
//! - [`Sweeper`](sweep::Sweeper) finds what a lost message has left behind;
//! - [`Operations`](ops::Operations) does what an owner asks, and [`jobs`] do that to many events.
//!
//! Everything outside the table is behind a trait in [`ports`], so the same code runs on Lambda, in `landfall dev`
//! and in the simulation.

mod bodies;
mod dedup;
pub mod dispatch;
pub mod drill;
mod driver;
mod health;
pub mod heartbeat;
mod holds;
pub mod http_client;
pub mod ingest;
pub mod jobs;
mod keys;
pub mod log;
pub mod ops;
mod ordering;
pub mod ports;
pub mod processor;
pub mod public_keys;
pub mod redaction;
mod redactor;
mod requested_tests;
mod rng;
pub mod scripts;
pub mod secrets;
mod services;
pub mod sigv4;
mod single_flight;
pub mod sinks;
pub mod spill;
pub mod store;
pub mod sweep;
pub mod twins;
mod watermark;

pub use bodies::BodyLost;
pub use rng::Rng;
pub use services::Services;
