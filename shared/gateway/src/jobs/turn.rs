//! One process's turn at a job, from taking its lease to giving that up.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use landfall_core::Time;
use landfall_core::delivery::Lease;
use landfall_core::report::snippet;

use super::task::Changed;
use super::{Job, JobState, Taken, Task, Walk};
use crate::ops::{Choice, Filter, Operations, Replay};
use crate::store::Store;
use crate::store::jobs::Saved;

/// Renewed with each batch. A turn that outlasts it is taken over, which is safe.
const LEASE: Duration = Duration::from_secs(30);
/// How long a batch is looked for, where few events match.
const SEARCH_TIME: Duration = Duration::from_secs(5);
/// So many turns in a row that get nowhere fail a job.
const MOST_TRIES: u8 = 10;
/// In bytes of ids, types and names. As JSON they may take six times that of an item's 400 KB.
const PAGE: usize = 48 * 1024;

#[derive(Debug, thiserror::Error)]
#[error("another process has taken the job over")]
struct TakenOver;

pub(super) struct Turn<'a> {
    ops: &'a Operations,
    store: &'a Store,
    saved: Saved<Job>,
    token: String,
}

impl<'a> Turn<'a> {
    /// None if the job has ended, or another process is at it.
    pub async fn begin(ops: &'a Operations, store: &'a Store, id: &str) -> Result<Option<Self>> {
        let Some(mut saved) = store.job::<Job>(id).await? else { return Ok(None) };
        let (token, now) = (store.rng.token(), store.now());
        let take = |job: &mut Job| {
            let is_free = !job.state.has_ended() && !job.is_leased(now);
            // A clock that is ahead must not let a batch that is done again be sent again.
            if let Task::Replay(Replay { counted_at, .. }) = &mut job.task {
                *counted_at = Some(counted_at.map_or(now, |at| at.min(now)));
            }
            job.lease = Some(Lease { token: token.clone(), since: now, until: now + LEASE });
            (job.state, job.turns, job.tries) = (JobState::Running, job.turns + 1, job.tries.saturating_add(1));
            is_free
        };
        Ok(store.change_job(&mut saved, take).await?.then_some(Self { ops, store, saved, token }))
    }

    /// Works until `deadline`, or until it has taken `most` events. Says whether another turn can follow at once.
    pub async fn run(mut self, deadline: Time, most: usize) -> Result<bool> {
        let worked = match self.job().tries {
            tries if tries > MOST_TRIES => self.end(JobState::Failed).await,
            _ => self.work(deadline, most).await,
        };
        let error = match worked {
            Err(error) if error.is::<TakenOver>() => return Ok(false),
            _ if self.job().state.has_ended() => return Ok(false),
            result => result.err().map(|error| snippet(&format!("{error:#}"))),
        };
        if let Some(error) = &error {
            tracing::warn!(job = self.job().id, error, "a job's turn failed");
        }
        let release = |job: &mut Job| (job.lease, job.error) = (None, error.clone());
        match self.save(release).await {
            Err(error) if error.is::<TakenOver>() => Ok(false),
            saved => saved.map(|()| error.is_none()),
        }
    }

    fn job(&self) -> &Job {
        &self.saved.value
    }

    /// Stores a change and renews the lease. A cancellation shows afterwards.
    async fn save(&mut self, edit: impl Fn(&mut Job)) -> Result<()> {
        let (token, now) = (&self.token, self.store.now());
        let change = |job: &mut Job| {
            let Some(lease) = job.lease.as_mut().filter(|lease| lease.token == *token) else { return false };
            (lease.until, job.changed_at) = (now + LEASE, now);
            edit(job);
            true
        };
        ensure!(self.store.change_job(&mut self.saved, change).await?, TakenOver);
        Ok(())
    }

    async fn work(&mut self, deadline: Time, most: usize) -> Result<()> {
        let Job { task, filter, position, tally, most: limit, .. } = self.job().clone();
        if let Some(filter) = filter {
            self.repeat_batch(&task, &filter).await?;
            let (mut walk, enough) = (Walk::new(self.ops, &task, &filter, limit), tally.events.saturating_add(most));
            (walk.position, walk.tally) = (position, tally);
            while !walk.has_ended() && !self.job().is_cancelled {
                let choices = walk.next(self.store.now() + SEARCH_TIME).await?;
                self.change_batch(&task, &filter, &mut walk, choices).await?;
                if !walk.has_ended() && (self.store.now() >= deadline || walk.tally.events >= enough) {
                    return Ok(());
                }
            }
            if matches!(task, Task::Index) && walk.has_ended() && limit.is_none() {
                self.ops.note_indexing(&filter).await?;
            }
            let is_cancelled = !walk.has_ended();
            self.save(|job| (job.filter, job.is_cancelled) = (None, is_cancelled)).await?;
        }
        if matches!(task, Task::Erase) {
            self.ops.compact().await?;
        }
        self.end(if self.job().is_cancelled { JobState::Cancelled } else { JobState::Done }).await
    }

    /// Writes the batch down, changes it, and corrects what was written by what has come of it.
    async fn change_batch(
        &mut self,
        task: &Task,
        filter: &Filter,
        walk: &mut Walk<'_>,
        choices: Vec<Choice>,
    ) -> Result<()> {
        let (Job { id, pages: first, turns, .. }, pages) = (self.job().clone(), paginate(&choices));
        let numbered = || (first..).zip(&pages);
        try_join_all(numbered().map(|(number, rows)| self.store.put_job_page(&id, number, turns, rows))).await?;
        let (position, tally) = (walk.position, walk.tally.clone().without_quotes());
        self.save(|job| {
            (job.position, job.tally, job.tries) = (position, tally.clone(), 1);
            job.written_pages = first + pages.len() as u32;
        })
        .await?;
        if choices.is_empty() {
            return Ok(());
        }
        let mut changed = task.apply(self.ops, filter, choices).await?;
        for (number, rows) in numbered() {
            let done = correct(rows, &mut changed);
            if done != *rows {
                walk.tally.events -= rows.len() - done.len();
                self.store.put_job_page(&id, number, turns, &done).await?;
            }
        }
        self.save(|job| (job.pages, job.tally.events) = (job.written_pages, walk.tally.events)).await
    }

    /// Does again the batch that an earlier turn wrote down and may not have finished.
    async fn repeat_batch(&mut self, task: &Task, filter: &Filter) -> Result<()> {
        let Job { id, pages, written_pages, .. } = self.job().clone();
        for number in pages..written_pages {
            let rows: Vec<Taken> = self.store.job_page(&id, number).await?;
            let choose = async |row: &Taken| match self.store.load_readable(&row.key).await? {
                Some(record) => task.choose(self.ops, filter, record).await.map(Some),
                None => Ok(None),
            };
            let mut choices = Vec::new();
            for rows in rows.chunks(32) {
                choices.extend(try_join_all(rows.iter().map(choose)).await?.into_iter().flatten());
            }
            // An erased event may have objects left.
            choices.retain(|choice| task.takes(self.ops, choice) || matches!(task, Task::Erase));
            task.apply(self.ops, filter, choices).await?;
            self.save(|job| job.pages = number + 1).await?;
        }
        Ok(())
    }

    async fn end(&mut self, state: JobState) -> Result<()> {
        self.save(|job| {
            (job.state, job.lease, job.filter) = (state, None, None);
            let crashes = || "its turns were cut short, again and again".into();
            job.error = (state == JobState::Failed).then(|| job.error.take().unwrap_or_else(crashes));
        })
        .await?;
        let Job { id, tally, error, .. } = self.job();
        tracing::info!(job = id, events = tally.events, error, "job {}", format!("{state:?}").to_lowercase());
        self.store.close_job(id).await
    }
}

fn paginate(choices: &[Choice]) -> Vec<Vec<Taken>> {
    let (mut pages, mut size) = (Vec::<Vec<Taken>>::new(), usize::MAX);
    for row in choices.iter().map(Taken::from) {
        let own = 32 + row.id.len() + row.event_type.len() + row.destinations.iter().map(String::len).sum::<usize>();
        size = size.saturating_add(own);
        match pages.last_mut() {
            Some(page) if size <= PAGE => page.push(row),
            _ => {
                pages.push(vec![row]);
                size = own;
            }
        }
    }
    pages
}

/// Those of `rows` that have been `changed`, each with the destinations that were.
fn correct(rows: &[Taken], changed: &mut Changed) -> Vec<Taken> {
    rows.iter().filter_map(|row| Some(Taken { destinations: changed.remove(&row.key)?, ..row.clone() })).collect()
}
