//! A destination's rate limit: a schedule of evenly spaced slots, which all processes reserve from.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use anyhow::Result;
use landfall_core::Time;

use super::memory::lock;
use crate::single_flight::SingleFlight;
use crate::store::Store;

/// The time at which one attempt may start.
pub(super) struct RateSlot(pub Time);

/// The slots that one write reserves.
#[derive(Default)]
struct Batch {
    count: AtomicU32,
    first: SingleFlight<Time>,
}

pub(super) struct RateSchedule {
    store: Arc<Store>,
    /// By destination, the batch that may still be joined.
    open: Mutex<BTreeMap<String, Weak<Batch>>>,
}

impl RateSchedule {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, open: Mutex::default() }
    }

    /// Reserves the next slot, in one write with those that are asked for within `gathering`.
    pub async fn reserve(&self, destination: &str, spacing: Duration, gathering: Duration) -> Result<RateSlot> {
        let (batch, index) = {
            let mut open = lock(&self.open);
            let batch = open.get(destination).and_then(Weak::upgrade).unwrap_or_default();
            open.insert(destination.into(), Arc::downgrade(&batch));
            let index = batch.count.fetch_add(1, Ordering::Relaxed);
            (batch, index)
        };
        let close_and_reserve = async {
            tokio::time::sleep(gathering).await;
            lock(&self.open).remove(destination);
            self.store.reserve_rate_slots(destination, spacing, batch.count.load(Ordering::Relaxed)).await
        };
        Ok(RateSlot(batch.first.run(close_and_reserve).await? + spacing * index))
    }
}
