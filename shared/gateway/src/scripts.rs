//! The ports for a destination's `filter` and `transform`. `landfall-script` runs them, and ingest has none.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use landfall_core::event::Event;

/// The filters and transforms of one configuration, each by its destination's name.
#[derive(Clone, Default)]
pub struct Scripts {
    /// The filters.
    pub filters: BTreeMap<String, Arc<dyn Filter>>,
    /// The transforms.
    pub transforms: BTreeMap<String, Arc<dyn Transform>>,
}

/// Decides whether a destination wants an event, at a bounded cost.
#[async_trait]
pub trait Filter: Send + Sync {
    /// Whether it looks at the body. If not, it may be given an empty one.
    fn reads_body(&self) -> bool;
    /// Its verdict on an event.
    async fn judge(&self, event: &Event, body: &Bytes) -> Verdict;
    /// Each path that it reads, with the start of the event's value there, if that has one.
    fn values(&self, event: &Event, body: &[u8]) -> Vec<(String, Option<String>)>;
}

/// What a filter makes of an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It holds.
    Match,
    /// It does not.
    NoMatch,
    /// It does not, since the event lacks this field.
    Missing(String),
    /// It gives no verdict, for this reason.
    Error(String),
}

/// Reshapes what is sent, within limits of time and memory.
#[async_trait]
pub trait Transform: Send + Sync {
    /// Runs it on an event. It may wait for its turn, and may be dropped meanwhile.
    async fn apply(&self, event: &Event, body: &Bytes) -> Transformed;
}

/// What came of running a transform.
#[derive(Debug)]
pub struct Transformed {
    /// What it returned, which is None to send nothing. An error has the file and the line.
    pub result: Result<Option<Returned>, String>,
    /// What it logged: a few short lines, with no control characters.
    pub log: Vec<String>,
}

/// The request that a transform has returned. Nothing in it has been checked.
#[derive(Debug, Default)]
pub struct Returned {
    /// Its body, unless that is unchanged.
    pub body: Option<Bytes>,
    /// Its headers, by their lower-case names.
    pub headers: BTreeMap<String, String>,
    /// What to add to the URL's path.
    pub path: String,
    /// What to add to its query.
    pub query: String,
}

impl Scripts {
    /// An event is never let through by a filter that a process lacks.
    pub(crate) async fn judge(&self, destination: &str, event: &Event, body: &Bytes) -> Verdict {
        match self.filters.get(destination) {
            Some(filter) => filter.judge(event, body).await,
            None => Verdict::Error("this process runs no filters".into()),
        }
    }

    pub(crate) async fn transform(&self, destination: &str, event: &Event, body: &Bytes) -> Transformed {
        match self.transforms.get(destination) {
            Some(transform) => transform.apply(event, body).await,
            None => Transformed { result: Err("this process runs no transforms".into()), log: Vec::new() },
        }
    }
}

impl Verdict {
    /// Why the event is not sent, unless it is a match.
    pub(crate) fn reason(&self) -> Option<String> {
        match self {
            Self::Match => None,
            Self::NoMatch => Some("the filter is false".into()),
            Self::Missing(field) => Some(format!("the filter reads {field}, which is missing")),
            Self::Error(error) => Some(format!("the filter failed: {error}")),
        }
    }
}
