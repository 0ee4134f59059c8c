//! What the sweeper stores of its latest run, for `landfall doctor` and for the other functions.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use landfall_config::{Fingerprints, Source};
use landfall_core::Time;
use serde::{Deserialize, Serialize};

use crate::store::{DocumentKey, Store};

/// The version that a heartbeat from this build has.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The time between two scheduled runs.
const ON_SCHEDULE: Range<Duration> = Duration::from_secs(30)..Duration::from_secs(90);
/// So every fifth run looks at everything.
const LONGEST_LIGHT_SPAN: Duration = Duration::from_secs(270);

/// The sweeper's latest run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heartbeat {
    /// When it was. None if there has been none.
    pub at: Option<Time>,
    /// The release that ran.
    pub version: String,
    /// The configuration that it ran with.
    pub fingerprints: Fingerprints,
    /// How far the migration has come. None if the first release ran last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub migration: Option<Migration>,
    /// The digest of each source's `keys`, if it has any.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) keys: BTreeMap<String, String>,
    /// Nothing received before this was pending when it was last looked at.
    pub(crate) settled_until: Option<Time>,
    /// When the latest run began that has looked at everything and found it calm.
    pub(crate) measured_at: Option<Time>,
    /// Since when no run has found anything pending, stopped or wrong.
    pub(crate) calm_since: Option<Time>,
}

impl Heartbeat {
    /// Whether the next run may leave out the spill, the held and parked deliveries and the backlog's age.
    ///
    /// One that is off the schedule may not: somebody has started it, or the runs before it have failed.
    pub(crate) fn allows_a_light_run(&self, now: Time) -> bool {
        self.calm_since.is_some()
            && self.at.is_some_and(|at| ON_SCHEDULE.contains(&now.since(at)))
            && self.measured_at.is_some_and(|at| now.since(at) < LONGEST_LIGHT_SPAN)
    }

    pub(crate) async fn read(store: &Store) -> Result<Self> {
        Ok(store.document(DocumentKey::Heartbeat).await?.value)
    }
}

/// The time of receipt from which each unfinished shard goes on.
pub(crate) type Positions = BTreeMap<u8, Time>;

/// How far the migration has come. It is part of the [`Heartbeat`], which the first release writes without it, so it
/// starts anew after a rollback.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Migration {
    /// When it began.
    pub began_at: Time,
    pub(crate) ids: Positions,
    pub(crate) signatures: Positions,
    pub(crate) deploy: Positions,
}

/// What a migration is doing, in the order that it does it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Writing aliases for the events that a provider may still retry, newest first.
    Ids,
    /// Remembering what every stored event signs, newest first.
    Signatures,
    /// Doing both for the events that come while the first release's functions may still run.
    Deploy,
}

impl Migration {
    /// The first stage that has not ended.
    pub fn stage(&self) -> Option<Stage> {
        let stages = [(Stage::Ids, &self.ids), (Stage::Signatures, &self.signatures), (Stage::Deploy, &self.deploy)];
        stages.into_iter().find(|(_, positions)| !positions.is_empty()).map(|(stage, _)| stage)
    }
}

impl Stage {
    pub(crate) fn concerns(self, source: &Source) -> bool {
        let (ids, signatures) = (source.provider.has_changed_ids(), source.provider.signs_without_time());
        match self {
            Self::Ids => ids,
            Self::Signatures => signatures,
            Self::Deploy => ids || signatures,
        }
    }
}
