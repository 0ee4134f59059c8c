//! One message's record, shared by the deliveries that work on it side by side.

use std::sync::Arc;

use anyhow::Result;
use aws_sdk_dynamodb::types::TransactWriteItem;
use bytes::Bytes;
use landfall_core::EventKey;
use landfall_core::delivery::{Delivery, Lane};
use landfall_core::event::Event;
use landfall_core::order::OrderKey;
use landfall_core::record::{Body, Plan, Record};
use landfall_core::step::Input;
use tokio::sync::{Mutex, OnceCell};
use tracing::{Instrument, Span};

use super::capacity::Reservation;
use super::plan;
use super::screening::Screening;
use super::worker::Worker;
use crate::bodies::load_body;
use crate::driver::Change;
use crate::holds::{self, Fronts};
use crate::ports::Message;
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
    body: OnceCell<Bytes>,
    reservation: Mutex<Option<Reservation>>,
}

impl<'a> EventTask<'a> {
    /// None if the record has expired or must wait for a later message, which leaves nothing to do.
    pub async fn load(worker: &'a Worker, message: &Message) -> Result<Option<Self>> {
        let Some(record) = worker.store.load(&message.event).await? else { return Ok(None) };
        Self::new(worker, message, record).await
    }

    /// The task of `message`, whose `record` has just been read.
    pub async fn new(worker: &'a Worker, message: &Message, mut record: Record) -> Result<Option<Self>> {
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
        Ok(Some(Self {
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
            body,
            reservation,
        }))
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
            Some(_) => Some(record.new_delivery(&self.plan, name)),
            None => record.deliveries.get(name).cloned(),
        }
    }

    /// Takes a step on the delivery to `name`, in one transaction with `alongside`, unless it is refused.
    pub async fn step(&self, name: &str, input: Input, alongside: &[TransactWriteItem]) -> Result<()> {
        let Worker { config, store, driver, .. } = self.worker;
        let change = Change { inputs: &[(name, input)], plan: Some(&self.plan), alongside, ..Change::default() };
        // The event's other deliveries wait for the write, and not for its effects.
        let steps = driver.commit(&mut *self.record.lock().await, &change).await?.steps;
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
        let mut record = self.record.lock().await;
        if self.worker.store.change(&mut record, |record| record.plan(&self.plan)).await?
            && self.plan.destinations.is_empty()
        {
            tracing::info!(reason = record.why_ignored().join("; "), "ignored");
        }
        Ok(())
    }
}
