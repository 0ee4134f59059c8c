//! Sending to a destination again, in an order that puts no event after a newer one of its entity.

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::{TryStreamExt, future};
use landfall_core::Time;
use landfall_core::delivery::{Delivery, State};
use landfall_core::health::{Health, HealthInput};
use landfall_core::record::Record;
use landfall_core::step::Input;

use super::{Choice, Direction, Filter, Operations, Replay};
use crate::health::TRUSTED_FOR;
use crate::holds::{self, Released};
use crate::store::{Part, pass_over};

/// What a resume did.
#[derive(Debug, Default)]
pub struct Resumed {
    /// The destination's health before it.
    pub was: Health,
    /// The held deliveries.
    pub released: u64,
    /// The deliveries that had failed or were waiting for a retry, and now go ahead of a held one of their entity.
    pub restarted: u64,
    /// Those of them that are stale, since a newer event of their entity has had an attempt.
    pub stale: u64,
    /// The deliveries that were waiting out a 429, and go now.
    pub hastened: u64,
    /// The other failed deliveries, which wait for a replay. Those that were given up are not counted.
    pub failed: u64,
}

impl Operations {
    /// Sends to `destination` again. If it is cut short once that is active, the sweeper releases the rest.
    pub async fn resume(&self, destination: &str) -> Result<Resumed> {
        let mut resumed = Resumed { was: self.health(destination).await?, ..Resumed::default() };
        let held = BTreeSet::from_iter(self.store.map_held(destination, |key| key).await?);
        let states = if held.is_empty() { &[State::Failed][..] } else { &[State::Failed, State::Pending] };
        for filter in (Filter { destination: Some(destination.into()), ..Filter::default() }).with_deliveries(states) {
            let is_failed = filter.state == Some(State::Failed);
            let mut listing = self.list(filter, Direction::OldestFirst).except(held.clone());
            while let Some(mut record) = listing.next().await? {
                if record.deliveries.get(destination).is_some_and(Delivery::is_given_up) {
                    continue;
                }
                if !held.is_empty() && self.put_ahead(&mut record, destination).await? {
                    resumed.restarted += 1;
                    resumed.stale +=
                        u64::from(self.watermark(&record, destination).await?.is_some_and(|it| it.is_stale()));
                } else {
                    resumed.failed += u64::from(is_failed);
                }
            }
        }

        let was_stopped = !resumed.was.is_active();
        if was_stopped {
            // The rate slots of the deliveries that were held are not going to be used.
            self.store.reset_rate_schedule(destination).await?;
        }
        self.driver.health.apply(destination, &HealthInput::Resume).await?;
        let was_slowed = resumed.was.slowed(self.now()).is_some();
        if was_stopped || was_slowed {
            // Until then a worker may go on holding deliveries, or putting them off.
            tokio::time::sleep(TRUSTED_FOR).await;
        }
        if was_slowed {
            let replay = Replay { destination: Some(destination.into()), waiting: true, ..Replay::default() };
            let started = self.replay_all(self.replay_choices(Filter::default(), &replay), &replay);
            let count = |total, choice: Choice| future::ok(total + choice.destinations.len() as u64);
            resumed.hastened = started.try_fold(0, count).await?;
        }
        let Released { count, unreadable } = holds::release_all(&self.driver, destination, Time::END).await?;
        unreadable.iter().for_each(pass_over);
        // Workers release those that they reach first.
        resumed.released =
            count.saturating_sub(resumed.restarted).max(held.len().saturating_sub(unreadable.len()) as u64);
        Ok(resumed)
    }

    /// Holds the delivery, which gives it a place in its order queue, if an event that is no older waits in that queue.
    async fn put_ahead(&self, record: &mut Record, destination: &str) -> Result<bool> {
        let is_outside = self.driver.allows(record, destination, &Input::HoldAhead);
        let Some(order_key) = record.event.order.at(destination).filter(|_| is_outside) else { return Ok(false) };
        let is_another = |other: &Record| other.key != record.key;
        if self.store.first_in_queue(destination, order_key, Part::NoOlder, is_another).await?.is_none() {
            return Ok(false);
        }
        self.driver.apply(record, destination, Input::HoldAhead).await
    }
}
