//! What one process remembers between messages. It saves calls, and no promise rests on it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use anyhow::Result;
use landfall_core::delivery::Lane;
use landfall_core::record::Record;
use landfall_core::{EventKey, Time};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const SLOW_FOR: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Memory {
    slow_until: Mutex<BTreeMap<String, Time>>,
    records: InUse<EventKey, tokio::sync::Mutex<Record>>,
    pub limiter: LocalLimiter,
}

impl Memory {
    pub fn is_slow(&self, destination: &str, now: Time) -> bool {
        lock(&self.slow_until).get(destination).is_some_and(|until| now < *until)
    }

    pub fn note_lane(&self, destination: &str, lane: Lane, now: Time) {
        lock(&self.slow_until).insert(destination.into(), if lane.is_fast() { now } else { now + SLOW_FOR });
    }

    /// This process's one copy of `record`, and whether that is new. Its writers then take turns and do not race.
    pub fn share(&self, record: Record) -> (Arc<tokio::sync::Mutex<Record>>, bool) {
        self.records.get_or_insert(record.key.clone(), || record.into())
    }
}

/// Limits how many of this process's tasks use one thing at once.
#[derive(Default)]
pub(super) struct LocalLimiter(InUse<String, Semaphore>);

impl LocalLimiter {
    /// Waits, first come first served, until fewer than `most` hold `name`.
    pub async fn acquire(&self, name: String, most: u32) -> Result<OwnedSemaphorePermit> {
        let (semaphore, _) = self.0.get_or_insert(name, || Semaphore::new(most as usize));
        Ok(semaphore.acquire_owned().await?)
    }
}

/// Values that are forgotten once nobody holds them.
struct InUse<K, T>(Mutex<BTreeMap<K, Weak<T>>>);

impl<K, T> Default for InUse<K, T> {
    fn default() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }
}

impl<K: Ord, T> InUse<K, T> {
    /// The value under `key`, or else a new one, and whether it is new.
    fn get_or_insert(&self, key: K, new: impl FnOnce() -> T) -> (Arc<T>, bool) {
        let mut all = lock(&self.0);
        if let Some(known) = all.get(&key).and_then(Weak::upgrade) {
            return (known, false);
        }
        all.retain(|_, value| value.strong_count() > 0);
        let value = Arc::new(new());
        all.insert(key, Arc::downgrade(&value));
        (value, true)
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
