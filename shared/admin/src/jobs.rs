//! Changing the events that match a selection: counting them, starting the job, and following it.

use std::time::Duration;

use landfall_core::Time;
use landfall_core::delivery::State;
use landfall_gateway::jobs::{Job, Request, Tally, Task, Walk};
use landfall_gateway::ops::{Filter, Replay};

use crate::error::require;
use crate::selection::{Resolved, Selection, is_hex};
use crate::views::{Affected, JobKind};
use crate::{Error, Result, Session, audit};

/// How often a job that another process works on is read.
const POLL: Duration = Duration::from_millis(250);
/// How long a turn in this process lasts, and so how often its progress shows.
const TURN: Duration = Duration::from_secs(1);

/// A change to many events, which has been checked and not begun.
pub struct Bulk {
    task: Task,
    filter: Filter,
    most: Option<usize>,
    about: String,
    /// Why it may miss events.
    pub gaps: Vec<String>,
}

impl Bulk {
    /// `task` for up to `most` events of `selection`. Whatever arrives or fails after `as_of` is left alone.
    pub async fn new(
        session: &Session,
        mut task: Task,
        selection: &Selection,
        most: Option<usize>,
        as_of: Time,
    ) -> Result<Self> {
        session.require_operator()?;
        let (Resolved { filter, mut gaps }, mut about) = (selection.resolve(session).await?, selection.describe());
        match &mut task {
            Task::Replay(replay) => {
                if let Some(name) = &selection.destination {
                    session.destination(Some(name), |_| true)?;
                }
                (replay.destination, replay.counted_at) = (selection.destination.clone(), Some(as_of));
                crate::replay::check(replay)?;
                about = [about, flags(replay)].into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(", ");
            }
            Task::Dismiss => {
                let can_end = filter.state.is_none_or(|state| matches!(state, State::Failed | State::Pending));
                require!(can_end, "only a failed or pending delivery can be dismissed");
            }
            Task::Erase => {
                require!(!about.is_empty(), "an erasure needs a filter, such as a key or a source");
                let spills = crate::spill::waiting(session).await?.into_iter();
                let spills = spills.filter(|spill| filter.source.as_ref().is_none_or(|source| *source == spill.source));
                gaps.extend(spills.map(|spill| format!("{}. To fix it, {}", spill.detail, spill.fix)));
                // It would look complete, and not be.
                require!(gaps.is_empty(), "an erasure could miss events: {}", gaps.join("; "));
            }
            Task::Index => check_indexing(session, selection)?,
        }
        about = if about.is_empty() { "all events".into() } else { about };
        // A replay says which deliveries it leaves out for this.
        let failed_by = (!matches!(task, Task::Replay(_))).then_some(as_of);
        Ok(Self { task, filter: Filter { failed_by, ..filter.up_to(as_of) }, most, about, gaps })
    }

    /// What it does.
    pub fn kind(&self) -> JobKind {
        JobKind::of(&self.task)
    }

    /// Goes through up to `most` events that it would take, for at most about `time_limit`, and gives each to `show`.
    /// Also says whether that was all.
    pub async fn preview(
        &self,
        session: &Session,
        most: Option<usize>,
        time_limit: Duration,
        mut show: impl FnMut(Affected) -> anyhow::Result<()>,
    ) -> Result<(Tally, bool)> {
        let most = most.into_iter().chain(self.most).min();
        let (mut walk, deadline) =
            (Walk::new(&session.ops, &self.task, &self.filter, most), session.now() + time_limit);
        while !walk.has_ended() && session.now() < deadline {
            for choice in walk.next(deadline.min(session.now() + TURN)).await? {
                show(Affected::new(choice.record.event, choice.destinations, true))?;
            }
        }
        let is_whole = walk.has_ended();
        if matches!(self.task, Task::Index) && is_whole && walk.tally.events == 0 {
            // No job will be started to note it.
            session.ops.note_indexing(&self.filter).await?;
        }
        Ok((walk.tally, is_whole))
    }

    /// Starts its job. It takes no more events than `counted`, if the owner was shown that number.
    pub async fn start(self, session: &Session, counted: Option<usize>) -> Result<Job> {
        let (id, kind, Self { task, filter, most, about, .. }) = (session.jobs.new_id(), self.kind(), self);
        audit::record(session, kind.name(), &format!("{about} (job {id})")).await?;
        let (actor, most) = (audit::actor_name(session).await?, most.into_iter().chain(counted).min());
        Ok(session.jobs.start(id, Request { task, filter, most, total: counted, actor, about }).await?)
    }
}

fn flags(replay: &Replay) -> String {
    let &Replay { force, missing, new_id, send_stale, waiting, .. } = replay;
    let all =
        [(force, "force"), (missing, "missing"), (new_id, "new id"), (send_stale, "send stale"), (waiting, "waiting")];
    all.into_iter().filter_map(|(is_set, name)| is_set.then_some(name)).collect::<Vec<_>>().join(", ")
}

/// Whether a source is indexed is told by its oldest event, so an indexing may leave out only older ones.
fn check_indexing(session: &Session, selection: &Selection) -> Result<()> {
    let rest = Selection { source: None, since: None, ..selection.clone() };
    require!(rest.describe().is_empty(), "indexing takes only the filters source and since");
    let named = selection.source.as_deref().map(|name| session.source(name)).transpose()?;
    let has_keys = named.map_or(session.config.sources.values().any(|it| it.keys.is_some()), |it| it.keys.is_some());
    let which = selection.source.as_ref().map_or("no source has".into(), |name| format!("{name} has no"));
    require!(
        has_keys,
        "{which} keys, so there is nothing to index; add keys = {{ … }} and {}",
        session.home.redeploy()
    );
    Ok(())
}

/// The job with this id.
pub async fn get(session: &Session, id: &str) -> Result<Job> {
    let missing = || Error::NotFound(format!("there is no job {id:?}; see: {}", session.command("jobs list")));
    session.jobs.get(id.trim()).await?.ok_or_else(missing)
}

/// Up to `size` jobs, newest first, from the `cursor` of an earlier page. Also the cursor of the next, if any.
pub async fn page(session: &Session, cursor: Option<&str>, size: usize) -> Result<(Vec<Job>, Option<String>)> {
    if cursor.is_some_and(|id| !is_hex(id, 16)) {
        return Err(Error::bad_cursor());
    }
    let mut jobs = session.jobs.list(cursor, size + 1).await?;
    let next = (jobs.len() > size).then(|| jobs.pop()).and_then(|_| Some(jobs.last()?.id.clone()));
    Ok((jobs, next))
}

/// The jobs that have not ended, oldest first.
pub async fn open(session: &Session) -> Result<Vec<Job>> {
    Ok(session.jobs.open().await?)
}

/// The events on one of `job`'s [pages](Job::pages). A later page has none yet.
pub async fn events(session: &Session, job: &Job, page: u32) -> Result<Vec<Affected>> {
    let taken = if page < job.pages { session.jobs.page(&job.id, page).await? } else { Vec::new() };
    Ok(taken.into_iter().map(Affected::of).collect())
}

/// Has a job end after the batch that it is at. What it has done stays done.
pub async fn cancel(session: &Session, id: &str) -> Result<Job> {
    let job = get(session, id).await?;
    require!(!job.state.has_ended(), "the job {} has ended already", job.id);
    audit::record(session, "cancel", &format!("job {}", job.id)).await?;
    Ok(session.jobs.cancel(&job.id).await?.unwrap_or(job))
}

/// The job after a moment's progress. On local data this process does the work, unless `dev` is at it.
pub async fn follow(session: &Session, id: &str) -> Result<Job> {
    let goes_on = !session.is_stack() && session.jobs.advance(id, TURN, usize::MAX).await?;
    let job = get(session, id).await?;
    if !goes_on && !job.state.has_ended() {
        // So that its tries are not all used up within a passing fault.
        tokio::time::sleep(if job.error.is_some() { TURN } else { POLL }).await;
    }
    Ok(job)
}

/// Follows the job with this id to its end.
pub async fn finish(session: &Session, id: &str) -> Result<Job> {
    loop {
        let job = follow(session, id).await?;
        if job.state.has_ended() {
            return Ok(job);
        }
    }
}
