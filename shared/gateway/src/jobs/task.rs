//! What each kind of job chooses, and what it does to that. Doing it twice changes nothing more.

use std::collections::BTreeMap;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use landfall_core::EventKey;
use landfall_core::delivery::State;
use landfall_core::record::Record;
use serde::{Deserialize, Serialize};

use crate::ops::{Choice, Direction, Filter, Operations, Replay};

/// How many events are changed side by side, where each may have a large body to read.
const AT_ONCE: usize = 16;

/// What a job does to each event.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// Starts its deliveries again.
    Replay(Replay),
    /// Ends its failed and pending deliveries.
    Dismiss,
    /// Erases it.
    Erase,
    /// Reads its keys anew.
    Index,
}

/// The events that were changed, each with the destinations whose deliveries were.
pub(super) type Changed = BTreeMap<EventKey, Vec<String>>;

impl Task {
    /// The filters that between them find each event of `filter` that it may take.
    pub(super) fn filters(&self, filter: Filter) -> Vec<Filter> {
        match self {
            Self::Replay(replay) => replay.filters(filter),
            Self::Dismiss => {
                let states = filter.state.map_or(vec![State::Failed, State::Pending], |state| vec![state]);
                filter.with_deliveries(&states)
            }
            Self::Erase | Self::Index => vec![Filter { with_unlisted: true, ..filter }],
        }
    }

    pub(super) fn direction(&self) -> Direction {
        if matches!(self, Self::Index) { Direction::NewestFirst } else { Direction::OldestFirst }
    }

    /// So many are changed well within a lease.
    pub(super) fn batch_size(&self) -> usize {
        if matches!(self, Self::Replay(_)) { 1024 } else { 64 }
    }

    /// What it would do with `record`.
    pub async fn choose(&self, ops: &Operations, filter: &Filter, record: Record) -> Result<Choice> {
        let destinations = match self {
            Self::Replay(replay) => {
                let mut choice = ops.replayable(record, replay).await?;
                let with_cause = Filter { cause: filter.cause.clone(), ..Filter::default() };
                choice.destinations.retain(|name| with_cause.takes_delivery(&choice.record, name));
                return Ok(choice);
            }
            Self::Dismiss => ops.dismissible(&record, filter),
            Self::Erase => {
                let all = record.deliveries.iter();
                let unfinished = all.filter(|(_, one)| matches!(one.state, State::Pending | State::Failed));
                unfinished.map(|(name, _)| name.clone()).collect()
            }
            Self::Index => Vec::new(),
        };
        Ok(Choice { record, destinations, skipped: 0, left_out: Vec::new() })
    }

    /// Whether it has anything to do for `choice`.
    pub fn takes(&self, ops: &Operations, choice: &Choice) -> bool {
        match self {
            Self::Replay(_) | Self::Dismiss => !choice.destinations.is_empty(),
            Self::Erase => !choice.record.event.is_erased(),
            Self::Index => ops.needs_indexing(&choice.record),
        }
    }

    pub(super) async fn apply(&self, ops: &Operations, filter: &Filter, choices: Vec<Choice>) -> Result<Changed> {
        if let Self::Replay(replay) = self {
            return replay_all(ops, replay, choices).await;
        }
        let events = choices.iter().map(|it| (it.record.event.source.clone(), it.record.event.id.clone())).collect();
        let change = |Choice { mut record, destinations, .. }| async move {
            let key = record.key.clone();
            let changed = match self {
                Self::Erase => ops.erase(record).await.map(|_| Some(destinations))?,
                Self::Index => ops.index(record).await?.then(Vec::new),
                _ => Some(ops.dismiss(&mut record, filter).await?).filter(|names| !names.is_empty()),
            };
            anyhow::Ok(changed.map(|destinations| (key, destinations)))
        };
        // None is left half done because another has failed.
        let results: Vec<_> = stream::iter(choices).map(change).buffer_unordered(AT_ONCE).collect().await;
        let changed = results.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        if matches!(self, Self::Erase) {
            ops.remove_copies(events).await?;
        }
        Ok(changed)
    }
}

async fn replay_all(ops: &Operations, replay: &Replay, choices: Vec<Choice>) -> Result<Changed> {
    let cycle = |record: &Record, name: &str| record.deliveries.get(name).map(|delivery| delivery.cycle);
    let cycles = |it: &Choice| it.destinations.iter().map(|name| (name.clone(), cycle(&it.record, name))).collect();
    let mut before: BTreeMap<_, Vec<_>> = choices.iter().map(|it| (it.record.key.clone(), cycles(it))).collect();
    let mut changed = Changed::new();
    let results: Vec<_> = ops.replay_all(stream::iter(choices).map(Ok), replay).try_collect().await?;
    for Choice { record, destinations, .. } in results {
        // If the write's reply was lost, only the new cycle shows that it took effect.
        let chosen = before.remove(&record.key).into_iter().flatten();
        let started = chosen.filter(|(name, was)| destinations.contains(name) || cycle(&record, name) != *was);
        let started: Vec<_> = started.map(|(name, _)| name).collect();
        changed.extend((!started.is_empty()).then_some((record.key, started)));
    }
    Ok(changed)
}
