//! A destination's `transform`. Each run has a thread and a JavaScript runtime of its own, so nothing carries over.

mod host;
mod log;
mod numbers;
mod request;
mod sandbox;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use landfall_config::Script;
use landfall_core::event::Event;
use landfall_gateway::scripts::{Transform, Transformed};
use tokio::sync::Semaphore;

use log::Log;
use sandbox::{Program, TIME_LIMIT};

/// QuickJS looks at the time once in 10,000 steps, and a step on a large value is slow. Then it is not waited for.
const GRACE: Duration = Duration::from_millis(250);
/// Well over the sandbox's own limit, which counts only the engine's frames.
const THREAD_STACK: usize = 8 << 20;

pub struct JsTransform {
    program: Arc<Program>,
    destination: String,
    turn: Arc<Semaphore>,
    /// Kept until a run has really ended, so that those which are no longer waited for do not pile up.
    running: Arc<Semaphore>,
}

impl JsTransform {
    pub fn new(destination: &str, script: &Script, turn: Arc<Semaphore>) -> Self {
        let program = Program::new(script).into();
        Self { program, destination: destination.into(), turn, running: Semaphore::new(1).into() }
    }
}

#[async_trait]
impl Transform for JsTransform {
    async fn apply(&self, event: &Event, body: &Bytes) -> Transformed {
        let running = self.running.clone().acquire_owned().await;
        let turn = self.turn.clone().acquire_owned().await;
        let (program, log) = (self.program.clone(), Log::default());
        let (destination, event, body, own_log) = (self.destination.clone(), event.clone(), body.clone(), log.clone());
        let run = move |program: &Program| {
            let _running = running;
            program.run(own_log, |cx, handler| request::call(cx, handler, &destination, &event, &body))
        };
        let result = tokio::task::spawn_blocking(move || (on_thread(program, run), turn).0).await;
        Transformed { result: result.unwrap_or_else(|error| Err(error.to_string())), log: log.lines() }
    }
}

/// Fails unless the file loads and gives a function.
pub fn check(script: &Script) -> Result<(), String> {
    on_thread(Program::new(script).into(), |program| program.run(Log::default(), |_, _| Ok(())))
}

fn on_thread<T: Send + 'static>(
    program: Arc<Program>,
    run: impl FnOnce(&Program) -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    let ((sender, receiver), path) = (mpsc::channel(), program.script.path.clone());
    let thread = std::thread::Builder::new().stack_size(THREAD_STACK).spawn(move || sender.send(run(&program)));
    thread.map_err(|error| format!("{path} cannot be started: {error}"))?;
    match receiver.recv_timeout(TIME_LIMIT + GRACE) {
        Ok(result) => result,
        Err(mpsc::RecvTimeoutError::Timeout) => Err(format!("{path}: {}", sandbox::TOO_SLOW)),
        Err(mpsc::RecvTimeoutError::Disconnected) => Err(format!("{path}: the engine failed")),
    }
}
