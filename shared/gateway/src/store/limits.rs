//! The counters behind a destination's rate limit and its cap on deliveries in flight.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use landfall_core::Time;
use landfall_core::delivery::Lease;

use super::items::{ONLY, key, number, text, versioned};
use super::port::{AnyOf, Reservation, Test};
use super::table::Swap;
use super::{MAX_ROUNDS, Store, keys};

impl Store {
    /// Takes the destination's next `count` rate slots, and gives the first. A retried write may waste some, but shares none.
    pub(crate) async fn reserve_rate_slots(&self, destination: &str, step: Duration, count: u32) -> Result<Time> {
        let step = i64::try_from(step.as_millis())?;
        let span = step * i64::from(count);
        for _ in 0..MAX_ROUNDS {
            let (schedule, now) = (key(&keys::rate_schedule(destination), ONLY), self.now().0);
            let start = self.port.reserve(schedule, Reservation { now, step, span }).await;
            if let Some(start) = start.context("cannot reserve a rate slot")? {
                return Ok(Time(start));
            }
        }
        bail!("too many workers are reserving rate slots for {destination}")
    }

    /// Forgets the rate slots that were reserved.
    pub(crate) async fn reset_rate_schedule(&self, destination: &str) -> Result<()> {
        self.delete(key(&keys::rate_schedule(destination), ONLY)).await
    }

    /// Takes `slot` for the length of `lease`, unless a live lease still holds it.
    pub(crate) async fn take_flight_slot(&self, destination: &str, slot: u32, lease: &Lease) -> Result<bool> {
        let mut item = versioned(&keys::flight_slot(destination, slot), ONLY, &lease.token);
        item.extend([("taken_at".into(), number(lease.since.0)), ("free_at".into(), number(lease.until.0))]);
        let is_free = AnyOf(vec![
            Test::Lacks("pk"),
            Test::AtMost("free_at", number(self.now().0)),
            Test::AtMost("taken_at", number(self.lease_epoch().0 - 1)),
            Test::Is("rev", text(&lease.token)),
        ]);
        Ok(self.swap(item, is_free).await? == Swap::Done)
    }

    pub(crate) async fn free_flight_slot(&self, destination: &str, slot: u32, lease: &Lease) -> Result<()> {
        self.delete_if(key(&keys::flight_slot(destination, slot), ONLY), &lease.token).await.map(drop)
    }
}
