//! The destinations' health, as it is stored and as a process has last seen it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use landfall_core::Time;
use landfall_core::health::{Health, HealthInput};

use crate::single_flight::SingleFlight;
use crate::store::{Document, DocumentKey, Store};

/// How long a worker trusts what it has read of a destination's health.
pub(crate) const TRUSTED_FOR: Duration = Duration::from_secs(1);

/// With the time at which its read began.
type Seen = (Arc<SingleFlight<Health>>, Time);

pub(crate) struct HealthStore {
    store: Arc<Store>,
    seen: Mutex<BTreeMap<String, Seen>>,
}

impl HealthStore {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, seen: Mutex::default() }
    }

    /// The health of `destination` now.
    pub async fn read(&self, destination: &str) -> Result<Health> {
        Ok(self.document(destination).await?.value)
    }

    /// The same, or what was read within [`TRUSTED_FOR`].
    pub async fn recent(&self, destination: &str) -> Result<Health> {
        let read = {
            let (now, mut seen) = (self.store.now(), self.seen());
            seen.retain(|_, (read, at)| now < *at + TRUSTED_FOR && !read.has_failed());
            seen.entry(destination.into()).or_insert_with(|| (Arc::default(), now)).0.clone()
        };
        read.run(self.read(destination)).await
    }

    /// Stores what `input` makes of the health, and gives what that was before.
    pub async fn apply(&self, destination: &str, input: &HealthInput) -> Result<Health> {
        let (now, mut document) = (self.store.now(), self.document(destination).await?);
        let was = document.value.clone();
        self.store.revise(&mut document, |health| health.apply(input, now)).await?;
        if let (true, Some(error)) = (was.is_active(), &document.value.reason) {
            tracing::error!(destination, error, "needs attention");
        }
        self.seen().insert(destination.into(), (Arc::new(SingleFlight::known(document.value)), now));
        Ok(was)
    }

    /// Like [`HealthStore::apply`], for what an attempt has shown.
    pub async fn observe(&self, destination: &str, input: &HealthInput) -> Result<()> {
        // These come with every answer and seldom change anything, so a recent look decides.
        if matches!(input, HealthInput::Succeeded | HealthInput::Throttled(_)) {
            let recent = self.recent(destination).await?;
            let mut next = recent.clone();
            next.apply(input, self.store.now());
            if next == recent {
                return Ok(());
            }
        }
        self.apply(destination, input).await.map(drop)
    }

    async fn document(&self, destination: &str) -> Result<Document<Health>> {
        let mut document = self.store.document::<Health>(DocumentKey::Health(destination)).await?;
        if document.is_damaged {
            let reason = "its stored state is damaged, and it may have been paused";
            document.value.apply(&HealthInput::Stop(reason.into()), self.store.now());
        }
        Ok(document)
    }

    fn seen(&self) -> MutexGuard<'_, BTreeMap<String, Seen>> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
