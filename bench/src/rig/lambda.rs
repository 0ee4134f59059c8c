//! A function's process, under a Lambda Runtime API of its own.

use std::fs;
use std::process::Command;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::http::{Connection, Message, serve};
use super::process::Process;

const TIME_LIMIT: Duration = Duration::from_secs(60);

pub struct Function {
    pub process: Process,
    pub started: Instant,
    events: Sender<Vec<u8>>,
    invocations: Receiver<Invocation>,
    log: NamedTempFile,
}

pub struct Invocation {
    handed: Instant,
    pub answered: Instant,
    /// When the function asked for the next event, and Lambda would freeze it and stop billing.
    ended: Instant,
    answer: Message,
}

impl Invocation {
    pub fn answer_time(&self) -> Duration {
        self.answered - self.handed
    }

    pub fn billed_time(&self) -> Duration {
        self.ended - self.handed
    }

    pub fn output(&self) -> Result<Value> {
        Ok(serde_json::from_slice(&self.answer.body)?)
    }
}

impl Function {
    /// Starts `command`, for which `event` is already waiting.
    pub fn start(mut command: Command, event: &Value) -> Result<(Self, Invocation)> {
        let ((events, waiting), (finished, invocations)) = (channel::<Vec<u8>>(), channel());
        let (waiting, current) = (Mutex::new(waiting), Mutex::new((Instant::now(), None)));
        let address = serve(move |stream| {
            let mut connection = Connection::new(stream);
            let current = || current.lock().unwrap_or_else(PoisonError::into_inner);
            loop {
                let (request, now) = (connection.read()?, Instant::now());
                if !request.subject().ends_with("/next") {
                    current().1 = Some((now, request));
                    connection.write(&Message::response(202, r#"{"status":"OK"}"#).to_bytes())?;
                    continue;
                }
                if let (handed, Some((answered, answer))) = std::mem::replace(&mut *current(), (now, None)) {
                    _ = finished.send(Invocation { handed, answered, ended: now, answer });
                }
                let event = waiting.lock().unwrap_or_else(PoisonError::into_inner).recv()?;
                current().0 = Instant::now();
                connection.write(&event)?;
            }
        })?;
        let log = NamedTempFile::new()?;
        command.stdout(log.as_file().try_clone()?).env("AWS_LAMBDA_RUNTIME_API", address.to_string()).envs([
            ("AWS_LAMBDA_FUNCTION_NAME", "bench"),
            ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "256"),
            ("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST"),
        ]);
        events.send(next_invocation(event))?;
        let started = Instant::now();
        let function = Self { process: Process::start(&mut command)?, started, events, invocations, log };
        let first = function.finish()?;
        Ok((function, first))
    }

    pub fn invoke(&self, event: &Value) -> Result<Invocation> {
        self.begin(event)?;
        self.finish()
    }

    /// Hands it `event`, and does not wait.
    pub fn begin(&self, event: &Value) -> Result<()> {
        Ok(self.events.send(next_invocation(event))?)
    }

    fn finish(&self) -> Result<Invocation> {
        let invocation = self.invocations.recv_timeout(TIME_LIMIT);
        let invocation =
            invocation.with_context(|| format!("no answer; its log:\n{}", self.log().unwrap_or_default()))?;
        let Message { body, .. } = &invocation.answer;
        ensure!(invocation.answer.subject().ends_with("/response"), "it failed: {}", String::from_utf8_lossy(body));
        Ok(invocation)
    }

    /// All that it has written to standard output.
    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(&self.log)?)
    }
}

fn next_invocation(event: &Value) -> Vec<u8> {
    let deadline = (jiff::Timestamp::now() + TIME_LIMIT).as_millisecond().to_string();
    let headers = [
        ("Content-Type", "application/json"),
        ("Lambda-Runtime-Aws-Request-Id", "8476a536-0000-4000-8000-000000000000"),
        ("Lambda-Runtime-Deadline-Ms", &deadline),
        ("Lambda-Runtime-Invoked-Function-Arn", "arn:aws:lambda:us-east-1:000000000000:function:bench"),
        ("Lambda-Runtime-Trace-Id", "Root=1-00000000-000000000000000000000000;Parent=0000000000000000;Sampled=0"),
    ];
    Message::new("HTTP/1.1 200 OK", &headers, event.to_string()).to_bytes()
}
