//! Events, their deliveries and their attempts.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use landfall_core::Time;
use landfall_core::delivery::{Attempt, Delivery, Outcome, State};
use landfall_core::event::{Event, Origin};
use landfall_core::order::OrderKey;
use landfall_core::record::Record;
use landfall_gateway::BodyLost;
use landfall_gateway::jobs::Taken;
use landfall_gateway::ops::Internals;
use landfall_providers::{NoPosition, read_time};
use schemars::JsonSchema;
use serde::Serialize;

use super::Rfc3339;

/// An event, as `events list` gives it.
#[derive(Serialize, JsonSchema)]
pub struct EventRow {
    /// The source's name.
    pub source: String,
    /// The provider's name.
    pub provider: String,
    /// The provider's id for it.
    pub id: String,
    /// The hash of that id, which stands for it in a URL.
    pub hash: String,
    /// The provider's type, or `unknown`.
    #[serde(rename = "type")]
    pub event_type: String,
    /// When it was stored.
    pub received_at: Rfc3339,
    /// When it was answered, if the table did not take it then and it waited in the bucket.
    pub spilled_at: Option<Rfc3339>,
    /// When the provider says that it happened, in its own words.
    pub occurred_at: Option<String>,
    /// The same in UTC, if it can be read as a time.
    pub occurred_time: Option<Rfc3339>,
    /// The values of its source's `keys`. A hash stands for one that is redacted, or longer than 256 bytes.
    pub keys: BTreeMap<String, String>,
    /// The provider's sequence number.
    pub sequence: Option<String>,
    /// Where it stands under its source's order.
    #[serde(flatten)]
    pub order: OrderRow,
    /// Where it came from, if it is no ordinary webhook.
    pub origin: Option<Origin>,
    /// The id of an earlier event that had the same signed bytes.
    pub repeats: Option<String>,
    /// Whether the request lacked the source's `id`, so that the body's hash stands for it.
    pub id_missing: bool,
    /// How many requests have come with its id and other content.
    pub conflicts: u32,
    /// Why it goes to no destination, if that is not for their filters to say.
    pub withheld: Option<String>,
    /// Whether values of its body were redacted.
    pub redacted: bool,
    /// The state of the whole event.
    pub state: State,
    /// Why destinations did not get it: each one if it is ignored, and else those that skipped it or missed a field.
    pub reasons: Vec<ReasonRow>,
    /// Its deliveries.
    pub deliveries: Vec<DeliveryRow>,
}

/// Where an event stands under an order.
#[derive(Serialize, JsonSchema)]
pub struct OrderRow {
    /// The thing that it is about. A hash stands for a value that is redacted, or longer than 256 bytes.
    pub entity: Option<String>,
    /// The values that it is sorted by, as the provider wrote them.
    pub position: Option<String>,
    /// Why it has neither.
    pub no_position: Option<String>,
}

/// Why a destination did not want an event.
#[derive(Serialize, JsonSchema)]
pub struct ReasonRow {
    /// The destination's name.
    pub destination: String,
    /// The test that the event failed.
    pub reason: String,
}

/// An event's way to one destination.
#[derive(Serialize, JsonSchema)]
pub struct DeliveryRow {
    /// The destination's name.
    pub destination: String,
    /// How far it is.
    pub state: State,
    /// Whether it waits for its destination to be resumed.
    pub held: bool,
    /// Whether it was ready and has been kept waiting.
    pub in_line: bool,
    /// Where its event stands under the order that this destination keeps.
    #[serde(flatten)]
    pub order: OrderRow,
    /// Whether the owner has failed it.
    pub given_up: bool,
    /// The id that the destination deduplicates on.
    pub webhook_id: String,
    /// The earliest time for the next attempt.
    pub next_at: Option<Rfc3339>,
    /// The latest attempts, oldest first.
    pub attempts: Vec<AttemptRow>,
}

/// One try at a delivery.
#[derive(Serialize, JsonSchema)]
pub struct AttemptRow {
    /// When it began.
    pub at: Rfc3339,
    /// Whether it went out marked stale.
    pub stale: bool,
    /// Whether it used up none of the retry schedule.
    pub spared: bool,
    /// The HTTP status.
    pub status: Option<u16>,
    /// How long it took.
    pub duration_ms: Option<u64>,
    /// Why it failed.
    pub error: Option<String>,
    /// The start and the end of the response. Only the latest failure has more than a line.
    pub response: Option<String>,
    /// Why nothing was sent, if that is no failure.
    pub skipped: Option<String>,
    /// What the transform logged.
    pub log: Vec<String>,
}

/// An event with what was received.
#[derive(Serialize, JsonSchema)]
pub struct EventContents {
    /// The event.
    #[serde(flatten)]
    pub row: EventRow,
    /// The headers that were stored.
    pub headers: BTreeMap<String, String>,
    /// The query, if the provider signs it.
    pub query: Option<String>,
    /// The body.
    #[serde(flatten)]
    pub content: Content,
    /// What `events import` needs beside these, if anything. Its form is not for other programs.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub internal: Option<Internals>,
}

/// A body, under a name that says what it is.
#[derive(Serialize, JsonSchema)]
pub enum Content {
    /// The bytes, which are UTF-8.
    #[serde(rename = "body")]
    Text(String),
    /// The bytes in base64, since they are not.
    #[serde(rename = "body_base64")]
    Base64(String),
    /// Why there is none: it is lost, erased, past its retention or hidden.
    #[serde(rename = "body_error")]
    Lost(String),
}

/// An event, as `events show` and `events export` give it.
#[derive(Serialize, JsonSchema)]
pub struct EventDetails {
    /// The event.
    #[serde(flatten)]
    pub event: EventContents,
    /// The requests that came with its id and other content, and wait for the owner.
    pub conflicting: Vec<EventContents>,
}

/// An event that a replay, a dismissal, an erasure or an indexing has taken.
#[derive(Serialize, JsonSchema)]
pub struct Affected {
    /// The source's name.
    pub source: String,
    /// The provider's id for it.
    pub id: String,
    /// The provider's type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// The destinations whose deliveries were taken.
    pub destinations: Vec<String>,
    /// Whether it was only shown, and nothing was changed.
    pub dry_run: bool,
}

/// When its provider says that `event` happened, if that can be read as a time.
pub fn occurred(event: &Event) -> Option<Time> {
    read_time(event.occurred_at.as_deref()?).map(Time::from)
}

impl EventRow {
    /// The row of `record`.
    pub fn of(record: &Record) -> Self {
        let event = &record.event;
        let reasons = record.why_not_sent().into_iter();
        Self {
            source: event.source.clone(),
            provider: event.provider.clone(),
            id: event.id.clone(),
            hash: record.key.hash().into(),
            event_type: event.event_type.clone(),
            received_at: Rfc3339(event.received_at),
            spilled_at: event.spilled_at.map(Rfc3339),
            occurred_at: event.occurred_at.clone(),
            occurred_time: occurred(event).map(Rfc3339),
            keys: event.keys.clone(),
            sequence: event.sequence.clone(),
            order: OrderRow::of(event.order.of_source()),
            origin: event.origin,
            repeats: event.repeats.clone(),
            id_missing: event.id_missing,
            conflicts: record.conflicts.count,
            withheld: record.withheld.as_ref().map(ToString::to_string),
            redacted: record.event.redacted.is_some(),
            state: record.state(),
            reasons: reasons
                .map(|(destination, reason)| ReasonRow { destination: destination.into(), reason: reason.into() })
                .collect(),
            deliveries: record.deliveries.iter().map(|(name, one)| DeliveryRow::of(record, name, one)).collect(),
        }
    }
}

impl OrderRow {
    fn of(key: Result<&OrderKey, NoPosition>) -> Self {
        Self {
            entity: key.ok().map(|key| key.entity_label().into()),
            position: key.ok().map(OrderKey::position_label),
            no_position: key.err().map(|why| why.to_string()),
        }
    }
}

impl DeliveryRow {
    fn of(Record { key, event, .. }: &Record, destination: &str, delivery: &Delivery) -> Self {
        let attempt = |Attempt { at, stale, spared, outcome }| {
            let Outcome { duration_ms, status, error, response, skipped, log } = outcome;
            AttemptRow { at: Rfc3339(at), stale, spared, status, duration_ms, error, response, skipped, log }
        };
        Self {
            destination: destination.into(),
            state: delivery.state,
            held: delivery.held,
            in_line: delivery.queued,
            order: OrderRow::of(event.order.of_destination(destination).unwrap_or_else(|| event.order.of_source())),
            given_up: delivery.is_given_up(),
            webhook_id: delivery.webhook_id(key, destination),
            next_at: delivery.next_at.map(Rfc3339),
            attempts: delivery.attempts.iter().cloned().map(attempt).collect(),
        }
    }
}

impl Content {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        str::from_utf8(bytes)
            .map_or_else(|_| Self::Base64(BASE64_STANDARD.encode(bytes)), |text| Self::Text(text.into()))
    }

    /// For people: with U+FFFD for what is not UTF-8, and empty if it is lost.
    pub fn lossy_text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Base64(encoded) => {
                String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).unwrap_or_default()).into()
            }
            Self::Lost(_) => String::new(),
        }
    }
}

impl EventContents {
    pub(crate) fn of(record: &Record, body: &Result<Bytes, BodyLost>) -> Self {
        let content = match body {
            Ok(bytes) => Content::of(bytes),
            Err(lost) => Content::Lost(lost.to_string()),
        };
        Self {
            row: EventRow::of(record),
            headers: record.event.headers.clone(),
            query: record.event.query.clone(),
            content,
            internal: Internals::of(record),
        }
    }
}

impl Affected {
    pub(crate) fn new(Event { source, id, event_type, .. }: Event, destinations: Vec<String>, dry_run: bool) -> Self {
        Self { source, id, event_type, destinations, dry_run }
    }

    pub(crate) fn of(Taken { key, id, event_type, destinations }: Taken) -> Self {
        Self { source: key.source().into(), id, event_type, destinations, dry_run: false }
    }
}
