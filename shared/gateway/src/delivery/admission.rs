//! What stands between a message and a claim: the time, the destination's health and limits, and the order.

use std::time::Duration;

use anyhow::Result;
use landfall_config::{Destination, Stale};
use tokio::time::sleep;

use super::Processor;
use super::job::Job;
use super::marks::Mark;
use super::rules::Report;
use crate::ports::Lane;
use crate::record::{Delivery, Lease, State, turn_ms};
use crate::{Gateway, Health, Time};

/// A shorter wait is slept through, which is cheaper than another write and message.
const SHORT_WAIT: Duration = Duration::from_secs(1);
/// What a lease allows beyond the attempt's timeout, for reading the body and recording the result.
const LEASE_MARGIN: Duration = Duration::from_secs(30);
/// How late a delivery may be for the turn that the rate limit gave it.
const TURN_LIFE: Duration = Duration::from_secs(10);
const MAX_BOOKINGS: u8 = 2;
/// How long a booking stays open for the rest of its batch.
const GATHERING: Duration = Duration::from_millis(20);
/// From this many turns on, a line is left to the slow lane, or its key would be written as fast as events come.
const LONG_LINE: u32 = 1000;
const SLOTS_TRIED: u32 = 4;

/// One delivery being worked on.
pub(super) struct Work<'a> {
    pub processor: &'a Processor,
    pub gateway: &'a Gateway,
    pub job: &'a Job<'a>,
    pub destination: &'a Destination,
    pub name: &'a str,
}

/// What a worker holds during an attempt.
pub(super) struct Permit<'a> {
    pub lease: Lease,
    pub mark: Option<Mark<'a>>,
    slot: Option<u32>,
}

impl Permit<'_> {
    pub fn is_stale(&self) -> bool {
        self.mark.as_ref().is_some_and(Mark::is_stale)
    }
}

enum Entry<'a> {
    Granted(Box<Permit<'a>>),
    Busy,
    Superseded,
}

impl Processor {
    /// Takes the delivery to `name` as far as it can go now.
    pub(super) async fn advance(&self, job: &Job<'_>, name: &str) -> Result<()> {
        let gateway = &*self.gateway;
        if let Some(destination) = gateway.config.destinations.get(name) {
            return Work { processor: self, gateway, job, destination, name }.advance().await;
        }
        let is_idle = |delivery: &mut Delivery| {
            if delivery.lease.as_ref().is_some_and(|lease| !gateway.is_live(lease)) {
                delivery.end_attempt(Report::interrupted().outcome);
            }
            delivery.is_waiting()
        };
        if job.event.is_probe() {
            let fail =
                |delivery: &mut Delivery| delivery.is_waiting().then(|| delivery.settle(State::Failed)).is_some();
            return job.change(name, &[], fail).await.map(drop);
        }
        job.hold(name, is_idle).await.map(drop)
    }
}

impl<'a> Work<'a> {
    async fn advance(&self) -> Result<()> {
        let Some(delivery) = self.job.delivery(self.name).await else { return Ok(()) };
        if let Some(lease) = delivery.lease.as_ref().filter(|lease| !self.gateway.is_live(lease)) {
            self.record(lease, &Report::interrupted(), &[]).await?;
            return self.call_next().await;
        }
        let early = delivery.next_at.map_or(Duration::ZERO, |at| at.since(self.gateway.now()));
        if !delivery.is_waiting() || early > SHORT_WAIT {
            return Ok(());
        }
        if !early.is_zero() {
            sleep(early).await;
        }
        // Others on the fast lane wait for this batch.
        let patience = if self.job.lane.is_fast() { SHORT_WAIT } else { 20 * SHORT_WAIT };
        let deadline = self.gateway.now() + patience;
        let entity = self.job.event.place.as_ref().map(|place| (format!("{}#{}", self.name, place.entity), 1));
        let flight = self.destination.max_in_flight.map(|most| (self.name.to_owned(), most));

        // Kept until this has the entity or a ticket, so that the batch's newer events find it ahead.
        let Ok(mut entity_turn) = self.queue(entity, deadline).await else { return self.defer_busy().await };
        if self.hold_if_stopped().await? {
            return Ok(());
        }
        if self.job.lane.is_fast() && self.processor.memory.is_slow(self.name, self.gateway.now()) {
            return self.defer(|_| self.gateway.now()).await;
        }
        if entity_turn.is_some() && (flight.is_some() || self.destination.rate.is_some()) {
            if !self.reach_front().await? {
                return Ok(());
            }
            self.keep_place().await?;
            entity_turn = None;
        }
        if let Some(turn) = self.await_turn(&delivery).await? {
            let book = |delivery: &mut Delivery| {
                (delivery.bookings, delivery.turn_ms) = (delivery.bookings + 1, turn_ms(self.destination));
                turn
            };
            return self.defer(book).await;
        }
        let Ok(_flight_turn) = self.queue(flight, deadline).await else { return self.defer_busy().await };
        self.enter_by(deadline, entity_turn).await
    }

    /// Waits behind this process's other deliveries in `line`, if there is one, or gives up.
    async fn queue(&self, line: Option<(String, u32)>, deadline: Time) -> Result<Option<impl Send>, ()> {
        let Some((line, places)) = line else { return Ok(None) };
        self.processor.memory.queue(line, places, deadline.since(self.gateway.now())).await.map(Some).ok_or(())
    }

    pub async fn health(&self) -> Result<Health> {
        self.processor.memory.health(self.name, self.gateway.now(), self.gateway.health(self.name)).await
    }

    /// Holds the delivery, unless `edit` returns false.
    pub async fn hold(&self, edit: impl FnMut(&mut Delivery) -> bool) -> Result<()> {
        // A resume may have walked past this marker before it was written.
        if let Some(marker) = self.job.hold(self.name, edit).await?
            && self.health().await?.is_active()
        {
            self.gateway.release(&marker).await?;
        }
        Ok(())
    }

    /// A test goes out regardless: it is how an owner learns that it is safe to resume.
    async fn hold_if_stopped(&self) -> Result<bool> {
        let is_stopped = !self.job.event.is_probe() && !self.health().await?.is_active();
        if is_stopped {
            self.hold(|delivery| delivery.is_waiting()).await?;
        }
        Ok(is_stopped)
    }

    /// Waits for the rate limit if that is quick. Otherwise gives the time of the delivery's turn.
    async fn await_turn(&self, delivery: &Delivery) -> Result<Option<Time>> {
        let Some(rate) = self.destination.rate.filter(|_| !self.job.event.is_probe()) else { return Ok(None) };
        let late = delivery.next_at.map_or(Duration::ZERO, |turn| self.gateway.now().since(turn));
        // After an outage many turns are past, and honouring them all would be a burst.
        if delivery.bookings >= MAX_BOOKINGS || delivery.bookings > 0 && late <= TURN_LIFE.max(rate.interval) {
            return Ok(None);
        }
        let step = Duration::from_millis(rate.interval.as_micros().div_ceil(1000).try_into()?);
        let book = |count| self.gateway.store.book_turns(self.name, step, count);
        let (first, place) = self.processor.memory.book_together(self.name, self.gathering(), book).await?;
        let turn = first + step * place;
        let wait = turn.since(self.gateway.now());
        if wait >= step * LONG_LINE {
            self.processor.memory.note_lane(self.name, Lane::Slow, self.gateway.now());
        }
        if wait > SHORT_WAIT {
            return Ok(Some(turn));
        }
        sleep(wait).await;
        Ok(None)
    }

    /// The slow lane has half as many processors as the fast one, so together they book at most 500 times a second.
    fn gathering(&self) -> Duration {
        let spacing = Duration::from_millis(self.gateway.config.stack.processor_concurrency.into());
        if self.job.lane.is_fast() { GATHERING } else { GATHERING.max(spacing) }
    }

    /// Keeps trying to get past the other processes' deliveries.
    async fn enter_by(&self, deadline: Time, entity_turn: impl Send) -> Result<()> {
        let mut pause = Duration::from_millis(50);
        while !self.hold_if_stopped().await? {
            match self.enter().await? {
                Entry::Granted(mut permit) => {
                    drop(entity_turn);
                    let result = self.attempt(&mut permit).await;
                    return result.and(self.leave(&mut permit).await).and(self.call_next().await);
                }
                Entry::Superseded => return self.supersede().await,
                Entry::Busy if !self.reach_front().await? => break,
                Entry::Busy if self.gateway.now() + pause > deadline => return self.defer_busy().await,
                Entry::Busy => sleep(pause).await,
            }
            pause *= 2;
        }
        Ok(())
    }

    pub async fn mark(&self) -> Result<Option<Mark<'a>>> {
        let Some(place) = &self.job.event.place else { return Ok(None) };
        Mark::read(self.gateway, self.name, &self.job.key, place).await.map(Some)
    }

    async fn enter(&self) -> Result<Entry<'a>> {
        let mark = self.mark().await?;
        let now = self.gateway.now();
        let until = now + self.destination.timeout + LEASE_MARGIN;
        let mut permit =
            Permit { lease: Lease { token: self.gateway.store.dice.token(), since: now, until }, mark, slot: None };
        if self.skips(permit.mark.as_ref()) {
            return Ok(Entry::Superseded);
        }
        let is_granted = self.acquire(&mut permit).await;
        // The mark may have moved between the read and the write.
        let entry = match is_granted {
            Ok(true) if !self.skips(permit.mark.as_ref()) => return Ok(Entry::Granted(Box::new(permit))),
            other => other.map(|is_granted| if is_granted { Entry::Superseded } else { Entry::Busy }),
        };
        self.leave(&mut permit).await.and(entry)
    }

    pub fn skips(&self, mark: Option<&Mark<'_>>) -> bool {
        mark.is_some_and(Mark::is_stale) && self.destination.stale == Stale::Skip
    }

    async fn acquire(&self, permit: &mut Permit<'_>) -> Result<bool> {
        if let Some(mark) = &permit.mark
            && mark.is_behind().await?
        {
            return Ok(false);
        }
        if let Some(most) = self.destination.max_in_flight {
            permit.slot = self.find_slot(most, &permit.lease).await?;
            if permit.slot.is_none() {
                return Ok(false);
            }
        }
        match &mut permit.mark {
            Some(mark) => mark.take(&permit.lease).await,
            None => Ok(true),
        }
    }

    async fn find_slot(&self, most: u32, lease: &Lease) -> Result<Option<u32>> {
        let (store, first) = (&self.gateway.store, (self.gateway.store.dice.roll() % u64::from(most)) as u32);
        for slot in (first..first + most.min(SLOTS_TRIED)).map(|slot| slot % most) {
            if store.take_slot(self.name, slot, lease, self.gateway.lease_epoch()).await? {
                return Ok(Some(slot));
            }
        }
        Ok(None)
    }

    /// Whatever this fails to free lapses with the lease.
    async fn leave(&self, permit: &mut Permit<'_>) -> Result<()> {
        if let Some(mark) = &mut permit.mark {
            mark.free(&permit.lease).await?;
        }
        if let Some(slot) = permit.slot {
            self.gateway.store.free_slot(self.name, slot, &permit.lease).await?;
        }
        Ok(())
    }

    async fn supersede(&self) -> Result<()> {
        let skip =
            |delivery: &mut Delivery| delivery.is_waiting().then(|| delivery.settle(State::Superseded)).is_some();
        if self.job.change(self.name, &[], skip).await? {
            self.job.log(self.name, "superseded");
        }
        self.call_next().await
    }

    async fn defer_busy(&self) -> Result<()> {
        if self.destination.max_in_flight.is_some() {
            // The rest of a burst then leaves the slots' keys alone.
            self.processor.memory.note_lane(self.name, Lane::Slow, self.gateway.now());
        }
        let back_off = |delivery: &mut Delivery| {
            let wait = SHORT_WAIT * (1 << delivery.deferrals.min(6));
            (delivery.bookings, delivery.deferrals) = (0, delivery.deferrals.saturating_add(1));
            self.gateway.now() + self.gateway.store.dice.up_to(wait)
        };
        self.defer(back_off).await
    }

    /// Moves the delivery to the slow lane, at the time that `when` gives. This is no attempt.
    async fn defer(&self, mut when: impl FnMut(&mut Delivery) -> Time) -> Result<()> {
        let defer = |delivery: &mut Delivery| {
            let now = self.gateway.now();
            let is_due = delivery.is_due(now);
            if is_due {
                let at = when(delivery);
                (delivery.lane, delivery.in_line) = (Lane::Slow, true);
                delivery.wait_until(at, now);
            }
            is_due
        };
        self.job.change(self.name, &[], defer).await.map(drop)
    }
}
