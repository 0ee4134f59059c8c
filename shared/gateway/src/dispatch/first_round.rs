//! The lease on a new event's first attempts.
//!
//! Each write of a record is billed on its body too. So this one lease is a small item of its own, and the claims that
//! are made under it reach the record with its next write. Mostly that is the one with their results.

use std::time::Duration;

use anyhow::{Context, Result};
use landfall_core::Time;
use landfall_core::delivery::{LEASE_MARGIN, Lease};
use landfall_core::record::{Body, COSTLY_INLINE, Plan, Record};

use super::worker::Worker;
use crate::store::Claim;

/// A claim that is made later than this would outlast the lease, and so is written at once.
const CLAIM_TIME: Duration = Duration::from_secs(1);
/// Far longer than any worker keeps a record that it has read.
const KEPT_FOR: Duration = Duration::from_hours(1);

/// How a worker stands with a record's first attempts.
pub(super) enum FirstRound {
    /// They have been made, or each is claimed in the record.
    Absent,
    /// No other worker touches the record's deliveries before this time, unless its destinations have been stored.
    Ours(Time),
    /// Another worker has them until this time.
    Taken(Time),
    /// The worker that had them under this lease has died.
    Lapsed(Lease),
}

/// Whether a record has such a lease depends on nothing but the record, so that every worker agrees.
pub(super) async fn take(worker: &Worker, record: &Record, plan: &Plan) -> Result<FirstRound> {
    let is_costly = matches!(&record.body, Body::Inline(body) if body.len() >= COSTLY_INLINE);
    // One that is in an order queue already mostly waits there first.
    let applies = is_costly && record.unplanned.is_some() && record.entered.is_empty();
    let timeouts = plan.destinations.iter().filter_map(|name| Some(worker.config.destination(name)?.timeout));
    let Some(longest) = timeouts.max().filter(|_| applies) else { return Ok(FirstRound::Absent) };

    let (store, now) = (&worker.store, worker.store.now());
    let own = Lease { token: store.rng.token(), since: now, until: now + CLAIM_TIME + longest + LEASE_MARGIN };
    let (claim, holder) = (Claim::FirstRound(record), serde_json::to_string(&own)?);
    let first = store.claim(claim, &holder, Some(now + KEPT_FOR)).await.context("cannot write to the table")?;
    Ok(match serde_json::from_str::<Lease>(&first).context("the lease on its first attempts is damaged")? {
        first if first == own => FirstRound::Ours(own.until),
        first if store.is_live(&first) => FirstRound::Taken(first.until),
        first => FirstRound::Lapsed(first),
    })
}
