//! The gateway's ports, on AWS.

mod bucket;
mod calls;
mod connections;
#[cfg(test)]
mod fake;
mod key_source;
mod lazy_client;
#[cfg(feature = "manifest")]
pub mod manifest;
mod metrics;
mod queues;
#[cfg(feature = "manifest")]
pub mod refusals;
mod resources;
mod secrets_manager;
mod settings;
mod signed;
mod signed_puts;
pub mod sinks;
#[cfg(feature = "operator")]
pub mod stack;

pub use connections::connections;
pub use metrics::EmbeddedMetrics;
pub use queues::inbox;
pub use resources::{Resources, services};
pub use settings::{TimeoutProfile, function_config, operator_config, variable};
