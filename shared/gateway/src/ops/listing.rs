//! Finding events: one by its id, or many by merging the shards of an index a page at a time.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::try_join_all;
use futures_util::{Stream, StreamExt, stream};
use landfall_core::delivery::State;
use landfall_core::label::label;
use landfall_core::record::{FIRST_GRACE, Record};
use landfall_core::{EventKey, SHARDS, Time};

use super::round::Round;
use super::{Filter, Operations};
use crate::store::indexes::{Cursor, Index};
use crate::store::{CONFLICT_SHARDS, MOST_IN_BATCH};

/// How many records are read together at first. A long listing doubles that, up to [`LARGEST_ROUND`].
const FIRST_ROUND: usize = 25;
const LARGEST_ROUND: usize = 4 * MOST_IN_BATCH;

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
    filter: Arc<Filter>,
    direction: Direction,
    cursors: Vec<Cursor>,
    ready: VecDeque<Record>,
    /// The events given for the latest time, since two indexes can hold the same one.
    seen: (Time, BTreeSet<EventKey>),
    /// Events that the caller has, and that are not worth reading.
    known: BTreeSet<EventKey>,
    round: usize,
    reached: Option<Time>,
    unreadable: Vec<String>,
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
        let cursors = self.cursors(&filter, direction == Direction::OldestFirst);
        Listing {
            ops: self,
            filter: filter.into(),
            direction,
            cursors,
            ready: VecDeque::new(),
            seen: (Time::EPOCH, BTreeSet::new()),
            known: BTreeSet::new(),
            round: FIRST_ROUND,
            reached: None,
            unreadable: Vec::new(),
        }
    }

    fn cursors(&self, filter: &Filter, ascending: bool) -> Vec<Cursor> {
        let (since, until) = (filter.since.unwrap_or(Time::EPOCH), filter.until.unwrap_or(Time::END));
        let shards = |index, first, last| (0..SHARDS).map(move |it| Cursor::new(index, it, first..=last, ascending));
        let mut cursors: Vec<_> = match (filter.indexed_lookup(&self.config), filter.state) {
            (Some(lookup), _) => {
                let entries = lookup.terms.iter().map(|term| Cursor::of_term(term, since..=until, ascending));
                // An unfinished event does not expire, and its entries do.
                let shortest = self.config.sources.values().map(|source| source.retention).min().unwrap_or_default();
                let last_open = if filter.with_unlisted { until } else { until.min(self.now() - shortest) };
                let due = shards(Index::Due, since + FIRST_GRACE, until + FIRST_GRACE).filter(|_| filter.with_unlisted);
                entries.chain(shards(Index::Open, since, last_open)).chain(due).collect()
            }
            (None, Some(State::Failed)) => shards(Index::Open, since, until).collect(),
            (None, Some(State::Pending)) => {
                let due = shards(Index::Due, since + FIRST_GRACE, until + FIRST_GRACE);
                shards(Index::Open, since, until).chain(due).collect()
            }
            (None, _) => shards(Index::Received, since, until).collect(),
        };
        let conflicts = CONFLICT_SHARDS.filter(|_| filter.with_unlisted);
        cursors.extend(conflicts.map(|shard| Cursor::new(Index::Received, shard, since..=until, ascending)));
        cursors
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
        while self.ready.is_empty() && self.next_time().await?.is_some() {
            self.read_round().await?;
        }
        Ok(self.ready.pop_front())
    }

    /// The next entries, for a caller that [reads](Operations::read) them itself in place of [`Listing::next`].
    pub async fn next_round(&mut self) -> Result<Option<Round>> {
        match self.next_time().await? {
            Some(_) => self.take_entries().await.map(Some),
            None => Ok(None),
        }
    }

    /// At least `size` events, or those that are found by `deadline`, and the time at which the rest start if there
    /// may be more. It ends between two milliseconds, so a listing from that time neither repeats nor skips an event.
    pub(crate) async fn next_batch(&mut self, size: usize, deadline: Time) -> Result<(Vec<Record>, Option<Time>)> {
        let (mut records, mut start) = (Vec::<Record>::new(), None);
        while let Some(at) = self.next_time().await? {
            let has_moved =
                *start.get_or_insert(at) != at && records.last().is_none_or(|it| it.event.received_at != at);
            if has_moved && (records.len() >= size || self.ready.is_empty() && self.ops.now() >= deadline) {
                return Ok((records, Some(at)));
            }
            match self.ready.pop_front() {
                Some(record) => records.push(record),
                None => self.read_round().await?,
            }
        }
        Ok((records, None))
    }

    /// What is wrong with each event that has had to be passed over so far. Each is also logged.
    pub fn unreadable(&self) -> &[String] {
        &self.unreadable
    }

    /// While [`Listing::next`] waits, every event on the near side of this time has been given.
    pub(super) fn reached(&self) -> Option<Time> {
        self.reached
    }

    /// When the next event that may match was received. None at the end.
    async fn next_time(&mut self) -> Result<Option<Time>> {
        if let Some(record) = self.ready.front() {
            return Ok(Some(record.event.received_at));
        }
        self.fill().await?;
        let next = self.nearest().map(|(time, _)| time);
        self.reached = next.or(self.reached);
        Ok(next)
    }

    async fn fill(&mut self) -> Result<()> {
        let drained = self.cursors.iter_mut().filter(|cursor| cursor.is_drained());
        try_join_all(drained.map(|cursor| cursor.fill(&self.ops.store))).await.map(drop)
    }

    fn nearest(&mut self) -> Option<(Time, &mut Cursor)> {
        let heads = self.cursors.iter_mut().filter_map(|cursor| Some((received(cursor)?, cursor)));
        match self.direction {
            Direction::NewestFirst => heads.max_by_key(|(time, _)| *time),
            Direction::OldestFirst => heads.min_by_key(|(time, _)| *time),
        }
    }

    /// Reads the records of the next entries, and keeps those that match. Every cursor must be filled.
    async fn read_round(&mut self) -> Result<()> {
        let (records, unreadable) = self.ops.read(self.take_entries().await?).await?;
        self.ready.extend(records);
        self.unreadable.extend(unreadable);
        self.reached = Some(self.seen.0);
        Ok(())
    }

    async fn take_entries(&mut self) -> Result<Round> {
        let (mut candidates, mut taken) = (Vec::<(EventKey, Time)>::new(), BTreeSet::new());
        let mut passed = 0;
        while candidates.len() < self.round
            && let Some((time, cursor)) = self.nearest()
        {
            // An id that has expired and come again can have two entries, and one call cannot ask for it twice.
            let Some(key) = cursor.peek().map(|entry| entry.key.clone()) else { break };
            if taken.contains(&key) {
                break;
            }
            let (entry, is_drained) = (cursor.pop(), cursor.is_drained());
            if self.seen.0 != time {
                self.seen = (time, BTreeSet::new());
            }
            let may_match = entry.is_some_and(|entry| self.filter.may_match(&entry, &self.ops.config));
            if may_match && !self.known.contains(&key) && self.seen.1.insert(key.clone()) {
                taken.insert(key.clone());
                candidates.push((key, time));
            } else {
                passed += 1;
            }
            if is_drained {
                // Where few match, what has been found is not kept waiting while the index is read for more.
                if passed > candidates.len() || self.round == FIRST_ROUND && passed > 0 {
                    break;
                }
                self.fill().await?;
            }
        }
        if candidates.len() == self.round && self.filter.text.is_none() {
            let largest = if self.ops.store.is_local() { MOST_IN_BATCH } else { LARGEST_ROUND };
            self.round = largest.min(self.round * 2);
        }
        let (keys, times) = candidates.into_iter().unzip();
        Ok(Round { filter: self.filter.clone(), keys, times })
    }
}
