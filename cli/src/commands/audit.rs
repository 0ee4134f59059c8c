//! `landfall audit`

use anyhow::Result;
use landfall_admin::audit;
use landfall_core::Time;

use super::selection::parse_time;
use crate::home;
use crate::options::Options;
use crate::output::{Table, note};

const PAGE: usize = 500;

#[derive(clap::Args)]
pub struct Args {
    /// Only changes since: 2h (ago), 2026-05-26 (UTC) or 2026-05-26T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Time>,
    /// Only changes until, in the same forms
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Time>,
    /// At most this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

pub async fn run(options: &Options, Args { since, until, limit }: Args) -> Result<()> {
    let session = home::open(options).await?;
    let mut table = Table::new(options.json, ["AT", "ACTOR", "VIA", "ACTION", "TARGET"]);
    let (mut left, mut cursor) = (limit.unwrap_or(usize::MAX), None);
    while left > 0 {
        let (rows, next) = audit::page(&session, [since, until], cursor.as_deref(), left.min(PAGE)).await?;
        if rows.is_empty() && !options.json {
            note("Nobody has changed anything in that time.");
        }
        for row in &rows {
            table.row(row, [&row.at.to_string(), &row.actor, &row.via, &row.action, &row.target])?;
        }
        (left, cursor) = (if next.is_some() { left - rows.len() } else { 0 }, next);
    }
    Ok(table.flush()?)
}
