//! Changes to many events, as jobs that any process can carry on with.
//!
//! A job is an item in the table. Whoever holds its lease takes a *turn*: it goes through the matching events in the
//! order of their receipt, a batch at a time. Each batch is written down before it is changed, so that after a crash
//! the next turn does that batch again, and no other. On a stack the processor takes the turns, on the slow lane.

mod job;
mod tally;
mod task;
mod turn;
mod walk;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use landfall_core::Time;

pub use job::{Job, JobState, Taken};
pub use tally::Tally;
pub use task::Task;
pub use walk::Walk;

use crate::Services;
use crate::ops::{Filter, Operations};
use crate::ports::{JOB_ID, Queue, Wakeup};
use crate::store::Store;
use turn::Turn;

/// A turn on the queue ends after this long or so many events, and goes behind the deliveries that it has started.
const TURN: (Duration, usize) = (Duration::from_secs(10), 2500);
/// How long a job's own message has before the sweeper sends another.
const GRACE: Duration = Duration::from_secs(60);

/// Starts jobs, carries them on and reads them.
pub struct Jobs {
    ops: Operations,
    store: Arc<Store>,
    queue: Arc<dyn Queue>,
}

/// What a job is asked to do.
pub struct Request {
    /// What it does to each event.
    pub task: Task,
    /// Which events it looks at.
    pub filter: Filter,
    /// The most that it takes.
    pub most: Option<usize>,
    /// How many it is expected to take, if they were counted.
    pub total: Option<usize>,
    /// Who asks.
    pub actor: String,
    /// Its filters, in words that quote no event.
    pub about: String,
}

impl Jobs {
    /// The jobs on the table of `services`.
    pub fn new(services: &Services) -> Self {
        Self { ops: Operations::new(services), store: services.store.clone(), queue: services.queue.clone() }
    }

    /// An id that sorts by its time.
    pub fn new_id(&self) -> String {
        format!("{:011x}{}", self.store.now().0, self.store.rng.token())[..JOB_ID].into()
    }

    /// Stores a job with this `id`, and sends its message.
    pub async fn start(&self, id: String, request: Request) -> Result<Job> {
        let Request { task, filter, most, total, actor, about } = request;
        let job = Job { most, total, actor, about, ..Job::new(id, task, filter, self.store.now()) };
        self.store.create_job(&job.id, &job).await?;
        self.queue.enqueue(&Wakeup::of_job(&job.id)?).await;
        Ok(job)
    }

    /// The job with this id.
    pub async fn get(&self, id: &str) -> Result<Option<Job>> {
        if id.len() != JOB_ID {
            return Ok(None);
        }
        Ok(self.store.job(id).await?.map(|saved| saved.value))
    }

    /// The newest `most` jobs, or those that were started before the one with the id `before`.
    pub async fn list(&self, before: Option<&str>, most: usize) -> Result<Vec<Job>> {
        self.store.jobs(before.unwrap_or("~"), most).await
    }

    /// The jobs that have not ended, oldest first.
    pub async fn open(&self) -> Result<Vec<Job>> {
        let mut open = Vec::new();
        for id in self.store.open_jobs().await? {
            open.extend(self.get(&id).await?.filter(|job| !job.state.has_ended()));
        }
        Ok(open)
    }

    /// The events on one of the [pages](Job::pages) of the job with this id.
    pub async fn page(&self, id: &str, number: u32) -> Result<Vec<Taken>> {
        self.store.job_page(id, number).await
    }

    /// Has the job end after the batch that it is at. What it has done stays done.
    pub async fn cancel(&self, id: &str) -> Result<Option<Job>> {
        let Some(mut saved) = self.store.job::<Job>(id).await? else { return Ok(None) };
        let cancel = |job: &mut Job| {
            job.is_cancelled = true;
            !job.state.has_ended()
        };
        self.store.change_job(&mut saved, cancel).await?;
        self.advance(id, Duration::ZERO, 0).await?;
        self.get(id).await
    }

    /// Takes a turn of about `time_limit` or `most` events, unless another process is at it or the job has ended. Says
    /// whether it did and another turn can follow at once. What fails in the work itself is noted in the job.
    pub async fn advance(&self, id: &str, time_limit: Duration, most: usize) -> Result<bool> {
        match Turn::begin(&self.ops, &self.store, id).await? {
            Some(turn) => turn.run(self.store.now() + time_limit, most).await,
            None => Ok(false),
        }
    }

    /// What a job's message asks for.
    pub(crate) async fn take_turn(&self, id: &str) -> Result<()> {
        if self.advance(id, TURN.0, TURN.1).await? {
            self.queue.enqueue(&Wakeup::of_job(id)?).await;
        }
        Ok(())
    }

    /// Sends a message for each job that nobody works on, which makes a lost one harmless. Counts the messages.
    pub(crate) async fn wake_stalled(&self) -> Result<usize> {
        let (now, mut woken) = (self.store.now(), 0);
        // A command has no other way to reach `dev`.
        let idle_since = if self.store.is_alone() { Time::END } else { now - GRACE };
        for id in self.store.open_jobs().await? {
            match self.get(&id).await?.filter(|job| !job.state.has_ended()) {
                None => self.store.close_job(&id).await?,
                Some(job) if job.is_leased(now) || job.changed_at > idle_since => {}
                Some(_) => {
                    self.queue.send(&Wakeup::of_job(&id)?).await?;
                    woken += 1;
                }
            }
        }
        Ok(woken)
    }
}
