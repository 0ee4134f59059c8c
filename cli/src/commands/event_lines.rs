//! Many events as JSON Lines. Each round of a listing is read and written as JSON in a task, so all cores are used.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use landfall_admin::views::EventRow;
use landfall_admin::{Session, events};
use landfall_core::record::{Body, Record};
use landfall_gateway::ops::{Direction, Filter, Round};

use crate::output::{JsonLines, to_json};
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

enum Line {
    Written(String),
    /// It may come to megabytes, so it is written only when its turn has come.
    Large(Box<Record>),
}

/// Prints up to `limit` events of `filter`.
pub async fn print(session: Arc<Session>, filter: Filter, form: Form, limit: usize) -> Result<()> {
    let (mut output, mut left, mut rounds) = (JsonLines::default(), limit, VecDeque::new());
    let (mut direction, mut progress) = (Direction::NewestFirst, None);
    if form == Form::Export {
        // A conflict is exported only within the event whose id it has.
        for record in session.ops.earlier_with_conflicts(&filter).await?.iter().take(limit) {
            output.add(&write(&session, record, form).await?)?;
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
        for line in round.await??.into_iter().take(left) {
            match line {
                Line::Written(json) => output.add(&json)?,
                Line::Large(record) => output.add(&write(&session, &record, form).await?)?,
            }
            progress.iter().for_each(|bar| bar.advance(1));
            left -= 1;
        }
        output.flush()?;
        ahead = most_ahead.min(ahead + 1);
    }
    Ok(output.flush()?)
}

async fn read(session: Arc<Session>, round: Round, form: Form) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for record in session.ops.read(round).await?.0 {
        let is_large = form == Form::Export && (matches!(record.body, Body::Object(_)) || record.conflicts.count > 0);
        lines.push(if is_large {
            Line::Large(record.into())
        } else {
            Line::Written(write(&session, &record, form).await?)
        });
    }
    Ok(lines)
}

async fn write(session: &Session, record: &Record, form: Form) -> Result<String> {
    Ok(match form {
        Form::Row => to_json(&EventRow::of(record))?,
        Form::Export => to_json(&events::details(session, record).await?)?,
    })
}
