//! The cards that several pages show.

use std::time::Duration;

use anyhow::Result;
use landfall_admin::destinations::DestinationSummary;
use landfall_admin::load::Loads;
use landfall_admin::views::{DestinationRow, DestinationState};
use landfall_admin::{Session, destinations};
use landfall_config::{Config, Destination};
use landfall_core::delivery;
use landfall_core::record::Record;
use landfall_gateway::ops::Filter;
use maud::{Markup, html};

use crate::html::{action, badge, copyable, empty, number, text, when};
use crate::site::Console;

/// Past this, the number changes nothing about what to do.
const MOST_COUNTED: usize = 500;

const TIME_LIMIT: Duration = Duration::from_secs(3);

/// The newest unfinished events.
pub struct Backlog {
    pub records: Vec<Record>,
    has_all_failed: bool,
    has_all_pending: bool,
}

impl Backlog {
    pub async fn read(session: &Session) -> Result<Self> {
        let page =
            |state| session.ops.page(Filter { state: Some(state), ..Filter::default() }, MOST_COUNTED, TIME_LIMIT);
        let (failed, pending) = tokio::try_join!(page(delivery::State::Failed), page(delivery::State::Pending))?;
        let (has_all_failed, has_all_pending) = (failed.next.is_none(), pending.next.is_none());
        Ok(Self { records: [failed.records, pending.records].concat(), has_all_failed, has_all_pending })
    }

    /// How many events pass `counts`, which looks for `state`, and that number as it is shown.
    pub fn count(&self, state: delivery::State, counts: impl Fn(&Record) -> bool) -> (usize, String) {
        let count = self.records.iter().filter(|record| counts(record)).count();
        // An event that has failed at one destination may be pending at another.
        let is_whole = self.has_all_failed && (self.has_all_pending || state == delivery::State::Failed);
        (count, number(count) + if is_whole { "" } else { "+" })
    }

    pub fn is_large(&self) -> bool {
        !self.has_all_pending
    }

    pub fn loads(&self) -> Loads {
        Loads::of_records(&self.records, self.has_all_failed && self.has_all_pending)
    }
}

/// The destinations, with those that need something first.
pub async fn read_destinations(session: &Session, backlog: &Backlog) -> Result<Vec<DestinationSummary>> {
    let mut all = destinations::summaries(session, &backlog.loads()).await?;
    all.sort_by_key(|it| it.row.state == DestinationState::Active);
    Ok(all)
}

pub fn state_label(row: &DestinationRow) -> String {
    row.state.name().replace('_', " ")
}

/// With the `page` that it is on, it has buttons, which lead back there.
pub fn destination_card(
    console: &Console,
    DestinationSummary { row, load }: &DestinationSummary,
    page: Option<&str>,
) -> Markup {
    let (name, config) = (&row.name, &console.session.config);
    let (destination, own) = (config.destinations.get(name), format!("/destinations/{name}"));
    let figure = |count| number(count) + if load.is_whole { "" } else { "+" };
    let act = |verb, label, is_primary| {
        action(&format!("{own}/{verb}{}", if page == Some(&own) { "?back=own" } else { "" }), label, is_primary)
    };
    html! {
        div.card.destination {
            div.about {
                div.top {
                    @match page {
                        Some(page) if page == own => {},
                        Some(_) => h2 { a href=(own) { (name) } },
                        None => h3 { a href=(own) { (name) } },
                    }
                    (badge(&state_label(row)))
                }
                @if let Some(description) = &row.description { p { (text(description)) } }
                @match destination {
                    Some(found) => {
                        p.muted { (found.sink.kind()) " " code { (found.sink.target()) } }
                        @if page.is_some_and(|page| page != own) { (routes(config, found)) }
                    },
                    None if row.state == DestinationState::Disabled => p { "It has enabled = false. Enable it to release what is held." },
                    None => p { "It is no longer in landfall.toml. Put it back to release what is held." },
                }
                @if let Some(until) = row.slowed_until { p { "It answered 429, and is left alone until " (when(until.0)) " UTC." } }
                @if let Some(since) = row.since {
                    p { "Since " (when(since.0)) " UTC" @if let Some(reason) = &row.stopped_for { ": " (text(reason)) } }
                }
                @if let Some(error) = load.last_error.as_ref().filter(|_| page != Some(&own)) {
                    p { "Last error: " a href=(own) { (text(error)) } }
                }
            }
            dl.figures {
                div { dt { "Pending" } dd { a href={"/events?state=pending&destination=" (name)} { (figure(load.pending)) } } }
                div { dt { "Retrying" } dd { a href={"/events?state=pending&destination=" (name)} { (figure(load.retrying)) } } }
                div { dt { "Held" } dd { a href={"/events?state=pending&destination=" (name)} { (number(row.held)) } } }
                div { dt { "Failed" } dd { a.warn[load.failed > 0] href={"/events?state=failed&destination=" (name)} { (figure(load.failed)) } } }
            }
            @if page.is_some() && destination.is_some() && console.session.may_change() {
                div.buttons {
                    (act("test", "Test", false))
                    @if row.state == DestinationState::Active { (act("pause", "Pause", false)) } @else { (act("resume", "Resume", true)) }
                }
            }
        }
    }
}

/// What routes to `destination`.
fn routes(config: &Config, destination: &Destination) -> Markup {
    let sources: Vec<_> = config.sources_of(destination).map(|source| &*source.name).collect();
    html! { p {
        @if sources.is_empty() { "No source routes to it." }
        @else { "From " (sources.join(", ")) ": " (text(&destination.describe_filters())) }
        @if destination.in_order { ". Each entity's go strictly in order" }
        @if let Some(settle) = destination.settle { ". Ordered events settle for " (settle.as_secs_f64()) " s" }
    } }
}

pub fn none_yet(session: &Session) -> Markup {
    let advice = html! { p {
        "Events are stored, and go nowhere. Add a " code { "[destinations.app]" } " table to " code { (session.home.config_path().display()) }
        @if !session.is_stack() { ", or run " code { (session.command("dev --forward-to URL")) } }
        "."
    } };
    empty("No destination yet", advice)
}

pub fn first_steps(console: &Console) -> Markup {
    let session = &console.session;
    let Some(source) = session.config.sources.keys().next() else {
        return empty("No source yet", html! { p { "Add one:" } (copyable(&session.home.file_command("add stripe"))) });
    };
    let is_stack = session.is_stack();
    let steps = html! {
        p { @if is_stack { "Give a provider the source's URL:" } @else { "Send a signed sample from another terminal:" } }
        (copyable(&session.command(&format!("{} {source}", if is_stack { "register" } else { "send" }))))
        @if console.site.gateway.is_some() { p { a.button.primary href="/send" { "Or send one from here" } } }
    };
    empty("No events yet", steps)
}
