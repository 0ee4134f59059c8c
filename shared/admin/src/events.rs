//! Reading events: one, or a page of them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use bytes::Bytes;
use landfall_core::delivery::{Delivery, State};
use landfall_core::event::Absence;
use landfall_core::printable::{inline, quoted};
use landfall_core::record::Record;
use landfall_core::{EventKey, Time};
use landfall_gateway::BodyLost;

use crate::selection::{Resolved, Selection};
use crate::views::{EventContents, EventDetails};
use crate::{Error, Notice, Result, Session};

/// How long a page is looked for. Where few events match, it is then given as far as it has come.
const PAGE_TIME: Duration = Duration::from_secs(3);

/// Some of a list of events.
pub struct Page {
    /// Its events, newest first.
    pub records: Vec<Record>,
    /// Where the next page starts, if there may be one.
    pub next: Option<Cursor>,
    /// Why events may be missing from it.
    pub gaps: Vec<String>,
}

/// A place in a list of events.
#[derive(Clone)]
pub struct Cursor {
    /// The latest time of receipt that is still to come.
    pub time: Time,
    /// How many events of that very millisecond have been given.
    given: usize,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.time.0, self.given)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = |(time, given): (&str, &str)| {
            Some(Self { time: Time(time.parse().ok()?).min(Time::END), given: given.parse::<u32>().ok()? as usize })
        };
        text.split_once('-').and_then(read).ok_or_else(Error::bad_cursor)
    }
}

/// Up to `size` events of `selection`, from `cursor` on.
pub async fn page(session: &Session, selection: &Selection, cursor: Option<Cursor>, size: usize) -> Result<Page> {
    let Resolved { filter, mut gaps } = selection.resolve(session).await?;
    let Cursor { time, given } = cursor.unwrap_or(Cursor { time: Time::END, given: 0 });
    let filter = if time < Time::END { filter.up_to(time) } else { filter };
    let mut found = session.ops.page(filter, size, PAGE_TIME).await?;
    gaps.extend(found.unreadable.iter().map(|problem| format!("passed over: {problem}")));
    // The gateway gives each millisecond whole, in no order of its own.
    found.records.sort_by(|a, b| (b.event.received_at, &b.key).cmp(&(a.event.received_at, &a.key)));
    let all = found.records;
    let start = all.iter().take(given).take_while(|record| record.event.received_at == time).count();
    let end = all.len().min(start + size);
    let next = match all.get(end).map(|record| record.event.received_at) {
        Some(at) => Some(Cursor { time: at, given: all[..end].iter().filter(|it| it.event.received_at == at).count() }),
        None => found.next.map(|next| Cursor { time: next, given: if next == time { given } else { 0 } }),
    };
    Ok(Page { records: all.into_iter().take(end).skip(start).collect(), next, gaps })
}

/// The stored event with this id.
pub async fn find(session: &Session, source: &str, id: &str) -> Result<Record> {
    if let Some(record) = session.ops.find(source, id).await? {
        return Ok(record);
    }
    let list = session.command(&format!("events list --source {}", quoted(source)));
    Err(not_found(session, source, id, &format!("see: {list}")).await)
}

/// The error for an id that is not stored. It gives `hint`, unless the event may be in the spill.
pub async fn not_found(session: &Session, source: &str, id: &str, hint: &str) -> Error {
    // A reader may have no right to list the bucket.
    Error::NotFound(match session.ops.has_spilled(source).await.unwrap_or_default() {
        true => {
            format!("{source} has no event {id:?} yet, but it has events in the spill; try again once they are stored")
        }
        false => format!("{source} has no event {id:?}; {hint}"),
    })
}

/// The event's body, or else why there is none. The owner is also told of one that is lost.
pub async fn body(session: &Session, record: &Record) -> Result<Result<Bytes, BodyLost>> {
    match session.ops.body(&record.body).await {
        Ok(body) => Ok(Ok(body)),
        Err(error) => {
            let lost = error.downcast::<BodyLost>()?;
            if matches!(lost, BodyLost::Damaged(_)) {
                session.tell(Notice::Warning(format!("{} {}: {lost}", record.event.source, inline(&record.event.id))));
            }
            Ok(Err(lost))
        }
    }
}

/// The same, where nothing can be done without it.
pub async fn required_body(session: &Session, record: &Record) -> Result<Bytes> {
    body(session, record).await?.map_err(|why| match why {
        BodyLost::Absent(Absence::Hidden) => Error::Forbidden(why.to_string()),
        _ => Error::NotFound(why.to_string()),
    })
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
