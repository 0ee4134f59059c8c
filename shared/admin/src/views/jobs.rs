//! Jobs, and what they take.

use std::collections::BTreeMap;

use landfall_gateway::jobs::{Job, JobState, Tally, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rfc3339;

/// What a job does to each event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobKind {
    /// Starts its deliveries again.
    Replay,
    /// Ends its failed and pending deliveries.
    Dismiss,
    /// Erases it.
    Erase,
    /// Has it found by its source's keys.
    Index,
}

impl JobKind {
    /// The kind of `task`.
    pub fn of(task: &Task) -> Self {
        match task {
            Task::Replay(_) => Self::Replay,
            Task::Dismiss => Self::Dismiss,
            Task::Erase => Self::Erase,
            Task::Index => Self::Index,
        }
    }

    /// Its name, and its verb as a heading, in progress and when it is done.
    pub fn words(self) -> [&'static str; 4] {
        match self {
            Self::Replay => ["replay", "Replay", "Replaying", "Replayed"],
            Self::Dismiss => ["dismiss", "Dismiss", "Dismissing", "Dismissed"],
            Self::Erase => ["erase", "Erase", "Erasing", "Erased"],
            Self::Index => ["index", "Index", "Indexing", "Indexed"],
        }
    }

    /// The name that commands use.
    pub fn name(self) -> &'static str {
        self.words()[0]
    }
}

/// How far a job is.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobStatus {
    /// It has not begun.
    Queued,
    /// It has.
    Running,
    /// It ends after the batch that it is at.
    Cancelling,
    /// It has taken every event that it was to.
    Done,
    /// Somebody has stopped it.
    Cancelled,
    /// It got no further, for the reason in `error`.
    Failed,
}

impl JobStatus {
    /// The name that commands use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Cancelling => "cancelling",
            Self::Done => "done",
            Self::Cancelled => "cancelled",
            Self::Failed => "failed",
        }
    }
}

/// A change to many events, as `jobs list` gives it.
#[derive(Serialize, JsonSchema)]
pub struct JobRow {
    /// Its id.
    pub id: String,
    /// What it does.
    pub kind: JobKind,
    /// Its filters, with a hash for each value from a body.
    pub filters: String,
    /// How far it is.
    pub state: JobStatus,
    /// Who started it.
    pub actor: String,
    /// When.
    pub created_at: Rfc3339,
    /// When it last moved.
    pub changed_at: Rfc3339,
    /// How many events it was expected to take, if they were counted.
    pub total: Option<usize>,
    /// What it has taken so far.
    #[serde(flatten)]
    pub tally: TallyRow,
    /// Why it has failed, or why its last turn did.
    pub error: Option<String>,
}

/// What a change to many events takes.
#[derive(Serialize, JsonSchema)]
pub struct TallyRow {
    /// The events that were looked at.
    pub matched: usize,
    /// Those of them that are taken.
    pub events: usize,
    /// Their deliveries that are started or ended, by destination.
    pub deliveries: BTreeMap<String, usize>,
    /// The events that could not be read, and were passed over.
    pub unreadable: usize,
    /// The deliveries that a replay leaves out.
    pub left_out: Vec<LeftOutRow>,
}

/// Deliveries that a replay leaves out for one reason.
#[derive(Serialize, JsonSchema)]
pub struct LeftOutRow {
    /// Their destination.
    pub destination: String,
    /// Why.
    pub reason: String,
    /// How many.
    pub count: usize,
}

impl TallyRow {
    /// The row of `tally`.
    pub fn of(tally: &Tally) -> Self {
        let Tally { matched, events, deliveries, unreadable, left_out, .. } = tally.clone();
        let left_out = left_out.into_iter();
        let left_out =
            left_out.map(|(destination, why, count)| LeftOutRow { destination, reason: why.to_string(), count });
        Self { matched, events, deliveries, unreadable, left_out: left_out.collect() }
    }
}

impl JobRow {
    /// The row of `job`.
    pub fn of(job: &Job) -> Self {
        Self {
            id: job.id.clone(),
            kind: JobKind::of(&job.task),
            filters: job.about.clone(),
            state: match job.state {
                JobState::Done => JobStatus::Done,
                JobState::Cancelled => JobStatus::Cancelled,
                JobState::Failed => JobStatus::Failed,
                _ if job.is_cancelled => JobStatus::Cancelling,
                JobState::Queued => JobStatus::Queued,
                JobState::Running => JobStatus::Running,
            },
            actor: job.actor.clone(),
            created_at: Rfc3339(job.created_at),
            changed_at: Rfc3339(job.changed_at),
            total: job.total,
            tally: TallyRow::of(&job.tally),
            error: job.error.clone(),
        }
    }
}
