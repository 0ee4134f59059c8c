//! One module for each command or group of commands.

pub mod backfill;
mod banner;
pub mod build;
mod by_hand;
pub mod check;
pub mod console;
pub mod destinations;
pub mod dev;
mod dismiss;
pub mod dlq;
pub mod doctor;
pub mod events;
pub mod init;
pub mod items;
pub mod listen;
pub mod payouts;
pub mod providers;
pub mod register;
pub mod replay;
pub mod rows;
pub mod secret;
mod selection;
pub mod send;
pub mod setup;
pub mod store;
pub mod trial;
pub mod verify;
