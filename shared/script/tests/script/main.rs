//! Filters and transforms, on their own.

#![allow(clippy::unwrap_used, reason = "helpers fail a test by panicking")]

mod filters;
mod limits;
mod numbers;
mod rig;
mod transforms;
