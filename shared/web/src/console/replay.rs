//! Replaying or dismissing one delivery, and replaying all that match the filters.

use anyhow::{Context, Result, bail, ensure};
use axum::Form;
use axum::extract::{Query as InUrl, State};
use axum::response::Response;
use futures_util::{TryStreamExt, future};
use http::HeaderMap;
use landfall_admin::events::parse_time;
use landfall_admin::{Error, dismiss, replay};
use landfall_core::EventKey;
use landfall_gateway::ops::{Filter, Replay};
use maud::{Markup, html};
use serde::Deserialize;

use super::address::{Address, event_url};
use super::app::{App, Console};
use super::buttons::Origin;
use super::layout::Tab;
use super::query::Query;
use crate::html::{counted, number, text};

#[derive(Deserialize)]
pub struct Choice {
    destination: String,
    kind: Kind,
    #[serde(default)]
    origin: Origin,
}

/// What the page showed, so that a stale button does no more than it said.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Failed,
    Waiting,
    Finished,
    Stale,
}

pub async fn one(State(console): App, address: Address, Form(choice): Form<Choice>) -> Response {
    let Choice { destination, kind, origin } = choice;
    let (force, waiting, send_stale) = (kind == Kind::Finished, kind == Kind::Waiting, kind == Kind::Stale);
    let replay = Replay { destination: Some(destination.clone()), force, waiting, send_stale, ..Replay::default() };
    let result = async {
        let (started, tally) = replay::one(&console.session, console.record(&address).await?, &replay, false).await?;
        if let Some((_, why, _)) = tally.left_out().next() {
            bail!("Nothing was replayed: {why}.");
        }
        ensure!(!started.destinations.is_empty(), "Nothing was replayed: it has moved on.");
        let skipped =
            if tally.skipped > 0 { " A newer event has been sent, so it will be skipped as stale." } else { "" };
        Ok(format!("Replaying to {destination}.{skipped}{}", console.if_idle()?))
    };
    console.conclude(result.await, &page_of(&address, origin))
}

#[derive(Deserialize)]
pub struct Dismissal {
    destination: String,
    #[serde(default)]
    origin: Origin,
}

pub async fn dismiss(
    State(console): App,
    address: Address,
    Form(Dismissal { destination, origin }): Form<Dismissal>,
) -> Response {
    let filter = Filter { destination: Some(destination.clone()), ..Filter::default() };
    let result = async {
        let dismissed = match dismiss::one(&console.session, console.record(&address).await?, &filter, false).await {
            Err(Error::Refused(_)) => Vec::new(),
            dismissed => dismissed?.destinations,
        };
        ensure!(!dismissed.is_empty(), "Nothing was dismissed: the delivery is finished or being sent.");
        Ok(format!("Dismissed the delivery to {destination}."))
    };
    console.conclude(result.await, &page_of(&address, origin))
}

fn page_of(address: &Address, origin: Origin) -> String {
    if origin == Origin::Entities {
        return "/entities".into();
    }
    let key = EventKey::from_parts(&address.0.0, &address.0.1);
    key.filter(|key| landfall_config::check_name(key.source()).is_ok()).as_ref().map_or("/events".into(), event_url)
}

fn replay_of(query: &Query) -> Result<Replay> {
    ensure!(query.id.is_empty(), Error::Refused("One event is replayed from its own page.".into()));
    let counted_at =
        parse_time(&query.counted).map_err(|_| Error::Refused("The replay has not been counted.".into()))?;
    let destination = query.filter()?.destination;
    Ok(Replay { destination, force: query.force == "true", counted_at: Some(counted_at), ..Replay::default() })
}

pub async fn preview(State(console): App, headers: HeaderMap, InUrl(query): InUrl<Query>) -> Response {
    console.page(&headers, Tab::Events, "Replay", count(&console, query.with_search_range()).await)
}

async fn count(console: &Console, query: Query) -> Result<Markup> {
    let counted_now = Query { counted: console.session.now().to_string(), ..query.clone() };
    let (session, replay, filter) = (&console.session, replay_of(&counted_now)?, query.filter()?);
    // What arrives from here on is not counted, and so is not replayed.
    let filter = filter.up_to(session.now());
    let [since, until] = [filter.since, filter.until].map(|time| time.map(|time| time.to_string()).unwrap_or_default());
    let tally = replay::count(session, &filter, &replay, usize::MAX).await?;
    let events = tally.events;

    let commits = |name| session.config.destinations.get(name).is_some_and(|found| found.sink.commits_writes());
    let unforced = Query { force: String::new(), ..query.clone() };
    let other = Query { force: if replay.force { "" } else { "true" }.into(), ..query.clone() };
    Ok(html! {
        nav.crumbs aria-label="Breadcrumbs" { a href=(unforced.url("/events")) { "Events" } " / Replay" }
        div.card.confirm {
            h1 { @if events == 0 { "Nothing to replay" } @else { "Replay " (counted(events, "event", "events")) "?" } }
            p {
                @if replay.force { "This takes failed and finished deliveries" } @else { "This takes the failed deliveries" }
                @if unforced.pairs().is_empty() { " of all events." } @else { " of the events with" }
                @for (name, value) in unforced.pairs() { " " span.chip { (name) " " b { (text(&value)) } } }
            }
            @if events > 0 {
                table.pairs { @for (name, count) in &tally.deliveries {
                    tr { th { "to " (name) } td { (number(*count)) @if replay.force && replay.destination.is_some() && commits(name) { strong.warn { " A handler commits its writes again." } } } }
                } }
                p.muted { "Each starts a new retry cycle, under the same webhook-id." }
            }
            @for (name, why, count) in tally.left_out().filter(|(_, why, _)| why.is_unexpected()) { p.muted { "Left out " (counted(count, "delivery", "deliveries")) " to " (name) ": " (why) "." } }
            form.buttons method="post" action="/replay" {
                @for (name, value) in (Query { since, until, ..counted_now }).pairs() { input type="hidden" name=(name) value=(value); }
                @if events > 0 { button.primary { "Replay " (counted(events, "event", "events")) } }
                a.button href=(unforced.url("/events")) { "Cancel" }
                a.push href=(other.url("/replay")) { @if replay.force { "Only failed ones" } @else { "Include finished ones" } }
            }
        }
    })
}

pub async fn all(State(console): App, Form(query): Form<Query>) -> Response {
    let mut done = 0;
    let result = async {
        let replay = &replay_of(&query)?;
        let tally = replay::all(&console.session, &query.filter()?, replay, usize::MAX).try_for_each(|_| {
            done += 1;
            future::ok(())
        });
        tally.await.with_context(|| format!("Stopped after {done}; the rest are as they were"))?;
        Ok(format!("Replaying {}.{}", counted(done, "event", "events"), console.if_idle()?))
    };
    let back = Query { source: query.source.clone(), event_type: query.event_type.clone(), ..Query::default() };
    console.conclude(result.await, &back.url("/events"))
}
