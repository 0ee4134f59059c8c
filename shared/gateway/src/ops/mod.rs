//! What an owner does to stored events and to destinations. `landfall-admin` builds the commands on these.

mod backfill;
mod conflicts;
mod destinations;
mod drill;
mod entities;
mod erasure;
mod filter;
mod giving_up;
mod import;
mod indexing;
mod listing;
mod paging;
mod placing;
mod replay;
mod resume;
mod round;
mod signing;
mod trial;

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use landfall_config::Config;
use landfall_core::Time;
use landfall_core::record::Body;

pub use backfill::Backfilled;
pub use destinations::ROTATION_OVERLAP;
pub use entities::{Waiter, WaitingEntity};
pub use filter::Filter;
pub use import::{Exported, Imported, Internals};
pub use listing::{Direction, Listing};
pub use paging::Page;
pub use replay::{Choice, LeftOut, Replay};
pub use resume::Resumed;
pub use round::Round;
pub use trial::{Ending, Preview, Trial};

use crate::Services;
use crate::bodies::load_body;
use crate::dedup::Deduplicator;
use crate::driver::Driver;
use crate::heartbeat::Heartbeat;
use crate::ports::{BlobStore, LocalCopies, Queue};
use crate::scripts::Scripts;
use crate::secrets::Secrets;
use crate::spill::{self, Drain, Waiting};
use crate::store::Store;

/// Reads and changes what is stored. It sends to no destination, and leaves that to the dispatcher.
pub struct Operations {
    pub(crate) config: Arc<Config>,
    store: Arc<Store>,
    blobs: Arc<dyn BlobStore>,
    copies: Option<Arc<dyn LocalCopies>>,
    queue: Arc<dyn Queue>,
    secrets: Arc<Secrets>,
    scripts: Arc<Scripts>,
    driver: Driver,
    dedup: Deduplicator,
    drain: Drain,
}

impl Operations {
    /// Operations over `services`.
    pub fn new(services: &Services) -> Self {
        let Services { config, store, blobs, copies, queue, secrets, scripts, .. } = services.clone();
        Self {
            config,
            store,
            blobs,
            copies,
            queue,
            secrets,
            scripts,
            driver: Driver::new(services),
            dedup: Deduplicator::new(services),
            drain: Drain::new(services),
        }
    }

    /// The bytes that the provider sent. An error that is [`BodyLost`](crate::BodyLost) will not pass.
    pub async fn body(&self, stored: &Body) -> Result<Bytes> {
        load_body(&*self.blobs, stored).await
    }

    /// The sweeper's latest run.
    pub async fn heartbeat(&self) -> Result<Heartbeat> {
        Heartbeat::read(&self.store).await
    }

    /// The events that wait in the spill. Of each source it counts at least `enough`, if there are so many.
    pub async fn spilled(&self, enough: usize) -> Result<Vec<Waiting>> {
        spill::survey(&*self.blobs, enough).await
    }

    /// Whether any of `source`'s events wait in the spill.
    pub async fn has_spilled(&self, source: &str) -> Result<bool> {
        Ok(!self.drain.is_empty(source).await?)
    }

    fn now(&self) -> Time {
        self.store.now()
    }
}
