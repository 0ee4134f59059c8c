//! `landfall entities`

use std::time::Duration;

use anyhow::Result;
use landfall_admin::views::{EntityRow, FrontRow, ResetRow};
use landfall_admin::{Session, entities};
use landfall_core::printable::inline;

use crate::home;
use crate::options::Options;
use crate::output::{Table, note, report};
use crate::progress::Progress;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the entities whose events wait, and behind what, the longest first
    List {
        /// Only this source's
        #[arg(long, value_name = "NAME")]
        source: Option<String>,
        /// Only those that wait to go to this destination
        #[arg(long, value_name = "NAME")]
        destination: Option<String>,
    },
    /// Forget the highest position that was sent, so that the entity's next event is not stale
    Reset {
        /// The source's name
        source: String,
        /// The entity, as `events show` gives it
        #[arg(allow_hyphen_values = true)]
        entity: String,
        /// Only at this destination
        #[arg(long, value_name = "NAME")]
        destination: Option<String>,
    },
}

pub async fn run(options: &Options, command: Command) -> Result<()> {
    let (session, json) = (home::open(options).await?, options.json);
    match command {
        Command::List { source, destination } => list(&session, source.as_deref(), destination.as_deref(), json).await,
        Command::Reset { source, entity, destination } => {
            let rows = entities::reset(&session, &source, &entity, destination.as_deref()).await?;
            for row @ ResetRow { destination, .. } in &rows {
                report(json, row, &inline(&format!("{destination} takes the next event of {entity} as its newest.")))?;
            }
            Ok(())
        }
    }
}

async fn list(session: &Session, source: Option<&str>, destination: Option<&str>, json: bool) -> Result<()> {
    let reading = Progress::waiting("Reading the pending events");
    let (found, _) = entities::waiting(session, source, destination, usize::MAX, Duration::MAX).await?;
    drop(reading);
    let mut table = Table::new(json, ["DESTINATION", "SOURCE", "ENTITY", "WAITING", "SINCE", "BEHIND", "WHICH IS"]);
    for row in found.iter().map(EntityRow::of) {
        let FrontRow { event, status, error, next_at, .. } = &row.behind;
        let mut which = (*status).to_owned();
        which.extend(error.as_ref().map(|error| format!(": {error}")));
        which.extend(next_at.as_ref().map(|at| format!(", next at {at}")));
        let (waiting, since) = (row.waiting.to_string(), row.since.to_string());
        table.row(&row, [&row.destination, &row.source, &row.entity, &waiting, &since, &event.id, &which])?;
    }
    table.flush()?;
    if json {
        return Ok(());
    }
    if let Some(blocked) = found.iter().find(|entity| entity.is_blocked()) {
        let ([replay, dismiss], entity) = (entities::remedies(session, blocked), inline(blocked.entity()));
        note(&format!("\nTo let {entity} go on, send its first event: {replay}\nOr end that one unsent: {dismiss}"));
    } else if found.is_empty() {
        note("No entity is waiting.");
    }
    Ok(())
}
