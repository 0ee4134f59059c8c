//! Finding and reading single events. Many are listed through [`Session::ops`].

use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use landfall_core::delivery::{Delivery, State};
use landfall_core::printable::{inline, quoted};
use landfall_core::record::Record;
use landfall_core::{EventKey, Time};
use landfall_gateway::BodyLost;

use crate::views::{EventContents, EventDetails};
use crate::{Error, Notice, Result, Session};

/// A time as an owner types it: a duration ago, a day in UTC, or an instant.
pub fn parse_time(text: &str) -> Result<Time> {
    let text = text.trim();
    let ago = || Some(Time::from(Timestamp::now()) - landfall_config::parse_duration(text)?);
    let instant = text.parse::<Timestamp>().or_else(|_| format!("{text}T00:00:00Z").parse()).ok();
    instant.map(Time::from).or_else(ago).ok_or(Error::Refused("write 2h, 2026-05-26 or 2026-05-26T12:00:00Z".into()))
}

/// The stored event with this id.
pub async fn find(session: &Session, source: &str, id: &str) -> Result<Record> {
    session.ops.find(source, id).await?.ok_or_else(|| {
        let list = session.command(&format!("events list --source {}", quoted(source)));
        Error::NotFound(format!("{source} has no event {id:?}; see: {list}"))
    })
}

/// The event's body, or else how it was lost, which the owner is also told.
pub async fn body(session: &Session, record: &Record) -> Result<Result<Bytes, BodyLost>> {
    match session.ops.body(&record.body).await {
        Ok(body) => Ok(Ok(body)),
        Err(error) => {
            let lost = error.downcast::<BodyLost>()?;
            session.tell(Notice::Warning(format!("{} {}: {lost}", record.event.source, inline(&record.event.id))));
            Ok(Err(lost))
        }
    }
}

/// The event with its body and its waiting conflicts.
pub async fn details(session: &Session, record: &Record) -> Result<EventDetails> {
    let (event, mut conflicting) = (EventContents::of(record, &body(session, record).await?), Vec::new());
    for conflict in session.ops.conflicts_of(record).await?.iter().filter(|it| it.is_conflict()) {
        conflicting.push(EventContents::of(conflict, &body(session, conflict).await?));
    }
    Ok(EventDetails { event, conflicting })
}

/// The record once each delivery has been tried or has to wait, or as it is when `time_limit` runs out.
pub async fn watch(session: &Session, key: &EventKey, time_limit: Duration) -> Result<Option<Record>> {
    let deadline = session.now() + time_limit;
    let is_settled = |record: &Record| {
        let mut deliveries = record.deliveries.values().filter(|delivery| delivery.state == State::Pending);
        // Its sender may be about to send the older event that it waits for.
        let waits = |it: &Delivery| it.held || it.settling || it.in_order && it.deferrals > 0;
        (record.state() != State::Pending || !record.deliveries.is_empty())
            && deliveries.all(|delivery| waits(delivery) || delivery.lease.is_none() && !delivery.attempts.is_empty())
    };
    loop {
        let record = session.store.load(key).await?;
        if record.as_ref().is_none_or(is_settled) || session.now() >= deadline {
            return Ok(record);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
