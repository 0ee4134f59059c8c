//! What the functions share, and the processor, which an owner's crate builds with handlers of its own.

#[cfg(feature = "admin")]
pub mod own_stack;
pub mod processor;
mod start;

pub use start::{pause_for_new_secrets, required, start};
