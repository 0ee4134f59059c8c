//! Many events as JSON Lines. Each round of a listing is read and written as JSON in a task, so all cores are used.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use anyhow::Result;
use landfall_admin::views::EventRow;
use landfall_admin::{Session, events};
use landfall_core::record::{Body, Record};
use landfall_gateway::ops::{Direction, Filter, Round};

use crate::output::{JsonLines, json_line};
use crate::progress::Progress;

/// How many rounds are read ahead of the printing.
const AHEAD: usize = 4;

/// What a line has.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// The row of `events list`, newest first.
    Row,
    /// The whole event, oldest first.
    Export,
}

/// A round's lines, in order.
enum Part {
    Written(JsonLines),
    /// It may come to megabytes, so it is written only when its turn has come.
    Large(Box<Record>),
}

/// Prints up to `limit` events of `filter`.
pub async fn print(session: Arc<Session>, filter: Filter, form: Form, limit: usize) -> Result<()> {
    let (mut left, mut rounds) = (limit, VecDeque::new());
    let (mut direction, mut progress) = (Direction::NewestFirst, None);
    if form == Form::Export {
        // A conflict is exported only within the event whose id it has.
        for record in session.ops.earlier_with_conflicts(&filter).await?.iter().take(limit) {
            json_line(&events::details(&session, record).await?)?;
            left -= 1;
        }
        (direction, progress) = (Direction::OldestFirst, Some(Progress::start("Exporting", None)));
    }
    // A search holds bodies.
    let (most_ahead, mut ahead) = (if filter.text.is_some() { 1 } else { AHEAD }, 1);
    let mut listing = session.ops.list(filter, direction);
    while left > 0 {
        while rounds.len() < ahead
            && let Some(round) = listing.next_round().await?
        {
            rounds.push_back(tokio::spawn(read(session.clone(), round, form)));
        }
        let Some(round) = rounds.pop_front() else { break };
        for part in round.await?? {
            let printed = match part {
                Part::Written(lines) => lines.print(left)?,
                Part::Large(_) if left == 0 => 0,
                Part::Large(record) => json_line(&events::details(&session, &record).await?).map(|()| 1)?,
            };
            progress.iter().for_each(|bar| bar.advance(printed));
            left -= printed;
        }
        ahead = most_ahead.min(ahead + 1);
    }
    Ok(())
}

async fn read(session: Arc<Session>, round: Round, form: Form) -> Result<Vec<Part>> {
    let (mut parts, mut lines) = (Vec::new(), JsonLines::default());
    for record in session.ops.read(round).await?.0 {
        match form {
            Form::Row => lines.add(&EventRow::of(&record))?,
            Form::Export if matches!(record.body, Body::Object(_)) || record.conflicts.count > 0 => {
                parts.extend([Part::Written(mem::take(&mut lines)), Part::Large(record.into())]);
            }
            Form::Export => lines.add(&events::details(&session, &record).await?)?,
        }
    }
    parts.push(Part::Written(lines));
    Ok(parts)
}
