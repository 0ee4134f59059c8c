//! The list of events.

use std::time::Duration;

use anyhow::Result;
use axum::extract::{Query as InUrl, State};
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::future::try_join_all;
use http::HeaderMap;
use landfall_admin::views::status_label;
use landfall_core::delivery;
use landfall_core::record::Record;
use maud::{Markup, html};

use super::address::event_url;
use super::app::{App, Console};
use super::cards::first_steps;
use super::layout::{Tab, is_refresh};
use super::query::Query;
use crate::html::{badge, empty, text, when};

const PAGE: usize = 50;
/// A filter that seldom matches shows what it has found by then, and offers to go on.
const TIME_LIMIT: Duration = Duration::from_secs(3);

pub async fn page(State(console): App, headers: HeaderMap, InUrl(query): InUrl<Query>) -> Response {
    let query = query.with_search_range();
    let results = match query.id.trim() {
        "" => list(&console, &query).await,
        id => match look_up(&console, &query, id).await {
            Ok(found) if found.len() == 1 && !is_refresh(&headers) => {
                return Redirect::to(&event_url(&found[0].key)).into_response();
            }
            Ok(found) if found.is_empty() => Ok(empty(
                "No event has this id",
                html! { p { "Nothing is stored as " code { (text(id)) } ". An id must be whole. For part of one, or one inside a body, "
                a href=(Query { q: id.into(), ..Query::default() }.url("/events")) { "search the bodies" } "." } },
            )),
            other => other.map(|found| table(&found)),
        },
    };
    // The form stays, so that a mistake in it can be put right.
    let results = results.unwrap_or_else(|error| html! { p.notice.bad role="alert" { (text(&format!("{error:#}"))) } });
    let content = html! {
        div.heading {
            h1 { "Events" }
            @if is_live(&query) { span.live { "Live" } }
            @if query.id.is_empty() {
                a.button.push href=(Query { from: String::new(), ..query.clone() }.url("/replay")) { "Replay all that match…" }
            }
        }
        (form(&console, &query))
        div #results data-live[is_live(&query)] { (results) }
    };
    console.page(&headers, Tab::Events, "Events", Ok(content))
}

/// Only the first page changes, and these filters may have to read every event.
fn is_live(query: &Query) -> bool {
    [&query.from, &query.q, &query.entity, &query.id].iter().all(|value| value.is_empty())
}

async fn look_up(console: &Console, query: &Query, id: &str) -> Result<Vec<Record>> {
    let session = &console.session;
    let named = Some(&query.source).filter(|name| !name.is_empty());
    let sources = named.into_iter().chain(session.config.sources.keys().filter(|_| named.is_none()));
    Ok(try_join_all(sources.map(|source| session.ops.find(source, id))).await?.into_iter().flatten().collect())
}

async fn list(console: &Console, query: &Query) -> Result<Markup> {
    let page = console.session.ops.page(query.filter()?, PAGE, TIME_LIMIT).await?;
    let from = |from: String| Query { from, ..query.clone() }.url("/events");
    Ok(html! {
        @for problem in &page.unreadable { p.notice.bad { "Passed over: " (text(problem)) } }
        @match (page.records.is_empty(), page.next) {
            (false, _) => (table(&page.records)),
            (true, Some(next)) => (empty("Nothing so far", html! { p { "No event matches back to " (when(next)) " UTC." } })),
            (true, None) if *query == Query::default() => (first_steps(console)),
            (true, None) => (empty("No event matches", html! { p { a href="/events" { "Clear the filters" } } })),
        }
        nav.pager aria-label="More events" {
            @if !query.from.is_empty() { a.button href=(from(String::new())) { "← Newest" } }
            @if let Some(next) = page.next {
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
    html! {
        form.filters action="/events" {
            (select("Source", "source", &query.source, &sources))
            label { "Type" input name="type" value=(query.event_type) placeholder="payout.*"; }
            (select("Destination", "destination", &query.destination, &destinations))
            (select("State", "state", &query.state, &delivery::State::ALL.map(delivery::State::name)))
            label { "Since" input name="since" value=(query.since) placeholder="2h, or a date"; }
            label { "Until" input name="until" value=(query.until) placeholder="now"; }
            label.wide { "Body contains" input name="q" type="search" value=(query.q) placeholder="Any text"; }
            @if !query.entity.is_empty() {
                label.check { input type="checkbox" name="entity" value=(query.entity) checked; "One entity" }
            }
            div.buttons {
                button.primary { "Filter" }
                @if *query != Query::default() { a.button href="/events" { "Clear" } }
            }
        }
    }
}

pub fn table(records: &[Record]) -> Markup {
    html! {
        div.card { table.events {
            thead { tr { th { "State" } th { "Type" } th { "Id" } th { "Source" } th { "Deliveries" } th.end { "Received (UTC)" } } }
            tbody { @for record in records {
                @let Record { event, deliveries, key, .. } = record;
                tr {
                    td.state { (badge(record.state().name())) }
                    td.type { a.row href=(event_url(key)) { (text(&event.event_type)) } }
                    td.id { code { (text(&event.id)) } }
                    td.source { (event.source) }
                    td.deliveries { @for (name, delivery) in deliveries {
                        span class={"chip " (delivery.state)} title=(status_label(delivery)) {
                            (name)
                            @if let Some(status) = delivery.attempts.last().and_then(|attempt| attempt.outcome.status) { " " b { (status) } }
                            span.unseen { " " (status_label(delivery)) }
                        }
                    } }
                    td.end { (when(event.received_at)) }
                }
            } }
        } }
    }
}
