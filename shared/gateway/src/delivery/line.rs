//! An entity's deliveries that are kept waiting go out oldest first, so that Landfall makes none stale.

use std::time::Duration;

use anyhow::Result;
use landfall_providers::Position;

use super::admission::Work;
use super::marks::Mark;
use crate::Gateway;
use crate::ports::{MAX_DELAY, Message, Ring};
use crate::record::{Delivery, Event, Record};

/// When the sweeper first looks at one that nobody has called. This doubles each time.
const FIRST_LOOK: Duration = Duration::from_secs(60);

impl Work<'_> {
    /// Whether the entity is this delivery's to take. If not it is left in line, and the one ahead calls it.
    pub async fn reach_front(&self) -> Result<bool> {
        if !self.is_behind().await? {
            return Ok(true);
        }
        let wait = |delivery: &mut Delivery| {
            let now = self.gateway.now();
            let is_due = delivery.is_due(now);
            if is_due {
                delivery.sweep_at = Some(now + MAX_DELAY.min(FIRST_LOOK * (1 << delivery.deferrals.min(4))));
                (delivery.in_line, delivery.next_at, delivery.bookings) = (true, None, 0);
                delivery.deferrals = delivery.deferrals.saturating_add(1);
            }
            is_due
        };
        // The one ahead may have looked for this ticket before it was written.
        Ok(self.job.change_unannounced(self.name, &[], wait).await?.is_some() && !self.is_behind().await?)
    }

    /// Keeps the entity's newer events behind this one while it waits for something else.
    pub async fn keep_place(&self) -> Result<()> {
        let join = |delivery: &mut Delivery| {
            (delivery.is_due(self.gateway.now()) && !delivery.in_line).then(|| delivery.in_line = true).is_some()
        };
        self.job.change_unannounced(self.name, &[], join).await.map(drop)
    }

    pub async fn call_next(&self) -> Result<()> {
        for next in self.gateway.next_in_line(self.name, &self.job.event).await? {
            let message = Message { event: next.key, destination: Some(self.name.into()), lane: self.job.lane };
            self.gateway.announce(&Ring { message, delay: Duration::ZERO }).await;
        }
        Ok(())
    }

    async fn is_behind(&self) -> Result<bool> {
        match self.mark().await? {
            Some(mark) if !self.skips(Some(&mark)) => mark.is_behind().await,
            _ => Ok(false),
        }
    }
}

impl Gateway {
    /// The events to call once `event` has left its entity's line.
    pub(crate) async fn next_in_line(&self, destination: &str, event: &Event) -> Result<Vec<Record>> {
        let Some(place) = &event.place else { return Ok(Vec::new()) };
        let Some(first) = self.store.first_in_line(destination, place, &Position::default(), None).await? else {
            return Ok(Vec::new());
        };
        // The first may be stale, and then the rest do not wait for it.
        let mark = Mark::read(self, destination, &first.key, place).await?;
        let is_stale = first.event.place.as_ref().is_some_and(|first| first.position < *mark.newest());
        let current = match is_stale {
            true => self.store.first_in_line(destination, place, mark.newest(), None).await?,
            false => None,
        };
        Ok(current.into_iter().chain([first]).collect())
    }
}
