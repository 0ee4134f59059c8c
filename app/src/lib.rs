//! What a crate of your own handlers needs of Landfall. `landfall init --rust` writes such a crate.
//!
//! Build one [`App`], and give it to [`processor`] in one binary and to [`cli`] in another.

#[cfg(feature = "local")]
pub mod testing;

use std::process::ExitCode;

pub use async_trait::async_trait;
#[cfg(feature = "local")]
pub use landfall::main_with as cli;
pub use landfall_core::event::Event;
pub use landfall_handlers::{App, Handler, Handlers, Incoming, payloads, rows};
// So that an owner's crate has the versions that Landfall has.
pub use {anyhow, aws_sdk_dynamodb as dynamodb, serde_json, tracing};

/// Runs the Lambda function that delivers events, with the handlers of `app`.
pub fn processor(app: App) -> ExitCode {
    let Err(error) = landfall_functions::processor::run(app) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:?}");
    ExitCode::FAILURE
}
