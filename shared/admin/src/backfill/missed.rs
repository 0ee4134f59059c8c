//! Which of the events in Properly's feed were missed.
//!
//! A delivery is known by its `whd_` id and an event of the feed by its `evt_` id. The delivery log joins the two,
//! and the gateway matches by content what the log does not show yet.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use landfall_config::filter::Pattern;
use landfall_core::Time;
use landfall_gateway::store::{Document, DocumentKey};
use landfall_providers::catalog;
use serde::{Deserialize, Serialize};

use crate::vendors::properly::{FeedEvent, Logged, Properly};
use crate::vendors::{ProviderAccount, Subscription};

/// The log is kept for 90 days. In its last day, an event may outlive the row that says it was delivered.
const LOG_LIFE: Duration = Duration::from_secs(89 * 24 * 60 * 60);
/// How exactly an answer gives Properly's clock.
pub const CLOCK_STEP: Duration = Duration::from_secs(1);
/// A check-up does not read a whole log.
const ROWS_SAMPLED: usize = 500;

/// An unfinished backfill.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub subscription: String,
    /// Later events come as webhooks.
    pub cutoff: Time,
    pub since: Option<Time>,
    pub delivered: bool,
    /// The first page that is not stored yet.
    pub cursor: Option<String>,
    /// How many events the source's schema refused on the pages before it.
    pub refused: usize,
}

impl Run {
    pub async fn read(account: &ProviderAccount<'_>) -> Result<Document<Option<Self>>> {
        account.session.store.document(DocumentKey::Backfill(&account.source.name)).await
    }
}

/// What the delivery log says of an event, with the delivery's id.
enum Row {
    Delivered(String),
    Pending(String),
    Failed(String),
    Test,
}

pub enum Verdict<'a> {
    /// Store it under this id.
    Take(&'a str),
    Leave,
    TooOld,
    /// Its webhook may yet come.
    Undecided,
}

pub struct MissedFilter {
    pub run: Run,
    /// Earlier events are left.
    pub since: Time,
    /// Whether a delivery has failed for good since the cutoff.
    pub has_later_failures: bool,
    log: HashMap<String, Row>,
    /// The ids of the log's deliveries.
    deliveries: HashSet<String>,
    /// The subscription's filters until each time, oldest first.
    filters: Vec<(Time, Vec<Pattern>)>,
}

/// Before this an event was another receiver's, or we may have had it and forgotten.
fn earliest(account: &ProviderAccount<'_>, subscription: &Subscription, began: Time) -> Time {
    let taken_over = account.remembered().taken_over_at.filter(|_| account.is_remembered(&subscription.id));
    taken_over.unwrap_or(began).max(account.session.now() - account.source.retention.min(LOG_LIFE))
}

impl MissedFilter {
    pub async fn read(account: &ProviderAccount<'_>, subscription: &Subscription, run: Run) -> Result<Self> {
        let (mut log, mut began) = (HashMap::new(), subscription.created_at.unwrap_or(Time::EPOCH));
        let (mut has_later_failures, mut is_readable) = (false, true);
        let mut deliveries = HashSet::new();
        let add = |logged: Logged| {
            deliveries.insert(logged.id.clone());
            let at = logged.created_at.map(Time::from);
            began = at.map_or(began, |at| began.min(at));
            has_later_failures |= logged.has_failed() && at > Some(run.cutoff);
            is_readable = logged.test || logged.event_id.is_some();
            let row = match () {
                _ if logged.test => Row::Test,
                _ if logged.is_delivered() => Row::Delivered(logged.id),
                _ if logged.has_failed() => Row::Failed(logged.id),
                _ => Row::Pending(logged.id),
            };
            log.extend(logged.event_id.map(|event| (event, row)));
            is_readable
        };
        Properly(account.client.clone()).read_log(&subscription.id, add).await?;
        ensure!(is_readable, "a row of the delivery log has no eventId, so its event could be stored twice");

        let former = account.remembered().former_filters.iter().filter(|_| account.is_remembered(&subscription.id));
        let mut filters = Vec::new();
        for (until, texts) in former.chain([&(Time::END, subscription.settings.events.clone())]) {
            let patterns = texts.iter().map(|text| text.parse().map_err(anyhow::Error::msg));
            filters.push((*until, patterns.collect::<Result<_>>()?));
        }
        let since = run.since.unwrap_or(earliest(account, subscription, began));
        Ok(Self { run, since, has_later_failures, log, deliveries, filters })
    }

    /// Whether the log says which event this delivery is of.
    pub fn has_delivery(&self, id: &str) -> bool {
        self.deliveries.contains(id)
    }

    fn was_subscribed(&self, event: &FeedEvent) -> bool {
        let then = self.filters.iter().find(|(until, _)| Time::from(event.created_at) < *until);
        !event.test && then.is_some_and(|(_, filters)| filters.iter().any(|filter| filter.matches(&event.event_name)))
    }

    pub fn judge<'a>(&'a self, event: &'a FeedEvent) -> Verdict<'a> {
        let (row, at) = (self.log.get(&event.id), Time::from(event.created_at));
        let id = match row {
            Some(Row::Failed(id) | Row::Pending(id)) => id,
            Some(Row::Delivered(id)) if self.run.delivered => id,
            None if self.was_subscribed(event) => &event.id,
            _ => return Verdict::Leave,
        };
        match row {
            _ if at < self.since => Verdict::TooOld,
            None if at > self.run.cutoff && at <= self.run.cutoff + CLOCK_STEP => Verdict::Undecided,
            _ if at > self.run.cutoff => Verdict::Leave,
            // A mere summary would make the whole webhook a duplicate.
            Some(Row::Pending(_)) if event.results.is_none() => Verdict::Undecided,
            _ => Verdict::Take(id),
        }
    }
}

/// Says so if there is a sign that a backfill would find something.
pub async fn outstanding(account: &ProviderAccount<'_>, subscription: &Subscription) -> Result<Option<String>> {
    if Run::read(account).await?.value.is_some_and(|run| run.subscription == subscription.id) {
        return Ok(Some("a backfill has not finished".into()));
    }
    if account.remembered().awaits_backfill {
        return Ok(Some("it was disabled for a time, and there has been no backfill since".into()));
    }
    // Under an id of the owner's choice, the log does not say what to look for.
    let id_rule = |provider: &landfall_providers::Provider| provider.id.as_ref().map(ToString::to_string);
    if catalog::find(account.source.provider.name).map(id_rule) != Some(id_rule(&account.source.provider)) {
        return Ok(None);
    }
    let (since, mut rows, mut failed) = (earliest(account, subscription, Time::EPOCH), 0, Vec::new());
    let note = |logged: Logged| {
        if logged.has_failed() && logged.created_at.is_none_or(|at| Time::from(at) >= since) {
            failed.push(logged.id);
        }
        rows += 1;
        rows < ROWS_SAMPLED
    };
    Properly(account.client.clone()).read_log(&subscription.id, note).await?;
    for id in failed {
        if account.session.ops.find(&account.source.name, &id).await?.is_none() {
            return Ok(Some(format!("properly gave up on the delivery {id}, which is not stored")));
        }
    }
    Ok(None)
}
