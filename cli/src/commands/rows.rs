//! `landfall accounts`, `activity` and `analyses`: what the handlers of those names keep.

use anyhow::{Result, ensure};
use landfall_handlers::{accounts, activity, analyses};
use serde::Serialize;
use serde_json::Value;

use crate::home;
use crate::options::Options;
use crate::output::{Table, note};

#[derive(clap::Args)]
pub struct Args {
    /// Only the one with this id
    id: Option<String>,
}

pub async fn accounts(options: &Options, Args { id }: Args) -> Result<()> {
    let session = home::open(options).await?;
    let mut rows = accounts::read(session.store.client(), session.store.table()).await?;
    rows.retain(|row| id.is_none() || row.account_id == id);
    ensure!(id.is_none() || !rows.is_empty(), "no such account is known; see: {}", session.command("accounts"));
    let columns = [
        ("ACCOUNT", "account_id"),
        ("SOURCE", "source"),
        ("EVENT", "event_name"),
        ("LATEST", "created_at"),
        ("ID", "event_id"),
    ];
    print(options, accounts::NAME, columns, &rows)
}

pub async fn activity(options: &Options) -> Result<()> {
    let session = home::open(options).await?;
    let rows = activity::read(session.store.client(), session.store.table()).await?;
    let columns = [
        ("DAY", "day"),
        ("SOURCE", "source"),
        ("TYPE", "type"),
        ("EVENTS", "events"),
        ("RECORDS", "records"),
        ("UNITS", "units"),
    ];
    print(options, activity::NAME, columns, &rows)
}

pub async fn analyses(options: &Options, Args { id }: Args) -> Result<()> {
    let session = home::open(options).await?;
    let mut rows = analyses::read(session.store.client(), session.store.table()).await?;
    rows.retain(|row| id.as_ref().is_none_or(|id| row.analysis_id == *id));
    ensure!(id.is_none() || !rows.is_empty(), "no such analysis is known; see: {}", session.command("analyses"));
    let columns = [
        ("ANALYSIS", "analysis_id"),
        ("SOURCE", "source"),
        ("STATE", "state"),
        ("UPDATED", "updated_at"),
        ("URL", "url"),
    ];
    print(options, analyses::NAME, columns, &rows)
}

/// Each column is a heading and the field under it.
fn print<const N: usize>(
    options: &Options,
    handler: &str,
    columns: [(&'static str, &str); N],
    rows: &[impl Serialize],
) -> Result<()> {
    let mut table = Table::new(options.json, columns.map(|(heading, _)| heading));
    for row in rows {
        let row = serde_json::to_value(row)?;
        let cells = columns.map(|(_, field)| match &row[field] {
            Value::String(text) => text.clone(),
            Value::Null => "-".into(),
            other => other.to_string(),
        });
        table.row(&row, cells.each_ref().map(String::as_str))?;
    }
    if rows.is_empty() {
        note(&format!("There is nothing yet. It is kept by a destination with handler = {handler:?}."));
    }
    Ok(table.flush()?)
}
