//! `landfall jobs`

use anyhow::Result;
use landfall_admin::views::JobRow;
use landfall_admin::{Session, jobs};
use landfall_core::printable::{count, inline};
use landfall_gateway::jobs::Job;

use super::bulk;
use crate::home;
use crate::options::Options;
use crate::output::{Table, note, report};

const PAGE: usize = 50;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the jobs of the last 30 days, newest first: the latest 50, or all with --json
    List,
    /// Show how far a job is
    Show(Named),
    /// Print the events that a job takes, until it ends
    Wait(Named),
    /// Stop a job. What it has done stays done
    Cancel(Named),
}

#[derive(clap::Args)]
pub struct Named {
    /// The job's id
    id: String,
}

pub async fn run(options: &Options, command: Command) -> Result<()> {
    let (session, json) = (&home::open(options).await?, options.json);
    match command {
        Command::List => list(session, json).await,
        Command::Show(Named { id }) => show(&jobs::get(session, &id).await?, json),
        Command::Wait(Named { id }) => bulk::follow(session, jobs::get(session, &id).await?, json).await.map(drop),
        Command::Cancel(Named { id }) => show(&jobs::cancel(session, &id).await?, json),
    }
}

fn progress(row: &JobRow) -> String {
    format!("{}{}", row.tally.events, row.total.map(|total| format!(" of {total}")).unwrap_or_default())
}

async fn list(session: &Session, json: bool) -> Result<()> {
    let (mut table, mut cursor) =
        (Table::new(json, ["ID", "STARTED", "KIND", "STATE", "EVENTS", "BY", "FILTERS"]), None);
    loop {
        let (found, next) = jobs::page(session, cursor.as_deref(), PAGE).await?;
        if found.is_empty() && cursor.is_none() && !json {
            note("There has been no job in the last 30 days.");
        }
        for row in found.iter().map(JobRow::of) {
            let (started, events) = (row.created_at.to_string(), progress(&row));
            table
                .row(&row, [&row.id, &started, row.kind.name(), row.state.name(), &events, &row.actor, &row.filters])?;
        }
        cursor = next.filter(|_| json);
        if cursor.is_none() {
            return Ok(table.flush()?);
        }
    }
}

fn show(job: &Job, json: bool) -> Result<()> {
    let row = JobRow::of(job);
    let mut lines = vec![
        ("job", format!("{} ({})", row.id, row.kind.name())),
        ("filters", row.filters.clone()),
        ("state", format!("{}, since {}", row.state.name(), row.changed_at)),
        ("events", progress(&row)),
        ("started", format!("{} by {}", row.created_at, row.actor)),
    ];
    lines.extend(row.error.clone().map(|error| ("error", error)));
    for left in &row.tally.left_out {
        lines.push((
            "left out",
            format!("{} to {}: {}", count(left.count, "delivery", "deliveries"), left.destination, left.reason),
        ));
    }
    let lines: Vec<_> = lines.iter().map(|(name, value)| format!("{name:9} {}", inline(value))).collect();
    Ok(report(json, &row, &lines.join("\n"))?)
}
