//! An event's way to one destination, as it is stored. [`step`](crate::step) has the rules that change it.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::label::digest;
use crate::serde_default::is_default;
use crate::{EventKey, Time};

/// The state of a delivery or of a whole event. An event has the first that any delivery has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Every attempt failed, or the owner gave up.
    Failed,
    /// Not finished yet.
    #[default]
    Pending,
    /// The owner has ended it unsent.
    Dismissed,
    /// The owner has erased the event, which also ends each delivery that was unfinished.
    Erased,
    /// The destination took it.
    Delivered,
    /// Skipped, because a newer event for its entity was sent.
    Superseded,
    /// A delivery that its transform chose not to send. An event with only such is ignored.
    Skipped,
    /// An event that is a test, or that no destination wants.
    Ignored,
}

impl State {
    /// Every state.
    pub const ALL: [Self; 8] = [
        Self::Failed,
        Self::Pending,
        Self::Dismissed,
        Self::Erased,
        Self::Delivered,
        Self::Superseded,
        Self::Skipped,
        Self::Ignored,
    ];

    /// The name that commands use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Pending => "pending",
            Self::Dismissed => "dismissed",
            Self::Erased => "erased",
            Self::Delivered => "delivered",
            Self::Superseded => "superseded",
            Self::Skipped => "skipped",
            Self::Ignored => "ignored",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a lease allows beyond the attempt's timeout, for reading the body and recording the result.
pub const LEASE_MARGIN: Duration = Duration::from_secs(30);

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

impl Lease {
    /// Whether it still keeps other workers out. One that began before `epoch` does not, whatever its end.
    pub fn is_live(&self, now: Time, epoch: Time) -> bool {
        self.until > now && self.since >= epoch
    }
}

/// Work that is likely to take long has its own queue, so that it delays no other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lane {
    /// New events, and destinations that answer promptly.
    #[default]
    Fast,
    /// Destinations that are slow or busy.
    Slow,
}

impl Lane {
    /// Whether it is the fast one.
    pub fn is_fast(&self) -> bool {
        *self == Self::Fast
    }
}

/// One try at a delivery.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    /// When it was claimed.
    pub at: Time,
    /// Whether it went out marked stale.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stale: bool,
    /// Whether it used up none of the retry schedule, since it failed through no fault of the destination.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spared: bool,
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
    /// The start and the end of the response. Only the latest failure has more than a line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    /// Why nothing was sent, if that is no failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
    /// What the transform logged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
}

impl Outcome {
    /// Takes out every text that may quote the event, and leaves how the attempt ended.
    pub fn remove_texts(&mut self) {
        let failure = self.status.map_or("the attempt failed".into(), |status| format!("HTTP {status}"));
        self.error = self.error.as_ref().map(|_| failure);
        self.skipped = self.skipped.as_ref().map(|_| "the transform skipped it".into());
        self.response = None;
        self.log.clear();
    }
}

/// `error` with `…` for each word that looks like an id or an amount. A status or a line number stays.
fn without_numbers(error: &str) -> String {
    let is_particular = |word: &str| word.bytes().filter(u8::is_ascii_digit).count() > 3;
    error.split(' ').map(|word| if is_particular(word) { "…" } else { word }).collect::<Vec<_>>().join(" ")
}

/// What a filter names a [cause](Delivery::cause) by. It quotes nothing of an event.
pub fn cause_id(cause: &str) -> String {
    digest(&[cause.as_bytes()])[..8].into()
}

/// An event's way to one destination.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delivery {
    /// How far it is.
    pub state: State,
    /// The attempts that count against the retry schedule, since it began or was last replayed.
    #[serde(skip_serializing_if = "is_default")]
    pub tries: u32,
    /// The attempts in that time that did not count: those that drew a 429, or that Landfall could not make.
    #[serde(skip_serializing_if = "is_default")]
    pub spared: u8,
    /// The attempts in that time that did not count because their worker died.
    #[serde(skip_serializing_if = "is_default")]
    pub interruptions: u8,
    /// How often it has been replayed.
    #[serde(skip_serializing_if = "is_default")]
    pub cycle: u32,
    /// How often it has been replayed with a new id.
    #[serde(skip_serializing_if = "is_default")]
    pub generation: u32,
    /// Whether the owner has failed it.
    #[serde(skip_serializing_if = "is_default")]
    pub given_up: bool,
    /// Whether the owner has replayed it to be sent even where stale events are skipped.
    #[serde(skip_serializing_if = "is_default")]
    pub sends_stale: bool,
    /// Whether its filter gave no verdict when it was planned, and so must give one in each attempt.
    #[serde(skip_serializing_if = "is_default")]
    pub undecided: bool,
    /// Whether it waits for its destination to be resumed.
    #[serde(skip_serializing_if = "is_default")]
    pub held: bool,
    /// Whether it was ready and has been kept waiting. If its event has an order, it is then in its entity's order
    /// queue, and newer events stay behind it.
    #[serde(rename = "in_line", skip_serializing_if = "is_default")]
    pub queued: bool,
    /// Whether what it waits for is the end of its destination's `settle`.
    #[serde(skip_serializing_if = "is_default")]
    pub settling: bool,
    /// Whether it keeps its place in that queue until it is finished, as `in_order` asks. Failing does not finish it.
    #[serde(skip_serializing_if = "is_default")]
    pub in_order: bool,
    /// Since when it has been left in that queue with no time for the sweeper, to be woken by an [awaited](Self::awaited) one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parked: Option<Time>,
    /// Whether others may be parked behind it, so that it must hand over to the next when it leaves the queue.
    #[serde(skip_serializing_if = "is_default")]
    pub awaited: bool,
    /// If it has left and has yet to hand over, when the sweeper does that for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hand_over_at: Option<Time>,
    /// The claim of the attempt in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<Lease>,
    /// The earliest time for the next attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_at: Option<Time>,
    /// When the sweeper looks at it. Set whenever it is pending, and neither held nor parked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep_at: Option<Time>,
    /// The queue for its messages.
    #[serde(skip_serializing_if = "Lane::is_fast")]
    pub lane: Lane,
    /// How many rate slots have been reserved for its next attempt.
    #[serde(rename = "bookings", skip_serializing_if = "is_default")]
    pub reservations: u8,
    /// The time between rate slots when its last one was reserved.
    #[serde(rename = "turn_ms", skip_serializing_if = "is_default")]
    pub slot_ms: u64,
    /// How often its next attempt has found the destination or the entity busy.
    #[serde(skip_serializing_if = "is_default")]
    pub deferrals: u8,
    /// The latest attempts, oldest first.
    pub attempts: Vec<Attempt>,
}

impl Delivery {
    /// When its latest attempt ended, or began if it has not.
    pub fn last_tried(&self) -> Option<Time> {
        let last = self.attempts.last()?;
        Some(last.at + Duration::from_millis(last.outcome.duration_ms.unwrap_or(0)))
    }

    /// Whether a worker may pick it up, now or at `next_at`.
    pub fn is_waiting(&self) -> bool {
        self.state == State::Pending && !self.held && self.lease.is_none()
    }

    /// Whether a worker may pick it up now.
    pub fn is_due(&self, now: Time) -> bool {
        self.is_waiting() && self.next_at.is_none_or(|at| at <= now)
    }

    /// Whether it is in its entity's order queue, if its event has an order.
    pub fn has_place(&self) -> bool {
        self.queued || self.in_order
    }

    /// Whether `in_order` keeps its entity's later events waiting because it has not gone through.
    pub fn blocks_its_entity(&self) -> bool {
        let has_failed = self.attempts.last().is_some_and(|last| last.outcome.error.is_some());
        self.in_order && !self.held && (self.state == State::Failed || has_failed)
    }

    /// Whether the owner has failed it. A 410 fails no delivery by itself, so one that ended with it was given up too.
    pub fn is_given_up(&self) -> bool {
        let is_gone = self.attempts.last().is_some_and(|attempt| attempt.outcome.status == Some(410));
        self.state == State::Failed && (self.given_up || is_gone)
    }

    /// The id that `destination` deduplicates on.
    pub fn webhook_id(&self, event: &EventKey, destination: &str) -> String {
        event.webhook_id(destination, self.generation)
    }

    /// Why its latest attempt failed, if it has failed or is being retried. Failures that are alike have the same cause.
    pub fn cause(&self) -> Option<String> {
        let ended = self.attempts.iter().rfind(|attempt| attempt.outcome != Outcome::default());
        match ended.and_then(|attempt| attempt.outcome.error.as_deref()) {
            _ if !matches!(self.state, State::Failed | State::Pending) => None,
            _ if self.is_given_up() => Some("given up".into()),
            error => error.map(without_numbers),
        }
    }

    /// Whether its attempt in progress is the one with this lease token.
    pub fn is_leased_by(&self, token: &str) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.token == token)
    }
}
