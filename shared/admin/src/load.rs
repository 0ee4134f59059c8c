//! Each destination's unfinished deliveries, and its failures by their cause.

use std::collections::BTreeMap;
use std::time::Duration;

use landfall_core::delivery::{Delivery, State, cause_id};
use landfall_core::record::Record;
use landfall_gateway::ops::{Direction, Filter};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::timeout;

use crate::views::Rfc3339;
use crate::{Result, Session};

/// Failures with still other causes are counted, and are in no group.
const MOST_GROUPS: usize = 50;

/// A destination's unfinished deliveries, beside those that are held.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Load {
    /// Those that are on their way, and have not failed.
    pub pending: usize,
    /// Those that have failed, and will be tried again.
    pub retrying: usize,
    /// Those that have used up their retries.
    pub failed: usize,
    /// Whether all were counted. If not, there are at least so many.
    pub is_whole: bool,
    /// The cause of the latest failure among them.
    pub last_error: Option<String>,
    /// Those that are retrying or have failed, by their cause, the largest group first.
    pub causes: Vec<Cause>,
}

/// Deliveries that are in one state, and fail in one way.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Cause {
    /// What the filter `cause` takes.
    pub id: String,
    /// Why they fail.
    pub cause: String,
    /// `failed`, or `pending` for those that are retrying.
    pub state: State,
    /// How many there are.
    pub count: usize,
    /// The one that was tried last.
    pub latest: Latest,
}

/// The latest failure of a group.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Latest {
    /// When its attempt began.
    pub at: Rfc3339,
    /// Its event's source.
    pub source: String,
    /// Its event's id.
    pub id: String,
    /// The hash of that id, which stands for it in a URL.
    pub hash: String,
    /// The start and the end of its response.
    pub response: Option<String>,
}

/// The load of each destination.
#[derive(Default)]
pub struct Loads {
    by_name: BTreeMap<String, Load>,
    is_whole: bool,
}

impl Loads {
    /// Counts the deliveries to `destination`, or to all, for at most `time_limit`.
    pub async fn read(session: &Session, destination: Option<&str>, time_limit: Duration) -> Result<Self> {
        let filter = Filter { destination: destination.map(Into::into), ..Filter::default() };
        let mut loads = Self::default();
        let count = async {
            for filter in filter.with_deliveries(&[State::Failed, State::Pending]) {
                let (state, mut listing) = (filter.state, session.ops.list(filter, Direction::NewestFirst));
                while let Some(record) = listing.next().await? {
                    // An event is listed by the one delivery's state, or else by that of the whole.
                    let counts = |name: &str, one: &Delivery| {
                        destination.is_none_or(|it| it == name && Some(one.state) == state)
                    };
                    loads.add(&record, counts);
                }
            }
            anyhow::Ok(())
        };
        loads.is_whole = timeout(time_limit, count).await.ok().transpose()?.is_some();
        Ok(loads)
    }

    /// Counts the deliveries of `records`, which may not be all.
    pub fn of_records(records: &[Record], is_whole: bool) -> Self {
        let mut loads = Self { is_whole, ..Self::default() };
        records.iter().for_each(|record| loads.add(record, |_, _| true));
        loads
    }

    /// That of the destination called `name`.
    pub fn of(&self, name: &str) -> Load {
        let mut load = self.by_name.get(name).cloned().unwrap_or_default();
        load.causes.sort_by_key(|group| (group.state, std::cmp::Reverse(group.count)));
        let last_error = load.causes.iter().max_by_key(|group| group.latest.at.0).map(|group| group.cause.clone());
        Load { is_whole: self.is_whole, last_error, ..load }
    }

    fn add(&mut self, record: &Record, counts: impl Fn(&str, &Delivery) -> bool) {
        for (name, delivery) in record.deliveries.iter().filter(|(name, one)| !one.held && counts(name, one)) {
            // One that has been replayed has its old attempts, and has not failed again.
            let cause = delivery
                .cause()
                .filter(|_| delivery.state == State::Failed || delivery.tries + u32::from(delivery.spared) > 0);
            let load = self.by_name.entry(name.clone()).or_default();
            match (delivery.state, &cause) {
                (State::Failed, _) => load.failed += 1,
                (State::Pending, Some(_)) => load.retrying += 1,
                (State::Pending, None) => load.pending += 1,
                _ => {}
            }
            if let Some(cause) = cause {
                load.group(record, delivery, cause);
            }
        }
    }
}

impl Load {
    fn group(&mut self, Record { key, event, .. }: &Record, delivery: &Delivery, cause: String) {
        let last = delivery.attempts.iter().rfind(|attempt| attempt.outcome.error.is_some());
        let at = last.map_or(event.received_at, |attempt| attempt.at);
        let latest = || Latest {
            at: Rfc3339(at),
            source: event.source.clone(),
            id: event.id.clone(),
            hash: key.hash().into(),
            response: last.and_then(|attempt| attempt.outcome.response.clone()),
        };
        let (state, has_room) = (delivery.state, self.causes.len() < MOST_GROUPS);
        match self.causes.iter_mut().find(|group| group.state == state && group.cause == cause) {
            Some(group) => {
                group.count += 1;
                if at > group.latest.at.0 {
                    group.latest = latest();
                }
            }
            None if has_room => {
                self.causes.push(Cause { id: cause_id(&cause), cause, state, count: 1, latest: latest() })
            }
            None => {}
        }
    }
}
