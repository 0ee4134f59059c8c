//! Changes to many events.

use std::time::Duration;

use landfall_admin::jobs::{self, Bulk};
use landfall_admin::selection::Selection;
use landfall_admin::views::{Affected, JobKind, JobRow, TallyRow};
use landfall_admin::{Error, Result};
use landfall_gateway::jobs::Task;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::events::ReplayOptions;
use super::input::{Nothing, Paging};
use super::operations::Json;
use crate::site::Console;

/// How long a preview counts for.
const TIME_LIMIT: Duration = Duration::from_secs(8);

/// A change to the events that match a filter.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobRequest {
    /// What to do to each.
    kind: JobKind,
    /// Which events. An erasure needs at least one filter, and indexing takes only `source` and `since`.
    filter: Selection,
    /// For a replay: which deliveries, and how.
    #[serde(default)]
    replay: ReplayOptions,
    /// At most this many events.
    limit: Option<u32>,
}

async fn bulk(console: &Console, JobRequest { kind, filter, replay, limit }: JobRequest) -> Result<Bulk> {
    let task = match kind {
        JobKind::Replay => Task::Replay(replay.into()),
        _ if replay != ReplayOptions::default() => return Err(Error::Refused("only a replay takes replay".into())),
        JobKind::Dismiss => Task::Dismiss,
        JobKind::Erase => Task::Erase,
        JobKind::Index => Task::Index,
    };
    Bulk::new(&console.session, task, &filter, limit.map(|limit| limit as usize), console.session.now()).await
}

/// A job that has just been started.
#[derive(Serialize, JsonSchema)]
pub struct Started {
    #[serde(flatten)]
    job: JobRow,
    /// Why it may miss events.
    warnings: Vec<String>,
}

pub async fn start(console: Console, []: [String; 0], asked: JobRequest) -> Result<Json<Started, 202>> {
    let bulk = bulk(&console, asked).await?;
    let warnings = bulk.gaps.clone();
    Ok(Json(Started { job: JobRow::of(&console.start(bulk, None).await?), warnings }))
}

/// What a job would take.
#[derive(Serialize, JsonSchema)]
pub struct Preview {
    #[serde(flatten)]
    tally: TallyRow,
    /// Whether all were counted. If not, there are at least so many.
    is_whole: bool,
    /// Why it may miss events.
    warnings: Vec<String>,
}

pub async fn preview(console: Console, []: [String; 0], asked: JobRequest) -> Result<Json<Preview>> {
    let bulk = bulk(&console, asked).await?;
    let (tally, is_whole) = bulk.preview(&console.session, None, TIME_LIMIT, |_| Ok(())).await?;
    Ok(Json(Preview { tally: TallyRow::of(&tally), is_whole, warnings: bulk.gaps }))
}

/// Some of the jobs.
#[derive(Serialize, JsonSchema)]
pub struct JobPage {
    /// They are newest first.
    jobs: Vec<JobRow>,
    /// The cursor of the next page, if there is one.
    next: Option<String>,
}

pub async fn list(console: Console, []: [String; 0], Paging { cursor, limit }: Paging) -> Result<Json<JobPage>> {
    let (found, next) = jobs::page(&console.session, cursor.as_deref(), limit.0).await?;
    Ok(Json(JobPage { jobs: found.iter().map(JobRow::of).collect(), next }))
}

pub async fn show(console: Console, [id]: [String; 1], _: Nothing) -> Result<Json<JobRow>> {
    Ok(Json(JobRow::of(&jobs::get(&console.session, &id).await?)))
}

pub async fn cancel(console: Console, [id]: [String; 1], _: Nothing) -> Result<Json<JobRow>> {
    Ok(Json(JobRow::of(&jobs::cancel(&console.session, &id).await?)))
}

#[derive(Deserialize, JsonSchema)]
pub struct TakenListing {
    /// The `next` of the page before.
    cursor: Option<String>,
}

/// Some of the events that a job has taken.
#[derive(Serialize, JsonSchema)]
pub struct TakenPage {
    /// They are in the order in which it took them.
    events: Vec<Affected>,
    /// The cursor of the next page. While the job runs there always is one.
    next: Option<String>,
}

pub async fn events(
    console: Console,
    [id]: [String; 1],
    TakenListing { cursor }: TakenListing,
) -> Result<Json<TakenPage>> {
    let page = cursor.map_or(Ok(0), |cursor| cursor.parse());
    let page: u32 = page.map_err(|_| Error::bad_cursor())?;
    let job = jobs::get(&console.session, &id).await?;
    let next = page.saturating_add(1).min(job.pages);
    let next = (next < job.pages || !job.state.has_ended()).then(|| next.to_string());
    Ok(Json(TakenPage { events: jobs::events(&console.session, &job, page).await?, next }))
}
