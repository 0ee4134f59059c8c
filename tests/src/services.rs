//! DynamoDB, SQS, S3 and Secrets Manager, as a process in the world reaches them.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use landfall_config::SecretName;
use landfall_core::step::MAX_DELAY;
use landfall_gateway::ports::{BlobStore, Inbox, KeySource, Message, Queue, SecretStore, Wakeup};
use landfall_local::{Reply, Wire};
use landfall_providers::Secret;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::faults::{Call, Fate, Fault, Service};
use crate::sender::SECRET;
use crate::world::World;

/// Short, so that a walk through the bucket needs several pages.
const OBJECTS_PER_PAGE: usize = 2;

pub(crate) struct Network {
    pub world: Arc<World>,
    pub is_reliable: bool,
}

/// Even with no time to pass, other tasks get their turn, as they would during a real call.
pub(crate) async fn pass(time: Duration) {
    if time.is_zero() { tokio::task::yield_now().await } else { sleep(time).await }
}

impl Network {
    pub fn fate(&self, service: Service, operation: &str, request: &str) -> Fate {
        if self.is_reliable {
            return Fate::default();
        }
        let (call, mut state) =
            (Call { service, operation: operation.into(), request: request.into() }, self.world.state());
        let fate = (state.fate)(&call);
        state.calls.push(call);
        fate
    }

    pub async fn undergo<T>(&self, fate: Fate, effect: impl FnOnce(&World) -> T + Send + 'static) -> io::Result<T> {
        pass(fate.before).await;
        let result = match fate.fault {
            Some(Fault::Refused) => None,
            Some(Fault::LandsAfter(delay)) => {
                let world = self.world.clone();
                tokio::spawn(async move {
                    sleep(delay).await;
                    effect(&world);
                });
                None
            }
            fault => Some(effect(&self.world)).filter(|_| fault != Some(Fault::ReplyLost)),
        };
        pass(fate.after).await;
        result.ok_or_else(|| io::Error::other("an injected fault"))
    }
}

/// The bodies in an object of the spill. Any other object has none.
pub(crate) fn spilled_bodies(key: &str, object: &[u8]) -> Vec<Vec<u8>> {
    let json: Value = if key.starts_with("spill/") { serde_json::from_slice(object).unwrap() } else { Value::Null };
    let events = json["events"].as_array().into_iter().flatten();
    events.map(|event| BASE64_STANDARD.decode(event["body_base64"].as_str().unwrap()).unwrap()).collect()
}

fn refusal(kind: &str) -> Reply {
    Reply { status: 400, body: json!({"__type": kind}).to_string() }
}

fn conflict(operation: &str) -> Option<Reply> {
    let error = match operation {
        "TransactWriteItems" => {
            json!({"__type": "TransactionCanceledException", "CancellationReasons": [{"Code": "TransactionConflict"}]})
        }
        "PutItem" | "UpdateItem" | "DeleteItem" => json!({"__type": "TransactionConflictException"}),
        _ => return None,
    };
    Some(Reply { status: 400, body: error.to_string() })
}

/// Names the index and shard whose first page a request asks for.
fn index_page(request: &str) -> Option<String> {
    let query = serde_json::from_str::<Value>(request).ok().filter(|query| query["ExclusiveStartKey"].is_null())?;
    Some(format!("{} {}", query.get("IndexName")?, query["ExpressionAttributeValues"][":shard"]))
}

#[async_trait]
impl Wire for Network {
    async fn call(&self, operation: &str, request: &[u8]) -> io::Result<Reply> {
        let (operation, request) = (operation.to_owned(), String::from_utf8_lossy(request).into_owned());
        let fate = self.fate(Service::Table, &operation, &request);
        if let Some(Fault::OneByOne(gap)) = fate.fault
            && let Some(reply) = self.world.clone().commit_one_by_one(&request, gap).await
        {
            return Ok(reply);
        }
        let answer = move |world: &World| {
            match fate.fault {
                Some(Fault::Denied) => return refusal("AccessDeniedException"),
                Some(Fault::Throttled) => return refusal("ProvisionedThroughputExceededException"),
                _ => {}
            }
            let is_in_conflict = |_: &Reply| fate.fault == Some(Fault::Conflict) || world.meets_a_transaction(&request);
            if let Some(conflict) = conflict(&operation).filter(is_in_conflict) {
                return conflict;
            }
            let mut reply = world.dynoxide().answer(&operation, request.as_bytes());
            if let Some(page) = (operation == "Query").then(|| index_page(&request)).flatten() {
                let earlier = world.state().index_pages.insert(page, reply.body.clone());
                if fate.fault == Some(Fault::StaleIndex) {
                    reply.body = earlier.unwrap_or_else(|| json!({"Items": []}).to_string());
                }
            }
            reply
        };
        self.undergo(fate, answer).await
    }
}

#[async_trait]
impl Queue for Network {
    async fn send(&self, wakeup: &Wakeup) -> Result<()> {
        let Wakeup { message, delay } = wakeup.clone();
        ensure!(delay <= MAX_DELAY, "SQS refuses so long a delay");
        let fate = self.fate(Service::Queue, "SendMessage", message.event.as_str());
        let enqueue = move |world: &World| {
            let queue = world.queue.clone();
            tokio::spawn(async move {
                pass(delay).await;
                _ = queue.send(message);
            });
        };
        Ok(self.undergo(fate, enqueue).await?)
    }
}

#[async_trait]
impl Inbox for World {
    async fn take(&self) -> Result<Vec<(Message, String)>> {
        let batch = tokio::time::timeout(crate::SECOND, self.next_batch()).await.unwrap_or_default();
        Ok(batch.into_iter().map(|message| (message, String::new())).collect())
    }

    /// None comes back anyway.
    async fn delete(&self, _: Vec<String>) -> Result<()> {
        Ok(())
    }
}

#[async_trait]
impl BlobStore for Network {
    fn location(&self) -> String {
        "bucket".into()
    }

    async fn put(&self, key: &str, body: Bytes) -> Result<()> {
        let (fate, key) = (self.fate(Service::Bucket, "PutObject", key), key.to_owned());
        let put = |world: &World| {
            world.state().spilled.extend(spilled_bodies(&key, &body));
            world.state().objects.insert(key, body);
        };
        Ok(self.undergo(fate, put).await?)
    }

    async fn get(&self, key: &str) -> Result<Bytes> {
        let (fate, key) = (self.fate(Service::Bucket, "GetObject", key), key.to_owned());
        let read = move |world: &World| {
            let state = world.state();
            state.objects.get(&key).cloned().ok_or(io::Error::from(state.missing_object))
        };
        Ok(self.undergo(fate, read).await??)
    }

    async fn delete(&self, key: &str) -> Result<()> {
        let (fate, key) = (self.fate(Service::Bucket, "DeleteObject", key), key.to_owned());
        Ok(self.undergo(fate, move |world| _ = world.state().objects.remove(&key)).await?)
    }

    async fn list(&self, prefix: &str, after: &str) -> Result<Vec<String>> {
        let (fate, prefix, after) =
            (self.fate(Service::Bucket, "ListObjectsV2", prefix), prefix.to_owned(), after.to_owned());
        let page = move |world: &World| {
            let is_listed = |key: &&String| key.starts_with(&prefix) && **key > after;
            world.state().objects.keys().filter(is_listed).take(OBJECTS_PER_PAGE).cloned().collect()
        };
        Ok(self.undergo(fate, page).await?)
    }
}

#[async_trait]
impl SecretStore for Network {
    async fn read(&self, name: &SecretName) -> Result<Secret> {
        let (fate, name) = (self.fate(Service::SecretStore, "GetSecretValue", &name.variable()), name.clone());
        let stored = self.undergo(fate, move |world| world.state().secrets.get(&name).cloned()).await?;
        Ok(stored.unwrap_or(Secret::new(SECRET)))
    }

    async fn write(&self, name: &SecretName, text: &Secret) -> Result<()> {
        let (fate, name, text) =
            (self.fate(Service::SecretStore, "PutSecretValue", &name.variable()), name.clone(), text.clone());
        Ok(self.undergo(fate, |world| _ = world.state().secrets.insert(name, text)).await?)
    }
}

#[async_trait]
impl KeySource for Network {
    async fn call(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let answer = self.world.state().published.get(&request.uri().to_string()).cloned();
        self.world.state().key_calls.push(request);
        tokio::task::yield_now().await;
        match answer.unwrap_or((404, String::new())) {
            (0, _) => std::future::pending().await,
            (status, body) => Ok(http::Response::builder().status(status).body(body.into())?),
        }
    }
}
