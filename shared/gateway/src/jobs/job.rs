//! A job, as it is stored.

use landfall_core::delivery::Lease;
use landfall_core::{EventKey, Time};
use serde::{Deserialize, Serialize};

use super::walk::Position;
use super::{Tally, Task};
use crate::ops::{Choice, Filter};

/// How far a job is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    /// It has had no turn yet.
    Queued,
    /// It has begun.
    Running,
    /// It has taken every event that it was to.
    Done,
    /// Somebody has stopped it.
    Cancelled,
    /// Several turns in a row have come to nothing.
    Failed,
}

impl JobState {
    /// Whether nothing more will be done.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// A change to many events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// Its id.
    pub id: String,
    /// What it does to each event.
    pub task: Task,
    /// Its filters, in words that quote no event.
    pub about: String,
    /// Who started it.
    pub actor: String,
    /// When.
    pub created_at: Time,
    /// When it last moved.
    pub changed_at: Time,
    /// How far it is.
    pub state: JobState,
    /// Whether it is to end after the batch that it is at.
    pub is_cancelled: bool,
    /// How many events it was expected to take, if they were counted.
    pub total: Option<usize>,
    /// What it has taken, and what it has left out.
    pub tally: Tally,
    /// Why its last turn failed.
    pub error: Option<String>,
    /// How many pages list the events that it has changed.
    pub pages: u32,
    /// Those, and the pages of the batch that is being changed.
    pub(super) written_pages: u32,
    /// Dropped once nothing is left to look at, since it may hold a text that is being erased.
    pub(super) filter: Option<Filter>,
    pub(super) position: Position,
    pub(super) most: Option<usize>,
    /// The turns that have begun.
    pub(super) turns: u32,
    /// Those that have begun since it last got further.
    pub(super) tries: u8,
    pub(super) lease: Option<Lease>,
}

impl Job {
    pub(super) fn new(id: String, task: Task, filter: Filter, now: Time) -> Self {
        Self {
            id,
            task,
            about: String::new(),
            actor: String::new(),
            created_at: now,
            changed_at: now,
            state: JobState::Queued,
            is_cancelled: false,
            total: None,
            tally: Tally::default(),
            error: None,
            pages: 0,
            written_pages: 0,
            filter: Some(filter),
            position: Position::default(),
            most: None,
            turns: 0,
            tries: 0,
            lease: None,
        }
    }

    /// Whether a process is taking a turn.
    pub fn is_leased(&self, now: Time) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.is_live(now, Time::EPOCH))
    }
}

/// An event that a job has taken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Taken {
    /// Its key.
    pub key: EventKey,
    /// The provider's id.
    pub id: String,
    /// The provider's type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// The destinations whose deliveries were taken.
    #[serde(rename = "to")]
    pub destinations: Vec<String>,
}

impl From<&Choice> for Taken {
    fn from(Choice { record, destinations, .. }: &Choice) -> Self {
        let (id, event_type) = (record.event.id.clone(), record.event.event_type.clone());
        Self { key: record.key.clone(), id, event_type, destinations: destinations.clone() }
    }
}
