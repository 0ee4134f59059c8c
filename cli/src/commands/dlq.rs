//! `landfall dlq`

use anyhow::Result;
use landfall_admin::dead_letters::{self, DeadLetterRow};
use landfall_core::label::shorten;
use landfall_core::printable::count;
use serde_json::json;

use crate::home;
use crate::options::Options;
use crate::output::{Table, note, report};

const MAX_SHOWN: usize = 200;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the messages that the processor could not handle, and the state of their events
    List,
    /// Put them back on the queue
    Redrive,
    /// Delete those that are not Landfall's, which would only come back
    Discard,
}

pub async fn run(options: &Options, command: Command) -> Result<()> {
    let session = home::open(options).await?;
    let Some(stack) = session.home.stack() else {
        note("There are no dead letters: only a stack has that queue. Add --stack NAME.");
        return Ok(());
    };
    let (queue, json) = (&*stack.dead_letters()?, options.json);
    let messages = |number| count(number, "message", "messages");
    match command {
        Command::List => list(&dead_letters::list(&session, queue).await?, json)?,
        Command::Redrive => {
            let number = dead_letters::redrive(&session, queue).await?;
            report(json, &json!({"redriven": number}), &format!("Queued {} again.", messages(number)))?;
        }
        Command::Discard => {
            let number = dead_letters::discard(&session, queue).await?;
            report(json, &json!({"discarded": number}), &format!("Deleted {}.", messages(number)))?;
        }
    }
    Ok(())
}

fn list(rows: &[DeadLetterRow], json: bool) -> Result<()> {
    if rows.is_empty() {
        note("There are no dead letters.");
    }
    let mut table = Table::new(json, ["SENT", "SOURCE", "ID", "STATE", "MESSAGE"]);
    for row in rows {
        let sent_at = row.sent_at.map(|at| at.to_string());
        let [sent_at, source, id] = [&sent_at, &row.source, &row.id].map(|cell| cell.as_deref().unwrap_or_default());
        table.row(row, [sent_at, source, id, row.state, shorten(&row.message, MAX_SHOWN)])?;
    }
    Ok(table.flush()?)
}
