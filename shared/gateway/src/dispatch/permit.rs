//! What keeps other processes out during an attempt: a lease, the entity's watermark and a slot in flight.

use anyhow::Result;
use landfall_core::delivery::{LEASE_MARGIN, Lease};

use super::delivery_task::DeliveryTask;
use crate::watermark::Watermark;

const SLOTS_TRIED: u32 = 4;

pub(super) struct Permit<'a> {
    task: &'a DeliveryTask<'a>,
    pub lease: Lease,
    pub watermark: Option<Watermark<'a>>,
    slot: Option<u32>,
}

/// What came of asking for a permit.
pub(super) enum Entry<'a> {
    Granted(Box<Permit<'a>>),
    /// Another has the entity, or every slot that was tried.
    Busy,
    Superseded,
}

impl<'a> Permit<'a> {
    pub async fn request(task: &'a DeliveryTask<'a>) -> Result<Entry<'a>> {
        let watermark = task.watermark().await?;
        if task.is_skipped(watermark.as_ref()) {
            return Ok(Entry::Superseded);
        }
        let mut permit = Self { watermark, ..Self::bare(task) };
        let entry = match permit.acquire().await {
            // The watermark may have moved between the read and the write.
            Ok(true) if task.is_skipped(permit.watermark.as_ref()) => Ok(Entry::Superseded),
            Ok(true) => return Ok(Entry::Granted(Box::new(permit))),
            other => other.map(|_| Entry::Busy),
        };
        permit.free().await.and(entry)
    }

    /// Only a lease, for an attempt that sends nothing.
    pub fn bare(task: &'a DeliveryTask<'a>) -> Self {
        let until = task.now() + task.destination.timeout + LEASE_MARGIN;
        let lease = Lease { token: task.worker.store.rng.token(), since: task.now(), until };
        Self { task, lease, watermark: None, slot: None }
    }

    pub fn is_stale(&self) -> bool {
        self.watermark.as_ref().is_some_and(Watermark::is_stale)
    }

    /// Whatever this fails to free lapses with the lease.
    pub async fn free(&mut self) -> Result<()> {
        if let Some(watermark) = &mut self.watermark {
            watermark.free(&self.lease).await?;
        }
        if let Some(slot) = self.slot {
            self.task.worker.store.free_flight_slot(self.task.name, slot, &self.lease).await?;
        }
        Ok(())
    }

    async fn acquire(&mut self) -> Result<bool> {
        if let Some(watermark) = &self.watermark
            && watermark.is_behind().await?
        {
            return Ok(false);
        }
        if let Some(most) = self.task.destination.max_in_flight {
            self.slot = self.find_slot(most).await?;
            if self.slot.is_none() {
                return Ok(false);
            }
        }
        match &mut self.watermark {
            Some(watermark) => watermark.take(&self.lease).await,
            None => Ok(true),
        }
    }

    async fn find_slot(&self, most: u32) -> Result<Option<u32>> {
        let store = &self.task.worker.store;
        let first = (store.rng.roll() % u64::from(most)) as u32;
        for slot in (first..first + most.min(SLOTS_TRIED)).map(|slot| slot % most) {
            if store.take_flight_slot(self.task.name, slot, &self.lease).await? {
                return Ok(Some(slot));
            }
        }
        Ok(None)
    }
}
