//! A whole inbox in a temporary folder, to test a handler with.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::AttributeValue;
use landfall_config::{Project, SecretName};
use landfall_core::delivery::State;
use landfall_gateway::Services;
use landfall_gateway::dispatch::{DEFAULT_ATTEMPTS, Dispatcher};
use landfall_gateway::ingest::{Ingest, ProxyEvent};
use landfall_handlers::App;
use landfall_local::Folder;
use landfall_providers::Draft;
use serde_json::json;
use tempfile::TempDir;
use tokio::runtime::Runtime;

/// One source, whose events all go to one handler. It runs the same code as a stack.
///
/// Its methods block, so use it in a plain `#[test]`.
pub struct Inbox {
    source: String,
    services: Services,
    dispatcher: Dispatcher,
    runtime: Runtime,
    _folder: TempDir,
}

impl Inbox {
    /// An empty one, with a source that is named after the built-in `provider`, and `app`'s handler called `handler`.
    pub fn new(app: App, provider: &str, handler: &str) -> Result<Self> {
        let (name, handler) = (json!(provider), json!(handler));
        let project = Project::parse(&format!(
            "sources.{name}.provider = {name}\ndestinations.tested = {{ type = 'handler', handler = {handler} }}"
        ))?;
        project.check_handlers(&app.handlers().keys().copied().collect::<Vec<_>>())?;
        let (config, path, runtime) = (project.environment(None)?, TempDir::new()?, Runtime::new()?);
        let (services, dispatcher) = runtime.block_on(async {
            let folder = Folder::open(path.path(), &config)?;
            let services = folder.services(config)?;
            let dispatcher =
                Dispatcher::new(&services, folder.sinks(&services, app.handlers()).await?, DEFAULT_ATTEMPTS);
            anyhow::Ok((services, dispatcher))
        })?;
        Ok(Self { source: provider.into(), services, dispatcher, runtime, _folder: path })
    }

    /// Signs `body` as the provider would, and has it received and handled. It fails if the handler's attempt does.
    pub fn send(&self, body: impl Into<Vec<u8>>) -> Result<()> {
        let provider = &self.services.config.sources[&self.source].provider;
        self.send_as(&provider.sample_id(fastrand::u64(..)), provider.sample_types()[0], body)
    }

    /// The same, for a provider that has the event's id or type in a header.
    pub fn send_as(&self, id: &str, event_type: &str, body: impl Into<Vec<u8>>) -> Result<()> {
        self.runtime.block_on(async {
            let (Services { config, store, secrets, .. }, source) = (&self.services, &self.source);
            let (provider, now) = (&config.sources[source].provider, store.now());
            let draft = Draft { id, event_type, now: now.timestamp(), body: Some(body.into().into()) };
            let mut request = provider.sample(&draft)?;
            request.url = ProxyEvent::captured_url(source);
            provider.sign(&secrets.get(&SecretName::Source(source.clone()), now).await?, id, &mut request)?;

            let answer = Ingest::new(&self.services).receive(source, &request).await;
            ensure!(answer.response.status().is_success(), "the event was refused: {}", answer.response.body());
            for message in answer.wakeups.into_iter().map(|wakeup| wakeup.message) {
                self.dispatcher.process(std::slice::from_ref(&message)).await.into_iter().collect::<Result<()>>()?;
                let record = store.load(&message.event).await?.context("the event is gone")?;
                if record.state() != State::Delivered {
                    let attempts = record.deliveries.values().flat_map(|delivery| &delivery.attempts);
                    let errors: Vec<_> = attempts.filter_map(|attempt| attempt.outcome.error.as_deref()).collect();
                    bail!("the event is {}: {}", record.state(), errors.join("; "));
                }
            }
            Ok(())
        })
    }

    /// The item with these keys in Landfall's own table.
    pub fn item(&self, pk: &str, sk: &str) -> Result<HashMap<String, AttributeValue>> {
        let item = self.with_dynamodb(async |dynamodb| {
            let request = dynamodb.get_item().table_name(self.services.store.table());
            request.key("pk", AttributeValue::S(pk.into())).key("sk", AttributeValue::S(sk.into())).send().await
        })?;
        item.item.with_context(|| format!("there is no item with the pk {pk:?} and the sk {sk:?}"))
    }

    /// Runs `calls` on the local DynamoDB, which also has the tables that the handlers' `create_local_tables` made.
    pub fn with_dynamodb<T>(&self, calls: impl AsyncFnOnce(&Client) -> T) -> T {
        self.runtime.block_on(calls(self.services.store.client()))
    }
}
