//! The recent events behind the overview's charts. No index has their states, so each is read, and then remembered.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use landfall_admin::Session;
use landfall_core::delivery::State;
use landfall_core::record::Record;
use landfall_core::{EventKey, Time};
use landfall_gateway::ops::{Direction, Filter};

const MOST: usize = 10_000;
/// What is not read by then is read by the next refresh.
const TIME_LIMIT: Duration = Duration::from_secs(1);
/// How long an event can take to show in the index.
const LAG: Duration = Duration::from_secs(10);
const MOST_REREAD: usize = 100;

#[derive(Default)]
pub struct Recent {
    /// When each event was received, and its state.
    events: BTreeMap<EventKey, (Time, State)>,
    /// Every event of this time is among them.
    covered: Option<RangeInclusive<Time>>,
}

impl Recent {
    /// Reads what is new, and some more of the past back to `since`. Gives the time before which events are left
    /// out, if any are.
    pub async fn update(&mut self, session: &Session, since: Time, unfinished: &[Record]) -> Result<Option<Time>> {
        let now = session.now();
        let (start, end) = self.covered.clone().map_or((since, since), RangeInclusive::into_inner);
        self.note_changes(session, unfinished).await?;
        let mut start = match self.read(session, (end - LAG).max(start)..=now).await? {
            Some(reached) => reached,
            None if start > since && self.events.len() < MOST => {
                self.read(session, since..=start).await?.unwrap_or(since)
            }
            None => start,
        };
        let mut times: Vec<_> = self.events.values().map(|(at, _)| *at).collect();
        times.sort_unstable();
        start = times.len().checked_sub(MOST).map_or(start, |extra| times[extra].max(start));
        self.events.retain(|_, (at, _)| *at >= start);
        self.covered = Some(start..=now);
        Ok(Some(start).filter(|start| *start > since))
    }

    /// Only an event that is unfinished, or was when it was read, can have changed.
    async fn note_changes(&mut self, session: &Session, unfinished: &[Record]) -> Result<()> {
        let still: BTreeSet<_> = unfinished.iter().map(|record| &record.key).collect();
        let mut doubtful: Vec<_> =
            self.events.iter().filter(|(key, (_, state))| *state <= State::Pending && !still.contains(key)).collect();
        // Past the limit, each refresh takes others.
        fastrand::shuffle(&mut doubtful);
        let reread = try_join_all(doubtful.iter().take(MOST_REREAD).map(|(key, _)| session.store.load(key))).await?;
        for record in unfinished.iter().chain(reread.iter().flatten()) {
            self.events.entry(record.key.clone()).and_modify(|(_, state)| *state = record.state());
        }
        Ok(())
    }

    /// Reads `range` from its end. If the time runs out, gives the time that it has reached.
    async fn read(&mut self, session: &Session, range: RangeInclusive<Time>) -> Result<Option<Time>> {
        let known = self.events.iter().filter(|(_, (at, _))| range.contains(at)).map(|(key, _)| key.clone()).collect();
        let filter = Filter { since: Some(*range.start()), until: Some(*range.end()), ..Filter::default() };
        let (mut listing, mut deadline) = (session.ops.list(filter, Direction::NewestFirst).except(known), None);
        while let Some(record) = listing.next().await? {
            let at = record.event.received_at;
            self.events.insert(record.key.clone(), (at, record.state()));
            // From the first event on, so that a slow connection still gets somewhere.
            if session.now() > *deadline.get_or_insert(session.now() + TIME_LIMIT) {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    pub fn of(&self, source: &str) -> impl Iterator<Item = (Time, State)> {
        self.events.iter().filter(move |(key, _)| key.source() == source).map(|(_, event)| *event)
    }
}
