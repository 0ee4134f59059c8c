//! What Landfall serves over HTTP: the console and its API, and the webhook routes of `landfall dev`.

#![deny(clippy::print_stdout, clippy::print_stderr)]

mod answer_limit;
mod api;
pub mod auth;
mod console;
mod cookies;
mod exports;
mod html;
mod problem;
mod recent;
mod refusals;
pub mod routes;
pub mod server;
mod site;
mod throttle;
mod uploads;
pub mod webhooks;

pub use api::document as openapi;
