//! What runs each minute: overdue work, stalled jobs, held and parked deliveries, expired bodies, the migration and the heartbeat.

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
use landfall_core::health::HealthState;
use landfall_core::metric::Metric;
use landfall_core::step::{GRACE, MAX_DELAY};

use crate::driver::Driver;
use crate::jobs::Jobs;
use crate::ops::Operations;
use crate::ports::{BlobStore, Meter, Queue};
use crate::store::Store;
use crate::{Services, holds};
use migration::Migrator;
use overdue::Pass;

/// Under a backlog everything is overdue, and queueing it all again would only deepen the backlog.
const MOST_PER_SHARD: usize = 160;
/// Inside the function's timeout.
const BUDGET: Duration = Duration::from_secs(45);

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
    pub async fn run(&self) -> Sweep {
        let (mut sweep, measured, migrated) =
            join3(self.sweep(), self.measure(), self.migrate(self.store.now() + BUDGET)).await;
        sweep.errors.extend(migrated.err());
        let mut readings = Vec::new();
        match measured {
            Ok((age, stopped)) => readings.extend([
                (Metric::OldestPendingAge, age.as_secs_f64()),
                (Metric::DestinationsNeedingAttention, (stopped + sweep.removed.len()) as f64),
            ]),
            Err(error) => sweep.errors.push(error),
        }
        let blocked = sweep.longest_parked.filter(|_| self.config.has_strict_order());
        readings.extend(blocked.map(|age| (Metric::OldestBlockedAge, age.as_secs_f64())));
        readings.push((Metric::Swept, sweep.errors.is_empty().into()));
        self.meter.record(None, &readings);
        sweep
    }

    /// Overdue work and stalled jobs, then held and parked deliveries, then expired bodies.
    pub async fn sweep(&self) -> Sweep {
        let deadline = self.store.now() + BUDGET;
        let mut sweep = self.queue_overdue().await;
        sweep.errors.extend(self.wake_jobs().await.err());
        let holds = self.review_holds(&mut sweep, deadline).await;
        sweep.errors.extend(holds.err());
        match parked::review(&self.driver, deadline, &mut sweep.errors).await {
            Ok(longest) => sweep.longest_parked = Some(longest),
            Err(error) => sweep.errors.push(error),
        }
        sweep.errors.extend(bodies::collect(&self.store, &*self.blobs, deadline).await.err());
        sweep.errors.extend(Box::pin(retention::enforce(&self.ops, &self.store, deadline)).await.err());
        sweep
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

    /// The age of the oldest pending delivery, and how many destinations are stopped.
    async fn measure(&self) -> Result<(Duration, usize)> {
        let age = backlog::beat(&self.config, &self.store).await?;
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
