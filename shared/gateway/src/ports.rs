//! What the gateway needs from the world outside its table. Destinations have a port of their own, in
//! [`sinks`](crate::sinks).

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{TryStreamExt, stream};
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use landfall_config::SecretName;
use landfall_core::delivery::Lane;
use landfall_core::metric::Metric;
use landfall_core::{EventKey, Time};
use landfall_providers::Secret;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use url::Url;

/// The most messages that SQS takes in one call.
pub const MESSAGES_PER_CALL: usize = 10;
const ENQUEUE_CALLS_AT_ONCE: usize = 20;
/// What ingest's timeout leaves after its own deadline.
const ENQUEUE_TIME: Duration = Duration::from_secs(5);
/// How many hex digits a job's id has.
pub(crate) const JOB_ID: usize = 16;
/// A job's message names an event of this source, so that an earlier release finds nothing to do and drops it.
const JOB_SOURCE: &str = "_job";
/// The same for a drain's.
const DRAIN_SOURCE: &str = "_drain";

/// A queue message. It names work and carries none, so it may be lost, repeated or early.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// The record to look at.
    pub event: EventKey,
    /// The delivery to look at, if not all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destination: Option<String>,
    /// The queue that it travels on.
    #[serde(default, skip_serializing_if = "Lane::is_fast")]
    pub lane: Lane,
}

impl Message {
    /// The id of the job that it is for, if it is for no event.
    pub fn job(&self) -> Option<&str> {
        (self.event.source() == JOB_SOURCE).then(|| &self.event.hash()[..JOB_ID])
    }

    /// The source whose spill it asks to be drained, and how many messages before it have asked in vain.
    pub fn drain(&self) -> Option<(&str, u32)> {
        let source = self.destination.as_deref().filter(|_| self.event.source() == DRAIN_SOURCE)?;
        Some((source, u32::from_str_radix(self.event.hash(), 16).ok()?))
    }
}

/// A message to send.
#[derive(Clone, Debug)]
pub struct Wakeup {
    /// What it says.
    pub message: Message,
    /// How long it stays hidden, up to [`MAX_DELAY`](landfall_core::step::MAX_DELAY).
    pub delay: Duration,
}

impl Wakeup {
    /// Asks for all of an event's deliveries now.
    pub fn now(event: EventKey) -> Self {
        Self { message: Message { event, destination: None, lane: Lane::Fast }, delay: Duration::ZERO }
    }

    /// Asks for a turn of the job with this id, behind the deliveries that it has started.
    pub(crate) fn of_job(id: &str) -> Result<Self> {
        let event = EventKey::from_parts(JOB_SOURCE, &format!("{id:0<32}")).context("not the id of a job")?;
        Ok(Self { message: Message { event, destination: None, lane: Lane::Slow }, delay: Duration::ZERO })
    }

    /// Asks for a turn at draining `source`'s spill, after so many `tries` in vain.
    pub(crate) fn of_drain(source: &str, tries: u32, lane: Lane) -> Self {
        Self::of_delivery(&EventKey::numbered(DRAIN_SOURCE, tries), source, lane)
    }

    /// Asks for one delivery now.
    pub(crate) fn of_delivery(event: &EventKey, destination: &str, lane: Lane) -> Self {
        let message = Message { event: event.clone(), destination: Some(destination.into()), lane };
        Self { message, delay: Duration::ZERO }
    }
}

/// Wakes the processor.
#[async_trait]
pub trait Queue: Send + Sync {
    /// Sends one message.
    async fn send(&self, wakeup: &Wakeup) -> Result<()>;

    /// Sends up to [`MESSAGES_PER_CALL`] messages for one lane. After an error any of them may be sent.
    async fn send_batch(&self, wakeups: &[Wakeup]) -> Result<()> {
        futures_util::future::try_join_all(wakeups.iter().map(|wakeup| self.send(wakeup))).await.map(drop)
    }
}

impl dyn Queue {
    /// Like `enqueue`, for messages of one lane, in as few calls as may be.
    pub(crate) async fn enqueue_all(&self, wakeups: &[Wakeup]) {
        if let [only] = wakeups {
            return self.enqueue(only).await;
        }
        let calls = stream::iter(wakeups.chunks(MESSAGES_PER_CALL).map(Ok));
        let all = calls.try_for_each_concurrent(ENQUEUE_CALLS_AT_ONCE, |batch| self.send_batch(batch));
        if let Err(error) = timeout(ENQUEUE_TIME, all).await.unwrap_or_else(|late| Err(late.into())) {
            tracing::warn!(error = format!("{error:#}"), "a batch is not all queued; the sweeper will queue the rest");
        }
    }

    /// Sends a message for work that is stored. A failure only costs time, since the sweeper finds whatever is due.
    pub(crate) async fn enqueue(&self, wakeup: &Wakeup) {
        if let Err(error) = self.send(wakeup).await {
            let (key, error) = (wakeup.message.event.as_str(), format!("{error:#}"));
            tracing::warn!(key, error, "not queued; the sweeper will queue it");
        }
    }
}

/// The receiving end of a queue, for a processor that cannot wait for Lambda to bring its next batch.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// Waits up to a second for a batch. Each message comes with its receipt, and is hidden from others for a time.
    async fn take(&self) -> Result<Vec<(Message, String)>>;
    /// Deletes the messages of one batch that have these receipts.
    async fn delete(&self, receipts: Vec<String>) -> Result<()>;
}

/// A message that the processor could not handle. Once taken, it is hidden until it is put back or removed.
pub struct DeadLetter {
    /// The queue's id for it.
    pub id: String,
    /// When it was first sent.
    pub sent_at: Option<Time>,
    /// What it says.
    pub text: String,
    /// What the queue wants in order to put it back or remove it.
    pub receipt: String,
}

impl DeadLetter {
    /// The work that it names, unless it is not one of Landfall's.
    pub fn message(&self) -> Option<Message> {
        serde_json::from_str(&self.text).ok()
    }
}

/// A stack's dead letters.
#[async_trait]
pub trait DeadLetterQueue: Send + Sync {
    /// About how many messages it has, hidden ones included.
    async fn count(&self) -> Result<usize>;
    /// Takes a few messages. None means that the rest are hidden or gone.
    async fn take(&self) -> Result<Vec<DeadLetter>>;
    /// Shows a message to other readers again.
    async fn put_back(&self, letter: &DeadLetter) -> Result<()>;
    /// Deletes a message.
    async fn remove(&self, letter: &DeadLetter) -> Result<()>;
    /// Moves a message back to the queue of its lane. A failure halfway only repeats it.
    async fn redrive(&self, letter: &DeadLetter) -> Result<()>;
}

/// Keeps large bodies, and spilled events.
#[async_trait]
pub trait BlobStore: Send + Sync {
    /// The bucket or folder, for pointers.
    fn location(&self) -> String;
    /// Stores `body` durably.
    async fn put(&self, key: &str, body: Bytes) -> Result<()>;
    /// Reads a body. If there is none, the error is an [`std::io::Error`] of the kind `NotFound`.
    async fn get(&self, key: &str) -> Result<Bytes>;
    /// Removes a body, if it exists.
    async fn delete(&self, key: &str) -> Result<()>;
    /// The next few keys after `after` that start with `prefix`, in order. None means the end.
    async fn list(&self, prefix: &str, after: &str) -> Result<Vec<String>>;
}

/// The files of a data folder that may hold an event after its record and its objects no longer do.
#[async_trait]
pub trait LocalCopies: Send + Sync {
    /// Removes the copies of these events, each given by its source and its id.
    async fn remove(&self, events: BTreeSet<(String, String)>) -> Result<()>;
    /// Overwrites what the table's file still has of everything that was replaced.
    async fn compact(&self) -> Result<()>;
}

/// Keeps secrets.
#[async_trait]
pub trait SecretStore: Send + Sync {
    /// The whole text of a secret, which is empty if it has not been set.
    async fn read(&self, name: &SecretName) -> Result<Secret>;
    /// Replaces the text of a secret.
    async fn write(&self, name: &SecretName, text: &Secret) -> Result<()>;
    /// The ARN of a secret, if it has one.
    fn arn(&self, _name: &SecretName) -> Option<&str> {
        None
    }
}

/// The longest answer that a [`KeySource`] reads.
pub const MAX_KEY_ANSWER: usize = 1024 * 1024;

/// Reaches the hosts at which providers publish their keys.
#[async_trait]
pub trait KeySource: Send + Sync {
    /// Calls once and follows no redirect. An error does not quote the URL.
    async fn call(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>>;
}

/// Tells the time.
pub trait Clock: Send + Sync {
    /// The time now.
    fn now(&self) -> Time;
}

/// The machine's clock.
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Time {
        Timestamp::now().into()
    }
}

/// A clock that stands still.
impl Clock for Time {
    fn now(&self) -> Time {
        *self
    }
}

/// Takes measurements.
pub trait Meter: Send + Sync {
    /// Records readings that were taken together, for a request to `source` if there is one.
    fn record(&self, source: Option<&str>, readings: &[(Metric, f64)]);
}

/// The meter of a gateway that has no alarms.
pub struct Unmetered;

impl Meter for Unmetered {
    fn record(&self, _: Option<&str>, _: &[(Metric, f64)]) {}
}

/// A POST to a destination.
#[derive(Clone)]
pub struct Post {
    /// Where to.
    pub url: Url,
    /// Whether the host may resolve to a private address.
    pub allow_private: bool,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: Bytes,
    /// How many bytes of the answer's body are worth reading.
    pub answer_limit: usize,
}

/// A destination's answer.
pub struct Response {
    /// Its status.
    pub status: StatusCode,
    /// Its headers.
    pub headers: HeaderMap,
    /// The start of its body. The status counts even if this never comes.
    pub start: BoxFuture<'static, Start>,
}

/// What was read of an answer's body.
#[derive(Default)]
pub struct Start {
    /// The bytes.
    pub bytes: Vec<u8>,
    /// Whether they are all of it.
    pub is_whole: bool,
}

/// Reaches HTTP destinations.
#[async_trait]
pub trait Http: Send + Sync {
    /// Sends once and follows no redirect. An error does not quote the URL.
    async fn post(&self, post: Post) -> Result<Response>;
}
