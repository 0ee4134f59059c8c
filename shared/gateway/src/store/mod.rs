//! The table. Every change is a whole item, written only if the item is still as it was read.

mod arrivals;
mod audit;
mod claims;
mod documents;
mod dynamodb;
pub(crate) mod holds;
pub(crate) mod indexes;
mod items;
pub(crate) mod jobs;
mod keys;
mod limits;
mod lookups;
mod order_queue;
mod owners;
pub(crate) mod parked;
pub mod port;
mod records;
mod retained;
pub(crate) mod sightings;
mod table;
pub mod typed_json;
mod unknown;
mod upkeep;

pub(crate) use arrivals::Insert;
pub use audit::{AUDIT_RETENTION, AuditEntry};
pub use documents::Document;
pub use dynamodb::DynamoDb;
pub(crate) use items::{CONFLICT_SHARDS, LATEST_FORMAT, SIXTH_FORMAT};
pub use keys::DocumentKey;
pub(crate) use keys::{Claim, HOLD_SHARDS};
pub(crate) use order_queue::Part;
pub use owners::{OWNERS_PREFIX, TypedItem};
pub(crate) use records::{MOST_IN_BATCH, Replaced};
pub use records::{Unreadable, pass_over};
pub(crate) use table::MAX_ROUNDS;
pub use table::Store;
