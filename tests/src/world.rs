//! Everything outside the gateway's processes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use bytes::Bytes;
use landfall_config::{Config, SecretName};
use landfall_core::Time;
use landfall_core::metric::Metric;
use landfall_gateway::ports::{Clock, Message, Meter};
use landfall_gateway::scripts::Scripts;
use landfall_gateway::store::port::{Item, Page};
use landfall_local::{Reply, TABLE_NAME, Table, Wire};
use landfall_providers::Secret;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::Instant;

use crate::attempts::{Reaction, Sent};
use crate::faults::{Call, Fate};
use crate::memory::Memory;
use crate::skipper;

/// 2026-06-01T00:00:00Z
const START: Time = Time(1_780_272_000_000);
const BATCH: usize = 10;

/// What holds the table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    /// Dynoxide, behind the real client. Each [`Call`] has its request.
    Dynoxide,
    /// A map, with no requests.
    Memory,
}

pub struct World {
    started: Instant,
    pub(crate) backend: Backend,
    dynoxide: OnceLock<Table>,
    pub(crate) queue: UnboundedSender<Message>,
    visible: tokio::sync::Mutex<UnboundedReceiver<Message>>,
    state: Mutex<State>,
}

pub struct State {
    pub rng: fastrand::Rng,
    pub objects: BTreeMap<String, Bytes>,
    /// The bodies that have ever been in the spill.
    pub spilled: BTreeSet<Vec<u8>>,
    /// How a missing object is reported. A role that may not list the bucket is told that it is denied.
    pub missing_object: std::io::ErrorKind,
    /// A secret that is not here is [`SECRET`](crate::sender::SECRET).
    pub secrets: BTreeMap<SecretName, Secret>,
    /// The files that a configuration can name, by their paths.
    pub files: BTreeMap<String, String>,
    /// The calls to AWS, but for the inspector's.
    pub calls: Vec<Call>,
    /// What the destinations were sent, in order.
    pub sent: Vec<Sent>,
    /// What was measured, in order.
    pub measurements: Vec<Measurement>,
    /// The calls to providers' hosts, in order.
    pub key_calls: Vec<http::Request<Bytes>>,
    /// The status and the body that each URL there answers with. Any other gives 404, and a status of 0 no answer.
    pub published: BTreeMap<String, (u16, String)>,
    pub(crate) fate: Box<dyn FnMut(&Call) -> Fate + Send>,
    pub(crate) reaction: Box<dyn FnMut(&Sent) -> Reaction + Send>,
    /// What each shard of each index last answered.
    pub(crate) index_pages: BTreeMap<String, String>,
    pub(crate) memory: Memory,
    /// The same for that.
    pub(crate) memory_pages: BTreeMap<(&'static str, u8), Page>,
    /// Each configuration that a process of the simulation has read.
    pub(crate) configs: BTreeMap<String, (Arc<Config>, Arc<Scripts>)>,
    /// The items of the transactions that are under way.
    pub(crate) locked: BTreeSet<String>,
}

/// Readings that were taken together.
pub struct Measurement {
    pub at: Time,
    pub source: Option<String>,
    pub readings: Vec<(Metric, f64)>,
}

/// Answers with no other task in between.
struct AtOnce(Table);

#[async_trait::async_trait]
impl Wire for AtOnce {
    async fn call(&self, operation: &str, request: &[u8]) -> std::io::Result<Reply> {
        Ok(self.0.answer(operation, request))
    }
}

impl State {
    /// Every value that was measured, in order.
    pub fn readings(&self) -> Vec<(Metric, f64)> {
        self.measurements.iter().flat_map(|measurement| measurement.readings.clone()).collect()
    }
}

impl Clock for World {
    fn now(&self) -> Time {
        START + self.started.elapsed()
    }
}

impl Meter for World {
    fn record(&self, source: Option<&str>, readings: &[(Metric, f64)]) {
        let measurement = Measurement { at: self.now(), source: source.map(Into::into), readings: readings.into() };
        self.state().measurements.push(measurement);
    }
}

impl World {
    /// A world in which everything works.
    pub fn new(seed: u64) -> Arc<Self> {
        Self::on(Backend::Dynoxide, seed)
    }

    pub fn on(backend: Backend, seed: u64) -> Arc<Self> {
        let (queue, visible) = unbounded_channel();
        let state = State {
            rng: fastrand::Rng::with_seed(seed),
            objects: BTreeMap::new(),
            spilled: BTreeSet::new(),
            missing_object: std::io::ErrorKind::NotFound,
            secrets: BTreeMap::new(),
            files: [(skipper::PATH.into(), String::new())].into(),
            calls: Vec::new(),
            sent: Vec::new(),
            measurements: Vec::new(),
            key_calls: Vec::new(),
            published: BTreeMap::new(),
            fate: Box::new(|_| Fate::default()),
            reaction: Box::new(|_| Reaction::status(200)),
            index_pages: BTreeMap::new(),
            memory: Memory::default(),
            memory_pages: BTreeMap::new(),
            configs: BTreeMap::new(),
            locked: BTreeSet::new(),
        };
        let (started, dynoxide) = (Instant::now(), OnceLock::new());
        Arc::new(Self { started, backend, dynoxide, queue, visible: visible.into(), state: state.into() })
    }

    pub(crate) fn dynoxide(&self) -> &Table {
        self.dynoxide.get_or_init(|| Table::in_memory().unwrap())
    }

    /// What `look` makes of every item, all at one moment.
    pub async fn with_items<T>(&self, look: impl FnOnce(&mut dyn Iterator<Item = &Item>) -> T) -> T {
        if self.backend == Backend::Memory {
            return look(&mut self.state().memory.items.values());
        }
        let client = landfall_local::client(Arc::new(AtOnce(self.dynoxide().clone())));
        let scan = client.scan().table_name(TABLE_NAME).into_paginator().items().send();
        look(&mut scan.try_collect().await.unwrap().iter())
    }

    /// The time since it began.
    pub fn age(&self) -> std::time::Duration {
        self.started.elapsed()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Decides how each call to AWS goes from now on.
    pub fn on_call<F: Into<Fate>>(&self, mut fate: impl FnMut(&Call) -> F + Send + 'static) {
        self.state().fate = Box::new(move |call| fate(call).into());
    }

    /// Makes every call to AWS work again.
    pub fn heal(&self) {
        self.on_call(|_| Fate::default());
    }

    /// Decides what the destinations do from now on.
    pub fn on_send(&self, reaction: impl FnMut(&Sent) -> Reaction + Send + 'static) {
        self.state().reaction = Box::new(reaction);
    }

    /// The values of each of `metrics` since this was last asked.
    pub fn take_readings<const N: usize>(&self, metrics: [Metric; N]) -> [Vec<f64>; N] {
        let all = std::mem::take(&mut self.state().measurements);
        let readings = || all.iter().flat_map(|measurement| &measurement.readings);
        metrics.map(|wanted| readings().filter(|(metric, _)| *metric == wanted).map(|(_, value)| *value).collect())
    }

    /// Waits for a batch of queue messages.
    pub async fn next_batch(&self) -> Vec<Message> {
        let mut batch = Vec::new();
        self.visible.lock().await.recv_many(&mut batch, BATCH).await;
        batch
    }
}
