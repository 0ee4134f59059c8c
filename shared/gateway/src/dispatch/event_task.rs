//! One message's record, shared by the deliveries that work on it side by side.

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use landfall_core::delivery::{Delivery, Lane, Lease};
use landfall_core::event::Event;
use landfall_core::order::OrderKey;
use landfall_core::record::{Body, Plan, Record};
use landfall_core::step::Input;
use landfall_core::{EventKey, Time};
use tokio::sync::{Mutex, Notify, OnceCell};
use tracing::{Instrument, Span};

use super::capacity::Reservation;
use super::first_round::{self, FirstRound};
use super::joint_writes::JointWrites;
use super::memory::lock;
use super::plan;
use super::screening::Screening;
use super::worker::Worker;
use crate::bodies::load_body;
use crate::driver::{Change, FirstClaims};
use crate::holds::{self, Fronts};
use crate::ports::{Message, Wakeup};
use crate::store::port::ItemWrite;
use crate::{keys, log};

/// A larger body that a filter has read is read again when there is room for it.
const KEPT_FROM_PLANNING: usize = 64 * 1024;

pub(super) struct EventTask<'a> {
    pub worker: &'a Worker,
    pub key: EventKey,
    pub event: Event,
    pub stored_body: Body,
    pub lane: Lane,
    /// The deliveries that the message asks for.
    pub destinations: Vec<String>,
    /// The order queues that it was entered in when it was stored, and has no use for.
    pub left: Vec<(String, OrderKey)>,
    pub span: Span,
    /// Shared with the process's other messages for the event. It is only ever replaced under its lock, by a later one.
    record: Arc<Mutex<Record>>,
    /// The destinations of a new event.
    plan: Plan,
    /// If it has the lease on a new event's [first attempts](first_round), when that ends.
    first_round_until: Option<Time>,
    first_claims: FirstClaims,
    pub writes: JointWrites,
    /// Is told when one of its attempts has stalled.
    pub stalled: &'a Notify,
    body: OnceCell<Bytes>,
    reservation: Mutex<Option<Reservation>>,
}

impl<'a> EventTask<'a> {
    /// None if the record has expired or must wait for a later message, which leaves nothing to do.
    pub async fn load(worker: &'a Worker, message: &Message, stalled: &'a Notify) -> Result<Option<Self>> {
        let Some(record) = worker.store.load(&message.event).await? else { return Ok(None) };
        Self::new(worker, message, record, stalled).await
    }

    /// The task of `message`, whose `record` has just been read.
    pub async fn new(
        worker: &'a Worker,
        message: &Message,
        mut record: Record,
        stalled: &'a Notify,
    ) -> Result<Option<Self>> {
        let span = log::event_span(&record.key, &record.event);
        let entered = record.entered.iter().filter_map(|name| Some((name.clone(), record.place_at(name)?.clone())));
        let mut left: Vec<_> = entered.collect();
        if worker.screener.screen(&mut record).instrument(span.clone()).await? == Screening::Deferred {
            return Ok(None);
        }
        let (mut body, mut plan) = (OnceCell::new(), Plan::default());
        if record.unplanned.is_some() {
            let is_large = matches!(record.body, Body::Object(_));
            let _permit = if is_large { Some(worker.capacity.plans.acquire().await?) } else { None };
            plan = plan::choose(&worker.config, &*worker.blobs, &worker.scripts, &record, &body).await?;
            body = OnceCell::new_with(body.take().filter(|body| body.len() <= KEPT_FROM_PLANNING));
            // Before the plan is stored, so that a crash only repeats it.
            worker.store.put_lookups(&record, &keys::terms(&record, &plan.destinations)).await?;
        }
        let first_round = first_round::take(worker, &record, &plan).await?;
        if let FirstRound::Taken(until) = first_round {
            // In case that worker dies.
            worker.queue.enqueue(&Wakeup { message: message.clone(), delay: until.since(worker.store.now()) }).await;
            return Ok(None);
        }
        left.retain(|(name, key)| !plan.destinations.contains(name) || record.event.order.at(name) != Some(key));
        let is_asked = |name: &&String| message.destination.as_ref().is_none_or(|asked| asked == *name);
        let destinations = plan.destinations.iter().chain(record.deliveries.keys()).filter(is_asked).cloned().collect();
        let (key, event, stored_body) = (record.key.clone(), record.event.clone(), record.body.clone());
        let (record, is_new) = worker.memory.share(record);
        if !is_new {
            let mut shared = record.lock().await;
            let Some(latest) = worker.store.load(&key).await? else { return Ok(None) };
            *shared = latest;
        }
        let (lane, reservation) = (message.lane, Mutex::default());
        let task = Self {
            worker,
            key,
            event,
            stored_body,
            lane,
            destinations,
            left,
            span,
            record,
            plan,
            first_round_until: if let FirstRound::Ours(until) = first_round { Some(until) } else { None },
            first_claims: FirstClaims::default(),
            writes: JointWrites::default(),
            stalled,
            body,
            reservation,
        };
        // Any of them may have been sent, so each has had an attempt that was interrupted.
        if let FirstRound::Lapsed(lease) = first_round {
            for name in &task.plan.destinations {
                task.note_claim(&*task.record.lock().await, name, Input::Claim { lease: lease.clone(), stale: false });
            }
        }
        Ok(Some(task))
    }

    /// Claims the delivery to `name`, unless that is refused. Under the lease on the first attempts it needs no write.
    pub async fn claim(&self, name: &str, lease: &Lease, stale: bool) -> Result<()> {
        let claim = Input::Claim { lease: lease.clone(), stale };
        if self.first_round_until.is_some_and(|until| lease.until <= until)
            && self.note_claim(&*self.record.lock().await, name, claim.clone())
        {
            return Ok(());
        }
        self.step(name, claim, &[]).await
    }

    /// Keeps `claim` for the write that stores the plan, if that is still to come.
    fn note_claim(&self, record: &Record, name: &str, claim: Input) -> bool {
        let new = record.unplanned.map(|_| record.new_delivery(&self.plan, name));
        let Some(claimed) = new.and_then(|new| self.worker.driver.preview(&self.event, name, &new, &claim)) else {
            return false;
        };
        lock(&self.first_claims).insert(name.into(), (claim, claimed));
        true
    }

    /// Writes the claims that the record lacks, so that the owner sees an attempt that takes long.
    pub async fn save_claims(&self) -> Result<()> {
        self.worker.driver.commit(&mut *self.record.lock().await, &self.change()).await.map(drop)
    }

    fn change(&self) -> Change<'_> {
        Change { plan: Some(&self.plan), first_claims: Some(&self.first_claims), ..Change::default() }
    }

    /// Waits until the process has memory for the body.
    pub async fn reserve_body(&self) -> Result<()> {
        let mut reservation = self.reservation.lock().await;
        if reservation.is_none() && matches!(self.stored_body, Body::Object(_)) && !self.body.initialized() {
            *reservation = Some(self.worker.capacity.reserve(self.lane).await?);
        }
        Ok(())
    }

    pub async fn body(&self) -> Result<&Bytes> {
        let body = self.body.get_or_try_init(|| load_body(&*self.worker.blobs, &self.stored_body)).await?;
        if let Some(reservation) = &mut *self.reservation.lock().await {
            reservation.shrink_to(body.len());
        }
        Ok(body)
    }

    /// The delivery as it was last read or written.
    pub async fn delivery(&self, name: &str) -> Option<Delivery> {
        let record = self.record.lock().await;
        match record.unplanned {
            Some(_) => {
                let claimed = lock(&self.first_claims).get(name).map(|(_, claimed)| claimed.clone());
                claimed.or_else(|| Some(record.new_delivery(&self.plan, name)))
            }
            None => record.deliveries.get(name).cloned(),
        }
    }

    /// Takes a step on the delivery to `name`, in one transaction with `alongside`, unless it is refused.
    pub async fn step(&self, name: &str, input: Input, alongside: &[ItemWrite]) -> Result<()> {
        let Worker { config, store, driver, .. } = self.worker;
        // The event's other deliveries wait for the write, and not for its effects.
        let step = match alongside {
            [] => self.writes.commit(driver, (&self.record, self.change()), (name.into(), input)).await?,
            // Alone, since they may be refused.
            _ => {
                let change = Change { inputs: &[(name, input)], alongside, ..self.change() };
                driver.commit(&mut *self.record.lock().await, &change).await?.steps.pop().map(|(_, step)| step)
            }
        };
        let steps = Vec::from_iter(step.map(|step| (name, step)));
        driver.follow_up(&self.key, &self.event, &steps).await?;
        // A resume may have walked past the hold entry before it was written.
        if steps.iter().any(|(_, step)| step.next.held)
            && config.destinations.contains_key(name)
            && driver.health.recent(name).await?.is_active()
            && let Some(record) = store.load(&self.key).await?
            && record.deliveries.get(name).is_some_and(|delivery| delivery.held)
        {
            holds::release(driver, record, name, &Fronts::default()).await?;
        }
        Ok(())
    }

    /// Stores the plan, if no step has.
    pub async fn save_plan(&self) -> Result<()> {
        if !lock(&self.first_claims).is_empty() {
            return self.save_claims().await;
        }
        let mut record = self.record.lock().await;
        if self.worker.store.change(&mut record, |record| record.plan(&self.plan)).await?
            && self.plan.destinations.is_empty()
        {
            tracing::info!(reason = record.why_ignored().join("; "), "ignored");
        }
        Ok(())
    }
}
