//! Events, attempts and delivery latency over time. They come from the records, so they cost no metric.

use std::collections::BTreeMap;
use std::time::Duration;

use landfall_core::Time;
use landfall_core::delivery::{Delivery, State};
use landfall_gateway::ops::{Direction, Filter};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::views::Rfc3339;
use crate::{Result, Session};

/// How many equal parts a range has.
pub const BUCKETS: usize = 48;
const MOST_EVENTS: usize = 50_000;
const TIME_LIMIT: Duration = Duration::from_secs(4);

/// A span of time that ends now.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Range {
    /// The last hour.
    #[serde(rename = "1h")]
    Hour,
    /// The last day.
    #[default]
    #[serde(rename = "24h")]
    Day,
    /// The last week.
    #[serde(rename = "7d")]
    Week,
}

impl Range {
    /// Each, the shortest first.
    pub const ALL: [Self; 3] = [Self::Hour, Self::Day, Self::Week];

    /// What a filter takes it as.
    pub fn name(self) -> &'static str {
        ["1h", "24h", "7d"][self as usize]
    }

    /// How long it is.
    pub fn span(self) -> Duration {
        Duration::from_hours([1, 24, 7 * 24][self as usize])
    }

    /// When its first bucket starts, and how long each is. Their edges stay put as time passes.
    pub fn buckets(self, now: Time) -> (Time, Duration) {
        let step = self.span() / BUCKETS as u32;
        let millis = step.as_millis() as i64;
        (Time((now.0 / millis + 1) * millis) - self.span(), step)
    }
}

/// What has become of the events that were received in a range.
#[derive(Serialize, JsonSchema)]
pub struct Activity {
    /// The whole range.
    pub total: Bucket,
    /// Its parts, oldest first.
    pub buckets: Vec<Bucket>,
    /// If there were too many events to read, those from before this time are left out.
    pub counted_from: Option<Rfc3339>,
}

/// A span of time.
#[derive(Serialize, JsonSchema)]
pub struct Bucket {
    /// When it starts.
    pub start: Rfc3339,
    /// The events that were received in it, by their state now.
    pub events: BTreeMap<State, usize>,
    /// The attempts that began in it, and have ended.
    pub attempts: usize,
    /// Those of them that failed.
    pub failures: usize,
    /// The median time from receipt to delivery of those that succeeded, without replays.
    pub median_latency_ms: Option<u64>,
    /// The 95th percentile of the same.
    pub p95_latency_ms: Option<u64>,
}

#[derive(Clone, Default)]
struct Counts {
    events: BTreeMap<State, usize>,
    attempts: usize,
    failures: usize,
    latencies: Vec<u64>,
}

impl Counts {
    fn into_bucket(mut self, start: Time) -> Bucket {
        self.latencies.sort_unstable();
        let percentile =
            |share: usize| self.latencies.get((self.latencies.len() * share).div_ceil(100).checked_sub(1)?).copied();
        let (median_latency_ms, p95_latency_ms) = (percentile(50), percentile(95));
        let Self { events, attempts, failures, .. } = self;
        Bucket { start: Rfc3339(start), events, attempts, failures, median_latency_ms, p95_latency_ms }
    }
}

/// The counts of each bucket, and after them those of the whole range.
struct Series {
    since: Time,
    step: Duration,
    counts: Vec<Counts>,
}

impl Series {
    fn add(&mut self, at: Time, count: impl Fn(&mut Counts)) {
        let index = (at.since(self.since).as_millis() / self.step.as_millis()) as usize;
        count(&mut self.counts[index.min(BUCKETS - 1)]);
        count(&mut self.counts[BUCKETS]);
    }

    fn add_attempts(&mut self, received: Time, delivery: &Delivery) {
        for attempt in delivery.attempts.iter().filter(|attempt| attempt.outcome.skipped.is_none()) {
            let (has_failed, took) = (attempt.outcome.error.is_some(), attempt.outcome.duration_ms);
            let latency = took.filter(|_| !has_failed && delivery.cycle == 0);
            self.add(attempt.at, |counts| {
                counts.attempts += usize::from(has_failed || took.is_some());
                counts.failures += usize::from(has_failed);
                counts.latencies.extend(latency.map(|took| attempt.at.since(received).as_millis() as u64 + took));
            });
        }
    }
}

/// That of `source`'s events at `destination`. Either may be all.
pub async fn read(
    session: &Session,
    source: Option<&str>,
    destination: Option<&str>,
    range: Range,
) -> Result<Activity> {
    let (now, (since, step)) = (session.now(), range.buckets(session.now()));
    let (source, wanted) = (source.map(Into::into), destination.map(Into::into));
    let filter = Filter { source, destination: wanted, since: Some(since), ..Filter::default() };
    let mut listing = session.ops.list(filter, Direction::NewestFirst);
    let (mut series, mut reached) = (Series { since, step, counts: vec![Counts::default(); BUCKETS + 1] }, Some(now));
    let count = async {
        for _ in 0..MOST_EVENTS {
            let next = listing.next().await?;
            reached = next.as_ref().map(|record| record.event.received_at);
            let Some((record, received)) = next.zip(reached) else { break };
            let state =
                destination.and_then(|name| record.deliveries.get(name)).map_or(record.state(), |one| one.state);
            series.add(received, |counts| *counts.events.entry(state).or_default() += 1);
            let asked = record.deliveries.iter().filter(|(name, _)| destination.is_none_or(|wanted| wanted == *name));
            asked.for_each(|(_, delivery)| series.add_attempts(received, delivery));
        }
        anyhow::Ok(())
    };
    timeout(TIME_LIMIT, count).await.ok().transpose()?;
    let total = series.counts.pop().unwrap_or_default().into_bucket(since);
    let buckets = (0..).zip(series.counts).map(|(index, counts)| counts.into_bucket(since + step * index)).collect();
    Ok(Activity { total, buckets, counted_from: reached.map(Rfc3339) })
}
