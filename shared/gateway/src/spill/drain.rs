//! Storing spilled events, oldest first, by the conditional put that ingest would have made.
//!
//! An object is deleted only after its events are stored, and to drain it again finds duplicates. So the lease on a
//! source's spill only saves work, and keeps its events in their order.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use landfall_config::{Config, Source};
use landfall_core::delivery::{Lane, Lease};
use landfall_core::{EventKey, Time};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tracing::Instrument;

use super::FIRST_WAIT;
use super::object::{ObjectKey, Spilled, prefix};
use crate::dedup::{Arrival, Deduplicator, Outcome};
use crate::ports::{BlobStore, Queue, Wakeup};
use crate::store::{DocumentKey, Store};
use crate::twins;
use crate::{Services, log};

/// After so many messages in vain, which take five minutes, the sweeper's are enough.
const MOST_TRIES: u32 = 5;
/// A turn that outlasts it is taken over, which is safe.
const LEASE: Duration = Duration::from_secs(45);
/// On the slow lane. On the fast one a turn takes one round, since new events wait for its batch.
const TURN: Duration = Duration::from_secs(20);
/// A round ends with the object that brings it to one of these.
const ROUND_EVENTS: usize = 32;
const ROUND_BYTES: usize = 8 << 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Progress {
    lease: Option<Lease>,
    /// The key that the next turn goes on after, so that objects which keep failing hold up no others.
    after: String,
}

/// How a turn has ended.
enum Turn {
    Emptied,
    /// Its time ran out.
    Unfinished,
    /// Another has the lease, or it has come to the end and something is left.
    Stalled,
}

/// In an error, says that trying again will not help.
#[derive(Debug, thiserror::Error)]
#[error("the object cannot be read")]
struct UnreadableObject;

pub(crate) struct Drain {
    config: Arc<Config>,
    store: Arc<Store>,
    blobs: Arc<dyn BlobStore>,
    queue: Arc<dyn Queue>,
    dedup: Deduplicator,
    /// One round at a time bounds the memory.
    round: Mutex<()>,
}

impl Drain {
    pub fn new(services: &Services) -> Self {
        let Services { config, store, blobs, queue, .. } = services.clone();
        Self { config, store, blobs, queue, dedup: Deduplicator::new(services), round: Mutex::default() }
    }

    /// Drains `source`'s spill for a while, and sends the message for the next turn.
    ///
    /// It never fails its own message, which in an outage would only fill the dead-letter queue.
    pub async fn take_turn(&self, source: &str, tries: u32, lane: Lane) {
        let Some(source) = self.config.sources.get(source) else { return };
        let deadline = self.store.now() + if lane.is_fast() { Duration::ZERO } else { TURN };
        let turn = self.turn(source, deadline).await.unwrap_or_else(|error| {
            tracing::warn!(source = source.name, error = format!("{error:#}"), "not drained yet");
            Turn::Stalled
        });
        let (tries, delay) = match turn {
            Turn::Unfinished => (0, Duration::ZERO),
            Turn::Stalled if tries < MOST_TRIES => (tries + 1, FIRST_WAIT * (2 << tries)),
            Turn::Emptied | Turn::Stalled => return,
        };
        self.queue.enqueue(&Wakeup { delay, ..Wakeup::of_drain(&source.name, tries, Lane::Slow) }).await;
    }

    /// Drains all that `source`'s spill has now, whoever else is at it. It leaves only what cannot be read.
    pub async fn empty(&self, source: &str) -> Result<()> {
        let Some(source) = self.config.sources.get(source) else {
            let is_empty = self.is_empty(source).await?;
            ensure!(is_empty, "{source} has spilled events, which are stored only while it is configured and enabled");
            return Ok(());
        };
        let failures = self.pass(source, &mut String::new(), Time::END).await?;
        ensure!(failures == 0, "{failures} of {}'s spilled requests cannot be stored", source.name);
        Ok(())
    }

    pub async fn is_empty(&self, source: &str) -> Result<bool> {
        Ok(self.blobs.list(&prefix(source), "").await?.is_empty())
    }

    async fn turn(&self, source: &Source, deadline: Time) -> Result<Turn> {
        if self.is_empty(&source.name).await? {
            return Ok(Turn::Emptied);
        }
        let (store, mut saved) = (&self.store, self.store.document(DocumentKey::Drain(&source.name)).await?);
        let lease = Some(Lease { token: store.rng.token(), since: store.now(), until: store.now() + LEASE });
        let take = |progress: &mut Progress| {
            if progress.lease.as_ref().is_none_or(|other| !store.is_live(other)) {
                progress.lease.clone_from(&lease);
            }
        };
        store.revise(&mut saved, take).await?;
        if saved.value.lease != lease {
            return Ok(Turn::Stalled);
        }
        let mut after = saved.value.after.clone();
        let passed = self.pass(source, &mut after, deadline).await;
        let release = |progress: &mut Progress| {
            if progress.lease == lease {
                *progress = Progress { lease: None, after: after.clone() };
            }
        };
        store.revise(&mut saved, release).await.and(passed)?;
        Ok(match after.is_empty() {
            false => Turn::Unfinished,
            true if self.is_empty(&source.name).await? => Turn::Emptied,
            true => Turn::Stalled,
        })
    }

    /// Takes rounds from `after` on, at least one, and empties that at the end. Counts the objects that may yet succeed.
    async fn pass(&self, source: &Source, after: &mut String, deadline: Time) -> Result<usize> {
        let (prefix, mut failures) = (prefix(&source.name), 0);
        loop {
            let page = self.blobs.list(&prefix, after).await?;
            if page.is_empty() {
                after.clear();
                return Ok(failures);
            }
            let mut rest = &page[..];
            while let Some(round) = rest.split_off(..round_length(rest)).filter(|round| !round.is_empty()) {
                failures += self.round(source, round).await;
                after.clone_from(&round[round.len() - 1]);
                if self.store.now() >= deadline {
                    return Ok(failures);
                }
            }
        }
    }

    /// Stores the events of the objects at `keys` before it wakes any, so that the processor meets them in order.
    async fn round(&self, source: &Source, keys: &[String]) -> usize {
        let (_alone, now) = (self.round.lock().await, self.store.now());
        let keys: Vec<_> = keys.iter().filter(|key| ObjectKey::read(key).is_some()).collect();
        // A millisecond apart, since events at one position go by their receipt.
        let times = (0..).map(|number| now + Duration::from_millis(number));
        let stored = join_all(keys.iter().zip(times).map(|(key, at)| self.store_object(source, key, at))).await;
        let wakeups: Vec<_> = stored.iter().flatten().flatten().cloned().map(Wakeup::now).collect();
        self.queue.enqueue_all(&wakeups).await;

        let conclude = async |(key, stored): (&String, Result<_>)| {
            let Err(error) = async { self.blobs.delete(stored.map(|_| key)?).await }.await else { return 0 };
            tracing::warn!(source = source.name, object = key, error = format!("{error:#}"), "not drained yet");
            usize::from(!error.is::<UnreadableObject>())
        };
        join_all(keys.into_iter().zip(stored).map(conclude)).await.into_iter().sum()
    }

    /// Gives the key of each event's record. A duplicate's too, since ingest's own put may have landed with no message.
    async fn store_object(&self, source: &Source, key: &str, at: Time) -> Result<Vec<EventKey>> {
        let json = match self.blobs.get(key).await {
            Err(error) if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::NotFound) => {
                return Ok(Vec::new());
            }
            json => json?,
        };
        let Spilled { arrivals, twin } = Spilled::read(&json).context(UnreadableObject)?;
        drop(json);
        let stores = stream::iter(arrivals).map(|arrival| self.store_event(source, arrival, twin.as_deref(), at));
        stores.buffered(ROUND_EVENTS).try_collect().await
    }

    async fn store_event(
        &self,
        source: &Source,
        mut arrival: Arrival,
        twin: Option<&str>,
        at: Time,
    ) -> Result<EventKey> {
        let event = &mut arrival.event;
        event.received_at = at;
        if let Some(content) = twin
            && let Some(first) = twins::first_id(&self.store, source, content, &event.id).await?
        {
            event.id = first;
        }
        let span = log::event_span(&EventKey::new(&source.name, &event.id), event);
        let stored = self.dedup.store_once(source, arrival).instrument(span.clone()).await?;
        let is_new = stored.outcome == Outcome::New;
        span.in_scope(|| tracing::info!(id = stored.id, key = stored.key.as_str(), is_new, "drained"));
        Ok(stored.key)
    }
}

/// How many of `keys` make the next round.
fn round_length(keys: &[String]) -> usize {
    let (mut events, mut bytes) = (0, 0);
    let has_room = |key: &&String| {
        let had_room = events < ROUND_EVENTS && bytes < ROUND_BYTES;
        ObjectKey::read(key).inspect(|key| (events, bytes) = (events + key.events, bytes + key.bytes));
        had_room
    };
    keys.iter().take_while(has_room).count()
}
