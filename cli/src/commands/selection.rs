//! The filters that several commands take.

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use landfall_admin::Session;
use landfall_admin::selection::{self, Resolved};
use landfall_admin::views::When;
use landfall_config::filter::Pattern;
use landfall_core::Time;
use landfall_core::delivery::State;
use landfall_gateway::ops::Filter;

use crate::output::{note, warn};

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
    #[arg(long, value_name = "TIME")]
    since: Option<When>,
    /// Only events received until, in the same forms
    #[arg(long, value_name = "TIME")]
    until: Option<When>,
    /// Only events with this value of one of their source's keys, as in customer=cus_1. It can be given more than once
    #[arg(long, value_name = "NAME=VALUE")]
    key: Vec<String>,
    /// Only this entity's events
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    entity: Option<String>,
    /// Only events with a delivery that fails for this cause, as `destinations show` names it
    #[arg(long, value_name = "ID")]
    cause: Option<String>,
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

pub fn parse_time(text: &str) -> landfall_admin::Result<Time> {
    text.parse().map(|When(time)| time)
}

impl Selection {
    pub fn with(&self, session: &Session, destination: Option<&str>) -> selection::Selection {
        // A source or a destination that has been removed may still have events, so this is no error.
        if let Some(Err(unknown)) = self.only_source.as_ref().map(|name| session.source(name)) {
            note(&format!("note: {unknown}"));
        }
        if let Some(Err(unknown)) = destination.map(|name| session.destination(Some(name), |_| true)) {
            note(&format!("note: {unknown}"));
        }
        selection::Selection {
            source: self.only_source.clone(),
            event_type: self.event_type.clone(),
            destination: destination.map(Into::into),
            state: self.state,
            cause: self.cause.clone(),
            since: self.since,
            until: self.until,
            key: self.key.clone(),
            entity: self.entity.clone(),
            search: self.search.clone(),
            ..selection::Selection::default()
        }
    }
}

/// The filter of `selection`, once the owner has been told what it may miss.
pub async fn filter(session: &Session, selection: &selection::Selection) -> Result<Filter> {
    let Resolved { filter, gaps } = selection.resolve(session).await?;
    warn(&gaps);
    Ok(filter)
}
