//! A seeded run of the whole gateway: a storm of faults, then calm, then the promises are checked.

mod actors;
mod checks;
mod collisions;
mod invocations;
mod jobs;
mod order_queues;
pub mod releases;
mod scenario;
mod spill;
mod strict;
mod weather;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use landfall_core::Time;
use landfall_core::delivery::State;
use landfall_core::record::Record;
use landfall_gateway::dispatch::DEFAULT_ATTEMPTS;
use landfall_gateway::ops::Replay;
use landfall_gateway::ports::Clock;
use landfall_gateway::processor::Processor;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::process::Process;
use crate::world::{Backend, World};
use crate::{DAY, MINUTE};
use releases::{Functions, Release};
use scenario::{Event, Scenario};

const STORM: Duration = Duration::from_secs(8 * 60);
/// More than the longest stall, so that what the storm began has ended.
const LULL: Duration = Duration::from_secs(10 * 60);
/// More than the longest retry schedule needs.
const MOST_CALM_SWEEPS: usize = 40;

/// What a run went through, by name. Equal seeds give equal tallies.
pub type Tally = BTreeMap<&'static str, u64>;

/// The code and configuration that are deployed.
#[derive(Clone)]
struct Deployment {
    gateway: Arc<Process>,
    processors: [Arc<Processor>; 3],
    earlier: Option<Arc<dyn Functions>>,
}

/// What the providers and the operator know about an event.
#[derive(Clone, Default)]
struct History {
    bodies: Vec<Bytes>,
    /// The time of receipt and the body, as they were stored when it was first answered.
    stored: Option<(Time, Bytes)>,
    /// Whether its provider has heard a 2xx, perhaps from the spill.
    is_answered: bool,
    times_accepted: u32,
    forced_commits: usize,
    new_ids: usize,
    given_up: Vec<&'static str>,
    dismissed: Vec<&'static str>,
}

struct Notes {
    is_stormy: bool,
    deployment: Deployment,
    histories: BTreeMap<String, History>,
    /// For an event, a destination and a cycle of its delivery, a time by which that had begun.
    cycles_begun: BTreeMap<(String, &'static str, u32), Time>,
    violations: Vec<String>,
    tally: Tally,
}

struct Run {
    world: Arc<World>,
    scenario: Scenario,
    inspector: Arc<Process>,
    notes: Mutex<Notes>,
}

/// Runs one seed. An error says which promise it broke.
pub fn run(backend: Backend, seed: u64) -> Result<Tally> {
    let mut tally = play(|| Run::new(backend, seed, |_, _| 0), async |run| run.play().await)?;
    let collisions = play(|| Run::with_collisions(backend, seed), async |run| run.play_collisions().await)?;
    // It takes more calls than the other two together.
    let jobs = match seed % 8 {
        3 => play(|| Run::with_jobs(backend, seed), async |run| run.play_jobs().await)?,
        _ => Tally::new(),
    };
    collisions.iter().chain(&jobs).for_each(|(what, n)| *tally.entry(what).or_default() += n);
    Ok(tally)
}

/// Runs one seed with `earlier` and today's code on one stack.
pub fn run_mixed(earlier: Release, seed: u64) -> Result<Tally> {
    let adapt = |scenario: &mut Scenario, rng: &mut fastrand::Rng| {
        *scenario = Scenario::new(rng, Some(earlier));
        0
    };
    play(|| Run::new(Backend::Dynoxide, seed, adapt), async |run| run.play().await)
}

fn play(new: impl FnOnce() -> Run, script: impl AsyncFnOnce(&Arc<Run>) -> Result<()>) -> Result<Tally> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?;
    runtime.block_on(async {
        let run = Arc::new(new());
        let result = script(&run).await;
        // The world's hooks hold the run, and the run holds the world.
        run.world.heal();
        run.world.on_send(|_| Default::default());
        result.map(|()| run.notes().tally.clone())
    })
}

/// Runs `seeds` on every core, and sums their tallies. The first broken promise ends it.
pub fn run_all(seeds: std::ops::Range<u64>, run: impl Fn(u64) -> Result<Tally> + Sync) -> Result<Tally> {
    let (next, total) = (AtomicU64::new(seeds.start), Mutex::new(Ok(Tally::new())));
    let work = || {
        while let Some(seed) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|seed| seeds.contains(seed)) {
            match (run(seed), &mut *total.lock().unwrap()) {
                (_, Err(_)) => return,
                (Ok(tally), Ok(total)) => tally.iter().for_each(|(what, n)| *total.entry(what).or_default() += n),
                (Err(error), total) => *total = Err(error.context(format!("seed {seed}"))),
            }
        }
    };
    let cores = std::thread::available_parallelism()?.get();
    std::thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(work)));
    total.into_inner().unwrap()
}

/// Runs the seeds that `COUNT [FIRST_SEED]` name, and prints what they went through.
pub fn report(arguments: &[String], run: impl Fn(u64) -> Result<Tally> + Sync) -> Result<()> {
    let numbers = arguments.iter().map(|number| number.parse()).collect::<Result<Vec<u64>, _>>().unwrap_or_default();
    let (count, first) = (numbers.first().context("give COUNT [FIRST_SEED]")?, numbers.get(1).unwrap_or(&0));
    let start = std::time::Instant::now();
    for (what, total) in run_all(*first..first + count, run)? {
        println!("{total:>10} {what}");
    }
    println!("{count} seeds kept every promise, at {:.1} a second.", *count as f64 / start.elapsed().as_secs_f64());
    Ok(())
}

impl Deployment {
    fn new(world: &Arc<World>, scenario: &Scenario, config: usize) -> Self {
        let config = &scenario.configs[config];
        Self {
            earlier: scenario.earlier.as_ref().map(|earlier| earlier.deploy(world, config)),
            gateway: world.gateway(config),
            processors: std::array::from_fn(|_| world.dispatcher(config, DEFAULT_ATTEMPTS)),
        }
    }
}

impl Run {
    /// `adapt` may change the seed's scenario, and says which of its configurations is deployed first.
    fn new(backend: Backend, seed: u64, adapt: impl FnOnce(&mut Scenario, &mut fastrand::Rng) -> usize) -> Self {
        let world = World::on(backend, seed);
        let mut scenario = Scenario::new(&mut world.state().rng, None);
        let first = adapt(&mut scenario, &mut world.state().rng);
        let notes = Notes {
            is_stormy: true,
            deployment: Deployment::new(&world, &scenario, first),
            histories: BTreeMap::new(),
            cycles_begun: BTreeMap::new(),
            violations: Vec::new(),
            tally: Tally::new(),
        };
        Self { inspector: world.inspector(&scenario.configs[0]), world, scenario, notes: notes.into() }
    }

    fn notes(&self) -> std::sync::MutexGuard<'_, Notes> {
        self.notes.lock().unwrap()
    }

    fn count(&self, what: &'static str) {
        *self.notes().tally.entry(what).or_default() += 1;
    }

    async fn record(&self, event: &Event) -> Result<Option<Record>> {
        self.inspector.ops.find(event.source, &event.id).await
    }

    async fn play(self: &Arc<Self>) -> Result<()> {
        tokio::spawn(self.clone().poll_queue());
        self.start_storm();
        tokio::spawn(self.clone().watch_entries());
        let mut actors = JoinSet::new();
        for event in &self.scenario.events {
            actors.spawn(self.clone().provide(event.clone()));
        }
        actors.spawn(self.clone().reconcile());
        actors.spawn(self.clone().forge());
        actors.spawn(self.clone().operate());
        actors.spawn(self.clone().sweep_each_minute());
        actors.join_all().await;

        if self.scenario.outlasts_retention {
            // A spill that outlasts the retention is a retry that comes too late, and an alarm has long fired for it.
            if self.scenario.spills {
                sleep(LULL).await;
                self.notes().is_stormy = false;
                self.drain_spill().await?;
                self.notes().is_stormy = true;
            }
            sleep(4 * DAY).await;
            self.expire_items().await?;
            self.mortal(self.deployed().sweeper.sweep()).await;
        }
        self.end_storm();
        sleep(LULL).await;
        self.drain_spill().await?;
        self.drain().await?;
        self.check_promises().await?;

        self.cure_poison();
        self.unblock_in_a_storm().await?;
        for record in self.records().await? {
            self.inspector.replay(record, &Replay::default()).await?;
        }
        self.drain().await?;
        self.check_promises().await?;
        let failed = self.records().await?.into_iter().find(|record| record.state() == State::Failed);
        ensure!(failed.is_none(), "promise 2: a replay to a working destination failed: {failed:?}");
        if self.scenario.earlier.is_none() {
            self.check_count().await?;
        }
        // It takes as many calls as the rest of a run.
        if self.rng().u8(..4) == 0 {
            self.check_an_order_queue_moves().await?;
        }
        Ok(())
    }

    async fn records(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for event in &self.scenario.events {
            records.extend(self.record(event).await?);
        }
        Ok(records)
    }

    /// Lets the queue and the sweeper finish. An owner resumes what is stopped, and does no more. What waits for
    /// more must end up with no due time.
    async fn drain(&self) -> Result<()> {
        let pending = async || {
            let all = self.records().await?;
            let is_pending = |record: &&Record| {
                let mut pending = record.deliveries.iter().filter(|(_, one)| one.state == State::Pending);
                record.due().is_some()
                    || pending.any(|(name, one)| one.held || !Self::waits_for_the_owner(record, name, &all))
            };
            anyhow::Ok(all.iter().filter(is_pending).cloned().collect::<Vec<_>>())
        };
        for _ in 0..MOST_CALM_SWEEPS {
            for name in self.inspector.config.destinations.keys() {
                if !self.inspector.ops.health(name).await?.is_active() {
                    self.inspector.ops.resume(name).await?;
                }
            }
            sleep(2 * MINUTE).await;
            let pending = pending().await?;
            if pending.is_empty() {
                return Ok(());
            }
            // The sweeps that would find nothing due are skipped.
            let due = pending.iter().filter_map(Record::due).min();
            sleep(due.map_or(Duration::ZERO, |due| due.since(self.world.now()))).await;
            self.inspector.sweeper.sweep().await;
        }
        bail!("promise 2: stranded: {:?}", pending().await?.first())
    }
}
