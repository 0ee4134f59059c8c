//! What runs each minute: overdue work, stalled jobs, the spill, held and parked deliveries, expired bodies, the
//! migration and the heartbeat.

mod backlog;
mod bodies;
mod migration;
mod overdue;
mod parked;
mod retention;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::{join3, try_join_all};
use landfall_config::Config;
use landfall_core::Time;
use landfall_core::delivery::Lane;
use landfall_core::health::HealthState;
use landfall_core::metric::Metric;
use landfall_core::step::{GRACE, MAX_DELAY};

use crate::driver::Driver;
use crate::heartbeat::Heartbeat;
use crate::jobs::Jobs;
use crate::ops::Operations;
use crate::ports::{BlobStore, Meter, Queue, Wakeup};
use crate::store::Store;
use crate::{Services, holds, spill};
use migration::Migrator;
use overdue::Pass;

/// Under a backlog everything is overdue, and queueing it all again would only deepen the backlog.
const MOST_PER_SHARD: usize = 160;
/// Inside the function's timeout.
const BUDGET: Duration = Duration::from_secs(45);
/// For how long the gauges are written once they are all zero, which is enough for their alarms to clear.
const ALL_CLEAR: Duration = Duration::from_secs(15 * 60);

/// What one run did.
#[derive(Debug, Default)]
pub struct Sweep {
    /// The messages sent for overdue work.
    pub queued: usize,
    /// The held deliveries released because their destination takes deliveries again.
    pub released: u64,
    /// The destinations that have held deliveries and are no longer configured.
    pub removed: Vec<String>,
    /// The longest that a delivery has been parked, if the run has found that out.
    pub longest_parked: Option<Duration>,
    /// The longest that an event has waited in the spill.
    pub longest_spilled: Duration,
    /// What went wrong. The rest of the run went on.
    pub errors: Vec<anyhow::Error>,
}

/// Finds the work that no message will bring.
pub struct Sweeper {
    config: Arc<Config>,
    store: Arc<Store>,
    blobs: Arc<dyn BlobStore>,
    queue: Arc<dyn Queue>,
    meter: Arc<dyn Meter>,
    driver: Driver,
    migrator: Migrator,
    ops: Operations,
    jobs: Jobs,
}

impl Sweeper {
    /// A sweeper over `services`.
    pub fn new(services: &Services) -> Self {
        let Services { config, store, blobs, queue, meter, .. } = services.clone();
        let (driver, migrator) = (Driver::new(services), Migrator::new(services));
        let (ops, jobs) = (Operations::new(services), Jobs::new(services));
        Self { config, store, blobs, queue, meter, driver, migrator, ops, jobs }
    }

    /// A [sweep](Sweeper::sweep), with the migration and the measurements that need a look at the whole table.
    ///
    /// While all is calm, most runs are [light](Heartbeat::allows_a_light_run), since an idle stack pays for each call.
    pub async fn run(&self) -> Sweep {
        let now = self.store.now();
        let is_light = Heartbeat::read(&self.store).await.is_ok_and(|last| last.allows_a_light_run(now));
        let (mut sweep, measured, migrated) =
            join3(self.sweep_all_or_some(is_light), self.measure(is_light), self.migrate(now + BUDGET)).await;
        sweep.errors.extend(migrated.err());
        let mut gauges = Vec::new();
        match measured {
            Ok((age, stopped)) => {
                gauges.extend(age.map(|age| (Metric::OldestPendingAge, age.max(sweep.longest_spilled).as_secs_f64())));
                gauges.push((Metric::DestinationsNeedingAttention, (stopped + sweep.removed.len()) as f64));
            }
            Err(error) => sweep.errors.push(error),
        }
        let blocked = sweep.longest_parked.filter(|_| self.config.has_strict_order());
        gauges.extend(blocked.map(|age| (Metric::OldestBlockedAge, age.as_secs_f64())));

        let is_calm = sweep.errors.is_empty() && sweep.queued == 0 && gauges.iter().all(|(_, value)| *value == 0.0);
        match backlog::note_calm(&self.store, is_calm, (!is_light).then_some(now)).await {
            // A metric is billed for each hour in which it is written, and its alarm stays as it is without one.
            Ok(calm_for) if calm_for > ALL_CLEAR => gauges.clear(),
            noted => sweep.errors.extend(noted.err()),
        }
        gauges.push((Metric::Swept, sweep.errors.is_empty().into()));
        self.meter.record(None, &gauges);
        sweep
    }

    /// Overdue work and stalled jobs, then the spill, held and parked deliveries, and expired bodies.
    pub async fn sweep(&self) -> Sweep {
        self.sweep_all_or_some(false).await
    }

    async fn sweep_all_or_some(&self, is_light: bool) -> Sweep {
        let deadline = self.store.now() + BUDGET;
        let mut sweep = self.queue_overdue().await;
        sweep.errors.extend(self.wake_jobs().await.err());
        if !is_light {
            match self.wake_drains().await {
                Ok(longest) => sweep.longest_spilled = longest,
                Err(error) => sweep.errors.push(error),
            }
            let holds = self.review_holds(&mut sweep, deadline).await;
            sweep.errors.extend(holds.err());
            match parked::review(&self.driver, deadline, &mut sweep.errors).await {
                Ok(longest) => sweep.longest_parked = Some(longest),
                Err(error) => sweep.errors.push(error),
            }
        }
        sweep.errors.extend(bodies::collect(&self.store, &*self.blobs, deadline).await.err());
        sweep.errors.extend(Box::pin(retention::enforce(&self.ops, &self.store, deadline)).await.err());
        sweep
    }

    /// Sends a message for each source with spilled events, and gives the longest that any has waited.
    pub async fn wake_drains(&self) -> Result<Duration> {
        let spilled = spill::survey(&*self.blobs, 1).await?;
        for waiting in spilled.iter().filter(|waiting| self.config.sources.contains_key(&waiting.source)) {
            self.queue.send(&Wakeup::of_drain(&waiting.source, 0, Lane::Slow)).await?;
        }
        Ok(spilled.iter().map(|waiting| self.store.now().since(waiting.since)).max().unwrap_or_default())
    }

    /// Sends a message for each job that nobody works on, and counts them.
    pub async fn wake_jobs(&self) -> Result<usize> {
        self.jobs.wake_stalled().await
    }

    /// Queues the work whose message should have come by now.
    pub async fn queue_overdue(&self) -> Sweep {
        let now = self.store.now();
        self.queue_due_by(now, MOST_PER_SHARD, now + BUDGET).await
    }

    /// Queues all the work that a message may stand for. This is for when the queue has been lost.
    pub async fn recover(&self) -> Sweep {
        self.queue_due_by(self.store.now() + MAX_DELAY + GRACE, usize::MAX, Time::END).await
    }

    /// Goes on with the migration until `deadline`. After an error it goes on from the same event next time.
    pub async fn migrate(&self, deadline: Time) -> Result<()> {
        self.migrator.migrate(deadline).await
    }

    async fn queue_due_by(&self, horizon: Time, most: usize, deadline: Time) -> Sweep {
        let mut sweep = Sweep::default();
        for result in Pass::new(&self.config, &self.driver, &*self.queue, horizon).run(most, deadline).await {
            match result {
                Ok(queued) => sweep.queued += queued,
                Err(error) => sweep.errors.push(error),
            }
        }
        sweep
    }

    async fn review_holds(&self, sweep: &mut Sweep, deadline: Time) -> Result<()> {
        for destination in self.store.destinations_with_holds().await? {
            if !self.config.destinations.contains_key(&destination) {
                sweep.removed.push(destination);
            } else if self.driver.health.read(&destination).await?.is_active() {
                match holds::release_all(&self.driver, &destination, deadline).await {
                    Ok(released) => {
                        sweep.released += released.count;
                        sweep.errors.extend(released.unreadable);
                    }
                    Err(error) => sweep.errors.push(error),
                }
            }
        }
        Ok(())
    }

    /// The age of the oldest pending delivery unless the run `is_light`, and how many destinations are stopped.
    async fn measure(&self, is_light: bool) -> Result<(Option<Duration>, usize)> {
        let age = backlog::beat(&self.config, &self.store, is_light).await?;
        let healths = try_join_all(self.config.destinations.keys().map(|name| self.driver.health.read(name))).await?;
        Ok((age, healths.iter().filter(|health| health.state == HealthState::NeedsAttention).count()))
    }
}

impl Sweep {
    /// Logs what needs the owner.
    pub fn log_problems(&self) {
        for destination in &self.removed {
            tracing::warn!(destination, "deliveries are held for a destination that is no longer configured");
        }
        if let Some(first) = self.errors.first() {
            tracing::error!(count = self.errors.len(), error = format!("{first:#}"), "the sweep met errors");
        }
    }
}
