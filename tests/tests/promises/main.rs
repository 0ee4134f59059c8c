//! The promises, one case at a time, and the simulation's quick set of seeds.

#![allow(clippy::unwrap_used, reason = "helpers fail a test by panicking")]
// The SDK's futures nest deeper than the default allows.
#![recursion_limit = "256"]

mod addresses;
mod alarms;
mod batches;
mod blame;
mod bodies;
mod commits;
mod conflicts;
mod custom;
mod damage;
mod erasure;
mod fan_out;
mod first_round;
mod forwarding;
mod handlers;
mod handshakes;
mod health;
mod in_order;
mod jobs;
mod listing;
mod lookups;
mod metrics;
mod migration;
mod oauth2;
mod order;
mod order_keys;
mod order_queues;
mod origins;
mod partitions;
mod parts;
mod public_keys;
mod quirks;
mod receiving;
mod recovery;
mod redaction;
mod repeats;
mod replay;
mod retention;
mod retries;
mod rig;
mod routing;
mod scripts;
mod secrets;
mod settle;
mod shipped_handlers;
mod simulation;
mod spill;
mod tables;
