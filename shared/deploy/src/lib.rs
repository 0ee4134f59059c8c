//! What a stack consists of, as a typed [`plan`], and its two renderings: [`sam`] and [`terraform`].
//!
//! A plan knows nothing of `landfall.toml` or of either tool. A renderer knows nothing of sources or destination types.

pub mod plan;
pub mod sam;
pub mod terraform;
