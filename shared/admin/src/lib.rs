//! What the commands and the console do.
//!
//! Each function takes a [`Session`] and returns data or an [`Error`]. None prints or prompts: work that needs an
//! answer from the owner comes in two steps, and what is worth saying meanwhile is a [`Notice`].

#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod activity;
mod actor;
pub mod audit;
pub mod backfill;
pub mod conflicts;
pub mod cost;
pub mod dead_letters;
pub mod destinations;
pub mod dismiss;
pub mod doctor;
pub mod drill;
pub mod entities;
pub mod erase;
mod error;
pub mod events;
mod home;
pub mod ignored;
pub mod import;
pub mod jobs;
pub mod listen;
pub mod load;
mod network;
pub mod project;
mod reach;
pub mod register;
pub mod replay;
pub mod restore;
pub mod samples;
mod schema;
pub mod search;
pub mod secrets;
pub mod selection;
mod session;
pub mod signatures;
pub mod sources;
pub mod spill;
pub mod trial;
pub mod vendors;
pub mod views;

pub use actor::{Actor, Role, Via};
pub use error::{Error, Result};
pub use home::{DeployedStack, Home, LocalFile};
pub use schema::json_schema;
pub use session::{Notice, Notify, Session};
