//! What the tasks of one process share.

use std::sync::Arc;

use landfall_config::{Config, DRILL};

use super::capacity::Capacity;
use super::memory::Memory;
use super::rate::RateSchedule;
use super::screening::Screener;
use crate::Services;
use crate::drill::DrillSink;
use crate::driver::Driver;
use crate::ports::{BlobStore, Queue};
use crate::scripts::Scripts;
use crate::sinks::Sinks;
use crate::store::Store;

pub(super) struct Worker {
    pub config: Arc<Config>,
    pub store: Arc<Store>,
    pub blobs: Arc<dyn BlobStore>,
    pub queue: Arc<dyn Queue>,
    pub driver: Driver,
    pub sinks: Sinks,
    pub scripts: Arc<Scripts>,
    pub screener: Screener,
    pub capacity: Capacity,
    pub rate: RateSchedule,
    pub memory: Memory,
}

impl Worker {
    pub fn new(services: &Services, mut sinks: Sinks, attempts: u32) -> Self {
        sinks.insert(DRILL.into(), Arc::new(DrillSink));
        let Services { config, store, blobs, queue, scripts, .. } = services.clone();
        Self {
            driver: Driver::new(services),
            screener: Screener::new(services),
            capacity: Capacity::new(attempts, config.destinations.len()),
            rate: RateSchedule::new(store.clone()),
            memory: Memory::default(),
            config,
            store,
            blobs,
            queue,
            sinks,
            scripts,
        }
    }
}
