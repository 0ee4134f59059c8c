//! Noticing a source whose recent events were all ignored.

use std::time::Duration;

use landfall_core::delivery::State;
use landfall_gateway::ops::{Direction, Filter, Listing};

use crate::{Result, Session};

/// How many of a source's events are looked at.
pub(crate) const RECENT: usize = 50;
/// No index has the source, so a quiet one's events are looked for among all the others of this time.
const LOOK_BACK: Duration = Duration::from_hours(24);

/// The events of `source` in that time, newest first.
pub(crate) fn recent<'a>(session: &'a Session, source: &str) -> Listing<'a> {
    let filter = Filter { source: Some(source.into()), since: Some(session.now() - LOOK_BACK), ..Filter::default() };
    session.ops.list(filter, Direction::NewestFirst)
}

/// Says so, with the newest one's reasons, if the filters let none of `source`'s recent events through.
pub async fn all_recent(session: &Session, source: &str) -> Result<Option<String>> {
    let (mut listing, mut ignored) = (recent(session, source), Vec::new());
    for _ in 0..RECENT {
        let Some(record) = listing.next().await? else { break };
        if !record.deliveries.is_empty() && record.state() != State::Ignored {
            return Ok(None);
        }
        // The others never came before a filter.
        if record.state() == State::Ignored && !record.event.test && record.withheld.is_none() {
            ignored.push(record);
        }
    }
    Ok(ignored.first().map(|newest| {
        let events = if ignored.len() == 1 { "event was".into() } else { format!("{} events were", ignored.len()) };
        format!("its last {events} ignored ({})", newest.why_ignored().join("; "))
    }))
}
