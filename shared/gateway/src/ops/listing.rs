//! Finding events: one by its id, or many by merging the shards of an index a page at a time.

use std::collections::{BTreeSet, VecDeque};

use anyhow::{Context, Result};
use futures_util::future::{join_all, try_join_all};
use futures_util::{Stream, StreamExt, stream};
use landfall_config::filter::Pattern;
use landfall_core::delivery::State;
use landfall_core::label::label;
use landfall_core::record::{Body, FIRST_GRACE, Record};
use landfall_core::{EventKey, SHARDS, Time};
use serde_json::Value;

use super::Operations;
use crate::bodies::BodyLost;
use crate::store::indexes::{Cursor, Entry, INDEXED_TYPE, Index};
use crate::store::{Unreadable, pass_over};

/// How many records are read side by side.
const BATCH: usize = 25;

/// Which events to list. The default takes all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only this source's.
    pub source: Option<String>,
    /// Only these types.
    pub event_type: Option<Pattern>,
    /// Only those that have a delivery to this destination.
    pub destination: Option<String>,
    /// Only in this state. With a destination it is that delivery's, and `ignored` means that there is none.
    pub state: Option<State>,
    /// Only those received at or after this.
    pub since: Option<Time>,
    /// Only those received at or before this.
    pub until: Option<Time>,
    /// Only those of the entity with this [hash](landfall_core::order::OrderKey::entity).
    pub entity: Option<String>,
    /// Only those whose body has this text, in either case. Every body in the range is read.
    pub text: Option<String>,
}

/// The order of a listing, by time of receipt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The latest event comes first.
    NewestFirst,
    /// The earliest event comes first.
    OldestFirst,
}

/// The events that match a filter. It holds a few pages, however many events there are.
pub struct Listing<'a> {
    ops: &'a Operations,
    filter: Filter,
    direction: Direction,
    cursors: Vec<Cursor>,
    ready: VecDeque<Record>,
    /// The events given for the latest time, since two indexes can hold the same one.
    seen: (Time, BTreeSet<EventKey>),
    /// Events that the caller has, and that are not worth reading.
    known: BTreeSet<EventKey>,
    reached: Option<Time>,
    unreadable: Vec<String>,
}

impl Filter {
    /// The same without the events that arrive after `time`.
    pub fn up_to(self, time: Time) -> Self {
        Self { until: Some(self.until.map_or(time, |until| until.min(time))), ..self }
    }

    /// The filters that between them find every event with a delivery in one of `states`, each once.
    pub(super) fn with_deliveries(self, states: &[State]) -> Vec<Self> {
        // An event that has failed at one destination may be pending at another.
        let is_hidden = self.destination.is_none() && states == [State::Pending];
        let states = if is_hidden { &[State::Failed, State::Pending] } else { states };
        states.iter().map(|state| Self { state: Some(*state), ..self.clone() }).collect()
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
    fn matches(&self, record: &Record) -> bool {
        let event = &record.event;
        self.source.as_ref().is_none_or(|source| *source == event.source)
            && self.event_type.as_ref().is_none_or(|pattern| pattern.matches(&event.event_type))
            && self.entity.as_ref().is_none_or(|entity| event.order.iter().any(|key| key.entity == *entity))
            && self.matches_state(record)
            && (self.since.unwrap_or(Time::EPOCH)..=self.until.unwrap_or(Time::END)).contains(&event.received_at)
    }

    /// Whether the record is worth reading.
    fn may_match(&self, entry: &Entry) -> bool {
        let whole_type = entry.event_type.as_ref().filter(|start| start.len() + char::MAX.len_utf8() <= INDEXED_TYPE);
        self.source.as_ref().is_none_or(|source| source == entry.key.source())
            && self.event_type.as_ref().zip(whole_type).is_none_or(|(pattern, name)| pattern.matches(name))
    }
}

impl Operations {
    /// The event with this id, given whole or as a listing shows it. A real one counts before a test.
    pub async fn find(&self, source: &str, id: &str) -> Result<Option<Record>> {
        let labelled = label(id.as_bytes());
        let mut found = match self.store.load(&EventKey::new(source, &labelled)).await? {
            None if labelled != id => self.store.load(&EventKey::new(source, id)).await?,
            found => found,
        };
        while let Some(test) = found.as_ref().filter(|found| found.event.test || found.event.came_as_test())
            && let Some(live) = self.store.load(&test.key.beside_test()).await?
        {
            found = Some(live);
        }
        self.name_entity(found.as_mut()).await;
        Ok(found)
    }

    /// The events that match `filter`. Indexes lag, so the last second's may be missing.
    pub fn list(&self, filter: Filter, direction: Direction) -> Listing<'_> {
        let indexes: &[_] = match filter.state {
            Some(State::Failed) => &[Index::Open],
            Some(State::Pending) => &[Index::Open, Index::Due],
            _ => &[Index::Received],
        };
        let (since, until) = (filter.since.unwrap_or(Time::EPOCH), filter.until.unwrap_or(Time::END));
        let cursor = |index, shard| {
            let range = if index == Index::Due { since + FIRST_GRACE..=until + FIRST_GRACE } else { since..=until };
            Cursor::new(index, shard, range, direction == Direction::OldestFirst)
        };
        let cursors = indexes.iter().flat_map(|index| (0..SHARDS).map(|shard| cursor(*index, shard))).collect();
        Listing {
            ops: self,
            filter,
            direction,
            cursors,
            ready: VecDeque::new(),
            seen: (Time::EPOCH, BTreeSet::new()),
            known: BTreeSet::new(),
            reached: None,
            unreadable: Vec::new(),
        }
    }

    /// The events of each filter in turn, oldest first.
    pub(super) fn records(&self, filters: Vec<Filter>) -> impl Stream<Item = Result<Record>> + Send + '_ {
        stream::iter(filters).flat_map(|filter| {
            stream::try_unfold(self.list(filter, Direction::OldestFirst), |mut listing| async move {
                Ok(listing.next().await?.map(|record| (record, listing)))
            })
        })
    }
}

/// Whether `body` has `text` as it is written, or as JSON or a form escapes it.
fn mentions(body: &[u8], text: &str) -> bool {
    let (text, written) = (text.to_lowercase(), String::from_utf8_lossy(body));
    let has = |plain: &str| plain.to_lowercase().contains(&text);
    has(&written)
        || body.contains(&b'\\') && serde_json::from_slice::<Value>(body).is_ok_and(|json| has(&json.to_string()))
        || url::form_urlencoded::parse(body).any(|(_, value)| has(&value))
}

/// When the event of a cursor's next entry was received. For a due entry this holds only on a first try.
fn received(cursor: &Cursor) -> Option<Time> {
    cursor.peek().map(|entry| if cursor.index == Index::Due { entry.time - FIRST_GRACE } else { entry.time })
}

impl Listing<'_> {
    /// The same listing without these events.
    pub fn except(self, known: BTreeSet<EventKey>) -> Self {
        Self { known, ..self }
    }

    /// The next event.
    pub async fn next(&mut self) -> Result<Option<Record>> {
        while self.ready.is_empty() {
            let candidates = self.next_candidates().await?;
            if candidates.is_empty() {
                return Ok(None);
            }
            for result in join_all(candidates.iter().map(|(key, time)| self.read(key, *time))).await {
                match result {
                    Err(error) if error.is::<Unreadable>() || error.is::<BodyLost>() => {
                        pass_over(&error);
                        self.unreadable.push(format!("{error:#}"));
                    }
                    record => self.ready.extend(record?),
                }
            }
            self.reached = Some(self.seen.0);
        }
        Ok(self.ready.pop_front())
    }

    /// What is wrong with each event that has had to be passed over so far. Each is also logged.
    pub fn unreadable(&self) -> &[String] {
        &self.unreadable
    }

    /// While [`Listing::next`] waits, every event on the near side of this time has been given.
    pub(super) fn reached(&self) -> Option<Time> {
        self.reached
    }

    /// The record of an index entry, if it is still that entry's and passes the filter.
    async fn read(&self, key: &EventKey, received: Time) -> Result<Option<Record>> {
        let is_current = |record: &Record| record.event.received_at == received && !record.event.is_probe();
        let mut record = self.ops.store.load(key).await?.filter(|it| is_current(it) && self.filter.matches(it));
        // It is not worth a call to the bucket for each row.
        self.ops.name_entity(record.as_mut().filter(|it| matches!(it.body, Body::Inline(_)))).await;
        let (Some(found), Some(text)) = (&record, &self.filter.text) else { return Ok(record) };
        let body = self.ops.body(&found.body).await;
        let body = body.with_context(|| format!("{} {} cannot be searched", found.event.source, found.event.id))?;
        Ok(record.filter(|_| mentions(&body, text)))
    }

    async fn next_candidates(&mut self) -> Result<Vec<(EventKey, Time)>> {
        let (store, mut candidates) = (&self.ops.store, Vec::new());
        // What has been found is not kept waiting while the index is read for more.
        while candidates.is_empty() || candidates.len() < BATCH && !self.cursors.iter().any(Cursor::is_drained) {
            try_join_all(self.cursors.iter_mut().filter(|cursor| cursor.is_drained()).map(|cursor| cursor.fill(store)))
                .await?;
            let heads = self.cursors.iter_mut().filter_map(|cursor| Some((received(cursor)?, cursor)));
            let head = match self.direction {
                Direction::NewestFirst => heads.max_by_key(|(time, _)| *time),
                Direction::OldestFirst => heads.min_by_key(|(time, _)| *time),
            };
            let Some((time, cursor)) = head else { break };
            if self.seen.0 != time {
                self.seen = (time, BTreeSet::new());
            }
            if candidates.is_empty() {
                self.reached = Some(time);
            }
            let entry = cursor
                .next(store)
                .await?
                .filter(|entry| self.filter.may_match(entry) && !self.known.contains(&entry.key));
            candidates
                .extend(entry.filter(|entry| self.seen.1.insert(entry.key.clone())).map(|entry| (entry.key, time)));
        }
        Ok(candidates)
    }
}
