//! `landfall.toml` and the template that is made of it.

#![allow(clippy::unwrap_used, reason = "helpers fail a test by panicking")]

mod destinations;
mod front_door;
mod monitoring;
mod order;
mod providers;
mod reading;
mod reconcile;
mod routing;
mod team;
mod template;
mod urls;
