//! One event and the state of its deliveries, as stored.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use landfall_config::Destination;
use landfall_providers::Position;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::label::digest;
use crate::ports::{Lane, MAX_DELAY, Message, Ring};

/// Each index has this many partitions of 1,000 writes a second, so that 10,000 events a second may make 6 each.
pub(crate) const SHARDS: u8 = 64;
/// How long a new event's own message has before the sweeper sends another.
pub(crate) const FIRST_GRACE: Duration = Duration::from_secs(30);
/// The same for later messages. Also how early the sweeper, which runs each minute, queues a long wait.
pub(crate) const GRACE: Duration = Duration::from_secs(120);
/// The least that a message is given, where that saves moving the due time.
/// A new event's then serves for its first retry, even after the default timeout.
const LEAST_GRACE: Duration = Duration::from_secs(5);
/// With full logs for the most destinations, a record still fits an item.
const KEPT_ATTEMPTS: usize = 20;

/// The partition key of a record: `event#<source>#<hash of the id>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct EventKey(String);

impl EventKey {
    /// The key of the event whose id has this [label](crate::label::label).
    pub fn new(source: &str, id: &str) -> Self {
        Self(format!("event#{source}#{}", digest(&[id.as_bytes()])))
    }

    /// The key with this [source](EventKey::source) and [hash](EventKey::hash), if there can be one.
    pub fn from_parts(source: &str, hash: &str) -> Option<Self> {
        format!("event#{source}#{hash}").try_into().ok()
    }

    /// The key itself.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn parts(&self) -> Option<(&str, &str)> {
        self.0.strip_prefix("event#")?.split_once('#')
    }

    /// The source's name.
    pub fn source(&self) -> &str {
        self.parts().unwrap_or_default().0
    }

    /// The hash of the id.
    pub fn hash(&self) -> &str {
        self.parts().unwrap_or_default().1
    }

    pub(crate) fn shard(&self) -> u8 {
        u8::from_str_radix(&self.hash()[..2], 16).unwrap_or_default() % SHARDS
    }
}

impl TryFrom<String> for EventKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let key = Self(text);
        let is_valid = key.0.len() < 100 && key.hash().len() == 32 && hex::decode(key.hash()).is_ok();
        is_valid.then_some(key).ok_or("not the key of an event")
    }
}

/// What was received, but for the body. Texts are [labels](crate::label::label).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// The source's name.
    pub source: String,
    /// The provider's name.
    pub provider: String,
    /// The provider's id.
    pub id: String,
    /// The provider's type, or `unknown`.
    #[serde(rename = "type")]
    pub event_type: String,
    /// When it was stored.
    pub received_at: Time,
    /// When the provider says that it happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<String>,
    /// The provider's sequence number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<String>,
    /// The headers that are safe to keep.
    pub headers: BTreeMap<String, String>,
    /// Its place in its entity's history, if the source has an order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// Whether it is a connection test.
    #[serde(default, skip_serializing_if = "is_default")]
    pub test: bool,
    /// How it came, if not as a webhook.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

/// A way in for an event, other than a webhook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// It was missed, and then fetched from the provider's feed.
    Backfill,
}

impl Origin {
    /// The name that destinations are told.
    pub fn name(self) -> &'static str {
        match self {
            Self::Backfill => "backfill",
        }
    }
}

impl Event {
    pub(crate) fn is_probe(&self) -> bool {
        self.source == PROBE_SOURCE
    }
}

/// An event's place in an entity's history.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// A hash of the source, its order and the entity.
    pub entity: String,
    /// Greater is newer.
    pub position: Position,
}

/// Where a body is.
#[derive(Clone, Debug)]
pub enum Body {
    /// In the record, deflated.
    Inline(Vec<u8>),
    /// In the object with this key.
    Object(String),
}

/// The state of a delivery or of a whole event. An event has the first that any delivery has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Every attempt failed.
    Failed,
    /// Not finished yet.
    #[default]
    Pending,
    /// The destination took it.
    Delivered,
    /// Skipped, because a newer event for its entity was sent.
    Superseded,
    /// An event that is a test, or that no destination wants.
    Ignored,
}

impl State {
    /// Every state.
    pub const ALL: [Self; 5] = [Self::Failed, Self::Pending, Self::Delivered, Self::Superseded, Self::Ignored];

    /// The name that commands use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Pending => "pending",
            Self::Delivered => "delivered",
            Self::Superseded => "superseded",
            Self::Ignored => "ignored",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A worker's claim. Its token fences out the worker's writes once another has taken over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    /// Unique to the claim.
    pub token: String,
    /// When it began.
    pub since: Time,
    /// When others may take over.
    pub until: Time,
}

/// One try at a delivery.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    /// When it was claimed.
    pub at: Time,
    /// Whether it went out marked stale.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stale: bool,
    /// How it ended, if it has.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// How an attempt ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// How long it took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// The HTTP status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The start of the response.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
}

/// An event's way to one destination.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delivery {
    /// How far it is.
    pub state: State,
    /// The attempts claimed since it began or was last replayed.
    #[serde(skip_serializing_if = "is_default")]
    pub tries: u32,
    /// How often it has been replayed with a new id.
    #[serde(skip_serializing_if = "is_default")]
    pub generation: u32,
    /// Whether it waits for its destination to be resumed.
    #[serde(skip_serializing_if = "is_default")]
    pub held: bool,
    /// Whether it was ready and has been kept waiting. Its entity's newer events stay behind it.
    #[serde(skip_serializing_if = "is_default")]
    pub in_line: bool,
    /// The claim of the attempt in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<Lease>,
    /// The earliest time for the next attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_at: Option<Time>,
    /// When the sweeper looks at it. Set whenever it is pending and not held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep_at: Option<Time>,
    /// The queue for its messages.
    #[serde(skip_serializing_if = "Lane::is_fast")]
    pub lane: Lane,
    /// The turns that the rate limit has given its next attempt.
    #[serde(skip_serializing_if = "is_default")]
    pub bookings: u8,
    /// The time between turns when it was given its last one.
    #[serde(skip_serializing_if = "is_default")]
    pub turn_ms: u64,
    /// How often its next attempt has found the destination or the entity busy.
    #[serde(skip_serializing_if = "is_default")]
    pub deferrals: u8,
    /// The latest attempts, oldest first.
    pub attempts: Vec<Attempt>,
}

/// The time between turns under `destination`'s rate, or 0 if it has none.
pub(crate) fn turn_ms(destination: &Destination) -> u64 {
    destination.rate.map_or(0, |rate| rate.interval.as_millis() as u64)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Delivery {
    /// Whether a worker may pick it up, now or at `next_at`.
    pub(crate) fn is_waiting(&self) -> bool {
        self.state == State::Pending && !self.held && self.lease.is_none()
    }

    pub(crate) fn is_due(&self, now: Time) -> bool {
        self.is_waiting() && self.next_at.is_none_or(|at| at <= now)
    }

    /// The id that `destination` deduplicates on.
    pub fn webhook_id(&self, event: &EventKey, destination: &str) -> String {
        format!("msg_{}", digest(&[event.as_str().as_bytes(), destination.as_bytes(), &self.generation.to_be_bytes()]))
    }

    pub(crate) fn is_leased_by(&self, token: &str) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.token == token)
    }

    pub(crate) fn claim(&mut self, lease: &Lease, stale: bool) {
        (self.tries, self.in_line) = (self.tries + 1, false);
        (self.lease, self.next_at, self.bookings, self.deferrals) = (Some(lease.clone()), None, 0, 0);
        self.sweep_at = self.sweep_at.map(|at| if at <= lease.since + GRACE { at } else { at.min(lease.until) });
        self.attempts.drain(..self.attempts.len().saturating_sub(KEPT_ATTEMPTS - 1));
        self.attempts.push(Attempt { at: lease.since, stale, outcome: Outcome::default() });
    }

    pub(crate) fn end_attempt(&mut self, outcome: Outcome) {
        self.lease = None;
        if let Some(attempt) = self.attempts.last_mut() {
            attempt.outcome = outcome;
        }
    }

    /// A short wait rides on a message, with the sweeper behind it. A long one is the sweeper's.
    pub(crate) fn wait_until(&mut self, at: Time, now: Time) {
        self.next_at = Some(at);
        // Each move costs two writes to the index, so a due time that will serve stays.
        let serving = self.sweep_at.filter(|due| (at + LEAST_GRACE..=at + GRACE).contains(due));
        self.sweep_at = Some(if at.since(now) <= MAX_DELAY { serving.unwrap_or(at + GRACE) } else { at - GRACE });
    }

    /// Makes it due at once, since the command that starts it may have no doorbell.
    /// It may be one of a great many, so it stays out of new events' way.
    pub(crate) fn start(&mut self, now: Time) {
        self.settle(State::Pending);
        (self.sweep_at, self.in_line, self.lane) = (Some(now), true, Lane::Slow);
    }

    pub(crate) fn hold(&mut self) {
        self.settle(State::Pending);
        (self.held, self.in_line) = (true, true);
    }

    pub(crate) fn settle(&mut self, state: State) {
        let attempts = std::mem::take(&mut self.attempts);
        *self = Self { state, tries: self.tries, generation: self.generation, attempts, ..Self::default() };
    }

    /// The message for its next attempt, if that is near enough for one.
    pub(crate) fn ring(&self, event: &EventKey, destination: &str, now: Time) -> Option<Ring> {
        let delay = self.next_at.unwrap_or(now).since(now);
        let message = Message { event: event.clone(), destination: Some(destination.into()), lane: self.lane };
        (self.state == State::Pending && !self.held && delay <= MAX_DELAY).then_some(Ring { message, delay })
    }
}

/// The source of the synthetic events that test a destination. No configured source has this name.
pub const PROBE_SOURCE: &str = "_test";

/// Everything that is stored about one event.
#[derive(Clone, Debug)]
pub struct Record {
    /// Its key.
    pub key: EventKey,
    /// What was received.
    pub event: Event,
    /// Where the body is.
    pub body: Body,
    /// The end of its retention. It stays longer if it is not finished.
    pub keep_until: Time,
    /// Its deliveries by destination, once they are chosen.
    pub deliveries: BTreeMap<String, Delivery>,
    /// When the sweeper looks at it, until its destinations are chosen.
    pub(crate) unplanned: Option<Time>,
    /// Names the request that stored it.
    pub(crate) receipt: String,
    /// Changes with every write.
    pub(crate) revision: String,
}

impl Record {
    /// A record whose destinations are yet to be chosen.
    pub(crate) fn new(event: Event, body: Body, keep_until: Time, receipt: String) -> Self {
        Self {
            key: EventKey::new(&event.source, &event.id),
            unplanned: Some(event.received_at + FIRST_GRACE),
            event,
            body,
            keep_until,
            deliveries: BTreeMap::new(),
            revision: receipt.clone(),
            receipt,
        }
    }

    /// Chooses the destinations, unless that has been done. Says whether it did.
    pub(crate) fn plan(&mut self, destinations: &[String]) -> bool {
        let Some(due) = self.unplanned.take() else { return false };
        let delivery = Delivery { sweep_at: Some(due), ..Delivery::default() };
        self.deliveries = destinations.iter().map(|name| (name.clone(), delivery.clone())).collect();
        true
    }

    /// The state of the whole event.
    pub fn state(&self) -> State {
        let of_none = if self.unplanned.is_some() { State::Pending } else { State::Ignored };
        self.deliveries.values().map(|delivery| delivery.state).min().unwrap_or(of_none)
    }

    /// When the sweeper next looks at it.
    pub fn due(&self) -> Option<Time> {
        self.deliveries.values().filter_map(|delivery| delivery.sweep_at).chain(self.unplanned).min()
    }
}
