//! What a change to many events takes, and what it does not.

use std::collections::BTreeMap;
use std::mem::discriminant;

use landfall_core::delivery::State;
use serde::{Deserialize, Serialize};

use crate::ops::{Choice, LeftOut};

/// Counts events and their deliveries.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    /// The events that were looked at.
    pub matched: usize,
    /// Those of them that are taken.
    pub events: usize,
    /// Their deliveries that are taken, by destination.
    pub deliveries: BTreeMap<String, usize>,
    /// How many of those were pending.
    pub pending: usize,
    /// How many of those will be skipped as stale.
    pub skipped: usize,
    /// The events that could not be read, and were passed over.
    pub unreadable: usize,
    /// For each destination the first reason of each kind, and how many deliveries were left out for that kind.
    pub left_out: Vec<(String, LeftOut, usize)>,
}

impl Tally {
    /// Counts an event.
    pub fn add(&mut self, choice: &Choice, is_taken: bool) {
        self.matched += 1;
        self.events += usize::from(is_taken);
        self.skipped += choice.skipped;
        for name in &choice.destinations {
            *self.deliveries.entry(name.clone()).or_default() += 1;
            self.pending +=
                usize::from(choice.record.deliveries.get(name).is_some_and(|it| it.state == State::Pending));
        }
        for (name, why) in &choice.left_out {
            // A filter's reason quotes the event, so there may be as many as events.
            match self.left_out.iter_mut().find(|it| it.0 == *name && discriminant(&it.1) == discriminant(why)) {
                Some((.., count)) => *count += 1,
                None => {
                    self.left_out.push((name.clone(), why.clone(), 1));
                    self.left_out.sort();
                }
            }
        }
    }

    /// The same with no text of an event, which a job would keep after that is erased.
    pub(super) fn without_quotes(mut self) -> Self {
        for (_, why, _) in &mut self.left_out {
            match why {
                LeftOut::Unwanted(reason) => *reason = "its filters do not match".into(),
                LeftOut::Undecided(reason) => *reason = "its filter gives no verdict".into(),
                _ => {}
            }
        }
        self
    }
}
