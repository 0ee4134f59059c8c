//! The requests that came with an event's id and other content.

use serde::{Deserialize, Serialize};

use crate::label::label;

/// How many of an event's conflicts wait for the owner at one time.
pub const MAX_KEPT_CONFLICTS: usize = 5;
/// A retry of one that was promoted earlier still is no new event, and is only counted again.
const MAX_PROMOTED: usize = 50;
/// Hex digits. A stranger who chooses a request's unsigned parts cannot find another's in 64 bits.
const SUFFIX: usize = 16;

/// An event's conflicts. Each that is kept is a record of its own, under an [extended id](extended_id).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conflicts {
    /// How many have come, kept or not.
    pub count: u32,
    /// The suffixes of those that wait, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
    /// The suffixes of the latest that have been delivered as events of their own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub promoted: Vec<String>,
}

/// What is added to an id for an event with this digest.
pub fn suffix(digest: &str) -> &str {
    &digest[..SUFFIX]
}

/// The id of an event that came with the taken `id`.
pub fn extended_id(id: &str, suffix: &str) -> String {
    label(format!("{id}~{suffix}").as_bytes())
}

/// The id that an event came with, if `id` has the form of an [extended one](extended_id).
pub fn unextended_id(id: &str) -> Option<&str> {
    id.rsplit_once('~').filter(|(_, suffix)| suffix.len() == SUFFIX).map(|(taken, _)| taken)
}

impl Conflicts {
    /// Whether there has been none.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// How many there was no room to keep.
    pub fn dropped(&self) -> usize {
        (self.count as usize).saturating_sub(self.kept.len() + self.promoted.len())
    }

    /// Whether the one with `suffix` has a record, or is about to.
    pub fn has(&self, suffix: &str) -> bool {
        self.kept.iter().chain(&self.promoted).any(|known| known == suffix)
    }

    /// Counts the one with `suffix` unless it is known, and keeps it if there is room. Says whether it counted.
    pub fn add(&mut self, suffix: &str) -> bool {
        if self.has(suffix) {
            return false;
        }
        self.count = self.count.saturating_add(1);
        if self.kept.len() < MAX_KEPT_CONFLICTS {
            self.kept.push(suffix.into());
        }
        true
    }

    /// Frees the place of the one with `suffix`. Says whether it had one.
    pub fn promote(&mut self, suffix: &str) -> bool {
        let Some(index) = self.kept.iter().position(|kept| kept == suffix) else { return false };
        self.promoted.push(self.kept.remove(index));
        self.promoted.drain(..self.promoted.len().saturating_sub(MAX_PROMOTED));
        true
    }
}
