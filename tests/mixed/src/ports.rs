//! The first release's ports, on the simulation's world.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use aws_sdk_dynamodb::types::TransactWriteItem;
use bytes::Bytes;
use first_config::SecretName;
use first_gateway::delivery::{Handler, Incoming};
use first_gateway::ports::{Bodies, Doorbell, Http, Letter, Outlets, Post, Response, Ring, Vault};
use first_gateway::{Clock, Time};
use first_providers::Secret;
use landfall_gateway::ports::{self as today, Http as _, Wakeup};
use landfall_tests::ledger::Ledger;
use landfall_tests::simulation::releases::Ports;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Adapter(pub Ports);

/// A queue message as the other release reads it.
pub fn through_json<A: Serialize, B: DeserializeOwned>(message: &A) -> B {
    serde_json::to_value(message).and_then(serde_json::from_value).expect("each release reads the other's messages")
}

pub fn wakeup(ring: &Ring) -> Wakeup {
    Wakeup { message: through_json(&ring.message), delay: ring.delay }
}

fn todays_name(name: &SecretName) -> landfall_config::SecretName {
    match name.clone() {
        SecretName::Source(name) => landfall_config::SecretName::Source(name),
        SecretName::Signing(name) => landfall_config::SecretName::Signing(name),
        SecretName::VerifyToken(name) => landfall_config::SecretName::VerifyToken(name),
        SecretName::Headers(name) => landfall_config::SecretName::Headers(name),
    }
}

impl Clock for Adapter {
    fn now(&self) -> Time {
        Time(self.0.clock.now().0)
    }
}

#[async_trait]
impl Doorbell for Adapter {
    async fn ring(&self, ring: &Ring) -> Result<()> {
        self.0.queue.send(&wakeup(ring)).await
    }
}

#[async_trait]
impl Bodies for Adapter {
    fn location(&self) -> String {
        self.0.blobs.location()
    }

    async fn put(&self, key: &str, body: Bytes) -> Result<()> {
        self.0.blobs.put(key, body).await
    }

    async fn get(&self, key: &str) -> Result<Bytes> {
        self.0.blobs.get(key).await
    }

    async fn delete(&self, key: &str) -> Result<()> {
        self.0.blobs.delete(key).await
    }

    async fn list(&self, prefix: &str, after: &str) -> Result<Vec<String>> {
        self.0.blobs.list(prefix, after).await
    }
}

#[async_trait]
impl Vault for Adapter {
    async fn read(&self, name: &SecretName) -> Result<Secret> {
        Ok(Secret::new(self.0.secrets.read(&todays_name(name)).await?.expose()))
    }

    async fn write(&self, name: &SecretName, text: &Secret) -> Result<()> {
        self.0.secrets.write(&todays_name(name), &landfall_providers::Secret::new(text.expose())).await
    }
}

#[async_trait]
impl Http for Adapter {
    async fn post(&self, Post { url, allow_private, headers, body }: Post) -> Result<Response> {
        let today::Response { status, headers, start } = self
            .0
            .destinations
            .post(today::Post { url, allow_private, headers, body, answer_limit: usize::MAX })
            .await?;
        Ok(Response { status, headers, start: Box::pin(async { start.await.bytes }) })
    }
}

#[async_trait]
impl Outlets for Adapter {
    async fn send_message(&self, _url: &str, letter: &Letter) -> Result<()> {
        let reaction = self.0.destinations.take_envelope(&letter.destination, letter.text.clone().into(), &letter.id);
        ensure!(reaction.await?.status == Some(200), "the service refused it");
        Ok(())
    }

    async fn put_event(&self, bus: &str, letter: &Letter) -> Result<()> {
        self.send_message(bus, letter).await
    }
}

#[async_trait]
impl Handler for Adapter {
    async fn handle(&self, incoming: &Incoming<'_>) -> Result<Vec<TransactWriteItem>> {
        let ledger = Ledger(self.0.destinations.clone());
        ledger.writes(incoming.table, &incoming.event.id, incoming.stale, incoming.body).await
    }
}
