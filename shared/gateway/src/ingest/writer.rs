//! Making a request's events durable: each by its own put, and in the spill those that the table does not take.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::{StreamExt, stream};
use landfall_config::{Config, Source};
use landfall_core::delivery::Lane;
use landfall_core::metric::Metric;
use landfall_core::{EventKey, Time};
use tokio::time::{Instant, timeout_at};
use tracing::Instrument;

use super::answer::Status;
use crate::dedup::{Arrival, Deduplicator, Outcome, Stored};
use crate::drill::Kind;
use crate::ports::{BlobStore, Meter, Wakeup};
use crate::spill::{FIRST_WAIT, Spilled};
use crate::store::Store;
use crate::{Services, log};

/// At 10 ms a put, this stores 1,000 events in 0.2 s. More would outrun a new table's capacity.
const PUTS_AT_ONCE: usize = 50;
/// How long the table may take to store the next event.
const PATIENCE: Duration = Duration::from_secs(1);
/// The same just after it has failed. A second for each request would use up the account's concurrency.
const SHORT_PATIENCE: Duration = Duration::from_millis(200);
const IMPATIENT_FOR: Duration = Duration::from_secs(10);
/// A large body goes to the bucket before its put, and has this much more time for each byte.
const TIME_PER_BYTE: Duration = Duration::from_nanos(200);
/// What is kept of a request's time for the spill.
const SPILL_TIME: Duration = Duration::from_millis(1200);

/// What became of one event.
pub(super) struct Receipt {
    pub status: Status,
    /// The id that it is stored under.
    pub id: String,
}

pub(super) struct EventWriter {
    config: Arc<Config>,
    store: Arc<Store>,
    blobs: Arc<dyn BlobStore>,
    meter: Arc<dyn Meter>,
    dedup: Deduplicator,
    outage: Mutex<Outage>,
}

/// What this process remembers of the table's failures.
#[derive(Default)]
struct Outage {
    impatient_until: Option<Time>,
    /// For each source, when its latest message for a drain was made.
    drains: BTreeMap<String, Time>,
}

/// One request's writes.
pub(super) struct Writing<'a> {
    writer: &'a EventWriter,
    source: &'a Source,
    /// How long the table may take for one step, and when it has had all its time. None if there is no spill.
    limits: Option<(Duration, Instant)>,
    /// The messages for what is durable, whatever becomes of the rest.
    wakeups: &'a mut Vec<Wakeup>,
}

impl EventWriter {
    pub fn new(services: &Services) -> Self {
        let Services { config, store, blobs, meter, .. } = services.clone();
        Self { config, store, blobs, meter, dedup: Deduplicator::new(services), outage: Mutex::default() }
    }

    /// For a request of so many `bytes`, which must be answered by `deadline`.
    pub fn begin<'a>(
        &'a self,
        source: &'a Source,
        (bytes, deadline): (usize, Instant),
        wakeups: &'a mut Vec<Wakeup>,
    ) -> Writing<'a> {
        let is_impatient = self.outage().impatient_until.is_some_and(|until| self.store.now() < until);
        let patience = TIME_PER_BYTE * bytes as u32 + if is_impatient { SHORT_PATIENCE } else { PATIENCE };
        let end = deadline - SPILL_TIME.min(deadline.saturating_duration_since(Instant::now()) / 2);
        Writing { writer: self, source, limits: self.config.stack.spill.then_some((patience, end)), wakeups }
    }

    fn outage(&self) -> MutexGuard<'_, Outage> {
        self.outage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn put(&self, source: &Source, arrival: &Arrival) -> Result<(Status, Stored)> {
        let span = log::event_span(&EventKey::new(&source.name, &arrival.event.id), &arrival.event);
        let stored = self.dedup.store_once(source, arrival.clone()).instrument(span.clone()).await?;
        let status = Status::of(&arrival.event, stored.outcome);
        span.in_scope(|| log_event(arrival, status, &stored, None));
        Ok((status, stored))
    }
}

/// The id may have been extended since the span began.
fn log_event(arrival: &Arrival, status: Status, Stored { id, key, .. }: &Stored, spilled: Option<bool>) {
    tracing::info!(id, key = key.as_str(), spilled, "{}", status.name());
    if arrival.event.id_missing {
        tracing::warn!(id, key = key.as_str(), "the request lacks the source's id, so its body's hash stands for it");
    }
}

impl Writing<'_> {
    /// Waits for `call` to the table, but not for longer than leaves time to spill.
    pub async fn patiently<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let Some((patience, end)) = self.limits else { return call.await };
        let start = Instant::now();
        let late = |_| anyhow!("the table has not answered for {} ms", start.elapsed().as_millis());
        timeout_at(end.min(start + patience), call).await.map_err(late)?
    }

    /// Returns once every event is durable, with a receipt for each.
    pub async fn store(&mut self, arrivals: Vec<Arrival>) -> Result<Vec<Receipt>> {
        let (writer, source, count) = (self.writer, self.source, arrivals.len());
        let mut receipts: Vec<_> = arrivals.iter().map(|_| None).collect();
        // A duplicate costs a put too, so under a slow store every retry would end at the same place.
        let first = if count > PUTS_AT_ONCE { writer.store.rng.roll() as usize % count } else { 0 };
        let all = &arrivals;
        let put = |index: usize| async move { anyhow::Ok((index, writer.put(source, &all[index]).await?)) };
        let mut puts = stream::iter((first..count).chain(0..first)).map(put).buffer_unordered(PUTS_AT_ONCE);
        let failure = loop {
            match self.patiently(async { puts.next().await.transpose() }).await {
                Ok(Some((index, (status, Stored { key, id, .. })))) => {
                    let is_due = status == Status::Accepted && arrivals[index].has_work();
                    self.wakeups.extend(is_due.then(|| Wakeup::now(key)));
                    receipts[index] = Some(Receipt { status, id });
                }
                Ok(None) => break None,
                Err(error) => break Some(error),
            }
        };
        drop(puts);
        let Some(failure) = failure else {
            writer.outage().impatient_until = None;
            return Ok(receipts.into_iter().flatten().collect());
        };
        let left = arrivals.into_iter().zip(&receipts).filter(|(_, receipt)| receipt.is_none());
        let left = Spilled { arrivals: left.map(|(arrival, _)| arrival).collect(), twin: None };
        let mut spilled = self.spill(left, failure).await?.into_iter();
        Ok(receipts.into_iter().filter_map(|receipt| receipt.or_else(|| spilled.next())).collect())
    }

    /// Stores a drill's event, with the fault that its `kind` asks for. That raises no alarm.
    pub async fn store_for_drill(&mut self, arrival: Arrival, kind: Kind) -> Result<Vec<Receipt>> {
        if kind == Kind::Spills {
            return self.put_in_spill(Spilled { arrivals: vec![arrival], twin: None }).await;
        }
        let receipts = self.store(vec![arrival]).await?;
        self.wakeups.retain(|wakeup| kind != Kind::LosesMessage || wakeup.message.drain().is_some());
        Ok(receipts)
    }

    /// Puts in the spill what the table has not taken because of `failure`.
    pub async fn spill(&mut self, spilled: Spilled, failure: anyhow::Error) -> Result<Vec<Receipt>> {
        let (EventWriter { store, meter, .. }, source) = (self.writer, &*self.source.name);
        if self.limits.is_none() {
            return Err(failure);
        }
        let (now, count) = (store.now(), spilled.arrivals.len());
        let until = self.writer.outage().impatient_until.filter(|until| now < *until);
        self.writer.outage().impatient_until = Some(until.unwrap_or(now + IMPATIENT_FOR));
        let receipts =
            self.put_in_spill(spilled).await.with_context(|| format!("{failure:#}; nor can it be spilled"))?;
        tracing::warn!(source, events = count, error = format!("{failure:#}"), "spilled");
        meter.record(Some(source), &[(Metric::Spilled, count as f64)]);
        Ok(receipts)
    }

    async fn put_in_spill(&mut self, spilled: Spilled) -> Result<Vec<Receipt>> {
        let (EventWriter { store, blobs, .. }, source) = (self.writer, &self.source.name);
        let arrivals = spilled.arrivals.clone();
        if !arrivals.is_empty() {
            spilled.write(&**blobs, store, source).await?;
        }
        // A message that is still delayed will find this object too.
        let (now, mut outage) = (store.now(), self.writer.outage());
        if outage.drains.get(source).is_none_or(|sent| *sent + FIRST_WAIT / 2 <= now) {
            outage.drains.insert(source.clone(), now);
            self.wakeups.push(Wakeup { delay: FIRST_WAIT, ..Wakeup::of_drain(source, 0, Lane::Fast) });
        }
        let receipt = |arrival: &Arrival| {
            let (event, outcome) = (&arrival.event, Outcome::New);
            let stored = Stored { key: EventKey::new(source, &event.id), id: event.id.clone(), outcome };
            let status = Status::of(event, outcome);
            log::event_span(&stored.key, event).in_scope(|| log_event(arrival, status, &stored, Some(true)));
            Receipt { status, id: stored.id }
        };
        Ok(arrivals.iter().map(receipt).collect())
    }
}
