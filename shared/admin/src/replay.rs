//! Sending deliveries again: one event's, or those that match a filter.

use std::collections::BTreeMap;

use futures_util::{Stream, StreamExt, TryStreamExt, future};
use landfall_core::record::Record;
use landfall_gateway::ops::{Choice, Filter, LeftOut, Replay};

use crate::views::Affected;
use crate::{Result, Session};

/// What a replay takes, and what it does not.
#[derive(Default)]
pub struct Tally {
    /// The events that were looked at.
    pub matched: usize,
    /// Those of them that have a delivery to start.
    pub events: usize,
    /// Those deliveries, by destination.
    pub deliveries: BTreeMap<String, usize>,
    /// How many of them will be skipped as stale.
    pub skipped: usize,
    /// The first reason of each kind for each destination, and how many deliveries have that kind.
    left_out: BTreeMap<(String, Option<LeftOut>), (LeftOut, usize)>,
}

impl Tally {
    /// Each destination with a reason for leaving its deliveries out, and how many have that reason.
    pub fn left_out(&self) -> impl Iterator<Item = (&str, &LeftOut, usize)> {
        self.left_out.iter().map(|((name, _), (why, number))| (name.as_str(), why, *number))
    }

    fn add(&mut self, choice: &Choice) {
        self.matched += 1;
        self.events += usize::from(!choice.destinations.is_empty());
        self.skipped += choice.skipped;
        choice.destinations.iter().for_each(|name| *self.deliveries.entry(name.clone()).or_default() += 1);
        for (name, why) in &choice.left_out {
            // A filter's reason quotes the event, so there may be as many as events.
            let kind = Some(why.clone()).filter(|why| !matches!(why, LeftOut::Unwanted(_)));
            self.left_out.entry((name.clone(), kind)).or_insert((why.clone(), 0)).1 += 1;
        }
    }
}

/// Replays what it can of one event. The tally says why it left the rest.
pub async fn one(session: &Session, record: Record, replay: &Replay, dry_run: bool) -> Result<(Affected, Tally)> {
    let (choice, mut tally) = (session.ops.replayable(record, replay).await?, Tally::default());
    tally.add(&choice);
    let event = choice.record.event.clone();
    let started = if dry_run { choice.destinations } else { session.ops.replay(choice, replay).await? };
    Ok((Affected::new(event, started, dry_run), tally))
}

/// Up to `most` events that [`all`] would replay, oldest first. Every event that is looked at adds to `tally`.
pub fn preview<'a>(
    session: &'a Session,
    filter: &Filter,
    replay: &'a Replay,
    most: usize,
    tally: &'a mut Tally,
) -> impl Stream<Item = Result<Affected>> + use<'a> {
    let choices = session.ops.replay_choices(filter.clone(), replay).inspect_ok(|choice| tally.add(choice));
    choices
        .try_filter(has_work)
        .take(most)
        .map_ok(|it| Affected::new(it.record.event, it.destinations, true))
        .err_into()
}

/// The tally of a whole [`preview`].
pub async fn count(session: &Session, filter: &Filter, replay: &Replay, most: usize) -> Result<Tally> {
    let mut tally = Tally::default();
    preview(session, filter, replay, most, &mut tally).try_for_each(|_| future::ok(())).await?;
    Ok(tally)
}

/// Replays up to `most` events that match `filter`. An error comes after all that were started.
pub fn all<'a>(
    session: &'a Session,
    filter: &Filter,
    replay: &'a Replay,
    most: usize,
) -> impl Stream<Item = Result<Affected>> + use<'a> {
    let choices = session.ops.replay_choices(filter.clone(), replay).try_filter(has_work).take(most);
    let started = session.ops.replay_all(choices, replay).try_filter(has_work);
    started.map_ok(|it| Affected::new(it.record.event, it.destinations, false)).err_into()
}

fn has_work(choice: &Choice) -> future::Ready<bool> {
    future::ready(!choice.destinations.is_empty())
}
