//! Why a record goes to none of the owner's destinations, whatever their filters say.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Time;

/// Why a record is not delivered. It displays as a clause for the owner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withheld {
    /// It is one of Landfall's own tests, and was not to be delivered.
    Test,
    /// It is a drill's, and goes only to the drill's own destination.
    Drill,
    /// It came with another event's id and other content.
    Conflict {
        /// That event's id.
        with: String,
    },
    /// It has come before, and the record of that did not make it a duplicate.
    Known {
        /// The id that it had then.
        id: String,
        /// When that was.
        received_at: Time,
    },
    /// It holds the id that an event would have today, so that a retry of that event is a duplicate.
    Alias {
        /// The id that the event was stored under.
        of: String,
    },
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Test => f.write_str("it is a test that was sent without --deliver"),
            Self::Drill => f.write_str("it is part of a drill"),
            Self::Conflict { with } => write!(f, "it is a conflict: it came with the id of {with} and other content"),
            Self::Known { id, received_at } => write!(f, "the same event came at {received_at}, as {id}"),
            Self::Alias { of } => write!(f, "it stands for {of}, which an earlier release stored under that id"),
        }
    }
}
