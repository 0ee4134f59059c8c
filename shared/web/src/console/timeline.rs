//! The events of one key or entity, across sources, day by day.

use landfall_admin::views::{occurred, status_label};
use landfall_core::record::Record;
use maud::{Markup, html};

use super::address::event_url;
use super::query::Query;
use crate::html::{badge, text, when};

/// Where each of an event's deliveries stands.
pub fn chips(record: &Record) -> Markup {
    html! { @for (name, delivery) in &record.deliveries {
        @let last = delivery.attempts.last();
        span class={"chip " (delivery.state)} title=(status_label(delivery)) {
            (name)
            @if let Some(status) = last.and_then(|attempt| attempt.outcome.status) { " " b { (status) } }
            @if last.is_some_and(|attempt| attempt.stale) { " " b { "stale" } }
            span.unseen { " " (status_label(delivery)) }
        }
    } }
}

/// Each of an event's keys, as a link to the events that share it.
pub fn key_links(record: &Record) -> impl Iterator<Item = (&String, Markup)> {
    record.event.keys.iter().map(|(name, value)| {
        let all = Query { key: format!("{name}={value}"), ..Query::default() };
        (name, html! { a href=(all.url("/events")) { (text(value)) } })
    })
}

/// `records` are newest first.
pub fn of(records: &[Record]) -> Markup {
    let day = |record: &Record| record.event.received_at.timestamp().strftime("%A, %B %-d %Y").to_string();
    html! { @for of_day in records.chunk_by(|one, other| day(one) == day(other)) {
        section.day {
            h2 { (day(&of_day[0])) " (UTC)" }
            ol.card.timeline { @for record in of_day {
                @let event = &record.event;
                li class=(record.state()) {
                    div.line {
                        a.step href=(event_url(&record.key)) { (text(&event.event_type)) }
                        (badge(record.state().name()))
                        span.muted { (event.source) " · " code { (text(&event.id)) } }
                        (when(event.received_at))
                    }
                    div.line.muted {
                        @if let Some(at) = occurred(event) { span.fact { "occurred " (when(at)) } }
                        @if let Ok(key) = event.order.of_source() { span.fact { "entity " (text(key.entity_label())) } }
                        @for (name, link) in key_links(record) { span.fact { (name) " " (link) } }
                        span.chips { (chips(record)) }
                    }
                }
            } }
        }
    } }
}
