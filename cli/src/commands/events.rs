//! `landfall events`

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use landfall_admin::conflicts::{self, ConflictRow, Promotion};
use landfall_admin::jobs::Bulk;
use landfall_admin::search::{self, Found};
use landfall_admin::views::{EventRow, When, status_label};
use landfall_admin::{Session, events, selection};
use landfall_core::printable::inline;
use landfall_core::record::Record;
use landfall_gateway::jobs::Task;
use landfall_gateway::ops::Direction;

use super::bulk::{self, Change};
use super::event_lines::{self, Form};
use super::selection::{Selection, filter};
use super::{dismiss, erase, event, restore};
use crate::home;
use crate::options::Options;
use crate::output::{Table, json_line, note, note_if_idle, report};

/// A person reads a screenful. A program gets every row, so that it misses none in silence.
const DEFAULT_ROWS: usize = 50;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List events, newest first: the latest 50, or all with --json
    List(Listed),
    /// Print events with their headers and bodies as JSON Lines, oldest first
    Export {
        #[command(flatten)]
        listed: Listed,
        /// Read this table in place of the stack's own, such as the one that it had before a restore
        #[arg(long, value_name = "NAME")]
        table: Option<String>,
    },
    /// Store the events of an export that the table lacks, each as it was. Only pending deliveries go out
    Import(restore::Args),
    /// List the events that have an id, a webhook-id, a key's value or an entity, across sources
    Find {
        /// Any of those, or NAME=VALUE for one key
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// At most this many [default: the latest 50, or all with --json]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show one event, its attempts and its body
    Show(event::Args),
    /// Remove bodies, headers, keys and responses for good: one event's, or those of the events that match the filters
    Erase(erase::Args),
    /// Have the events from before a source's keys were set found by them
    Index {
        /// Only this source's
        #[arg(long, value_name = "NAME")]
        source: Option<String>,
        /// Only events received since: 2h (ago), 2026-05-26 (UTC) or 2026-05-26T12:00:00Z
        #[arg(long, value_name = "TIME")]
        since: Option<When>,
        #[command(flatten)]
        change: Change,
    },
    /// List the requests that came with a known id and other content, and have not been delivered
    Conflicts {
        /// Only this source's
        #[arg(long, value_name = "NAME")]
        source: Option<String>,
        /// At most this many [default: the latest 50, or all with --json]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Deliver an event's conflicts as events of their own. It is safe to repeat
    Promote {
        /// The source's name
        source: String,
        /// The provider's id for the event, or the id of one conflict
        #[arg(allow_hyphen_values = true)]
        id: String,
    },
    /// End failed or pending deliveries that are not wanted: one event's, or those that match the filters
    Dismiss(dismiss::Args),
    /// Give up on an event's delivery, such as one that always draws a 410. Only a replay of that event sends it
    Fail {
        /// The source's name
        source: String,
        /// The provider's id for the event
        #[arg(allow_hyphen_values = true)]
        id: String,
        /// The delivery's destination
        #[arg(long, value_name = "NAME")]
        destination: String,
    },
}

#[derive(clap::Args)]
pub struct Listed {
    #[command(flatten)]
    selection: Selection,
    /// Only events with a delivery to this destination. --state is then that delivery's
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,
}

pub async fn run(options: &Options, command: Command) -> Result<()> {
    let session = Arc::new(home::open(options).await?);
    match command {
        Command::List(Listed { selection, destination }) => {
            list(&session, &selection.with(&session, destination.as_deref()), selection.limit, options.json).await
        }
        Command::Export { listed, table: None } => export(&session, &listed).await,
        Command::Export { listed, table: Some(name) } => export(&session.with_table(&name)?.into(), &listed).await,
        Command::Import(args) => restore::run(&session, args, options.json).await,
        Command::Find { text, limit } => match search::find(&session, &text, None, Duration::MAX).await? {
            Found::Selection(selection) => list(&session, &selection, limit, options.json).await,
            Found::Events(found) if options.json => Ok(found.iter().try_for_each(|it| json_line(&EventRow::of(it)))?),
            Found::Events(found) => {
                let mut table = table();
                found.iter().try_for_each(|record| add_row(&mut table, record))?;
                Ok(table.flush()?)
            }
        },
        Command::Show(args) => event::show(&session, args, options.json).await,
        Command::Erase(args) => erase::run(&session, args, options.json).await,
        Command::Index { source, since, change } => {
            let selection = selection::Selection { source, since, ..Default::default() };
            let all = Bulk::new(&session, Task::Index, &selection, None, session.now()).await?;
            // It loses nothing, so there is nothing to ask.
            bulk::run(&session, all, &Change { yes: true, ..change }, options.json, |_| String::new()).await.map(drop)
        }
        Command::Conflicts { source, limit } => {
            let limit = limit.unwrap_or(if options.json { usize::MAX } else { DEFAULT_ROWS });
            list_conflicts(&session, source.as_deref(), limit, options.json).await
        }
        Command::Promote { source, id } => promote(&session, &source, &id, options.json).await,
        Command::Dismiss(args) => dismiss::run(&session, args, options.json).await,
        Command::Fail { source, id, destination } => {
            dismiss::fail(&session, events::find(&session, &source, &id).await?, &destination, options.json).await
        }
    }
}

fn table() -> Table<6> {
    Table::new(false, ["RECEIVED", "SOURCE", "TYPE", "ID", "STATE", "DELIVERIES"])
}

fn add_row(table: &mut Table<6>, record: &Record) -> std::io::Result<()> {
    let deliveries = record.deliveries.iter().map(|(name, delivery)| {
        let is_stale = delivery.attempts.last().is_some_and(|attempt| attempt.stale);
        format!("{name}: {}{}", status_label(delivery), if is_stale { " (stale)" } else { "" })
    });
    let (event, deliveries) = (&record.event, deliveries.collect::<Vec<_>>().join(", "));
    let received = event.received_at.to_string();
    table.row(&(), [&received, &event.source, &event.event_type, &event.id, record.state().name(), &deliveries])
}

async fn list(
    session: &Arc<Session>,
    selection: &selection::Selection,
    asked: Option<usize>,
    json: bool,
) -> Result<()> {
    let filter = filter(session, selection).await?;
    if json {
        return event_lines::print(session.clone(), filter, Form::Row, asked.unwrap_or(usize::MAX)).await;
    }
    let (mut listing, limit) = (session.ops.list(filter, Direction::NewestFirst), asked.unwrap_or(DEFAULT_ROWS));
    let (mut table, mut rows) = (table(), 0);
    while rows < limit
        && let Some(record) = listing.next().await?
    {
        add_row(&mut table, &record)?;
        rows += 1;
    }
    table.flush()?;
    if rows == 0 {
        note("No events match.");
    } else if rows == limit && asked.is_none() && listing.next().await?.is_some() {
        note("There are more; raise --limit to see them.");
    }
    Ok(())
}

async fn export(session: &Arc<Session>, Listed { selection, destination }: &Listed) -> Result<()> {
    let filter = filter(session, &selection.with(session, destination.as_deref())).await?;
    event_lines::print(session.clone(), filter, Form::Export, selection.limit.unwrap_or(usize::MAX)).await
}

async fn list_conflicts(session: &Session, source: Option<&str>, limit: usize, json: bool) -> Result<()> {
    let rows = conflicts::list(session, source, limit).await?;
    let mut table = Table::new(json, ["RECEIVED", "SOURCE", "TYPE", "CAME WITH THE ID", "KEPT AS"]);
    for row @ ConflictRow { event, conflicts_with } in &rows {
        table
            .row(row, [&event.received_at.to_string(), &event.source, &event.event_type, conflicts_with, &event.id])?;
    }
    table.flush()?;
    if rows.is_empty() && !json {
        note("No conflict is waiting.");
    } else if rows.len() == limit {
        note("There may be more; raise --limit to see them.");
    }
    Ok(())
}

async fn promote(session: &Session, source: &str, id: &str, json: bool) -> Result<()> {
    match conflicts::promote(session, events::find(session, source, id).await?).await? {
        Promotion::Nothing(why) => note(&format!("Nothing was promoted: {why}.")),
        Promotion::Started(rows) => {
            for row in &rows {
                report(json, row, &inline(&format!("promoted   {source} {} {}", row.event_type, row.id)))?;
            }
            note_if_idle(session)?;
        }
    }
    Ok(())
}
