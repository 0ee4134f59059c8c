//! The functions and the peers, wired to the stand-in as the template would wire them to AWS.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, mem};

use anyhow::{Context, Result, ensure};
use landfall_config::{Config, MAX_DESTINATIONS, Project, SecretName};
use landfall_local::TABLE_NAME;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::aws::{Aws, PEER_TABLE, Queued};
use super::destination::Destination;
use super::events::{SECRET, Webhook, source};
use super::lambda::{Function, Invocation};
use super::programs::{Programs, Release};

const QUEUE_URL: &str = "https://sqs.us-east-1.amazonaws.com/000000000000/bench";
pub const DESTINATION_TIME: Duration = Duration::from_millis(100);

pub struct Stack<'a> {
    pub aws: Aws,
    pub destination: Destination,
    pub release: Release,
    programs: &'a Programs,
    config: PathBuf,
    folder: TempDir,
}

/// A function that takes webhooks.
#[derive(Clone, Copy)]
pub enum Inbox {
    /// Landfall's ingest, with its secret in a variable.
    Given,
    /// The same, with its secret in Secrets Manager.
    Fetched,
    /// The same, from an earlier build.
    Before,
    PlainRust,
    Python,
}

impl Inbox {
    pub fn name(self) -> &'static str {
        match self {
            Self::Given => "Landfall, secret given",
            Self::Fetched => "Landfall, secret fetched",
            Self::Before => "Landfall, an earlier build",
            Self::PlainRust => "plain Rust: put, then send",
            Self::Python => "Python: Powertools idempotency and SQS",
        }
    }
}

impl<'a> Stack<'a> {
    pub fn start(programs: &'a Programs) -> Result<Self> {
        Self::start_with(programs, DESTINATION_TIME, "")
    }

    /// One whose destination answers after `delay`, and has further `settings`.
    pub fn start_with(programs: &'a Programs, delay: Duration, settings: &str) -> Result<Self> {
        Self::of(programs, Release::Today, delay, |destination| destination.config() + settings)
    }

    /// One with only the source `provider`, as `release` reads it.
    pub fn alone(programs: &'a Programs, release: Release, provider: &str) -> Result<Self> {
        Self::of(programs, release, DESTINATION_TIME, |it| format!("{}\n{}", source(release, provider), it.table()))
    }

    /// One of `release`, with the configuration that `text` gives.
    pub fn of(
        programs: &'a Programs,
        release: Release,
        delay: Duration,
        text: impl Fn(&Destination) -> String,
    ) -> Result<Self> {
        let (folder, destination) = (TempDir::new()?, Destination::start(delay)?);
        let config = folder.path().join("landfall.toml");
        fs::write(&config, text(&destination))?;
        Ok(Self { aws: Aws::start(folder.path())?, destination, release, programs, config, folder })
    }

    pub fn settings(&self) -> Result<Config> {
        Ok(Project::load(&self.config)?.environment(None)?)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.aws.variables());
        command
    }

    /// The function `landfall-<name>`.
    pub fn landfall(&self, name: &str) -> Command {
        self.function_in(self.programs.of(self.release), name)
    }

    fn function_in(&self, binaries: &Path, name: &str) -> Command {
        let mut command = self.command(&binaries.join(format!("landfall-{name}")));
        command.env("LANDFALL_CONFIG", &self.config).envs([
            ("LANDFALL_STACK", "landfall"),
            ("LANDFALL_TABLE", TABLE_NAME),
            ("LANDFALL_BUCKET", "bench"),
            ("LANDFALL_QUEUE_URL", QUEUE_URL),
        ]);
        let names = ["app".into()].into_iter().chain((0..MAX_DESTINATIONS).map(|number| format!("d{number}")));
        command.envs(names.map(|name| (SecretName::Signing(name).arn_variable(), "bench")));
        command
    }

    /// Starts `inbox` for `source`, with `first` waiting for it.
    pub fn open(&self, inbox: Inbox, first: &Webhook) -> Result<(Function, Invocation)> {
        let queued = self.aws.state().queue.len();
        let (function, invocation) = Function::start(self.inbox(inbox, first.source)?, &first.lambda_event())?;
        Ok((function, self.check_receipt(first, invocation, queued)?))
    }

    /// The command that starts `inbox` for `source`.
    pub fn inbox(&self, inbox: Inbox, source: &str) -> Result<Command> {
        let secret = SecretName::Source(source.into());
        let mut command = match inbox {
            Inbox::Given | Inbox::Fetched => self.landfall("ingest"),
            Inbox::Before => self.function_in(self.programs.before.as_ref().context("give --before")?, "ingest"),
            Inbox::PlainRust => self.command(&self.programs.rust_peer),
            Inbox::Python => self.command(&self.programs.python),
        };
        command.envs([("LANDFALL_SOURCE", source), ("TABLE", PEER_TABLE), ("QUEUE_URL", QUEUE_URL)]);
        match inbox {
            Inbox::Given => command.env(secret.variable(), SECRET),
            Inbox::Fetched | Inbox::Before => command.env(secret.arn_variable(), "bench"),
            Inbox::PlainRust => &mut command,
            Inbox::Python => (command.args(["-B", "-m", "awslambdaric", "powertools.handler"]))
                .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/peers")),
        };
        Ok(command)
    }

    pub fn send(&self, inbox: &Function, webhook: &Webhook) -> Result<Invocation> {
        let queued = self.aws.state().queue.len();
        self.check_receipt(webhook, inbox.invoke(&webhook.lambda_event())?, queued)
    }

    fn check_receipt(&self, webhook: &Webhook, invocation: Invocation, queued: usize) -> Result<Invocation> {
        webhook.check(invocation.output()?["body"].as_str().context("the answer has no body")?.as_bytes())?;
        ensure!(self.aws.state().queue.len() == queued + 1, "{} was not queued before the function ended", webhook.id);
        Ok(invocation)
    }

    /// A processor that has run, on an empty batch.
    pub fn processor(&self) -> Result<Function> {
        self.processor_with("")
    }

    /// The same, with further `settings` for its destination.
    pub fn processor_with(&self, settings: &str) -> Result<Function> {
        let mut command = self.landfall("processor");
        command.env("LANDFALL_CONFIG", self.write("processor.toml", &(fs::read_to_string(&self.config)? + settings))?);
        Ok(Function::start(command, &json!({"Records": []}))?.0)
    }

    /// Puts a file beside the configuration, and gives its path.
    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        Ok(fs::write(&path, text).map(|()| path)?)
    }

    /// Sends `webhooks` to `ingest`, and then their messages to `processor` as one batch.
    /// Gives the invocations, the processor's last.
    pub fn deliver(&self, ingest: &Function, processor: &Function, webhooks: &[Webhook]) -> Result<Vec<Invocation>> {
        self.aws.state().queue.clear();
        let mut invocations = webhooks.iter().map(|webhook| self.send(ingest, webhook)).collect::<Result<Vec<_>>>()?;
        let messages = mem::take(&mut self.aws.state().queue);
        invocations.push(process(processor, &messages)?);
        let log = || format!("the processor's log:\n{}", processor.log().unwrap_or_default());
        self.destination.expect(webhooks).with_context(log)?;
        Ok(invocations)
    }
}

/// Gives `messages` to `processor` as one batch, which must succeed.
pub fn process(processor: &Function, messages: &[Queued]) -> Result<Invocation> {
    let record = |(id, message): (usize, &Queued)| json!({"messageId": id.to_string(), "body": message.body});
    let batch = processor.invoke(&json!({"Records": messages.iter().enumerate().map(record).collect::<Value>()}))?;
    let output = batch.output()?;
    ensure!(output["batchItemFailures"] == json!([]), "the processor answered {output}");
    Ok(batch)
}
