//! What one process remembers between messages. It saves calls, and no promise rests on it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::health::TRUSTED_FOR;
use crate::ports::Lane;
use crate::{Health, Time};

const SLOW_FOR: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Memory(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    active: BTreeMap<String, (Health, Time)>,
    slow_until: BTreeMap<String, Time>,
    lines: BTreeMap<String, Weak<Semaphore>>,
}

impl Memory {
    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The health of a destination that was active a moment ago.
    pub fn active(&self, destination: &str, now: Time) -> Option<Health> {
        let known = self.lock().active.get(destination).cloned();
        known.filter(|(health, read_at)| health.is_active() && now < *read_at + TRUSTED_FOR).map(|(health, _)| health)
    }

    pub fn note_health(&self, destination: &str, health: &Health, read_at: Time) {
        self.lock().active.insert(destination.into(), (health.clone(), read_at));
    }

    pub fn is_slow(&self, destination: &str, now: Time) -> bool {
        self.lock().slow_until.get(destination).is_some_and(|until| now < *until)
    }

    pub fn note_lane(&self, destination: &str, lane: Lane, now: Time) {
        self.lock().slow_until.insert(destination.into(), if lane.is_fast() { now } else { now + SLOW_FOR });
    }

    /// Waits, first come first served, for one of the `places` at `line`.
    pub async fn queue(&self, line: String, places: u32, patience: Duration) -> Option<OwnedSemaphorePermit> {
        let semaphore = {
            let lines = &mut self.lock().lines;
            lines.retain(|_, line| line.strong_count() > 0);
            let known = lines.get(&line).and_then(Weak::upgrade);
            let semaphore = known.unwrap_or_else(|| Arc::new(Semaphore::new(places as usize)));
            lines.insert(line, Arc::downgrade(&semaphore));
            semaphore
        };
        tokio::time::timeout(patience, semaphore.acquire_owned()).await.ok()?.ok()
    }
}
