//! The sources, and the requests that they have refused.

use std::collections::BTreeMap;

use landfall_gateway::ingest::CAUSES;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Session;

/// A source, as `sources list` gives it.
#[derive(Serialize, JsonSchema)]
pub struct SourceRow {
    /// Its name.
    pub name: String,
    /// Its provider's name.
    pub provider: &'static str,
    /// What it is for and who looks after it.
    pub description: Option<String>,
    /// The URL to register, if it is being served.
    pub url: Option<String>,
    /// Where each of its keys is in an event.
    pub keys: BTreeMap<String, String>,
    /// The destinations that it routes to.
    pub destinations: Vec<String>,
}

/// Each enabled source.
pub fn list(session: &Session) -> Vec<SourceRow> {
    let rows = session.config.sources.values().map(|source| SourceRow {
        name: source.name.clone(),
        provider: source.provider.name,
        description: source.description.clone(),
        url: session.urls(source).ok().and_then(|urls| urls.into_iter().next()),
        keys: source
            .keys
            .iter()
            .flat_map(|keys| &keys.by_name)
            .map(|(name, at)| (name.clone(), at.to_string()))
            .collect(),
        destinations: session.config.destinations_of(source).map(|to| to.name.clone()).collect(),
    });
    rows.collect()
}

/// The requests that were refused for one cause.
#[derive(Serialize, JsonSchema)]
pub struct RefusalRow {
    /// The `code` that their senders were told.
    pub code: &'static str,
    /// What that means.
    pub meaning: &'static str,
    /// How many there were.
    pub count: u64,
}

/// A row for each code that has one of `counts`, the commonest first.
pub fn refusal_rows(counts: &[(&str, u64)]) -> Vec<RefusalRow> {
    let count = |code| counts.iter().filter(|(own, _)| *own == code).map(|(_, count)| count).sum();
    let rows = CAUSES.into_iter().map(|(code, meaning)| RefusalRow { code, meaning, count: count(code) });
    let mut rows: Vec<_> = rows.filter(|row| row.count > 0).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.count));
    rows
}
