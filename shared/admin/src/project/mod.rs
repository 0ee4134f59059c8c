//! A project's files: `landfall.toml`, what is generated from it, and the artifacts that are deployed.

pub mod artifacts;
pub(crate) mod editing;
mod events;
mod generated;
mod layout;
pub mod recipes;
mod samconfig;
mod sources;
pub mod starter;
mod warnings;

pub use generated::{Generated, generate};
pub use layout::Layout;
pub use sources::{NewSource, add_source};
pub use warnings::{warnings, warnings_of_all, warnings_of_events};
