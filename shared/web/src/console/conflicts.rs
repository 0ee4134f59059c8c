//! The requests that came with a known id and other content.

use std::time::Duration;

use anyhow::{Result, bail};
use axum::response::Response;
use landfall_admin::conflicts::{self, Promotion, shared_id, summary};
use landfall_core::record::{Record, Withheld};
use landfall_core::{EventKey, Time};
use maud::{Markup, html};

use super::address::{Address, event_url};
use super::layout::Tab;
use crate::html::{badge, counted, empty, text, when};
use crate::site::Console;

/// More than this are for `landfall events conflicts` to list.
const MOST_SHOWN: usize = 100;
/// A conflict that is only a retry is left to expire, and should not ask for attention until then.
const RECENT: Duration = Duration::from_hours(7 * 24);

/// The overview's line, if a conflict has come lately.
pub async fn attention(console: &Console) -> Result<Option<Markup>> {
    let session = &console.session;
    let is_any = !session.ops.waiting_conflicts(None, session.now() - RECENT, 1).await?.is_empty();
    Ok(is_any.then(|| {
        html! {
            (badge("conflict"))
            span { "A request came with a known id and other content, and has not been delivered" }
            a.push href="/conflicts" { "See the conflicts" }
        }
    }))
}

pub async fn page(console: Console) -> Response {
    console.page(Tab::Events, "Conflicts", content(&console).await)
}

async fn content(console: &Console) -> Result<Markup> {
    let conflicts = console.session.ops.waiting_conflicts(None, Time::EPOCH, MOST_SHOWN).await?;
    Ok(html! {
        nav.crumbs aria-label="Breadcrumbs" { a href="/events" { "Events" } " / Conflicts" }
        div.heading { h1 { "Conflicts" } }
        @if conflicts.is_empty() { (empty("No conflict is waiting", html! {})) } @else {
            p.muted { "Each came with a stored event's id and other content, and has not been delivered." }
            div.card { ol.history { @for conflict in &conflicts {
                li {
                    span { (conflict.event.source) }
                    a href=(event_url(&conflict.key)) { (text(&conflict.event.event_type)) }
                    code { (text(shared_id(conflict))) }
                    span.push { (when(conflict.event.received_at)) }
                }
            } } }
            @if conflicts.len() == MOST_SHOWN {
                p.muted { "These are the latest. For the rest: " code { (console.session.command("events conflicts --limit 10000")) } }
            }
        }
    })
}

fn promotion(console: &Console, record: &Record) -> Markup {
    if !console.session.may_change() || record.event.is_erased() {
        return html! {};
    }
    html! {
        form.push method="post" action={(event_url(&record.key)) "/promote"} data-confirm="Deliver as new? If it is only a retry, your destinations get the event twice." {
            button data-key="promote" { "Promote" }
        }
    }
}

/// The part of an event's page about its conflicts.
pub async fn section(console: &Console, record: &Record) -> Markup {
    let Some(summary) = summary(record) else { return html! {} };
    let conflicts = match console.session.ops.conflicts_of(record).await {
        Ok(conflicts) => conflicts,
        Err(error) => return html! { h2 { "Conflicts" } p.notice.bad { (text(&format!("{error:#}"))) } },
    };
    html! {
        h2 { "Conflicts" }
        div.card.delivery {
            div.top { span { (summary) } @if conflicts.iter().any(Record::is_conflict) { (promotion(console, record)) } }
            ol.history { @for conflict in &conflicts {
                li {
                    (badge(if conflict.is_conflict() { "conflict" } else { conflict.state().name() }))
                    a href=(event_url(&conflict.key)) { (text(&conflict.event.event_type)) }
                    span.push { (when(conflict.event.received_at)) }
                }
            } }
        }
    }
}

/// Why a record is withheld, with the way to its other event and to deliver it after all.
pub fn withheld(console: &Console, record: &Record, why: &Withheld) -> Markup {
    let other = match why {
        Withheld::Conflict { with: id } | Withheld::Known { id, .. } | Withheld::Alias { of: id } => Some(id),
        Withheld::Test | Withheld::Drill => None,
    };
    let url = other.filter(|id| **id != record.event.id).map(|id| event_url(&EventKey::new(&record.event.source, id)));
    html! {
        div.card.delivery { div.top {
            span { "It is not delivered, since " (text(&why.to_string())) ". " @if let Some(url) = url { a href=(url) { "See that event" } } }
            @if matches!(why, Withheld::Conflict { .. } | Withheld::Known { .. }) { (promotion(console, record)) }
        } }
    }
}

pub async fn promote(console: Console, address: Address) -> Response {
    let mut back = "/conflicts".to_owned();
    let result = async {
        let record = console.record(&address).await?;
        back = event_url(&record.key);
        let Promotion::Started(started) = conflicts::promote(&console.session, record).await? else {
            bail!("Nothing was promoted, since no conflict is waiting.");
        };
        Ok(format!("Delivering {}.{}", counted(started.len(), "event", "events"), console.if_idle()?))
    };
    let result = result.await;
    console.conclude(result, &back)
}
