//! Ending one event's deliveries by hand. Those of many are a [job](crate::jobs).

use landfall_core::delivery::State;
use landfall_core::record::Record;
use landfall_gateway::ops::Filter;

use crate::error::require;
use crate::views::{Affected, EventRow, status_label};
use crate::{Result, Session, audit};

/// Dismisses `record`'s failed and pending deliveries, or only that to `destination`.
pub async fn one(session: &Session, mut record: Record, destination: Option<&str>, dry_run: bool) -> Result<Affected> {
    session.require_operator()?;
    let filter = Filter { destination: destination.map(Into::into), ..Filter::default() };
    let mut names = session.ops.dismissible(&record, &filter);
    require!(!names.is_empty(), "nothing was dismissed: {}", why_not(&record, destination));
    if !dry_run {
        audit::record_event(session, "dismiss", &record.event, &names).await?;
        names = session.ops.dismiss(&mut record, &filter).await?;
    }
    Ok(Affected::new(record.event, names, dry_run))
}

/// Fails `record`'s delivery to `destination`, so that only a replay of that one event sends it.
pub async fn give_up(session: &Session, mut record: Record, destination: &str) -> Result<EventRow> {
    let mut is_failed = session.ops.can_give_up(&record, destination);
    if is_failed {
        audit::record_event(session, "fail", &record.event, &[destination.into()]).await?;
        is_failed = session.ops.give_up(&mut record, destination).await?;
    }
    require!(is_failed, "nothing was given up: {}", why_not(&record, Some(destination)));
    Ok(EventRow::of(&record))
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
