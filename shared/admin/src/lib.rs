//! What the commands and the console do.
//!
//! Each function takes a [`Session`] and returns data or an [`Error`]. None prints or prompts: work that needs an
//! answer from the owner comes in two steps, and what is worth saying meanwhile is a [`Notice`].

#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod backfill;
pub mod conflicts;
pub mod dead_letters;
pub mod destinations;
pub mod dismiss;
pub mod doctor;
pub mod entities;
mod error;
pub mod events;
mod home;
pub mod ignored;
pub mod import;
pub mod listen;
mod network;
pub mod project;
mod reach;
pub mod register;
pub mod replay;
pub mod samples;
mod schema;
pub mod secrets;
mod session;
pub mod signatures;
pub mod trial;
pub mod vendors;
pub mod views;

pub use error::{Error, Result};
pub use home::{DeployedStack, Home, LocalFile};
pub use schema::json_schema;
pub use session::{Notice, Notify, Session};
