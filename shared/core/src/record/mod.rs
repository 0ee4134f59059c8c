//! One event and the state of its deliveries, as stored.

mod conflicts;
mod contents;
mod deliveries;
mod signed;
mod withheld;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use landfall_providers::Position;

pub use conflicts::{Conflicts, MAX_KEPT_CONFLICTS, extended_id, suffix, unextended_id};
pub use deliveries::Deliveries;
pub use signed::Signed;
pub use withheld::Withheld;

use crate::delivery::{Delivery, State};
use crate::event::{Absence, Event};
use crate::order::OrderKey;
use crate::{EventKey, Time};

/// How long a new event's own message has before the sweeper sends another.
pub const FIRST_GRACE: Duration = Duration::from_secs(30);

/// The most that a deflated body takes of its record. Every write is billed on the whole item, so above this S3 is cheaper.
pub const MAX_INLINE: usize = 3 * 1024;
/// Larger bodies are not worth trying to deflate that far.
pub const MAX_INLINE_INFLATED: usize = 32 * 1024;
/// From a deflated body of this size, a record takes more than one write unit.
pub const COSTLY_INLINE: usize = 300;

/// Why a provider's ping is ignored.
pub const CONNECTION_TEST: &str = "it is the provider's connection test, which is never delivered";

/// Where a body is.
#[derive(Clone, Debug)]
pub enum Body {
    /// In the record, deflated.
    Inline(Vec<u8>),
    /// In the object with this key.
    Object(String),
    /// Nowhere, for this reason.
    Absent(Absence),
}

impl Body {
    /// Whether both are known to be the same bytes, without reading them. An object's key ends in its hash.
    pub fn has_same_bytes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Inline(ours), Self::Inline(theirs)) => ours == theirs,
            (Self::Object(ours), Self::Object(theirs)) => ours.rsplit('/').next() == theirs.rsplit('/').next(),
            _ => false,
        }
    }
}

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
    pub deliveries: Deliveries,
    /// Why destinations did not want it: each one if none did, and otherwise those whose filters missed a field.
    pub reasons: BTreeMap<String, String>,
    /// The requests that came with its id and other content.
    pub conflicts: Conflicts,
    /// Why it goes to no destination, if that is not for their filters to say.
    pub withheld: Option<Withheld>,
    /// What must be remembered of its signature, until its destinations are chosen.
    pub signed: Option<Signed>,
    /// When the sweeper looks at it, until its destinations are chosen.
    pub unplanned: Option<Time>,
    /// The destinations in whose order queues it was entered when it was stored, until its destinations are chosen.
    pub entered: Vec<String>,
    /// Names the request that stored it.
    pub receipt: String,
    /// Changes with every write.
    pub revision: String,
    /// What a newer build has stored with it, in the store's own form, so that a rewrite keeps that.
    pub unknown: Option<Arc<dyn Any + Send + Sync>>,
}

/// What is decided about an event when it is first processed.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The destinations that want it.
    pub destinations: Vec<String>,
    /// Those among them whose filters gave no verdict.
    pub undecided: Vec<String>,
    /// What becomes [`Record::reasons`].
    pub reasons: BTreeMap<String, String>,
}

impl Record {
    /// A record whose destinations are yet to be chosen.
    pub fn new(event: Event, body: Body, keep_until: Time, receipt: String) -> Self {
        Self {
            key: EventKey::new(&event.source, &event.id),
            unplanned: Some(event.received_at + FIRST_GRACE),
            event,
            body,
            keep_until,
            deliveries: Deliveries::default(),
            reasons: BTreeMap::new(),
            conflicts: Conflicts::default(),
            withheld: None,
            signed: None,
            entered: Vec::new(),
            revision: receipt.clone(),
            receipt,
            unknown: None,
        }
    }

    /// Chooses the destinations, unless that has been done. Says whether it did.
    pub fn plan(&mut self, plan: &Plan) -> bool {
        if self.unplanned.is_none() {
            return false;
        }
        self.deliveries =
            Deliveries(plan.destinations.iter().map(|name| (name.clone(), self.new_delivery(plan, name))).collect());
        self.reasons.clone_from(&plan.reasons);
        self.unplanned = None;
        self.signed = None;
        self.entered.clear();
        true
    }

    /// The delivery that `plan` will give it at `destination`.
    pub fn new_delivery(&self, plan: &Plan, destination: &str) -> Delivery {
        let is_among = |names: &[String]| names.iter().any(|name| name == destination);
        let (undecided, queued) = (is_among(&plan.undecided), is_among(&self.entered));
        Delivery { sweep_at: self.unplanned, undecided, queued, ..Delivery::default() }
    }

    /// Its key at `destination`, if it is in an order queue there.
    pub fn place_at(&self, destination: &str) -> Option<&OrderKey> {
        let has_place = self.entered.iter().any(|name| name == destination)
            || self.deliveries.get(destination).is_some_and(Delivery::has_place);
        self.event.order.at(destination).filter(|_| has_place)
    }

    /// Sorts the events of an order queue at `destination` as they go out, and brings each entity's together.
    pub fn rank_at(&self, destination: &str) -> Option<(String, Position, Time, EventKey)> {
        let OrderKey { entity, position, .. } = self.event.order.at(destination)?.clone();
        Some((entity, position, self.event.received_at, self.key.clone()))
    }

    /// Whether it is a conflict that waits for the owner.
    pub fn is_conflict(&self) -> bool {
        matches!(self.withheld, Some(Withheld::Conflict { .. })) && !self.event.is_erased()
    }

    /// Why it is ignored, with a line for each destination that did not want it. Empty if it is not.
    pub fn why_ignored(&self) -> Vec<String> {
        match &self.withheld {
            _ if self.state() != State::Ignored => Vec::new(),
            Some(withheld) => vec![withheld.to_string()],
            None if self.event.test => vec![CONNECTION_TEST.into()],
            None if self.why_not_sent().is_empty() => vec!["no destination wanted it when it came".into()],
            None => self.why_not_sent().iter().map(|(name, reason)| format!("{name}: {reason}")).collect(),
        }
    }

    /// Its [reasons](Record::reasons) that still hold, and that of each skipped delivery.
    pub fn why_not_sent(&self) -> BTreeMap<&str, &str> {
        let unwanted = self.reasons.iter().filter(|(name, _)| !self.deliveries.contains_key(*name));
        let skipped = self.deliveries.iter().filter(|(_, delivery)| delivery.state == State::Skipped);
        let skipped = skipped.filter_map(|(name, one)| Some((name, one.attempts.last()?.outcome.skipped.as_ref()?)));
        unwanted.chain(skipped).map(|(name, reason)| (&**name, &**reason)).collect()
    }

    /// The state of the whole event.
    pub fn state(&self) -> State {
        if self.event.is_erased() {
            return State::Erased;
        }
        let of_none = if self.unplanned.is_some() { State::Pending } else { State::Ignored };
        let states = self.deliveries.values().map(|delivery| delivery.state);
        states.filter(|state| *state != State::Skipped).min().unwrap_or(of_none)
    }

    /// When the sweeper next looks at it.
    pub fn due(&self) -> Option<Time> {
        let times = self.deliveries.values().flat_map(|delivery| [delivery.sweep_at, delivery.hand_over_at]);
        times.flatten().chain(self.unplanned).min()
    }
}
