//! The gates between a message and a claim. Each lets the delivery pass, or says what becomes of it instead.

use std::time::Duration;

use anyhow::Result;
use landfall_core::Time;
use landfall_core::delivery::{Delivery, Lane};
use landfall_core::step::{Input, Wait};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{sleep, timeout};

use super::capacity::Reservation;
use super::delivery_task::DeliveryTask;
use super::permit::{Entry, Permit};
use super::preparation::{self, Prepared};
use super::rate::RateSlot;
use crate::sinks::{NotSent, failure};

/// A shorter wait is slept through, which is cheaper than another write and message.
const SHORT_WAIT: Duration = Duration::from_secs(1);
/// How late a delivery may be for its rate slot.
const SLOT_LIFE: Duration = Duration::from_secs(10);
const MAX_RESERVATIONS: u8 = 2;
/// How long a reservation stays open for the rest of its batch.
const GATHERING: Duration = Duration::from_millis(20);
/// From this many slots on, a rate schedule is left to the slow lane, or its key would be written as fast as events come.
const LONG_SCHEDULE: u32 = 1000;
/// How long a delivery waits for its scripts' turn. A batch then ends in time however many of them run to their limit.
const SCRIPT_WAIT: Duration = Duration::from_secs(20);

/// Why a delivery does not pass a gate.
pub(super) enum Halt {
    /// This step is to be taken in place of an attempt.
    Step(Input),
    /// There is nothing to do: it has ended, it is not due, or another worker will go on to it.
    Idle,
    Error(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Error(error)
    }
}

type Gate<T = ()> = Result<T, Halt>;

/// A delivery's way through the gates. It must be kept until the attempt, or the step of its [`Halt`], has ended.
pub(super) struct Admission<'a> {
    task: &'a DeliveryTask<'a>,
    /// Kept until the delivery has the watermark or an order entry, so that the process's newer events find it ahead.
    /// Its holder waits for nothing but the table and its scripts.
    entity: Option<OwnedSemaphorePermit>,
    /// Its share of this process's capacity.
    room: Option<OwnedSemaphorePermit>,
    /// The memory of what its transform has returned.
    transformed: Option<Reservation>,
}

impl<'a> Admission<'a> {
    pub fn new(task: &'a DeliveryTask<'a>) -> Self {
        Self { task, entity: None, room: None, transformed: None }
    }

    pub async fn pass(&mut self) -> Gate<(Box<Permit<'a>>, Prepared)> {
        let (task, destination) = (self.task, self.task.destination);
        let delivery = self.time().await?;
        self.lock_entity(&delivery).await?;
        self.health().await?;
        if let Some(at) = task.worker.driver.settles_until(&task.parent.event, task.name) {
            return Err(Halt::Step(Input::Defer(Wait::Settle(at))));
        }
        // A slow destination is kept off the fast lane.
        if task.parent.lane.is_fast() && task.worker.memory.is_slow(task.name, task.now()) {
            return Err(Halt::Step(Input::Defer(Wait::SlowLane)));
        }
        // Others on the fast lane wait for this batch.
        let deadline = task.now() + if task.parent.lane.is_fast() { SHORT_WAIT } else { 20 * SHORT_WAIT };
        if destination.max_in_flight.is_none() && destination.rate.is_none() {
            self.find_room(task.now()).await?;
        }
        if self.room.is_none() {
            self.order().await?;
            self.keep_place().await?;
            self.rate(&delivery).await?;
            self.find_room(deadline).await?;
        } else if destination.is_sorted() && self.has_scripts(&delivery) {
            // A script that fails would use up an attempt of one that has to wait.
            self.order().await?;
        }
        match self.scripts(&delivery).await? {
            ended @ Prepared::Ended(_) => Ok((Permit::bare(task).into(), ended)),
            prepared => Ok((self.concurrency(deadline).await?, prepared)),
        }
    }

    /// Passes a delivery that is due, or is about to be.
    async fn time(&self) -> Gate<Delivery> {
        let task = self.task;
        // One that is reached while a resume is on its way to it need not wait for that.
        if task.delivery().await.is_some_and(|one| one.held) && task.health().await?.is_active() {
            task.step(Input::Release { wake: None }).await?;
        }
        let delivery = task.delivery().await.ok_or(Halt::Idle)?;
        if delivery.lease.as_ref().is_some_and(|lease| !task.worker.store.is_live(lease)) {
            return Err(Halt::Step(Input::LeaseLapsed));
        }
        let early = delivery.next_at.map_or(Duration::ZERO, |at| at.since(task.now()));
        if !delivery.is_waiting() || early > SHORT_WAIT {
            return Err(Halt::Idle);
        }
        if !early.is_zero() {
            sleep(early).await;
        }
        Ok(delivery)
    }

    async fn lock_entity(&mut self, delivery: &Delivery) -> Gate {
        let task = self.task;
        if let Some(order_key) = task.parent.event.order.at(task.name).filter(|_| !delivery.has_place()) {
            self.entity =
                Some(task.worker.memory.limiter.acquire(format!("{}#{}", task.name, order_key.entity), 1).await?);
        }
        Ok(())
    }

    /// Holds the delivery if its destination is stopped, and puts it off if that has answered 429.
    async fn health(&self) -> Gate {
        // A test goes out regardless: it is how an owner learns that it is safe to resume.
        if self.task.parent.event.is_probe() {
            return Ok(());
        }
        let health = self.task.health().await?;
        if !health.is_active() {
            return Err(Halt::Step(Input::Hold));
        }
        let Some(until) = health.slowed(self.task.now()) else { return Ok(()) };
        self.order().await?;
        Err(Halt::Step(Input::Defer(Wait::Busy(until))))
    }

    /// Passes a delivery whose entity is its to take. Any other is left in the order queue.
    async fn order(&self) -> Gate {
        if !self.is_behind().await? {
            return Ok(());
        }
        self.task.step(Input::Defer(Wait::Predecessor)).await?;
        // The one ahead may have looked for this entry before it was written.
        if self.is_behind().await? { Err(Halt::Idle) } else { Ok(()) }
    }

    async fn is_behind(&self) -> Result<bool> {
        match self.task.watermark().await? {
            Some(watermark) if !self.task.is_skipped(Some(&watermark)) => watermark.is_behind().await,
            _ => Ok(false),
        }
    }

    /// Keeps the entity's newer events behind this one while it waits for something else.
    async fn keep_place(&mut self) -> Gate {
        self.task.step(Input::KeepPlace).await?;
        self.entity = None;
        Ok(())
    }

    /// Waits for a rate slot if that is quick, and otherwise puts the delivery off until then.
    async fn rate(&self, delivery: &Delivery) -> Gate {
        let task = self.task;
        let Some(rate) = task.destination.rate.filter(|_| !task.parent.event.is_probe()) else { return Ok(()) };
        let late = delivery.next_at.map_or(Duration::ZERO, |slot| task.now().since(slot));
        // After an outage many slots are past, and honouring them all would be a burst.
        let has_slot = delivery.reservations > 0 && late <= SLOT_LIFE.max(rate.interval);
        if has_slot || delivery.reservations >= MAX_RESERVATIONS {
            return Ok(());
        }
        let spacing = Duration::from_millis(rate.interval.as_micros().div_ceil(1000) as u64);
        let RateSlot(slot) = task.worker.rate.reserve(task.name, spacing, self.gathering()).await?;
        let wait = slot.since(task.now());
        if wait >= spacing * LONG_SCHEDULE {
            task.note_lane(Lane::Slow);
        }
        if wait > SHORT_WAIT {
            return Err(Halt::Step(Input::Defer(Wait::RateSlot(slot))));
        }
        sleep(wait).await;
        Ok(())
    }

    /// The slow lane has half as many processors as the fast one, so together they reserve at most 500 times a second.
    fn gathering(&self) -> Duration {
        let spacing = Duration::from_millis(self.task.worker.config.stack.processor_concurrency.into());
        if self.task.parent.lane.is_fast() { GATHERING } else { GATHERING.max(spacing) }
    }

    /// Waits until `deadline` for this process to have room for another attempt, and for its body.
    async fn find_room(&mut self, deadline: Time) -> Gate {
        let task = self.task;
        let most = task.worker.capacity.attempts_each.min(task.destination.max_in_flight.unwrap_or(u32::MAX));
        let room = async {
            let room = task.worker.memory.limiter.acquire(task.name.into(), most).await?;
            task.parent.reserve_body().await.map(|()| room)
        };
        self.room = timeout(deadline.since(task.now()), room).await.ok().transpose()?;
        Ok(())
    }

    /// A probe is no event that scripts know.
    fn has_scripts(&self, delivery: &Delivery) -> bool {
        (delivery.undecided || self.task.destination.transform.is_some()) && !self.task.parent.event.is_probe()
    }

    /// Runs the destination's scripts, once there is room for the body.
    async fn scripts(&mut self, delivery: &Delivery) -> Gate<Prepared> {
        let task = self.task;
        if !self.has_scripts(delivery) || self.room.is_none() {
            return Ok(Prepared::AsReceived);
        }
        match timeout(SCRIPT_WAIT, self.run_scripts(delivery)).await {
            Ok(prepared) => Ok(prepared?),
            Err(_) => Err(Halt::Step(Input::Defer(Wait::Busy(task.now())))),
        }
    }

    async fn run_scripts(&mut self, delivery: &Delivery) -> Result<Prepared> {
        let DeliveryTask { worker, parent, destination, name, .. } = self.task;
        let body = match parent.body().await {
            Ok(body) => body,
            Err(error) => return Ok(Prepared::Ended(failure(&error.context(NotSent)).took(Duration::ZERO))),
        };
        // One at a time for each destination, so that destinations take turns.
        let _turn = worker.memory.limiter.acquire(format!("{name} scripts"), 1).await?;
        let (mut reservation, started) = (worker.capacity.reserve_transformed().await?, self.task.now());
        let refusal = match delivery.undecided {
            true => preparation::decide(&worker.scripts, destination, &parent.event, body).await,
            false => None,
        };
        let prepared = match refusal {
            Some(report) => Prepared::Ended(report),
            None => preparation::transform(&worker.scripts, destination, &parent.event, body).await,
        };
        if let Prepared::Reshaped(reshaped, _) = &prepared {
            reservation.shrink_to(reshaped.body.as_ref().map_or(0, |body| body.len()));
            self.transformed = Some(reservation);
        }
        Ok(match prepared {
            Prepared::Ended(report) => Prepared::Ended(report.took(self.task.now().since(started))),
            other => other,
        })
    }

    /// Keeps trying, until `deadline`, to get past the other processes' deliveries.
    async fn concurrency(&mut self, deadline: Time) -> Gate<Box<Permit<'a>>> {
        let mut pause = Duration::from_millis(50);
        while self.room.is_some() {
            self.health().await?;
            match Permit::request(self.task).await? {
                Entry::Granted(permit) => {
                    self.entity = None;
                    return Ok(permit);
                }
                Entry::Superseded => return Err(Halt::Step(Input::Supersede)),
                Entry::Busy => self.order().await?,
            }
            if self.task.now() + pause > deadline {
                break;
            }
            self.keep_place().await?;
            sleep(pause).await;
            pause *= 2;
        }
        // The rest of a burst then leaves the slots' keys, and the fast lane, alone.
        self.task.note_lane(Lane::Slow);
        Err(Halt::Step(Input::Defer(Wait::Busy(self.task.now()))))
    }
}
