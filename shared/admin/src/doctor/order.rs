//! Whether orders place the events that come, and whether an entity is blocked.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use landfall_config::{OrderChoice, Source};
use landfall_core::printable::{count, inline, quoted};
use landfall_core::record::Record;
use landfall_gateway::ops::WaitingEntity;
use landfall_providers::NoPosition;

use super::finding::{Check, Finding, ok, problem, warning};
use crate::ignored::{RECENT, recent};
use crate::{Session, entities};

/// Past these, the number changes nothing about what to do.
const MOST_COUNTED: usize = 500;
const TIME_LIMIT: Duration = Duration::from_secs(10);

pub async fn check(session: &Session) -> Vec<Check> {
    let of_sources = join_all(session.config.sources.values().map(|source| of_source(session, source)));
    let mut checks: Vec<_> = of_sources.await.into_iter().flatten().collect();
    if session.config.has_strict_order() {
        checks.push(("blocked entities", None, blocked(session).await));
    }
    checks
}

/// A check of the source's order, and of each destination's that replaces it.
async fn of_source(session: &Session, source: &Source) -> Vec<Check> {
    let own = session.config.destinations_of(source).filter(|to| matches!(to.order, OrderChoice::Own(_)));
    let orders: Vec<_> = source.provider.order.iter().map(|_| None).chain(own.map(|to| Some(&*to.name))).collect();
    if orders.is_empty() {
        return Vec::new();
    }
    let check = |finding| ("order", Some(source.name.clone()), finding);
    match sample(session, source).await {
        Ok(records) => orders.into_iter().map(|to| check(positions(session, source, to, &records))).collect(),
        Err(error) => vec![check(Err(error))],
    }
}

/// The source's latest events that its provider sent to be delivered.
async fn sample(session: &Session, source: &Source) -> Result<Vec<Record>> {
    let (mut listing, mut records) = (recent(session, &source.name), Vec::new());
    while records.len() < RECENT
        && let Some(record) = listing.next().await?
    {
        records.extend((!record.event.test).then_some(record));
    }
    Ok(records)
}

/// How many of `records` have a position under the order of `destination`, or with none under the source's.
fn positions(session: &Session, source: &Source, destination: Option<&str>, records: &[Record]) -> Result<Finding> {
    let (mut read, mut unplaced) = (0, BTreeMap::<_, Vec<_>>::new());
    for event in records.iter().map(|record| &record.event) {
        match destination.map_or(Some(event.order.of_source()), |name| event.order.of_destination(name)) {
            // It came before the order did.
            None | Some(Err(NoPosition::NoOrder | NoPosition::TurnedOff)) => continue,
            Some(Err(why)) => unplaced.entry(why).or_default().push(event),
            Some(Ok(_)) => {}
        }
        read += 1;
    }
    let order = destination.map_or("its order".into(), |name| format!("the order of {name}"));
    let (lacking, last) = (unplaced.values().map(Vec::len).sum::<usize>(), count(read, "event", "events"));
    match unplaced.iter().max_by_key(|(_, events)| events.len()) {
        Some((why, events)) if 2 * lacking > read => {
            let example = events[0];
            let show = inline(&session.command(&format!("events show {} {}", source.name, quoted(&example.id))));
            let detail = format!("{order} gives no position to {lacking} of its last {last}, so they are not ordered");
            let example = inline(&format!("{} {}", example.event_type, example.id));
            warning(
                format!("{detail}. {example} has none since {why}"),
                format!("if they need an order, write one with values that they have; see: {show}"),
            )
        }
        _ if read == 0 => ok(format!("{order} has had no recent event to place")),
        _ => ok(format!("{order} gives a position to {} of its last {last}", read - lacking)),
    }
}

async fn blocked(session: &Session) -> Result<Finding> {
    let (mut found, is_whole) = entities::waiting(session, None, None, MOST_COUNTED, TIME_LIMIT).await?;
    found.retain(WaitingEntity::is_blocked);
    let list = session.command("entities list");
    let Some(first) = found.first() else {
        return if is_whole { ok("there are none") } else { warning("too much is pending to tell in time", list) };
    };
    let detail = format!(
        "{}{} behind an event that has not gone through; the longest is {} at {}, since {}",
        if is_whole { "" } else { "at least " },
        count(found.len(), "entity waits", "entities wait"),
        inline(first.entity()),
        first.destination,
        first.since()
    );
    let [replay, dismiss] = entities::remedies(session, first);
    problem(detail, format!("see `{list}`. For that one, mend the destination and run `{replay}`, or else: {dismiss}"))
}
