//! Starting a new retry cycle for deliveries that have ended.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures_util::future::join_all;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use landfall_config::{Destination, Stale};
use landfall_core::delivery::{Delivery, State};
use landfall_core::record::Record;
use landfall_core::report::snippet;
use landfall_core::step::Input;
use landfall_core::{EventKey, Time};
use landfall_providers::Position;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::{Filter, Operations};
use crate::dispatch::plan::{Judgement, judge};
use crate::driver::Change;
use crate::watermark::Watermark;

/// How many events a replay of many starts side by side.
const AT_ONCE: usize = 64;
/// The same on a local table, where those share a commit.
const AT_ONCE_DIRECTLY: usize = 256;
/// How many events it takes together, to start each entity's in their order.
const SORTED_TOGETHER: usize = 1024;

/// Which of an event's deliveries to start again, and how.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Replay {
    /// Only the one to this destination.
    pub destination: Option<String>,
    /// Finished ones too, and the named destination's even if it was added after the event came.
    pub force: bool,
    /// Only the named destination's, and only if it never had one.
    pub missing: bool,
    /// With a new `webhook-id`, which gets past the destination's own deduplication.
    pub new_id: bool,
    /// Marked stale, where the destination would skip it.
    pub send_stale: bool,
    /// Only pending ones that wait for a retry, a 429 or a rate that has changed. They keep their count of attempts.
    pub waiting: bool,
    /// In a replay by filter, when the owner was shown a count. A delivery whose attempt has ended since was not in it.
    pub counted_at: Option<Time>,
}

/// Why a replay leaves a delivery out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
    /// There is nothing left to send.
    #[error("its event has been erased, or its body has passed its retention")]
    NoBody,
    /// The owner has given it up, and it was not named.
    #[error("it was given up")]
    GivenUp,
    /// The owner has dismissed it, and it was not named.
    #[error("it was dismissed")]
    Dismissed,
    /// Its writes would commit again, and the destination was not named.
    #[error("its destination would commit its writes again")]
    Commits,
    /// It is finished, and there is no telling what its destination would do with it again.
    #[error("its destination is no longer configured")]
    Removed,
    /// It would only become `superseded`.
    #[error("a newer event for its entity has been sent, and its destination skips stale ones")]
    Stale,
    /// It needs `force`.
    #[error("it is finished")]
    Finished,
    /// It needs a resume.
    #[error("it is held until its destination is resumed")]
    Held,
    /// It needs `waiting`.
    #[error("it waits for its next attempt")]
    Waiting,
    /// Nothing would hasten it.
    #[error("it is being sent, or waits its turn")]
    Underway,
    /// The replay is only of those that wait.
    #[error("it does not wait for a retry")]
    NotWaiting,
    /// It needs `missing`.
    #[error("its destination never had the event")]
    Missing,
    /// The replay is only of those that are missing.
    #[error("its destination has had the event")]
    NotMissing,
    /// The destination's filters refuse it, for this reason.
    #[error("its destination does not want it: {0}")]
    Unwanted(String),
    /// The destination's filter gives no verdict, for this reason.
    #[error("it is not known whether its destination wants it: {0}")]
    Undecided(String),
    /// It was not in the count.
    #[error("it has had an attempt since the replay was asked for")]
    Uncounted,
}

impl LeftOut {
    /// Whether the owner may have expected the delivery to be taken, so that it is worth a word even if others are.
    pub fn is_unexpected(&self) -> bool {
        matches!(
            self,
            Self::NoBody
                | Self::GivenUp
                | Self::Dismissed
                | Self::Commits
                | Self::Removed
                | Self::Stale
                | Self::Undecided(_)
        )
    }
}

/// What a replay would do with an event.
pub struct Choice {
    /// The event.
    pub record: Record,
    /// The destinations that it would go to.
    pub destinations: Vec<String>,
    /// How many of those have failed, and will now skip it as stale.
    pub skipped: usize,
    /// The other destinations.
    pub left_out: Vec<(String, LeftOut)>,
}

impl Replay {
    /// The filters that between them find each event of `filter` that it may take.
    pub(crate) fn filters(&self, mut filter: Filter) -> Vec<Filter> {
        let takes_any = self.force || self.missing;
        // Those that the destination never had must be among them.
        let is_narrowed = !takes_any || filter.state.is_some() || filter.cause.is_some();
        filter.destination = self.destination.clone().filter(|_| is_narrowed);
        match filter.state {
            None if self.waiting => filter.with_deliveries(&[State::Pending]),
            None if !takes_any => filter.with_deliveries(&[State::Failed]),
            _ => vec![filter],
        }
    }

    /// Why the delivery to `destination`, which is None if it has been removed, is not taken.
    fn refuses(
        &self,
        delivery: &Delivery,
        destination: Option<&Destination>,
        slot_ms: u64,
        now: Time,
    ) -> Option<LeftOut> {
        let is_by_filter = self.counted_at.is_some();
        // Under the same rate, a new slot would only be a later one.
        let has_slot = delivery.reservations > 0 && destination.is_some() && slot_ms == delivery.slot_ms;
        let refusal = match delivery.state {
            _ if self.missing => Some(LeftOut::NotMissing),
            State::Pending if delivery.held => Some(LeftOut::Held),
            State::Pending if has_slot || !delivery.is_waiting() || delivery.is_due(now) => Some(LeftOut::Underway),
            State::Pending => (!self.waiting).then_some(LeftOut::Waiting),
            _ if self.waiting => Some(LeftOut::NotWaiting),
            State::Failed => (is_by_filter && delivery.is_given_up()).then_some(LeftOut::GivenUp),
            State::Dismissed => is_by_filter.then_some(LeftOut::Dismissed),
            State::Superseded if destination.is_some() && (self.send_stale || !self.force) => {
                (!self.send_stale).then_some(LeftOut::Stale)
            }
            _ if !self.force => Some(LeftOut::Finished),
            _ if destination.is_none() => Some(LeftOut::Removed),
            _ => (self.destination.is_none() && destination.is_some_and(|it| it.sink.commits_writes()))
                .then_some(LeftOut::Commits),
        };
        refusal.or((is_by_filter && delivery.last_tried() > self.counted_at).then_some(LeftOut::Uncounted))
    }
}

impl Operations {
    /// What `replay` would do with `record`. A delivery that is held or being sent is never taken.
    pub async fn replayable(&self, mut record: Record, replay: &Replay) -> Result<Choice> {
        if let Some(name) = replay.destination.as_ref().filter(|_| replay.force || replay.missing) {
            Box::pin(self.place_late(&mut record, name)).await?;
        }
        let (mut destinations, mut skipped, mut left_out) = (Vec::new(), 0, Vec::new());
        let names = match &replay.destination {
            Some(name) => vec![name],
            None => record.deliveries.keys().collect(),
        };
        for name in names {
            let (delivery, destination) = (record.deliveries.get(name), self.config.destinations.get(name));
            let mut refusal = match (delivery, destination) {
                _ if record.event.removed.is_some() => Some(LeftOut::NoBody),
                (Some(delivery), _)
                    if delivery.is_waiting() && self.driver.settles_until(&record.event, name).is_some() =>
                {
                    Some(LeftOut::Underway)
                }
                (Some(delivery), _) => {
                    replay.refuses(delivery, destination, self.driver.policy(name).slot_ms, self.now())
                }
                _ if record.unplanned.is_some() => Some(LeftOut::Underway),
                (None, None) => Some(LeftOut::Removed),
                (None, Some(destination)) => {
                    match judge(&*self.blobs, &self.scripts, &record, destination, &OnceCell::new()).await? {
                        Judgement::Unwanted(reason) | Judgement::Missing(reason) => Some(LeftOut::Unwanted(reason)),
                        Judgement::Undecided(reason) => Some(LeftOut::Undecided(snippet(&reason))),
                        Judgement::Wanted => (!replay.force && !replay.missing).then_some(LeftOut::Missing),
                    }
                }
            };
            let skips = !replay.send_stale && destination.is_some_and(|destination| destination.stale == Stale::Skip);
            if refusal.is_none() && skips && self.watermark(&record, name).await?.is_some_and(|it| it.may_be_skipped())
            {
                match delivery.map(|delivery| delivery.state) {
                    // For these, being skipped is an end that they lack.
                    None | Some(State::Failed | State::Pending) => skipped += 1,
                    _ => refusal = Some(LeftOut::Stale),
                }
            }
            match refusal {
                Some(why) => left_out.push((name.clone(), why)),
                None => destinations.push(name.clone()),
            }
        }
        Ok(Choice { record, destinations, skipped, left_out })
    }

    /// What `replay` would do with each event that matches `filter`, oldest first.
    pub fn replay_choices<'a>(
        &'a self,
        filter: Filter,
        replay: &'a Replay,
    ) -> impl Stream<Item = Result<Choice>> + Send + 'a {
        let filters = replay.filters(filter);
        let choose = move |record: Result<Record>| async move { self.replayable(record?, replay).await };
        // Not `buffered`, which would leave calls half made, to time out while the caller starts what it has been given.
        let chunks = self.records(filters).chunks(AT_ONCE);
        chunks.then(move |records| join_all(records.into_iter().map(choose))).flat_map(stream::iter)
    }

    /// Starts one [choice](Operations::replayable), and names the destinations that it started.
    pub async fn replay(&self, choice: Choice, replay: &Replay) -> Result<Vec<String>> {
        let started = self.replay_all(stream::iter([Ok(choice)]), replay);
        started.map_ok(|choice| choice.destinations).try_concat().await
    }

    /// Starts `choices`, and gives each with the destinations that it started. An error comes after all that were.
    pub fn replay_all<'a>(
        &'a self,
        choices: impl Stream<Item = Result<Choice>> + Send + 'a,
        replay: &'a Replay,
    ) -> impl Stream<Item = Result<Choice>> + Send + 'a {
        let start = move |chunk: Vec<Result<Choice>>| async move {
            let hastened = chunk.iter().flatten().filter(|_| replay.waiting);
            let hastened: BTreeSet<_> = hastened.flat_map(|choice| choice.destinations.clone()).collect();
            if let Err(error) = self.lift_throttles(hastened).await {
                return stream::iter(vec![Err(error)]);
            }
            let (mut entities, mut results) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
            for choice in chunk {
                match choice {
                    Ok(choice) => {
                        let entity = choice.rank().map(|(entity, ..)| entity);
                        entities.entry(entity.ok_or_else(|| choice.record.key.clone())).or_default().push(choice);
                    }
                    error => results.push(error),
                }
            }
            let started = stream::iter(entities.into_values()).map(|events| self.start_in_order(events, replay));
            let at_once = if self.store.is_local() { AT_ONCE_DIRECTLY } else { AT_ONCE };
            results.extend(started.buffer_unordered(at_once).concat().await);
            results.sort_by_key(|result| result.as_ref().map_or(Time::END, |choice| choice.record.event.received_at));
            stream::iter(results)
        };
        choices.chunks(SORTED_TOGETHER).then(start).flatten()
    }

    /// Each of an entity's events has its place in its order queue before a newer one can go.
    async fn start_in_order(&self, mut events: Vec<Choice>, replay: &Replay) -> Vec<Result<Choice>> {
        events.sort_by_cached_key(Choice::rank);
        let mut results = Vec::new();
        for mut choice in events {
            results.push(self.start_choice(&mut choice, replay).await.map(|()| choice));
            if results.last().is_some_and(Result::is_err) {
                break;
            }
        }
        results
    }

    async fn start_choice(&self, Choice { record, destinations, .. }: &mut Choice, replay: &Replay) -> Result<()> {
        let &Replay { new_id, send_stale, .. } = replay;
        let input = if replay.waiting { Input::Hasten { send_stale } } else { Input::Replay { new_id, send_stale } };
        let inputs: Vec<_> = destinations.iter().map(|name| (name.as_str(), input.clone())).collect();
        // One that has moved on was restarted already, perhaps by this write before its reply was lost.
        let order = record.event.order.clone();
        let change = Change { inputs: &inputs, is_for_what_was_read: true, order: Some(&order), ..Change::default() };
        let started = self.driver.apply_all(record, &change).await?.steps;
        *destinations = started.into_iter().map(|(name, _)| name.to_owned()).collect();
        Ok(())
    }

    pub(super) async fn watermark<'a>(&'a self, of: &'a Record, destination: &'a str) -> Result<Option<Watermark<'a>>> {
        Watermark::read(&self.config, &self.store, destination, &of.key, &of.event).await
    }
}

impl Choice {
    /// Where it stands in the order queue of the first destination that it has an order at.
    fn rank(&self) -> Option<(String, Position, Time, EventKey)> {
        self.destinations.iter().find_map(|name| self.record.rank_at(name))
    }
}
