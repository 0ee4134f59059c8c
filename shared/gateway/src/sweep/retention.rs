//! Removing the bodies that a source keeps for less time than its ids. An unfinished event keeps its body.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use landfall_core::record::Record;
use landfall_core::{EventKey, Time};
use serde::{Deserialize, Serialize};

use crate::ops::{Direction, Filter, Operations};
use crate::store::{DocumentKey, Store};

const BATCH: usize = 256;
/// So many bodies of the largest size fit the sweeper's memory.
const AT_ONCE: usize = 12;
/// A body goes within a tenth of its retention after that ends, and within this. Each look costs 64 queries.
const LONGEST_PAUSE: Duration = Duration::from_hours(1);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Progress {
    /// For each source, the time of receipt before which every event has been looked at.
    reached: BTreeMap<String, Time>,
    /// When the events that had kept their bodies were last all looked at again.
    reviewed_at: Option<Time>,
    /// How far that has come since.
    reviewed: Option<EventKey>,
}

pub(super) async fn enforce(ops: &Operations, store: &Store, deadline: Time) -> Result<()> {
    let sources = ops.config.sources.values();
    let spans: Vec<_> = sources.filter_map(|source| Some((source.name.clone(), source.body_retention?))).collect();
    let Some(pause) = spans.iter().map(|(_, span)| LONGEST_PAUSE.min(*span / 10)).min() else { return Ok(()) };
    let mut saved = store.document::<Progress>(DocumentKey::BodyRetention).await?;
    let mut progress = saved.value.clone();
    let work = async {
        for (source, span) in spans {
            let end = store.now() - span;
            let reached = progress.reached.entry(source.clone()).or_insert(Time::EPOCH);
            if *reached + pause <= end {
                walk(ops, store, source, (reached, end), deadline).await?;
            }
        }
        if progress.reviewed_at.is_none_or(|at| at + pause <= store.now()) {
            review(ops, store, &mut progress, deadline).await?;
        }
        anyhow::Ok(())
    };
    let result = work.await;
    store.revise(&mut saved, |saved| saved.clone_from(&progress)).await.and(result)
}

/// Moves `reached` towards `end`.
async fn walk(
    ops: &Operations,
    store: &Store,
    source: String,
    (reached, end): (&mut Time, Time),
    deadline: Time,
) -> Result<()> {
    let (since, until) = (Some(*reached), Some(end));
    let filter = Filter { source: Some(source), since, until, with_unlisted: true, ..Filter::default() };
    let mut listing = ops.list(filter, Direction::OldestFirst);
    let expire = |record: Record| async move {
        let key = record.key.clone();
        if ops.expire_body(record).await? { Ok(()) } else { store.retain(&key).await }
    };
    while *reached < end && store.now() < deadline {
        let (records, next) = listing.next_batch(BATCH, deadline).await?;
        stream::iter(records).map(expire).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        *reached = next.unwrap_or(end);
    }
    Ok(())
}

async fn review(ops: &Operations, store: &Store, progress: &mut Progress, deadline: Time) -> Result<()> {
    let look = |key: EventKey| async move {
        let is_due = |record: &Record| {
            let span = ops.config.sources.get(key.source()).and_then(|source| source.body_retention);
            span.is_some_and(|span| record.event.received_at + span <= store.now())
        };
        let is_gone = match store.load_readable(&key).await? {
            Some(record) if is_due(&record) => ops.expire_body(record).await?,
            // Its retention has been made longer.
            Some(_) => false,
            None => true,
        };
        if is_gone { store.release_retained(&key).await } else { Ok(()) }
    };
    while store.now() < deadline {
        let keys = store.retained(progress.reviewed.as_ref()).await?;
        let last = keys.last().cloned();
        stream::iter(keys).map(look).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        progress.reviewed = last;
        if progress.reviewed.is_none() {
            progress.reviewed_at = Some(store.now());
            break;
        }
    }
    Ok(())
}
