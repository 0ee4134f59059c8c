//! The events that the table did not take, and that wait in the bucket.

use std::time::Duration;

use anyhow::Result;
use landfall_core::printable::count;
use landfall_gateway::spill::Waiting;

use crate::Session;

/// Past this, the number changes nothing about what to do.
const MOST_COUNTED: usize = 1000;
/// By then the sweeper has found it, even if its message was lost.
const OVERDUE: Duration = Duration::from_secs(10 * 60);

/// One source's spilled events, for the owner.
pub struct Spill {
    /// The source's name.
    pub source: String,
    /// How many wait, and since when.
    pub detail: String,
    /// Whether they should have been stored by now, or never will be as things stand.
    pub is_stuck: bool,
    /// What to do.
    pub fix: String,
}

/// What waits, by source. It asks only the bucket, so it works while the table does not.
pub async fn waiting(session: &Session) -> Result<Vec<Spill>> {
    let describe = |Waiting { source, since, events }| {
        let at_least = if events >= MOST_COUNTED { "at least " } else { "" };
        let number = count(events, "spilled event", "spilled events");
        let detail =
            format!("{at_least}{number} of {source}, the first from {since}, must still be stored in the table");
        let (is_stuck, fix) = match session.config.sources.contains_key(&source) {
            false => (true, format!("bring the source {source} back, and then {}", session.home.redeploy())),
            true if session.now().since(since) > OVERDUE => (true, "see docs/guides/runbooks.md#spilled".into()),
            true => (false, "wait; that happens by itself once the table answers".into()),
        };
        Spill { source, detail, is_stuck, fix }
    };
    Ok(session.ops.spilled(MOST_COUNTED).await?.into_iter().map(describe).collect())
}
