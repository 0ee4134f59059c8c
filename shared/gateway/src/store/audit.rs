//! The audit log.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result};
use landfall_core::Time;
use serde::{Deserialize, Serialize};

use super::items::{self, read_text, text};
use super::unknown::Unknown;
use super::{Store, keys};

/// How long an entry is kept.
pub const AUDIT_RETENTION: Duration = Duration::from_hours(366 * 24);

/// A change that a person has made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditEntry {
    /// When.
    pub at: Time,
    /// Who.
    pub actor: String,
    /// Through what.
    pub via: String,
    /// What they did.
    pub action: String,
    /// To what.
    pub target: String,
}

impl Store {
    /// Adds `entry` to the log.
    pub async fn audit(&self, entry: &AuditEntry) -> Result<()> {
        let token = self.rng.token();
        let mut item = items::with_contents(keys::AUDIT_PARTITION, &token, entry, &Unknown::default())?;
        item.insert("sk".into(), text(&format!("{}-{token}", keys::time_key(entry.at))));
        item.extend([items::expiry(entry.at + AUDIT_RETENTION)]);
        self.put(item).await.context("nothing was changed, since the audit log cannot be written")
    }

    /// The newest `most` entries of `times` that come before the one at `before`, each with its own such place.
    pub async fn audit_log(
        &self,
        times: RangeInclusive<Time>,
        before: Option<&str>,
        most: usize,
    ) -> Result<Vec<(String, AuditEntry)>> {
        let end = keys::time_key(*times.end()) + "~";
        let end = before.map_or(&*end, |before| before.min(&end));
        let found = self.latest_items(keys::AUDIT_PARTITION, &keys::time_key(*times.start()), end, most).await?;
        found.iter().map(|item| Ok((read_text(item, "sk")?.into(), items::read_contents(item)?.0))).collect()
    }
}
