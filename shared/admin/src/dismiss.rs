//! Ending deliveries by hand.

use futures_util::{Stream, StreamExt, TryStreamExt, future};
use landfall_core::delivery::State;
use landfall_core::record::Record;
use landfall_gateway::ops::Filter;
use serde::Serialize;

use crate::error::require;
use crate::views::{Affected, EventRow, status_label};
use crate::{Result, Session};

const AT_ONCE: usize = 16;

/// What a dismissal by filter would take.
#[derive(Default, Serialize)]
pub struct Count {
    /// The events.
    pub events: usize,
    /// Those of their deliveries that have not failed.
    pub pending: usize,
}

/// Dismisses `record`'s failed and pending deliveries that fit `filter`.
pub async fn one(session: &Session, record: Record, filter: &Filter, dry_run: bool) -> Result<Affected> {
    let (is_any, destination) = (!session.ops.dismissible(&record, filter).is_empty(), filter.destination.as_deref());
    require!(is_any, "nothing was dismissed: {}", why_not(&record, destination));
    dismiss(session, record, filter, dry_run).await
}

/// Counts up to `most` events that match `filter` and have a delivery to dismiss.
pub async fn count(session: &Session, filter: &Filter, most: usize) -> Result<Count> {
    let add = |Count { events, pending }, record: Record| {
        let names = session.ops.dismissible(&record, filter);
        let more = names.iter().filter(|name| record.deliveries[*name].state == State::Pending).count();
        future::ok(Count { events: events + 1, pending: pending + more })
    };
    chosen(session, filter, most)?.try_fold(Count::default(), add).await
}

/// Dismisses those, oldest first.
pub fn all<'a>(
    session: &'a Session,
    filter: &'a Filter,
    most: usize,
    dry_run: bool,
) -> Result<impl Stream<Item = Result<Affected>> + 'a> {
    Ok(chosen(session, filter, most)?
        .map_ok(move |record| dismiss(session, record, filter, dry_run))
        .try_buffered(AT_ONCE))
}

/// Fails `record`'s delivery to `destination`, so that only a replay of that one event sends it.
pub async fn give_up(session: &Session, mut record: Record, destination: &str) -> Result<EventRow> {
    let is_failed = session.ops.give_up(&mut record, destination).await?;
    require!(is_failed, "nothing was given up: {}", why_not(&record, Some(destination)));
    Ok(EventRow::of(&record))
}

fn chosen<'a>(
    session: &'a Session,
    filter: &'a Filter,
    most: usize,
) -> Result<impl Stream<Item = Result<Record>> + 'a> {
    let can_end = filter.state.is_none_or(|state| matches!(state, State::Failed | State::Pending));
    require!(can_end, "only a failed or pending delivery can be dismissed");
    let has_work = |record: &Record| future::ready(!session.ops.dismissible(record, filter).is_empty());
    Ok(session.ops.dismissal_candidates(filter.clone()).try_filter(has_work).take(most).err_into())
}

async fn dismiss(session: &Session, mut record: Record, filter: &Filter, dry_run: bool) -> Result<Affected> {
    let names = match dry_run {
        true => session.ops.dismissible(&record, filter),
        false => session.ops.dismiss(&mut record, filter).await?,
    };
    Ok(Affected::new(record.event, names, dry_run))
}

/// Where the deliveries stand that a command could not end.
fn why_not(record: &Record, destination: Option<&str>) -> String {
    let asked = record.deliveries.iter().filter(|(name, _)| destination.is_none_or(|wanted| wanted == *name));
    let labels: Vec<_> = asked.map(|(name, one)| format!("the delivery to {name} is {}", status_label(one))).collect();
    match destination {
        _ if !labels.is_empty() => labels.join(", "),
        _ if record.deliveries.is_empty() && record.state() == State::Pending => {
            "the event's destinations have not been chosen yet".into()
        }
        Some(name) => format!("the event has no delivery to {name}"),
        None => "the event has no delivery".into(),
    }
}
