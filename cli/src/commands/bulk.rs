//! What the commands share that change many events: the dry run, the question, the job and its rows.

use std::io;
use std::time::Duration;

use anyhow::{Result, bail};
use landfall_admin::Session;
use landfall_admin::jobs::{self, Bulk};
use landfall_admin::views::{Affected, JobKind, JobRow};
use landfall_core::printable::count;
use landfall_gateway::jobs::{Job, JobState, Tally};

use crate::output::{Table, note, report, warn};
use crate::progress::Progress;
use crate::prompt::confirm;

/// With no terminal for a bar, a line tells of the progress this often.
const PROGRESS_EVERY: Duration = Duration::from_secs(5);
/// A job that has not moved for this long is worth a word.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(clap::Args)]
pub struct Change {
    /// Only show what would be done
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    pub yes: bool,
    /// Start the job and print its id, without waiting for its end
    #[arg(long, conflicts_with = "dry_run")]
    pub detach: bool,
}

/// The events that a command has taken, or would.
pub struct Rows(Table<4>);

impl Rows {
    fn new(kind: JobKind, json: bool) -> Self {
        let destinations = match kind {
            JobKind::Replay | JobKind::Dismiss => "TO",
            JobKind::Erase => "STOPS DELIVERY TO",
            JobKind::Index => "",
        };
        Self(Table::new(json, ["SOURCE", "TYPE", "ID", destinations]))
    }

    fn add(&mut self, row: &Affected) -> io::Result<()> {
        self.0.row(row, [&row.source, &row.event_type, &row.id, &row.destinations.join(", ")])
    }

    /// Prints the only row, and says what was done.
    pub fn of_one(kind: JobKind, row: &Affected, json: bool) -> Result<()> {
        let mut rows = Self::new(kind, json);
        rows.add(row)?;
        rows.0.flush()?;
        conclude(kind, 1, row.dry_run);
        Ok(())
    }
}

fn events(number: usize) -> String {
    count(number, "event", "events")
}

fn conclude(kind: JobKind, number: usize, dry_run: bool) {
    let [name, .., done] = kind.words();
    note(&if dry_run { format!("Would {name} {}.", events(number)) } else { format!("{done} {}.", events(number)) });
}

/// Shows `bulk` or carries it out, and gives what it took. None if its job goes on without this command.
///
/// `more` ends the question that the owner is asked, after the number of events.
pub async fn run(
    session: &Session,
    bulk: Bulk,
    change: &Change,
    json: bool,
    more: impl Fn(&Tally) -> String,
) -> Result<Option<Tally>> {
    let (kind, [_, verb, _, done]) = (bulk.kind(), bulk.kind().words());
    warn(&bulk.gaps);
    let (mut rows, bar) = (Rows::new(kind, json), Progress::start("Counting", None));
    let show = |row: Affected| {
        bar.advance(1);
        if change.dry_run {
            rows.add(&row)?;
        }
        Ok(())
    };
    // With no question to ask, it is enough to know that there is work.
    let most = (change.yes && !change.dry_run).then_some(1);
    let (tally, _) = bulk.preview(session, most, Duration::MAX, show).await?;
    drop(bar);
    if change.dry_run || tally.events == 0 {
        rows.0.flush()?;
        conclude(kind, tally.events, change.dry_run);
        return Ok(Some(tally));
    }
    if !change.yes {
        confirm(&format!("{verb} {}{}?", events(tally.events), more(&tally)), &done.to_lowercase())?;
    }
    let job = bulk.start(session, (!change.yes).then_some(tally.events)).await?;
    if !change.detach {
        return follow(session, job, json).await.map(Some);
    }
    let wait = session.command(&format!("jobs wait {}", job.id));
    report(json, &JobRow::of(&job), &job.id)?;
    note(&match session.home.is_idle()? {
        true => format!("The job runs once the gateway does, or with: {wait}"),
        false => format!("The job has started. To follow it: {wait}"),
    });
    Ok(None)
}

/// Prints the events that `job` takes until it ends. It fails unless the job is done.
pub async fn follow(session: &Session, job: Job, json: bool) -> Result<Tally> {
    let (id, kind) = (job.id.clone(), JobKind::of(&job.task));
    let job = tokio::select! {
        job = print_rows(session, job, json) => job,
        _ = tokio::signal::ctrl_c() => Err(anyhow::anyhow!("interrupted")),
    };
    let [wait, cancel] = ["wait", "cancel"].map(|verb| session.command(&format!("jobs {verb} {id}")));
    let job = match job {
        Ok(job) => job,
        Err(error) => bail!("{error:#}. The job has not ended: follow it with `{wait}`, or stop it with `{cancel}`"),
    };
    conclude(kind, job.tally.events, false);
    if job.tally.unreadable > 0 {
        note(&format!("warning: passed over {} that could not be read", events(job.tally.unreadable)));
    }
    match (job.state, job.error) {
        (JobState::Done, _) => Ok(job.tally),
        (_, Some(error)) => bail!("the job {id} has failed, and the rest are as they were: {error}"),
        _ => bail!("the job {id} was cancelled, and the rest are as they were"),
    }
}

async fn print_rows(session: &Session, mut job: Job, json: bool) -> Result<Job> {
    let kind = JobKind::of(&job.task);
    let (mut rows, bar) = (Rows::new(kind, json), Progress::start(kind.words()[2], job.total));
    let (mut printed, mut told_at, mut complaint) = (0, session.now(), None);
    loop {
        for page in printed..job.pages {
            let taken = jobs::events(session, &job, page).await?;
            bar.advance(taken.len());
            // A reader that goes away must not cut real work short.
            _ = taken.iter().try_for_each(|row| rows.add(row));
        }
        printed = job.pages;
        _ = rows.0.flush();
        if job.state.has_ended() {
            return Ok(job);
        }
        let stalled = (job.changed_at + PATIENCE < session.now())
            .then(|| format!("the job waits for the processor; see: {}", session.command("doctor")));
        let trouble = job.error.as_ref().map(|error| format!("the job will try again after: {error}")).or(stalled);
        if let Some(trouble) = trouble.filter(|trouble| complaint.as_ref() != Some(trouble)) {
            note(&format!("note: {}", complaint.insert(trouble)));
        }
        if !bar.is_shown() && told_at + PROGRESS_EVERY < session.now() {
            told_at = session.now();
            note(&format!(
                "{}{}",
                job.tally.events,
                job.total.map_or(" so far".into(), |total| format!(" of {total}"))
            ));
        }
        job = jobs::follow(session, &job.id).await?;
    }
}
