//! Sending one event's deliveries again. Those of many are a [job](crate::jobs).

use landfall_core::record::Record;
use landfall_gateway::jobs::Tally;
use landfall_gateway::ops::Replay;

use crate::error::require;
use crate::views::Affected;
use crate::{Result, Session, audit};

/// Fails if its options contradict each other.
pub(crate) fn check(replay: &Replay) -> Result<()> {
    let &Replay { force, missing, new_id, waiting, .. } = replay;
    require!(!missing || replay.destination.is_some(), "missing needs a destination");
    require!(!missing || !force && !waiting, "missing goes with neither force nor waiting");
    require!(!waiting || !force && !new_id, "waiting goes with neither force nor a new id");
    Ok(())
}

/// Replays what it can of one event. The tally says why it left the rest.
pub async fn one(session: &Session, record: Record, replay: &Replay, dry_run: bool) -> Result<(Affected, Tally)> {
    session.require_operator()?;
    check(replay)?;
    let (choice, mut tally) = (session.ops.replayable(record, replay).await?, Tally::default());
    tally.add(&choice, !choice.destinations.is_empty());
    let event = choice.record.event.clone();
    if dry_run || choice.destinations.is_empty() {
        return Ok((Affected::new(event, choice.destinations, dry_run), tally));
    }
    audit::record_event(session, "replay", &event, &choice.destinations).await?;
    Ok((Affected::new(event, session.ops.replay(choice, replay).await?, false), tally))
}
