//! The steps that one delivery of an order queue has another take. Some are boxed, since steps lead to them.

use anyhow::{Result, bail};
use futures_util::future::BoxFuture;
use landfall_core::EventKey;
use landfall_core::delivery::Lane;
use landfall_core::order::OrderKey;
use landfall_core::record::Record;
use landfall_core::step::Input;

use super::{Change, Driver};
use crate::store::{MAX_ROUNDS, Part};

/// Only such an event has a delivery that can be awaited.
fn is_planned(record: &Record) -> bool {
    record.unplanned.is_none()
}

impl Driver {
    /// The first of an order queue, once those have given way that were there for an `in_order` that is gone.
    pub async fn front(&self, destination: &str, order_key: &OrderKey) -> Result<Option<Record>> {
        loop {
            let Some(mut front) = self.store.front_of_queue(destination, order_key).await? else { return Ok(None) };
            if !self.allows(&front, destination, &Input::GiveWay) {
                return Ok(Some(front));
            }
            self.apply(&mut front, destination, Input::GiveWay).await?;
        }
    }

    /// Sends a message for the front of the order queue of `order_key`, if there is one and it may go.
    pub fn wake_front<'a>(
        &'a self,
        destination: &'a str,
        order_key: Option<&'a OrderKey>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if let Some(order_key) = order_key
                && let Some(mut front) = self.front(destination, order_key).await?
            {
                self.apply(&mut front, destination, Input::ReachFront(Lane::Slow)).await?;
            }
            Ok(())
        })
    }

    /// Makes a delivery ahead of `record`'s awaited, and says whether there is one. `record`'s may then be parked, if
    /// it is still as it was read before this.
    pub async fn await_predecessor(&self, record: &Record, destination: &str) -> Result<bool> {
        let Some(order_key) = record.event.order.at(destination) else { return Ok(false) };
        let ahead = Part::AheadOf(&record.key, record.event.received_at);
        match self.store.first_in_queue(destination, order_key, ahead, is_planned).await? {
            Some(mut first) => self.apply(&mut first, destination, Input::Await).await,
            None => Ok(false),
        }
    }

    /// Has the first of its order queue take over from the delivery, if that has left it and has yet to hand over.
    pub fn hand_over<'a>(&'a self, key: &'a EventKey, destination: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let inputs = &[(destination, Input::HandedOver)];
            let left = self.store.load(key).await?;
            let Some(mut left) = left.filter(|left| self.allows(left, destination, &inputs[0].1)) else {
                return Ok(());
            };
            if let Some(order_key) = left.event.order.at(destination) {
                self.find_successor(destination, order_key).await?;
            }
            // If it has come back and left again since, that needs a handover of its own.
            let change = Change { inputs, is_for_what_was_read: true, ..Change::default() };
            self.apply_all(&mut left, &change).await.map(drop)
        })
    }

    async fn find_successor(&self, destination: &str, order_key: &OrderKey) -> Result<()> {
        for _ in 0..MAX_ROUNDS {
            let first = self.store.first_in_queue(destination, order_key, Part::Whole, is_planned).await?;
            let Some(mut first) = first else { return Ok(()) };
            if self.apply(&mut first, destination, Input::TakeOver).await? {
                return Ok(());
            }
        }
        bail!("an order queue of {destination} moves too fast to be handed over")
    }
}
