//! The entities that wait, and forgetting an entity's position.

use std::time::Duration;

use landfall_core::delivery::State;
use landfall_core::printable::{inline, quoted};
use landfall_gateway::ops::{Filter, WaitingEntity};

use crate::error::require;
use crate::views::ResetRow;
use crate::{Error, Result, Session, audit};

/// The entities that wait behind an event of their own, longest first, and whether the limits let all be found.
pub async fn waiting(
    session: &Session,
    source: Option<&str>,
    destination: Option<&str>,
    most: usize,
    time_limit: Duration,
) -> Result<(Vec<WaitingEntity>, bool)> {
    // A slip would otherwise read as "nothing waits".
    let source = source.map(|name| session.source(name)).transpose()?.map(|source| source.name.clone());
    let destination = destination.map(|name| session.destination(Some(name), |_| true)).transpose()?;
    let filter = Filter { source, destination: destination.map(|to| to.name.clone()), ..Filter::default() };
    Ok(session.ops.waiting_entities(filter, most, time_limit).await?)
}

/// The commands that send the front of `entity`'s order queue now, and that end it unsent.
pub fn remedies(session: &Session, WaitingEntity { destination, front, .. }: &WaitingEntity) -> [String; 2] {
    let delivery = format!("{} {} --destination {destination}", front.event.source, quoted(&front.event.id));
    let has_failed = front.deliveries.get(destination).is_some_and(|delivery| delivery.state == State::Failed);
    let replay = format!("replay {delivery}{}", if has_failed { "" } else { " --waiting" });
    [replay, format!("events dismiss {delivery}")].map(|arguments| inline(&session.command(&arguments)))
}

/// Forgets the highest position of `entity` that `destination` has been sent, or that any has.
pub async fn reset(session: &Session, source: &str, entity: &str, destination: Option<&str>) -> Result<Vec<ResetRow>> {
    let (from, named) = (session.source(source)?, destination.map(|name| session.destination(Some(name), |_| true)));
    let asked = named.transpose()?.map_or_else(|| session.config.destinations.values().collect(), |to| vec![to]);
    let routed = asked.into_iter().filter(|to| to.takes_source(source));
    let ordered: Vec<_> = routed.filter_map(|to| Some((to, to.order_of(from)?))).collect();
    require!(!ordered.is_empty(), "{source} has no order at {}", destination.unwrap_or("any destination"));
    let to = destination.map(|name| format!(" at {name}")).unwrap_or_default();
    audit::record(session, "reset", &format!("{source} entity {}{to}", audit::mask(entity))).await?;
    let mut rows = Vec::new();
    for (to, order) in ordered {
        let forgotten = session.ops.reset_entity(from, entity, &to.name).await?;
        rows.extend(forgotten.map(|position| ResetRow {
            destination: to.name.clone(),
            source: source.into(),
            entity: entity.into(),
            position: position.without_rank(order).to_string(),
        }));
    }
    if rows.is_empty() {
        let (to, show) =
            (destination.unwrap_or("any destination"), session.command(&format!("events show {source} ID")));
        return Err(Error::NotFound(format!(
            "nothing was reset: no position of {source}'s {entity:?} is kept for {to}. An event's entity is in: {show}"
        )));
    }
    Ok(rows)
}
