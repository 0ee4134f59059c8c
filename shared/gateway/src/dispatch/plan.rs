//! Choosing an event's destinations, and saying why each other one does not want it.

use anyhow::Result;
use bytes::Bytes;
use landfall_config::{Config, DRILL, Destination, filter};
use landfall_core::event::TestKind;
use landfall_core::label::shorten;
use landfall_core::record::{CONNECTION_TEST, Plan, Record, Withheld};
use landfall_providers::Stored;
use tokio::sync::OnceCell;

use crate::bodies::{BodyLost, load_body};
use crate::ports::BlobStore;
use crate::scripts::{Scripts, Verdict};

/// In bytes. An ignored event stores a reason for each destination, and is billed by its size.
const MAX_REASON: usize = 160;

/// What a destination's filters make of an event. Each but the first has a reason for the owner.
pub(crate) enum Judgement {
    Wanted,
    Unwanted(String),
    /// Unwanted, since it lacks a field that the filter reads.
    Missing(String),
    /// It gets a delivery, which fails where its owner sees it unless the filter then gives a verdict.
    Undecided(String),
}

/// The plan for an event that has none. It may be made several times, and the first that is stored counts.
pub(super) async fn choose(
    config: &Config,
    blobs: &dyn BlobStore,
    scripts: &Scripts,
    record: &Record,
    body: &OnceCell<Bytes>,
) -> Result<Plan> {
    let mut plan = Plan::default();
    if record.withheld == Some(Withheld::Drill) {
        return Ok(Plan { destinations: vec![DRILL.into()], ..plan });
    }
    let disabled = config.disabled.destinations.keys();
    let mut unwanted: Vec<_> = disabled.map(|name| (name.clone(), "it is disabled".into())).collect();
    for (name, destination) in &config.destinations {
        match judge(blobs, scripts, record, destination, body).await? {
            Judgement::Wanted => plan.destinations.push(name.clone()),
            Judgement::Unwanted(reason) => unwanted.push((name.clone(), reason)),
            Judgement::Missing(reason) => _ = plan.reasons.insert(name.clone(), reason),
            Judgement::Undecided(_) => {
                plan.destinations.push(name.clone());
                plan.undecided.push(name.clone());
            }
        }
    }
    if plan.destinations.is_empty() {
        plan.reasons.extend(unwanted);
    }
    Ok(plan)
}

/// Puts the event to all of `destination`'s tests. `body` is filled only if one needs it.
pub(crate) async fn judge(
    blobs: &dyn BlobStore,
    scripts: &Scripts,
    record: &Record,
    destination: &Destination,
    body: &OnceCell<Bytes>,
) -> Result<Judgement> {
    if let Some(reason) = why_unwanted(blobs, record, destination, body).await? {
        return Ok(Judgement::Unwanted(reason));
    }
    if destination.filter.is_none() {
        return Ok(Judgement::Wanted);
    }
    let body = match scripts.filters.get(&destination.name).is_some_and(|filter| filter.reads_body()) {
        true => match body.get_or_try_init(|| load_body(blobs, &record.body)).await {
            Err(error) if error.is::<BodyLost>() => return Ok(Judgement::Undecided(error.to_string())),
            body => body?.clone(),
        },
        false => Bytes::new(),
    };
    let verdict = scripts.judge(&destination.name, &record.event, &body).await;
    let Some(reason) = verdict.reason() else { return Ok(Judgement::Wanted) };
    Ok(match verdict {
        Verdict::Error(_) => Judgement::Undecided(reason),
        Verdict::Missing(_) => Judgement::Missing(bounded(reason)),
        _ => Judgement::Unwanted(reason),
    })
}

/// The first of the tests before its `filter` that the event fails.
async fn why_unwanted(
    blobs: &dyn BlobStore,
    record: &Record,
    destination: &Destination,
    body: &OnceCell<Bytes>,
) -> Result<Option<String>> {
    let event = &record.event;
    if event.test {
        return Ok(Some(CONNECTION_TEST.into()));
    }
    if let Some(withheld) = &record.withheld {
        return Ok(Some(withheld.to_string()));
    }
    if let Some(reason) = destination.mismatch(&event.source, &event.event_type) {
        return Ok(Some(bounded(reason)));
    }
    let query = event.query.as_deref().unwrap_or_default();
    let mut stored = Stored { provider: &event.provider, headers: &event.headers, query, body: &[] };
    for term in &destination.values.terms {
        if term.subject.is_in_body() {
            stored.body = match body.get_or_try_init(|| load_body(blobs, &record.body)).await {
                // It may have wanted the event, so it gets a delivery, which fails where its owner sees it.
                Err(error) if error.is::<BodyLost>() => continue,
                body => body?,
            };
        }
        if let Some(reason) = filter::mismatch(term, stored) {
            return Ok(Some(bounded(reason)));
        }
    }
    let is_spared =
        event.test_kind == Some(TestKind::Flagged) && destination.sink.commits_writes() && !destination.tests;
    Ok(is_spared.then(|| "the provider flags it as a test, and only tests = true lets one commit writes".into()))
}

fn bounded(reason: String) -> String {
    if reason.len() <= MAX_REASON { reason } else { format!("{}…", shorten(&reason, MAX_REASON)) }
}
