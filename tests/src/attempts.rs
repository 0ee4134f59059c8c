//! What a destination is sent, and what it does with that.

use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use landfall_core::Time;

/// One attempt, as its destination saw it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sent {
    /// For HTTP, the first label of the host.
    pub destination: String,
    pub event_id: String,
    /// A handler gets none.
    pub webhook_id: Option<String>,
    /// What a FIFO queue would deduplicate on.
    pub deduplication_id: Option<String>,
    pub stale: bool,
    /// For HTTP, the whole URL.
    pub url: String,
    pub headers: HeaderMap,
    /// The body, or the envelope.
    pub body: Bytes,
    pub at: Option<Time>,
    /// Whether the destination kept it, whatever the gateway heard.
    pub is_taken: bool,
    /// The events whose attempts at this destination were in flight when this one began.
    pub alongside: Vec<String>,
    /// Whether another release had the same delivery in flight when this one began.
    pub(crate) is_beside_other_release: bool,
    pub(crate) is_earlier: bool,
    pub(crate) is_in_flight: bool,
}

/// What a destination does with an attempt.
#[derive(Clone, Debug, Default)]
pub struct Reaction {
    pub delay: Duration,
    pub takes: bool,
    /// None is a broken connection, or a handler's panic.
    pub status: Option<u16>,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    /// How long after the status the body comes.
    pub body_delay: Duration,
    /// Whether the connection breaks before the body's first byte.
    pub is_cut_off: bool,
}

impl Reaction {
    pub fn status(status: u16) -> Self {
        Self { takes: (200..300).contains(&status), status: Some(status), ..Self::default() }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn body(self, body: impl ToString) -> Self {
        Self { body: body.to_string(), ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

impl Sent {
    pub(crate) fn new(destination: &str, event_id: &str, stale: bool, body: Bytes) -> Self {
        Self { destination: destination.into(), event_id: event_id.into(), stale, body, ..Self::default() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}
