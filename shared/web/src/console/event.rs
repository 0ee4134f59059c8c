//! One event.

use std::time::Duration;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::HeaderMap;
use landfall_admin::views::{ID_MISSING, order_summary, status_label};
use landfall_core::EventKey;
use landfall_core::delivery::{self, Attempt, Delivery};
use landfall_core::record::Record;
use maud::{Markup, html};

use super::address::{Address, event_url};
use super::app::{App, Console};
use super::buttons::{self, Origin};
use super::layout::{Tab, is_refresh};
use super::query::Query;
use super::{body, conflicts, trial};
use crate::html::{badge, counted, text, when};

/// No index has the entity, so its events are looked for among their neighbours in time.
const HISTORY_TIME_LIMIT: Duration = Duration::from_secs(3);

pub async fn page(State(console): App, headers: HeaderMap, address: Address) -> Response {
    let record = console.record(&address).await;
    let title = record.as_ref().map_or("Event".into(), |record| text(&record.event.id));
    let content = async { Ok(content(&console, &record?, is_refresh(&headers)).await) };
    console.page(&headers, Tab::Events, &title, content.await)
}

async fn content(console: &Console, record: &Record, is_refresh: bool) -> Markup {
    let (event, url) = (&record.event, event_url(&record.key));
    let body = if is_refresh { None } else { Some(console.session.ops.body(&record.body).await) };
    let conflicts = conflicts::section(console, record).await;
    let of_source = Query { source: event.source.clone(), ..Query::default() }.url("/events");
    html! {
        nav.crumbs aria-label="Breadcrumbs" { a href="/events" { "Events" } " / " a href=(of_source) { (event.source) } }
        div.heading {
            h1 { (text(&event.event_type)) }
            span #state data-live { (badge(record.state().name())) }
            div.buttons.push {
                a.button href={(url) "/curl"} data-copy-from { "Copy as curl" }
                a.button href={(url) "/lambda.json"} title="An API Gateway event for sam local invoke" { "Download for SAM" }
            }
        }
        dl.card.facts {
            div.wide { dt { "Id" } dd { code { (text(&event.id)) } } }
            div { dt { "Provider" } dd { (event.provider) } }
            div { dt { "Received (UTC)" } dd { (when(event.received_at)) } }
            @if let Some(at) = &event.occurred_at { div { dt { "Occurred" } dd { (text(at)) } } }
            @if let Some(sequence) = &event.sequence { div { dt { "Sequence" } dd { (text(sequence)) } } }
            @match event.order.of_source() {
                Ok(key) => {
                    div { dt { "Entity" } dd { a href=(all_of_entity(record)) { (text(key.entity_label())) } } }
                    div { dt { "Position" } dd { (text(&key.position_label())) } }
                },
                Err(why) => div { dt { "Position" } dd.muted { "None, since " (why) } },
            }
            @if let Some(origin) = event.origin { div { dt { "Origin" } dd { (origin.name()) } } }
            @if let Some(first) = &event.repeats {
                div { dt { "Repeats the signed bytes of" } dd { a href=(event_url(&EventKey::new(&event.source, first))) { (text(first)) } } }
            }
            @if let Some(query) = &event.query { div.wide { dt { "Query" } dd { code { (text(query)) } } } }
            @if event.redacted.is_some() { div { dt { "Body" } dd { "Has redacted values" } } }
            @if event.id_missing { div.wide { dt { "Warning" } dd { (ID_MISSING) } } }
        }
        div.columns {
            div {
                section #deliveries data-live { h2 { "Deliveries" } (deliveries(console, record)) }
                section #conflicts data-live { (conflicts) }
                @if let Some(key) = event.order.iter().next() {
                    section {
                        h2 { "The events of " (text(key.entity_label())) ", in order" }
                        div.card data-load={(url) "/history"} { p.aside { a href=(all_of_entity(record)) { "Looking for them…" } } }
                    }
                }
                @if !console.session.config.destinations.is_empty() {
                    section { h2 { "Try a destination" } (trial::chooser(&console.session.config, record, None)) }
                }
            }
            div {
                section { @match &body {
                    Some(Ok(bytes)) => (body::viewer(event, bytes, &format!("{url}/body"))),
                    Some(Err(error)) => { h2 { "Body" } p.notice.bad { (text(&format!("{error:#}"))) } },
                    None => {},
                } }
                section {
                    h2 { "Headers" }
                    div.card {
                        (body::pairs(&event.headers))
                        p.aside { "Signatures, tokens and unlisted headers are never stored." }
                    }
                }
            }
        }
    }
}

fn deliveries(console: &Console, record: &Record) -> Markup {
    html! {
        @if let Some(why) = &record.withheld {
            (conflicts::withheld(record, why))
        } @else if record.state() == delivery::State::Ignored {
            div.card {
                p.aside { "It was ignored." }
                @for reason in record.why_ignored() { p.aside { (text(&reason)) } }
            }
        } @else if record.deliveries.is_empty() {
            p.card.aside { "It is stored, and its destinations are about to be chosen." }
        }
        @for (name, delivery) in &record.deliveries { (timeline(console, record, name, delivery)) }
        @if record.state() != delivery::State::Ignored {
            @for (name, reason) in record.why_not_sent().iter().filter(|(name, _)| !record.deliveries.contains_key(**name)) {
                p.card.aside { "Not sent to " (name) ": " (text(reason)) }
            }
        }
    }
}

fn timeline(console: &Console, record: &Record, name: &str, delivery: &Delivery) -> Markup {
    html! {
        div.card.delivery {
            div.top {
                h3 { (name) } (badge(status_label(delivery)))
                (buttons::of_delivery(&console.session.config, record, name, delivery, Origin::Event))
            }
            ol.timeline {
                @for attempt in &delivery.attempts { (entry(attempt)) }
                @if let Some(next) = delivery.next_at {
                    li.next { div.line { span { @if delivery.settling { "Waits for older events until" } @else { "Next attempt" } } (when(next)) } }
                } @else if delivery.queued && !delivery.held && record.place_at(name).is_some() {
                    li.next { span { "Waits for " a href={"/entities?destination=" (name)} { "its entity's turn" } } }
                }
                @if delivery.blocks_its_entity() { li.next { span { "Its entity's later events wait until it is delivered or dismissed" } } }
                @if delivery.held { li.next { span { "Held until " a href="/destinations" { "the destination" } " is resumed" } } }
            }
            p.aside {
                "webhook-id " code { (delivery.webhook_id(&record.key, name)) }
                @if let Some(own) = record.event.order.of_destination(name) { br; "Order here: " (text(&order_summary(own))) }
            }
        }
    }
}

fn entry(attempt: &Attempt) -> Markup {
    let outcome = &attempt.outcome;
    let (colour, result) = match (&outcome.error, outcome.status, outcome.duration_ms) {
        (Some(error), ..) => ("failed", text(error)),
        _ if outcome.skipped.is_some() => ("ignored", text(outcome.skipped.as_deref().unwrap_or_default())),
        (None, Some(status), _) => ("delivered", format!("HTTP {status}")),
        (None, None, Some(_)) => ("delivered", "Taken".into()),
        (None, None, None) => ("pending", "In progress".into()),
    };
    html! {
        li class=(colour) {
            div.line {
                strong { (result) }
                @if let Some(ms) = outcome.duration_ms { span.muted { (ms) " ms" } }
                @if attempt.spared { span.muted { "not counted" } }
                @if attempt.stale { span.muted { "marked stale" } }
                (when(attempt.at))
            }
            (body::log(&outcome.log))
            @if let Some(response) = &outcome.response { pre.response { (text(response)) } }
        }
    }
}

fn all_of_entity(record: &Record) -> String {
    let entity = record.event.order.iter().next().map(|key| key.entity.clone()).unwrap_or_default();
    Query { source: record.event.source.clone(), entity, ..Query::default() }.url("/events")
}

/// A part of the event's page, which comes later since it can be slow.
pub async fn history(State(console): App, address: Address) -> Response {
    let found = async {
        let record = console.record(&address).await?;
        anyhow::Ok((console.session.ops.history(&record, HISTORY_TIME_LIMIT).await?, record))
    };
    let ((records, is_whole), own) = match found.await {
        Ok(found) => found,
        Err(error) => return html! { p.aside { (text(&format!("They cannot be read: {error:#}"))) } }.into_response(),
    };
    let part = html! {
        ol.history { @for record in &records {
            @let is_own = record.key == own.key;
            li aria-current=[is_own.then_some("true")] {
                (badge(record.state().name()))
                @if is_own { strong { (text(&record.event.event_type)) } }
                @else { a href=(event_url(&record.key)) { (text(&record.event.event_type)) } }
                span.muted.push { (record.event.occurred_at.as_deref().map(text).unwrap_or_default()) }
            }
        } }
        @if !is_whole {
            p.aside { (counted(records.len(), "event", "events")) " near this one in time. " a href=(all_of_entity(&own)) { "Search the rest" } }
        }
    };
    part.into_response()
}
