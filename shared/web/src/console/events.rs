//! The list of events.

use std::time::Duration;

use anyhow::Result;
use axum::extract::Query as InUrl;
use axum::response::{IntoResponse, Redirect, Response};
use landfall_admin::events;
use landfall_admin::search::{self, Found};
use landfall_core::delivery;
use landfall_core::record::Record;
use maud::{Markup, html};

use super::address::event_url;
use super::cards::first_steps;
use super::layout::Tab;
use super::query::{Query, parse};
use super::timeline;
use crate::html::{badge, empty, text, when};
use crate::site::Console;

const PAGE: usize = 50;
/// How long a `webhook-id` that has no index is looked for, before the page offers to go on.
const TIME_LIMIT: Duration = Duration::from_secs(3);

pub async fn page(console: Console, InUrl(query): InUrl<Query>) -> Response {
    let mut query = query.with_search_range();
    let source = Some(query.source.trim()).filter(|name| !name.is_empty());
    let results = match query.id.trim() {
        "" => list(&console, &query).await,
        typed => match search::find(&console.session, typed, source, TIME_LIMIT).await {
            Ok(Found::Events(found)) if found.len() == 1 && !console.is_refresh() => {
                return Redirect::to(&event_url(&found[0].key)).into_response();
            }
            Ok(Found::Events(found)) => Ok(table(&found)),
            Ok(Found::Selection(found)) => {
                query = query.with_found(*found);
                list(&console, &query).await
            }
            Err(error) => Err(error.into()),
        },
    };
    // The form stays, so that a mistake in it can be put right.
    let results = results.unwrap_or_else(|error| html! { p.notice.bad role="alert" { (text(&format!("{error:#}"))) } });
    let all = Query { from: String::new(), ..query.clone() };
    let content = html! {
        div.heading {
            h1 { @match query.looked_up() { Some(value) => { "Events of " (text(value)) }, None => "Events" } }
            @if is_live(&query) { span.live { "Live" } }
            @if query.id.is_empty() && console.session.may_change() { div.buttons.push {
                a.button href=(all.url("/replay")) { "Replay all that match…" }
                @if all != Query::default() {
                    @if ["failed", "pending"].contains(&&*query.state) { a.button href=(all.url("/dismiss")) { "Dismiss…" } }
                    a.button href=(all.url("/erase")) { "Erase…" }
                }
            } }
        }
        (form(&console, &query))
        div #results data-live[is_live(&query)] { (results) }
    };
    console.page(Tab::Events, "Events", Ok(content))
}

/// Only the first page changes, and these filters may have to read every event.
fn is_live(query: &Query) -> bool {
    [&query.from, &query.q, &query.id].iter().all(|value| value.is_empty()) && query.looked_up().is_none()
}

async fn list(console: &Console, query: &Query) -> Result<Markup> {
    let page = events::page(&console.session, &query.selection()?, parse("The page", &query.from)?, PAGE).await?;
    let from = |from: String| Query { from, ..query.clone() }.url("/events");
    Ok(html! {
        @for gap in &page.gaps { p.notice.pending { "Some may be missing: " (text(gap)) } }
        @match (page.records.is_empty(), &page.next, query.looked_up()) {
            (false, _, Some(_)) => (timeline::of(&page.records)),
            (false, _, None) => (table(&page.records)),
            (true, Some(next), _) => (empty("Nothing so far", html! { p { "No event matches back to " (when(next.time)) " UTC." } })),
            (true, None, Some(value)) => (empty("No event has this", html! { p {
                "Nothing is stored with " code { (text(value)) } " as its id, webhook-id, key or entity. It must be whole."
                @if console.session.actor.sees_bodies {
                    " For part of one, or another value, " a href=(Query { q: value.into(), ..Query::default() }.url("/events")) { "search the bodies" } "."
                }
            } })),
            (true, None, None) if *query == Query::default() => (first_steps(console)),
            (true, None, None) => (empty("No event matches", html! { p { a href="/events" { "Clear the filters" } } })),
        }
        nav.pager aria-label="More events" {
            @if !query.from.is_empty() { a.button href=(from(String::new())) { "← Newest" } }
            @if let Some(next) = &page.next {
                a.button.push rel="next" href=(from(next.to_string())) {
                    @if page.records.len() < PAGE { "Look further back →" } @else { "Older →" }
                }
            }
        }
    })
}

/// One that has been removed may still have events.
fn choices<'a>(configured: impl Iterator<Item = &'a String>, chosen: &'a str) -> Vec<&'a str> {
    let mut names: Vec<_> = configured.map(String::as_str).collect();
    names.extend(Some(chosen).filter(|name| !name.is_empty() && !names.contains(name)));
    names
}

fn form(console: &Console, query: &Query) -> Markup {
    let config = &console.session.config;
    let sources = choices(config.sources.keys(), &query.source);
    let destinations = choices(config.destinations.keys(), &query.destination);
    let select = |label: &str, name: &str, chosen: &str, options: &[&str]| {
        html! {
            label { (label) select name=(name) {
                option value="" { "All" }
                @for option in options { option selected[*option == chosen] { (option) } }
            } }
        }
    };
    let kept = [
        ("entity", &query.entity, "One entity"),
        ("value", &query.value, "One key or entity"),
        ("webhook_id", &query.webhook_id, "One webhook-id"),
        ("cause", &query.cause, "One cause"),
    ];
    html! {
        form.filters action="/events" {
            (select("Source", "source", &query.source, &sources))
            label { "Type" input name="type" value=(query.event_type) placeholder="payout.*"; }
            (select("Destination", "destination", &query.destination, &destinations))
            (select("State", "state", &query.state, &delivery::State::ALL.map(delivery::State::name)))
            label { "Since" input name="since" value=(query.since) placeholder="2h, or a date"; }
            label { "Until" input name="until" value=(query.until) placeholder="now"; }
            @if let Some(example) = config.sources.values().find_map(|it| it.keys.as_ref()?.by_name.keys().next()) {
                label.wide { "Key" input name="key" value=(query.key) placeholder={(example) "=…"}; }
            }
            @if console.session.actor.sees_bodies {
                label.wide { "Body contains" input name="q" type="search" value=(query.q) placeholder="Any text"; }
            }
            @for (name, value, label) in kept.into_iter().filter(|(_, value, _)| !value.is_empty()) {
                label.check { input type="checkbox" name=(name) value=(value) checked; (label) }
            }
            div.buttons {
                button.primary { "Filter" }
                @if *query != Query::default() { a.button href="/events" { "Clear" } }
            }
        }
    }
}

fn table(records: &[Record]) -> Markup {
    html! {
        div.card { table.events {
            thead { tr { th { "State" } th { "Type" } th { "Id" } th { "Source" } th { "Deliveries" } th.end { "Received (UTC)" } } }
            tbody { @for record in records {
                @let Record { event, key, .. } = record;
                tr {
                    td.state { (badge(record.state().name())) }
                    td.type { a.row href=(event_url(key)) { (text(&event.event_type)) } }
                    td.id { code { (text(&event.id)) } }
                    td.source { (event.source) }
                    td.deliveries { (timeline::chips(record)) }
                    td.end { (when(event.received_at)) }
                }
            } }
        } }
    }
}
