//! Which events a listing, or a job, takes.

use landfall_config::Config;
use landfall_config::filter::Pattern;
use landfall_core::Time;
use landfall_core::delivery::{Delivery, State, cause_id};
use landfall_core::lookup::{Field, Lookup};
use landfall_core::record::Record;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::store::indexes::{Entry, INDEXED_TYPE};

/// A search by `webhook-id` that has no index finds the ids of so many replays with `--new-id`, and the first.
const NEW_IDS_TRIED: u32 = 3;

/// Which events to list. The default takes all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// Only this source's.
    pub source: Option<String>,
    /// Only these types.
    pub event_type: Option<Pattern>,
    /// Only those that have a delivery to this destination.
    pub destination: Option<String>,
    /// Only in this state. With a destination it is that delivery's, and `ignored` means that there is none.
    pub state: Option<State>,
    /// Only those with a delivery whose cause has this [id](cause_id).
    pub cause: Option<String>,
    /// Where `state` or `cause` asks for failures, only those that there were at this time.
    pub failed_by: Option<Time>,
    /// Only those received at or after this.
    pub since: Option<Time>,
    /// Only those received at or before this.
    pub until: Option<Time>,
    /// Only those that have all of these values.
    pub lookups: Vec<Lookup>,
    /// Only those whose body has this text, in either case. Every body in the range is read.
    pub text: Option<String>,
    /// Also the conflicts that wait for the owner, and in a lookup the events that are yet to be indexed.
    pub with_unlisted: bool,
}

impl Filter {
    /// The same without the events that arrive after `time`.
    pub fn up_to(self, time: Time) -> Self {
        Self { until: Some(self.until.map_or(time, |until| until.min(time))), ..self }
    }

    /// The filters that between them find every event with a delivery in one of `states`, each once.
    pub fn with_deliveries(self, states: &[State]) -> Vec<Self> {
        // An event that has failed at one destination may be pending at another.
        let is_hidden = self.destination.is_none() && states == [State::Pending];
        let states = if is_hidden { &[State::Failed, State::Pending] } else { states };
        states.iter().map(|state| Self { state: Some(*state), ..self.clone() }).collect()
    }

    /// Whether it lets `record`'s delivery to `destination` be acted on, whatever its state.
    pub fn takes_delivery(&self, record: &Record, destination: &str) -> bool {
        let delivery = record.deliveries.get(destination);
        let cause = || delivery?.cause().as_deref().map(cause_id);
        let is_too_late = |one: &Delivery| {
            one.state == State::Failed && self.failed_by.is_some_and(|time| one.last_tried() > Some(time))
        };
        self.destination.as_ref().is_none_or(|wanted| wanted == destination)
            && (self.cause.is_none() || self.cause == cause())
            && !(self.is_of_failures() && delivery.is_some_and(is_too_late))
    }

    fn is_of_failures(&self) -> bool {
        self.state == Some(State::Failed) || self.cause.is_some()
    }

    fn has_failure(&self, record: &Record) -> bool {
        let fits = |one: &Delivery| self.state != Some(State::Failed) || one.state == State::Failed;
        record.deliveries.iter().any(|(name, one)| fits(one) && self.takes_delivery(record, name))
    }

    /// The lookup whose entries name every event that can match, if it has one.
    pub fn indexed_lookup(&self, config: &Config) -> Option<&Lookup> {
        let asked = config.sources.values().filter(|it| self.source.as_ref().is_none_or(|name| *name == it.name));
        let mut ordered = asked.filter(|source| config.orders_of(source).next().is_some()).peekable();
        let has_entities = ordered.peek().is_some() && ordered.all(|source| source.keys.is_some());
        self.lookups.iter().find(|lookup| match lookup.field {
            Field::Key(_) | Field::Indexed => true,
            Field::Entity => has_entities,
            Field::WebhookId => false,
        })
    }

    fn matches_state(&self, record: &Record) -> bool {
        let state = match self.destination.as_ref().map(|name| record.deliveries.get(name)) {
            // Any other delivery would hide these in the state of the whole event.
            None if matches!(self.state, Some(State::Skipped | State::Superseded)) => {
                return record.deliveries.values().any(|delivery| Some(delivery.state) == self.state);
            }
            None => record.state(),
            Some(Some(delivery)) => delivery.state,
            Some(None) => return self.state == Some(State::Ignored) && record.unplanned.is_none(),
        };
        self.state.is_none_or(|wanted| wanted == state)
    }

    /// Whether `record` passes, its body aside.
    pub(super) fn matches(&self, record: &Record) -> bool {
        let event = &record.event;
        self.source.as_ref().is_none_or(|source| *source == event.source)
            && self.event_type.as_ref().is_none_or(|pattern| pattern.matches(&event.event_type))
            && self.lookups.iter().all(|lookup| lookup.matches(record))
            && self.matches_state(record)
            && (!self.is_of_failures() || self.has_failure(record))
            && (self.since.unwrap_or(Time::EPOCH)..=self.until.unwrap_or(Time::END)).contains(&event.received_at)
    }

    /// Whether the record is worth reading.
    pub(super) fn may_match(&self, entry: &Entry, config: &Config) -> bool {
        let whole_type = entry.event_type.as_ref().filter(|start| start.len() + char::MAX.len_utf8() <= INDEXED_TYPE);
        // A webhook-id follows from the key, so the index alone finds it.
        let has_id = |id: &Lookup| {
            let mut names = config.destinations.keys().chain(config.disabled.destinations.keys());
            names.any(|name| (0..=NEW_IDS_TRIED).any(|generation| id.is(&entry.key.webhook_id(name, generation))))
        };
        self.source.as_ref().is_none_or(|source| source == entry.key.source())
            && self.event_type.as_ref().zip(whole_type).is_none_or(|(pattern, name)| pattern.matches(name))
            && self.lookups.iter().filter(|lookup| lookup.field == Field::WebhookId).all(has_id)
    }
}

/// Whether `body` has `text` as it is written, or as JSON or a form escapes it.
pub(super) fn mentions(body: &[u8], text: &str) -> bool {
    let (text, written) = (text.to_lowercase(), String::from_utf8_lossy(body));
    let has = |plain: &str| plain.to_lowercase().contains(&text);
    has(&written)
        || body.contains(&b'\\') && serde_json::from_slice::<Value>(body).is_ok_and(|json| has(&json.to_string()))
        || url::form_urlencoded::parse(body).any(|(_, value)| has(&value))
}
