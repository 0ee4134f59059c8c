//! A destination's `transform`. Each run has a JavaScript runtime of its own, so nothing carries over.

mod host;
mod json_text;
mod log;
mod request;
mod sandbox;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use landfall_config::Script;
use landfall_core::event::Event;
use landfall_gateway::scripts::{Transform, Transformed};

use crate::runs::{Runs, run_once};
use log::Log;
use sandbox::Program;

pub struct JsTransform {
    program: Arc<Program>,
    destination: String,
    runs: Runs,
}

impl JsTransform {
    pub fn new(destination: &str, script: &Script, runs: Runs) -> Self {
        Self { program: Program::new(script).into(), destination: destination.into(), runs }
    }
}

#[async_trait]
impl Transform for JsTransform {
    async fn apply(&self, event: &Event, body: &Bytes) -> Transformed {
        let (program, destination, log) = (self.program.clone(), self.destination.clone(), Log::default());
        let (own_event, body, own_log) = (event.clone(), body.clone(), log.clone());
        let run = move || program.run(own_log, |cx, it| request::call(cx, it, &destination, &own_event, &body));
        let result = self.runs.run(event, run).await.map_err(|error| format!("{}: {error}", self.program.script.path));
        Transformed { result: result.flatten(), log: log.lines() }
    }
}

/// Fails unless the file loads and gives a function.
pub fn check(script: &Script) -> Result<(), String> {
    let program = Program::new(script);
    run_once(move || program.run(Log::default(), |_, _| Ok(()))).map_err(|error| format!("{}: {error}", script.path))?
}
