//! One module for each command or group of commands.

pub mod destinations;
pub mod events;
pub mod payouts;
pub mod providers;
pub mod replay;
pub mod secret;
pub mod send;
pub mod setup;
pub mod store;
pub mod verify;
mod views;
