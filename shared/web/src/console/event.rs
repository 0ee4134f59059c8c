//! One event.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use landfall_admin::views::{ID_MISSING, occurred, order_summary, status_label};
use landfall_core::EventKey;
use landfall_core::delivery::{self, Attempt, Delivery};
use landfall_core::printable::safe;
use landfall_core::record::{Body, Record};
use landfall_providers::read_time;
use maud::{Markup, html};

use super::address::{Address, event_url};
use super::buttons::{self, Origin};
use super::layout::Tab;
use super::query::Query;
use super::{body, conflicts, timeline, trial};
use crate::html::{badge, counted, date, text, when};
use crate::site::Console;

/// Where no index has the entity, its events are looked for among their neighbours in time.
const HISTORY_TIME_LIMIT: Duration = Duration::from_secs(3);

pub async fn page(console: Console, address: Address) -> Response {
    let record = console.record(&address).await;
    let title = record.as_ref().map_or("Event".into(), |record| text(&record.event.id));
    let content = async { Ok(content(&console, &record?).await) };
    console.page(Tab::Events, &title, content.await)
}

async fn content(console: &Console, record: &Record) -> Markup {
    let (event, url) = (&record.event, event_url(&record.key));
    let body = if console.is_refresh() { None } else { Some(console.session.ops.body(&record.body).await) };
    let conflicts = conflicts::section(console, record).await;
    let of_source = Query { source: event.source.clone(), ..Query::default() }.url("/events");
    let has_body = !matches!(record.body, Body::Absent(_));
    let can_sign = has_body && console.signer().is_ok();
    html! {
        nav.crumbs aria-label="Breadcrumbs" { a href="/events" { "Events" } " / " a href=(of_source) { (event.source) } }
        div.heading {
            h1 { (text(&event.event_type)) }
            span #state data-live { (badge(record.state().name())) }
            div.buttons.push {
                @if can_sign {
                    a.button href={(url) "/curl"} data-copy-from { "Copy as curl" }
                    a.button href={(url) "/lambda.json"} title="An API Gateway event for sam local invoke" { "Download for SAM" }
                }
                @if console.session.may_change() && !event.is_erased() {
                    form method="post" action={(url) "/erase"} data-confirm="Erase this event's body, headers, keys and responses, and stop its deliveries? This cannot be undone." {
                        button { "Erase" }
                    }
                }
            }
        }
        dl.card.facts {
            div.wide { dt { "Id" } dd { code { (text(&event.id)) } } }
            div { dt { "Provider" } dd { (event.provider) } }
            div { dt { "Received (UTC)" } dd { (date(event.received_at)) } }
            @if let Some(written) = &event.occurred_at { @match occurred(event) {
                Some(at) => div { dt { "Occurred (UTC)" } dd title={"The provider wrote " (text(written))} { (date(at)) } },
                None => div { dt { "Occurred" } dd { (text(written)) } },
            } }
            @for (name, link) in timeline::key_links(record) { div { dt { "Key " (name) } dd { (link) } } }
            @if let Some(sequence) = &event.sequence { div { dt { "Sequence" } dd { (text(sequence)) } } }
            @match event.order.of_source() {
                Ok(key) => {
                    div { dt { "Entity" } dd { a href=(all_of_entity(record)) { (text(key.entity_label())) } } }
                    div { dt { "Position" } dd { (position(&key.position_label())) } }
                },
                Err(why) => div { dt { "Position" } dd.muted { "None, since " (why) } },
            }
            @if let Some(at) = event.spilled_at { div { dt { "Spilled to the bucket (UTC)" } dd { (date(at)) } } }
            @if let Some(origin) = event.origin { div { dt { "Origin" } dd { (origin.name()) } } }
            @if let Some(first) = &event.repeats {
                div { dt { "Repeats the signed bytes of" } dd { a href=(event_url(&EventKey::new(&event.source, first))) { (text(first)) } } }
            }
            @if let Some(query) = &event.query { div.wide { dt { "Query" } dd { code { (text(query)) } } } }
            @if event.redacted.is_some() { div { dt { "Body" } dd { "Has redacted values" } } }
            @if let Some(removal) = &event.removed {
                div { dt { @if event.is_erased() { "Erased (UTC)" } @else { "Body removed (UTC)" } } dd { (date(removal.at)) } }
            }
            @if event.id_missing { div.wide { dt { "Warning" } dd { (ID_MISSING) } } }
        }
        div.columns {
            div {
                section #deliveries data-live { h2 { "Deliveries" } (deliveries(console, record)) }
                section #conflicts data-live { (conflicts) }
                @if let Some(key) = event.order.iter().next().filter(|_| !event.is_erased()) {
                    section {
                        h2 { "The events of " (text(key.entity_label())) ", in order" }
                        div.card data-load={(url) "/history"} { p.aside { a href=(all_of_entity(record)) { "Looking for them…" } } }
                    }
                }
                @if has_body && !console.session.config.destinations.is_empty() {
                    section { h2 { "Try a destination" } (trial::chooser(&console.session.config, record, None)) }
                }
            }
            div {
                section { @match &body {
                    Some(Ok(bytes)) => (body::viewer(event, bytes, &format!("{url}/body"))),
                    Some(Err(why)) if !has_body => { h2 { "Body" } p.card.aside { "There is none to show: " (why) "." } },
                    Some(Err(error)) => { h2 { "Body" } p.notice.bad { (text(&format!("{error:#}"))) } },
                    None => {},
                } }
                @if has_body { section {
                    h2 { "Headers" }
                    div.card {
                        (body::pairs(&event.headers))
                        p.aside { "Signatures, tokens and unlisted headers are never stored." }
                    }
                } }
                @if can_sign { p.aside {
                    "“Copy as curl” signs with this machine's secret for the destination " code { "forward" } ", and with no other destination's. To see it: "
                    code { "landfall destinations secret forward" }
                } }
            }
        }
    }
}

fn deliveries(console: &Console, record: &Record) -> Markup {
    html! {
        @if let Some(why) = &record.withheld {
            (conflicts::withheld(console, record, why))
        } @else if record.state() == delivery::State::Ignored {
            div.card {
                p.aside { "It was ignored." }
                @for reason in record.why_ignored() { p.aside { (text(&reason)) } }
            }
        } @else if record.deliveries.is_empty() && record.event.is_erased() {
            p.card.aside { "It has none." }
        } @else if record.deliveries.is_empty() {
            p.card.aside { "It is stored, and its destinations are about to be chosen." }
        }
        @for (name, delivery) in &record.deliveries { (attempts(console, record, name, delivery)) }
        @if record.state() != delivery::State::Ignored {
            @for (name, reason) in record.why_not_sent().iter().filter(|(name, _)| !record.deliveries.contains_key(**name)) {
                p.card.aside { "Not sent to " (name) ": " (text(reason)) }
            }
        }
    }
}

/// The latest comes first.
fn attempts(console: &Console, record: &Record, name: &str, delivery: &Delivery) -> Markup {
    html! {
        div.card.delivery {
            div.top {
                h3 { a href={"/destinations/" (name)} { (name) } } (badge(status_label(delivery)))
                (buttons::of_delivery(&console.session, record, name, delivery, Origin::Event))
            }
            ol.timeline {
                @if let Some(next) = delivery.next_at {
                    li.next { div.line { span { @if delivery.settling { "Waits for older events until" } @else { "Next attempt" } } (when(next)) } }
                } @else if delivery.queued && !delivery.held && record.place_at(name).is_some() {
                    li.next { span { "Waits for " a href={"/entities?destination=" (name)} { "its entity's turn" } } }
                }
                @if delivery.blocks_its_entity() { li.next { span { "Its entity's later events wait until it is delivered or dismissed" } } }
                @if delivery.held { li.next { span { "Held until " a href={"/destinations/" (name)} { "the destination" } " is resumed" } } }
                @for (index, attempt) in delivery.attempts.iter().rev().enumerate() { (entry(attempt, index == 0)) }
            }
            p.aside {
                "webhook-id " code { (delivery.webhook_id(&record.key, name)) }
                @if let Some(own) = record.event.order.of_destination(name) { br; "Order here: " (text(&order_summary(own))) }
            }
        }
    }
}

fn entry(attempt: &Attempt, is_latest: bool) -> Markup {
    let outcome = &attempt.outcome;
    let (colour, result) = match (&outcome.error, outcome.status, outcome.duration_ms) {
        (Some(error), ..) => ("failed", text(error)),
        _ if outcome.skipped.is_some() => ("ignored", text(outcome.skipped.as_deref().unwrap_or_default())),
        (None, Some(status), _) => ("delivered", format!("HTTP {status}")),
        (None, None, Some(_)) => ("delivered", "Taken".into()),
        (None, None, None) => ("pending", "In progress".into()),
    };
    let more = html! {
        (body::log(&outcome.log))
        @if let Some(response) = &outcome.response { pre.response tabindex="0" { (safe(response)) } }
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
            @if is_latest { (more) } @else if outcome.response.is_some() || !outcome.log.is_empty() {
                details { summary { @if outcome.response.is_some() { "Response" } @else { "Log" } } (more) }
            }
        }
    }
}

/// A position that is one time is shown as that.
fn position(written: &str) -> Markup {
    html! { @match read_time(written) { Some(at) => span title=(text(written)) { (date(at.into())) }, None => (text(written)) } }
}

fn all_of_entity(record: &Record) -> String {
    let entity = record.event.order.iter().next().map(|key| key.entity_label().into()).unwrap_or_default();
    Query { source: record.event.source.clone(), entity, ..Query::default() }.url("/events")
}

/// A part of the event's page, which comes later since it can be slow.
pub async fn history(console: Console, address: Address) -> Response {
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
                span.muted.push { @match occurred(&record.event) {
                    Some(at) => (when(at)),
                    None => (record.event.occurred_at.as_deref().map(text).unwrap_or_default()),
                } }
            }
        } }
        @if !is_whole {
            p.aside { (counted(records.len(), "event", "events")) " near this one in time. " a href=(all_of_entity(&own)) { "Search the rest" } }
        }
    };
    part.into_response()
}
