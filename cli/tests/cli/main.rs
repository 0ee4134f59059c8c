//! The real `landfall` binary, in a folder of its own.

#![allow(clippy::unwrap_used, reason = "helpers fail a test by panicking")]

mod access;
mod added_back;
mod advice;
mod api;
mod aws;
mod build;
mod conflicts;
mod cost;
mod dev;
mod drill;
mod erase;
#[cfg(unix)]
mod folders;
mod import;
mod init;
#[cfg(unix)]
mod limits;
mod operating;
mod order;
mod output;
mod production;
mod project;
mod providers;
mod receiver;
mod recovery;
mod releases;
mod restore;
mod routing;
mod scripts;
mod setup;
mod spill;
mod team;
mod template;
