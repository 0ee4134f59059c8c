//! The filters that several commands take, and the rows of those that change many events.

use std::pin::pin;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use futures_util::{Stream, StreamExt};
use landfall_admin::Session;
use landfall_admin::events::parse_time;
use landfall_admin::views::Affected;
use landfall_config::filter::Pattern;
use landfall_core::Time;
use landfall_core::delivery::State;
use landfall_gateway::ops::Filter;

use crate::output::{Table, note};

#[derive(clap::Args)]
pub struct Selection {
    /// Only this source's events
    #[arg(long = "source", value_name = "NAME")]
    only_source: Option<String>,
    /// Only this type: exact, or with a last * for any rest
    #[arg(long = "type", value_name = "TYPE")]
    event_type: Option<Pattern>,
    /// Only events in this state
    #[arg(long, value_parser = PossibleValuesParser::new(State::ALL.map(State::name)).try_map(state))]
    state: Option<State>,
    /// Only events received since: 2h (ago), 2026-05-26 (UTC) or 2026-05-26T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Time>,
    /// Only events received until, in the same forms
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Time>,
    /// Only events whose body has this text, in either case. It reads every body, so add --since
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// At most this many
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

fn state(name: String) -> Result<State> {
    State::ALL.into_iter().find(|state| state.name() == name).context("no such state")
}

impl Selection {
    pub fn filter(&self, session: &Session, destination: Option<&str>) -> Filter {
        // A source or a destination that has been removed may still have events, so this is no error.
        if let Some(Err(unknown)) = self.only_source.as_ref().map(|name| session.source(name)) {
            note(&format!("note: {unknown}"));
        }
        if let Some(Err(unknown)) = destination.map(|name| session.destination(Some(name), |_| true)) {
            note(&format!("note: {unknown}"));
        }
        let (source, event_type) = (self.only_source.clone(), self.event_type.clone());
        Filter {
            source,
            event_type,
            destination: destination.map(Into::into),
            state: self.state,
            since: self.since,
            until: self.until,
            entity: None,
            text: self.search.clone(),
        }
    }
}

/// Prints each event that had a delivery to take, and counts them. `on_row` is given the count so far.
pub async fn print_affected(
    rows: impl Stream<Item = landfall_admin::Result<Affected>>,
    json: bool,
    after_an_error: &str,
    on_row: impl Fn(usize),
) -> Result<usize> {
    let (mut rows, mut table, mut done) = (pin!(rows), Table::new(json, ["SOURCE", "TYPE", "ID", "TO"]), 0);
    while let Some(row) = rows.next().await {
        let row = row.with_context(|| format!("stopped after {done}; {after_an_error}"))?;
        if row.destinations.is_empty() {
            continue;
        }
        let printed = table.row(&row, [&row.source, &row.event_type, &row.id, &row.destinations.join(", ")]);
        // A reader that goes away must not cut real work short.
        if row.dry_run {
            printed?;
        }
        done += 1;
        on_row(done);
    }
    table.flush()?;
    Ok(done)
}
