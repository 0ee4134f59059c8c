//! Deliveries and attempts, in words.

use landfall_core::delivery::{Attempt, Delivery, State};
use landfall_core::order::OrderKey;
use landfall_core::printable::inline;
use landfall_core::report::snippet;
use landfall_providers::NoPosition;

/// What an owner is told of an event whose id was not where the source says.
pub const ID_MISSING: &str = "the request lacks the source's id, so a retry with other bytes counts as a new event";

/// Where a delivery stands, in a word.
pub fn status_label(delivery: &Delivery) -> &'static str {
    match delivery.state {
        State::Pending if delivery.held => "held",
        State::Pending if delivery.lease.is_some() => "sending",
        State::Pending if delivery.settling => "settling",
        State::Pending if delivery.queued => "in line",
        State::Pending if delivery.tries > 0 || delivery.next_at.is_some() => "retrying",
        State::Failed if delivery.is_given_up() => "given up",
        state => state.name(),
    }
}

/// An event's entity and position under one order, or why it has none.
pub fn order_summary(key: Result<&OrderKey, NoPosition>) -> String {
    match key {
        Ok(key) => inline(&format!("{} at {}", key.entity_label(), key.position_label())),
        Err(why) => format!("no position, since {why}"),
    }
}

/// How an attempt went.
pub fn attempt_summary(attempt: &Attempt) -> String {
    let outcome = &attempt.outcome;
    let mut text = match (outcome.error.as_ref().or(outcome.skipped.as_ref()), outcome.status, outcome.duration_ms) {
        (Some(error), ..) => error.clone(),
        (None, Some(status), _) => format!("HTTP {status}"),
        (None, None, Some(_)) => "ok".into(),
        (None, None, None) => "in progress".into(),
    };
    text.extend(outcome.duration_ms.map(|ms| format!(" ({ms} ms)")));
    text.extend(attempt.stale.then_some(", marked stale"));
    text.extend(attempt.spared.then_some(", not counted"));
    text.extend(outcome.response.as_ref().map(|response| format!(": {}", snippet(response))));
    inline(&text)
}

/// A delivery and its latest attempt, on one line.
pub fn delivery_summary(name: &str, delivery: &Delivery) -> String {
    let mut text = format!("{:10} → {name}", status_label(delivery));
    text.extend(delivery.attempts.last().map(|attempt| format!("  {}", attempt_summary(attempt))));
    text.extend(delivery.next_at.map(|at| format!(", next at {at}")));
    text
}
