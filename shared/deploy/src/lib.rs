//! What a stack consists of, as a typed [`plan`], and the [`sam`] template that is rendered from it.
//!
//! A plan knows nothing of `landfall.toml` or of CloudFormation. A renderer knows nothing of sources or destination types.

pub mod plan;
pub mod sam;
