//! What Landfall serves over HTTP on an owner's machine: the console, and the webhook routes of `landfall dev`.

#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod auth;
pub mod console;
mod html;
mod refusals;
pub mod server;
mod throttle;
mod uploads;
pub mod webhooks;
