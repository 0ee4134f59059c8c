//! Requests that came with a known id and other content.

use landfall_core::Time;
use landfall_core::printable::{count, quoted};
use landfall_core::record::{MAX_KEPT_CONFLICTS, Record, Withheld};
use schemars::JsonSchema;
use serde::Serialize;

use crate::views::EventRow;
use crate::{Result, Session, audit};

/// A conflict, as `events conflicts` gives it.
#[derive(Serialize, JsonSchema)]
pub struct ConflictRow {
    /// The event that it is kept as.
    #[serde(flatten)]
    pub event: EventRow,
    /// The id that it came with.
    pub conflicts_with: String,
}

/// The newest `most` conflicts that wait for the owner, newest first.
pub async fn list(session: &Session, source: Option<&str>, most: usize) -> Result<Vec<ConflictRow>> {
    let row =
        |conflict: &Record| ConflictRow { event: EventRow::of(conflict), conflicts_with: shared_id(conflict).into() };
    Ok(session.ops.waiting_conflicts(source, Time::EPOCH, most).await?.iter().map(row).collect())
}

/// What a promotion came to.
pub enum Promotion {
    /// These are on their way as events of their own.
    Started(Vec<EventRow>),
    /// There was nothing to deliver, for this reason.
    Nothing(&'static str),
}

/// Delivers `record`'s waiting conflicts, or `record` itself if it is one. It is safe to repeat.
pub async fn promote(session: &Session, record: Record) -> Result<Promotion> {
    let why_not = match (record.conflicts.count, record.conflicts.dropped()) {
        (0, _) => "the event has no conflicts",
        (_, 0) => "the event's conflicts have been promoted already, or have expired",
        _ => "none of the event's conflicts is kept any more",
    };
    session.require_operator()?;
    let is_withheld = matches!(record.withheld, Some(Withheld::Conflict { .. } | Withheld::Known { .. }));
    if is_withheld && record.event.removed.is_none() || !record.conflicts.kept.is_empty() {
        audit::record_event(session, "promote", &record.event, &[]).await?;
    }
    let started: Vec<_> = session.ops.promote(record).await?.iter().map(EventRow::of).collect();
    Ok(if started.is_empty() { Promotion::Nothing(why_not) } else { Promotion::Started(started) })
}

/// The id that a conflict came with.
pub fn shared_id(conflict: &Record) -> &str {
    match &conflict.withheld {
        Some(Withheld::Conflict { with }) => with,
        _ => &conflict.event.id,
    }
}

/// The command that runs `events <verb>` on one event.
pub fn command(session: &Session, verb: &str, source: &str, id: &str) -> String {
    session.command(&format!("events {verb} {source} {}", quoted(id)))
}

/// How many conflicts an event has had, if any.
pub fn summary(record: &Record) -> Option<String> {
    let mut text =
        format!("{} with this id and other content", count(record.conflicts.count as usize, "request", "requests"));
    if let dropped @ 1.. = record.conflicts.dropped() {
        text += &format!("; {dropped} not kept, since {MAX_KEPT_CONFLICTS} were waiting");
    }
    (record.conflicts.count > 0).then_some(text)
}
