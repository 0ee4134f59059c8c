//! How much one process takes on at once. A delivery waits for room before its claim, so the wait costs no attempt.

use std::sync::Arc;

use anyhow::Result;
use landfall_core::delivery::Lane;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// What is set aside for a body until it has been read, since a record does not have its size.
const LARGEST_BODY: u32 = 6 << 20;
/// On each lane. One batch of the largest bodies never waits.
const BODY_BYTES: usize = 64 << 20;
/// How many events with large bodies have their destinations chosen at once, which may read the body. One batch.
const PLANS_AT_ONCE: usize = 10;

pub(super) struct Capacity {
    /// How many attempts each destination may have in flight, so that one which hangs leaves room for the others.
    pub attempts_each: u32,
    fast_bytes: Arc<Semaphore>,
    slow_bytes: Arc<Semaphore>,
    /// Apart from the bodies that they are made of, which would otherwise leave no room for them.
    transformed_bytes: Arc<Semaphore>,
    pub plans: Semaphore,
}

/// Memory that is set aside for one body.
pub(super) struct Reservation(OwnedSemaphorePermit);

impl Capacity {
    pub fn new(attempts: u32, destinations: usize) -> Self {
        let bytes = || Arc::new(Semaphore::new(BODY_BYTES));
        Self {
            attempts_each: (attempts / destinations.max(1) as u32).max(1),
            fast_bytes: bytes(),
            slow_bytes: bytes(),
            transformed_bytes: bytes(),
            plans: Semaphore::new(PLANS_AT_ONCE),
        }
    }

    pub async fn reserve(&self, lane: Lane) -> Result<Reservation> {
        let bytes = if lane.is_fast() { &self.fast_bytes } else { &self.slow_bytes };
        Ok(Reservation(bytes.clone().acquire_many_owned(LARGEST_BODY).await?))
    }

    /// Room for what a transform returns.
    pub async fn reserve_transformed(&self) -> Result<Reservation> {
        Ok(Reservation(self.transformed_bytes.clone().acquire_many_owned(LARGEST_BODY).await?))
    }
}

impl Reservation {
    /// Gives back what a body of this size does not need.
    pub fn shrink_to(&mut self, size: usize) {
        drop(self.0.split(self.0.num_permits().saturating_sub(size)));
    }
}
