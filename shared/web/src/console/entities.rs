//! The entities whose events wait, and behind what.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use axum::extract::Query as InUrl;
use axum::response::Response;
use landfall_admin::entities;
use landfall_admin::views::{EntityRow, FrontRow};
use landfall_core::delivery::Delivery;
use landfall_core::record::Record;
use landfall_gateway::ops::WaitingEntity;
use maud::{Markup, html};

use super::address::event_url;
use super::buttons::{self, Origin};
use super::cards::Backlog;
use super::layout::Tab;
use super::query::Query;
use crate::html::{badge, counted, empty, number, text, when};
use crate::site::Console;

const TIME_LIMIT: Duration = Duration::from_secs(5);
const MOST_SHOWN: usize = 100;
/// How many of an entity's waiting events are named.
const NAMED: usize = 3;

pub async fn page(console: Console, InUrl(query): InUrl<Query>) -> Response {
    console.page(Tab::Entities, "Entities", content(&console, &query).await)
}

async fn content(console: &Console, query: &Query) -> Result<Markup> {
    let (session, filter) = (&console.session, query.selection()?);
    let (found, is_whole) =
        entities::waiting(session, filter.source.as_deref(), filter.destination.as_deref(), MOST_SHOWN, TIME_LIMIT)
            .await?;
    let why = html! { p {
        "With " code { "in_order = true" } " on a destination, an entity's later events wait here while an earlier one "
        "is retried or has failed. They also wait for " code { "settle" } ", a pause or a limit."
    } };
    Ok(html! {
        div.heading {
            h1 { "Entities that wait" }
            @if let Some(name) = &filter.destination { span.muted { "at " (name) } a.push href="/entities" { "All destinations" } }
        }
        div #entities .list data-live {
            @if found.is_empty() && is_whole { (empty("No entity is waiting", why)) }
            @for entity in &found { (card(console, entity)) }
            @if !is_whole {
                p.muted {
                    @if found.len() == MOST_SHOWN { "These are the first " (MOST_SHOWN) "." }
                    @else { "Too much is pending to read in time, so some may be missing." }
                    " For all: " code { (session.command("entities list")) }
                }
            }
        }
    })
}

fn card(console: &Console, found @ WaitingEntity { destination, front, waiters }: &WaitingEntity) -> Markup {
    let EntityRow { entity, source, behind: FrontRow { event, status, error, next_at, .. }, .. } = EntityRow::of(found);
    let all = Query { source: source.clone(), entity: entity.clone(), ..Query::default() };
    html! {
        article.card.delivery.entity {
            div.top {
                h2 { a href=(all.url("/events")) { (text(&entity)) } }
                span.muted { (source) " → " (destination) }
                span.muted.push { (counted(waiters.len(), "event waits", "events wait")) " since " (when(found.since())) }
            }
            ol.history {
                li aria-current="true" {
                    (badge(status)) a href=(event_url(&front.key)) { (text(&event.event_type)) }
                    span.muted {
                        (text(&error.unwrap_or(event.id)))
                        @if let Some(at) = next_at { ", next at " (when(at.0)) }
                    }
                    @if let Some(delivery) = front.deliveries.get(destination) {
                        div.buttons.push { (buttons::of_delivery(&console.session, front, destination, delivery, Origin::Entities)) }
                    }
                }
                @for waiter in waiters.iter().take(NAMED) {
                    li { (badge("waiting")) a href=(event_url(&waiter.key)) { (text(&waiter.event_type)) } span.muted { (text(&waiter.id)) } }
                }
                @if waiters.len() > NAMED { li.muted { "and " (number(waiters.len() - NAMED)) " more" } }
            }
        }
    }
}

/// The overview's item for the entities that `in_order` blocks, as far as `backlog` shows them.
pub fn attention(backlog: &Backlog) -> Option<Markup> {
    let places = |counts: fn(&Delivery) -> bool| {
        let of = move |record: &Record| {
            let names = record.deliveries.iter().filter(|(_, delivery)| counts(delivery)).map(|(name, _)| name);
            Vec::from_iter(names.filter_map(|name| Some((name.clone(), record.place_at(name)?.entity.clone()))))
        };
        backlog.records.iter().flat_map(of).collect::<BTreeSet<_>>()
    };
    let (fronts, behind) = (places(|it| it.blocks_its_entity() && !it.queued), places(|it| it.queued));
    let blocked = fronts.intersection(&behind).count();
    let what = counted(blocked, "entity's events wait", "entities' events wait");
    (blocked > 0).then(|| {
        html! { (badge("blocked")) span { (what) " behind one that has not gone through" } a.push href="/entities" { "See behind what" } }
    })
}
