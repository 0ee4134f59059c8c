//! A project's files: `landfall.toml`, and what is generated from it.

mod editing;
mod generated;
mod sources;
mod warnings;

pub use generated::{Generated, generate};
pub use sources::{NewSource, add_source};
pub use warnings::{warnings, warnings_of_all, warnings_of_events};
