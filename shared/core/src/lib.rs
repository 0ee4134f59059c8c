//! Landfall's records and the rules that change them.
//!
//! Nothing here does I/O, reads a clock or draws a random number, and the crate has no runtime and no SDK.
//! Start with [`step`], which is the only way in which a [`Delivery`](delivery::Delivery) changes.

pub mod address;
pub mod delivery;
pub mod event;
pub mod health;
mod key;
pub mod label;
pub mod lookup;
pub mod metric;
pub mod order;
pub mod printable;
pub mod record;
pub mod report;
mod serde_default;
pub mod step;
mod time;

pub use key::{EventKey, SHARDS};
pub use time::Time;
