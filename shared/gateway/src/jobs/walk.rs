//! Going through the events that a task takes, a batch at a time. It changes nothing, so a dry run is one too.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use landfall_core::Time;
use serde::{Deserialize, Serialize};

use super::{Tally, Task};
use crate::ops::{Choice, Direction, Filter, Listing, Operations};

/// How many events are judged side by side. A filter may have to read each one's body.
const AT_ONCE: usize = 16;

/// Where a walk goes on.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Position {
    /// Which of the task's filters it is at.
    part: usize,
    /// The first time of receipt that it has not been through.
    from: Option<Time>,
}

/// The events that a task takes.
pub struct Walk<'a> {
    ops: &'a Operations,
    task: Task,
    filter: Filter,
    parts: Vec<Filter>,
    most: usize,
    listing: Option<Listing<'a>>,
    pub(super) position: Position,
    /// What it has looked at so far.
    pub tally: Tally,
}

impl<'a> Walk<'a> {
    /// Up to `most` events of `filter`.
    pub fn new(ops: &'a Operations, task: &Task, filter: &Filter, most: Option<usize>) -> Self {
        Self {
            ops,
            task: task.clone(),
            filter: filter.clone(),
            parts: task.filters(filter.clone()),
            most: most.unwrap_or(usize::MAX),
            listing: None,
            position: Position::default(),
            tally: Tally::default(),
        }
    }

    /// Whether nothing is left.
    pub fn has_ended(&self) -> bool {
        self.position.part >= self.parts.len() || self.tally.events >= self.most
    }

    /// The next events that the task takes, which may be none. It stops looking at `deadline`.
    pub async fn next(&mut self, deadline: Time) -> Result<Vec<Choice>> {
        let Some(part) = self.parts.get(self.position.part) else { return Ok(Vec::new()) };
        let (ops, task, filter, from) = (self.ops, &self.task, &self.filter, self.position.from);
        let listing = self.listing.get_or_insert_with(|| {
            let rest = match task.direction() {
                Direction::OldestFirst => Filter { since: from.or(part.since), ..part.clone() },
                Direction::NewestFirst => Filter { until: from.or(part.until), ..part.clone() },
            };
            ops.list(rest, task.direction())
        });
        let (unreadable, left) = (listing.unreadable().len(), self.most.saturating_sub(self.tally.events));
        // Where few are wanted, it is likely that few need to be read.
        let size = task.batch_size().min(left.max(self.tally.matched));
        let (records, next) = listing.next_batch(size, deadline).await?;
        self.tally.unreadable += listing.unreadable().len() - unreadable;
        let judged = stream::iter(records).map(|record| task.choose(ops, filter, record)).buffered(AT_ONCE);
        let mut taken = Vec::new();
        for choice in judged.try_collect::<Vec<_>>().await? {
            if self.tally.events >= self.most {
                break;
            }
            let is_taken = task.takes(ops, &choice);
            self.tally.add(&choice, is_taken);
            taken.extend(is_taken.then_some(choice));
        }
        self.position.from = next;
        if next.is_none() {
            (self.position.part, self.listing) = (self.position.part + 1, None);
        }
        Ok(taken)
    }
}
