//! Whether stored events get out.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use landfall_config::SecretName;
use landfall_core::delivery::State;
use landfall_core::printable::count;
use landfall_core::record::Record;
use landfall_gateway::ops::{Direction, Filter};

use super::finding::{Check, Finding, ok, problem, warning};
use crate::session::Session;
use crate::views::{DestinationRow, DestinationState};
use crate::{DeployedStack, destinations};

/// An event that is pending for longer is not merely on its way.
const PROMPTLY: Duration = Duration::from_secs(60);
/// Past this, the number changes nothing about what to do.
const MOST_COUNTED: usize = 500;

pub async fn check(session: &Session) -> Vec<Check> {
    let mut checks = Vec::new();
    let holding = session.ops.destinations_with_holds().await.unwrap_or_else(|error| {
        checks.push(("held deliveries", None, Err(error)));
        Default::default()
    });
    let names: BTreeSet<_> = holding.iter().chain(session.config.destinations.keys()).collect();
    if names.is_empty() {
        let fix = "add a [destinations.<name>] table to landfall.toml";
        checks.push(("destinations", None, warning("there are none, so events are only stored", fix)));
    }
    for name in names {
        let finding = destination(session, name, holding.contains(name)).await;
        checks.push(("destination", Some(name.clone()), finding));
    }
    let mut unreadable = BTreeSet::new();
    checks.push(("backlog", None, backlog(session, &mut unreadable).await));
    checks.push(("failed events", None, failures(session, &mut unreadable).await));
    if let Some(first) = unreadable.first() {
        let detail = format!("{} passed over: {first}", count(unreadable.len(), "event was", "events were"));
        let fix =
            "upgrade if a newer Landfall wrote it. Otherwise restore or delete that item: see docs/guides/recovery.md";
        checks.push(("unreadable events", None, problem(detail, fix)));
    }
    if let Some(stack) = session.home.stack() {
        checks.push(("dead letters", None, dead_letters(session, stack).await));
    }
    checks
}

async fn destination(session: &Session, name: &str, has_holds: bool) -> Result<Finding> {
    for secret in session.config.destinations.get(name).iter().flat_map(|destination| destination.secrets()) {
        if session.secrets.get(&secret, session.now()).await?.is_empty() {
            return match secret {
                SecretName::Headers(_) => {
                    problem("its extra headers are not set", session.command(&format!("destinations headers {name}")))
                }
                SecretName::Client(_) => {
                    problem("its client secret is not set", session.command(&format!("destinations auth {name}")))
                }
                _ => problem("it has no signing secret", session.home.redeploy()),
            };
        }
    }
    let DestinationRow { state, held, failures, reason, stopped_for, .. } =
        destinations::read(session, name, has_holds).await?;
    let held = count(held, "delivery is held", "deliveries are held");
    let [test, resume, secret] =
        ["test", "resume", "secret"].map(|verb| session.command(&format!("destinations {verb} {name}")));
    let gone = |state, undo| {
        let give_up = session.command(&format!("events dismiss --destination {name}"));
        problem(format!("it {state}, and {held}"), format!("{undo} in landfall.toml, or be done with them: {give_up}"))
    };
    match (state, stopped_for) {
        (DestinationState::Disabled, _) => gone("is disabled", "enable it"),
        (DestinationState::Removed, _) => gone("was removed", "put it back"),
        (DestinationState::Active, _) if failures > 0 => problem(
            format!("the last {} for good", count(failures as usize, "delivery failed", "deliveries failed")),
            test,
        ),
        (DestinationState::Active, _) => match reason {
            Some(slowed) => warning(slowed, "give it a rate that it can take"),
            None => ok("it is active"),
        },
        // Landfall pauses a destination only for a new secret, and an owner gives no reason.
        (DestinationState::Paused, Some(reason)) => problem(
            format!("it is paused: {reason}; {held}"),
            format!("give it what `{secret}` prints, then: {resume}"),
        ),
        (DestinationState::Paused, None) => problem(format!("it is paused, and {held}"), resume),
        (DestinationState::NeedsAttention, reason) => problem(
            format!("it needs attention: {}; {held}", reason.unwrap_or_default()),
            format!("{test} && {resume}"),
        ),
    }
}

/// How many events in `state` pass `counts`, and when the first of them was received. None if there are none.
async fn survey(
    session: &Session,
    state: State,
    counts: impl Fn(&Record) -> bool,
    unreadable: &mut BTreeSet<String>,
) -> Result<Option<String>> {
    let mut listing = session.ops.list(Filter { state: Some(state), ..Filter::default() }, Direction::OldestFirst);
    let (mut read, mut number, mut oldest) = (0, 0, None);
    while read < MOST_COUNTED
        && let Some(record) = listing.next().await?
    {
        read += 1;
        if counts(&record) {
            (number, oldest) = (number + 1, oldest.or(Some(record.event.received_at)));
        }
    }
    unreadable.extend(listing.unreadable().iter().cloned());
    let at_least = if read == MOST_COUNTED { "at least " } else { "" };
    Ok(oldest.map(|oldest| format!("{at_least}{} {state}, the oldest from {oldest}", count(number, "event", "events"))))
}

async fn backlog(session: &Session, unreadable: &mut BTreeSet<String>) -> Result<Finding> {
    let now = session.now();
    let is_stuck = |record: &Record| {
        let mut pending = record.deliveries.values().filter(|delivery| delivery.state == State::Pending);
        let settles = record.deliveries.keys().filter_map(|name| session.config.destinations.get(name)?.settle);
        now.since(record.event.received_at) > PROMPTLY + settles.max().unwrap_or_default()
            || pending.any(|delivery| {
                delivery.held || delivery.attempts.last().is_some_and(|last| last.outcome.error.is_some())
            })
    };
    match survey(session, State::Pending, is_stuck, unreadable).await? {
        None => ok("nothing is waiting"),
        Some(detail) => {
            let [list, replay] = ["events list --state pending", "replay --waiting"].map(|rest| session.command(rest));
            problem(detail, format!("see why with `{list}`, mend the destination, then: {replay}"))
        }
    }
}

async fn failures(session: &Session, unreadable: &mut BTreeSet<String>) -> Result<Finding> {
    match survey(session, State::Failed, |_| true, unreadable).await? {
        None => ok("there are none"),
        Some(detail) => {
            let [replay, dismiss] = ["replay", "events dismiss --state failed"].map(|rest| session.command(rest));
            problem(detail, format!("mend the destination and run `{replay}`, or be done with them: {dismiss}"))
        }
    }
}

async fn dead_letters(session: &Session, stack: &dyn DeployedStack) -> Result<Finding> {
    let [list, redrive] = ["dlq list", "dlq redrive"].map(|rest| session.command(rest));
    match stack.dead_letters()?.count().await? {
        0 => ok("there are none"),
        number => {
            problem(format!("the queue has {}", count(number, "message", "messages")), format!("{list} && {redrive}"))
        }
    }
}
