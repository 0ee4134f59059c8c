//! How old the oldest pending delivery is, which the heartbeat keeps a bookmark for.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use landfall_config::Config;
use landfall_core::delivery::State;
use landfall_core::record::FIRST_GRACE;
use landfall_core::{SHARDS, Time};

use crate::heartbeat::{Heartbeat, VERSION};
use crate::keys;
use crate::store::indexes::{Cursor, Index};
use crate::store::{DocumentKey, Store};

/// Failed events share the index with pending ones, and a run reads past only this many in each shard.
const READS_PER_SHARD: usize = 32;
/// An event enters the index of open ones well within this time of its receipt, or is overdue.
const ENTRY_TIME: Duration = Duration::from_secs(15 * 60);

/// What the start of one shard's open events shows.
struct Front {
    /// When the oldest event with a pending delivery was received.
    pending: Option<Time>,
    /// Where the reading ran out, if it did.
    unread: Option<Time>,
}

/// Stores the heartbeat. Unless the run `is_light`, it gives the age of the oldest pending delivery.
pub(super) async fn beat(config: &Config, store: &Store, is_light: bool) -> Result<Option<Duration>> {
    let (now, mut saved) = (store.now(), store.document::<Heartbeat>(DocumentKey::Heartbeat).await?);
    let keys = keys::note_changes(config, store, &saved.value.keys).await?;
    let since = saved.value.settled_until.unwrap_or(Time::EPOCH);
    let shards = if is_light { 0..0 } else { 0..SHARDS };
    let fronts = try_join_all(shards.map(|shard| front(store, shard, since, now))).await?;
    let oldest = fronts.iter().filter_map(|front| front.pending).min();
    let unsettled = fronts.iter().filter_map(|front| front.unread).chain(oldest).fold(now - ENTRY_TIME, Time::min);
    let beat = |heartbeat: &mut Heartbeat| {
        // A deploy may have brought an alarm that has had no value yet.
        if (&*heartbeat.version, &heartbeat.fingerprints) != (VERSION, &config.fingerprints) {
            heartbeat.calm_since = None;
        }
        heartbeat.at = Some(now);
        heartbeat.version = VERSION.into();
        heartbeat.fingerprints.clone_from(&config.fingerprints);
        heartbeat.keys.clone_from(&keys);
        if !is_light {
            heartbeat.settled_until = Some(unsettled);
        }
    };
    store.revise(&mut saved, beat).await?;
    Ok((!is_light).then(|| oldest.map_or(Duration::ZERO, |received| now.since(received))))
}

/// Notes whether a run has found nothing at all, and gives for how long none has.
///
/// A full run's start is stored only here, at its end, so that no light run follows one that has died.
pub(super) async fn note_calm(store: &Store, is_calm: bool, full_since: Option<Time>) -> Result<Duration> {
    let (now, mut saved) = (store.now(), store.document::<Heartbeat>(DocumentKey::Heartbeat).await?);
    let note = |heartbeat: &mut Heartbeat| {
        heartbeat.calm_since = is_calm.then_some(heartbeat.calm_since.unwrap_or(now));
        heartbeat.measured_at = full_since.or(heartbeat.measured_at).filter(|_| is_calm);
    };
    store.revise(&mut saved, note).await?;
    Ok(saved.value.calm_since.map_or(Duration::ZERO, |since| now.since(since)))
}

async fn front(store: &Store, shard: u8, since: Time, now: Time) -> Result<Front> {
    // In this order, since the sweep beside this moves events from the one index into the other.
    let mut front = Front { pending: oldest_unswept(store, shard, now).await?, unread: None };
    let mut open = Cursor::new(Index::Open, shard, since..=now, true);
    let mut reads = 0;
    while let Some(entry) = open.next(store).await? {
        // One millisecond's events are read together, or the next run could not get past them.
        if reads >= READS_PER_SHARD && entry.time > since {
            front.unread = Some(entry.time);
            break;
        }
        reads += 1;
        let record = store.load_readable(&entry.key).await?;
        let is_pending = |state| state == State::Pending;
        if record.is_some_and(|r| is_pending(r.state()) || r.deliveries.values().any(|d| is_pending(d.state))) {
            front.pending = front.pending.into_iter().chain([entry.time]).min();
            break;
        }
    }
    Ok(front)
}

/// An event is open only once its due time moves, which may be never if sweeps have stopped or fallen behind.
async fn oldest_unswept(store: &Store, shard: u8, now: Time) -> Result<Option<Time>> {
    let mut overdue = Cursor::new(Index::Due, shard, Time::EPOCH..=now, true);
    let Some(entry) = overdue.next(store).await? else { return Ok(None) };
    let record = store.load_readable(&entry.key).await?.filter(|record| record.due().is_some());
    Ok(record.map(|record| record.event.received_at).filter(|received| *received + FIRST_GRACE == entry.time))
}
