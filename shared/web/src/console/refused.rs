//! The requests that were turned away: a stack's by their cause, and those of `dev` one by one.

use anyhow::Result;
use axum::extract::Query as InUrl;
use axum::response::Response;
use landfall_admin::activity::Range;
use landfall_admin::signatures::explain;
use maud::{Markup, html};

use super::layout::Tab;
use super::query::{Chosen, range_switch};
use crate::html::{empty, number, text, when};
use crate::refusals::{KEPT, Refusal, Refusals};
use crate::site::Console;

pub async fn page(console: Console, InUrl(chosen): InUrl<Chosen>) -> Response {
    let content = match &console.site.gateway {
        Some(gateway) => latest(&console, &gateway.refusals).await,
        None => counts(&console, chosen.or_usual(true)).await,
    };
    console.page(Tab::Refused, "Refused requests", content)
}

/// Not live, since each reading of the metrics is billed.
async fn counts(console: &Console, range: Range) -> Result<Markup> {
    let (session, rows) = (&console.session, console.refusals(range).await?);
    Ok(html! {
        div.heading { h1 { "Refused requests" } @if session.is_stack() { (range_switch("/refused", range)) } }
        @if !session.is_stack() {
            (empty("Only a running gateway sees them", html! { p { "They are in the console of " code { (session.command("dev")) } "." } }))
        } @else if rows.is_empty() {
            (empty(&format!("None in {}", range.name()), html! { p { "A refusal takes a minute or two to show here." } }))
        } @else {
            div.list { @for row in &rows { div.card.refusal {
                div.top { h2 { code { (row.code) } } strong.push { (number(row.count as usize)) } }
                p { (row.meaning) }
            } } }
            p.aside { "These are counts from the stack's metrics. Each source's log has a line for each request." }
        }
    })
}

async fn latest(console: &Console, refusals: &Refusals) -> Result<Markup> {
    let (session, latest) = (&console.session, refusals.latest().clone());
    for refusal in &latest {
        if let (Some(request), Ok(source)) = (&refusal.request, session.source(&refusal.source)) {
            let causes = async || {
                explain(session, source, request).await.map(|why| why.map(|(_, causes)| causes).unwrap_or_default())
            };
            refusal.causes.get_or_try_init(causes).await?;
        }
    }
    Ok(html! {
        div.heading { h1 { "Refused requests" } }
        div #refused .list data-live {
                @if latest.is_empty() { p.card.aside { "None since the gateway started. The latest " (KEPT) " are kept, in memory only." } }
                @for Refusal { at, source, status, problem, causes, .. } in latest.iter().map(|refusal| &**refusal) {
                    div.card.refusal {
                        div.top {
                            span.badge.failed { (status.as_u16()) } h2 { (text(source)) }
                            @if let Some(code) = problem["code"].as_str() { code.muted { (code) } }
                            span.push { (when(*at)) }
                        }
                        @if let Some(detail) = problem["detail"].as_str() { p { (text(detail)) } }
                        @if let Some(causes) = causes.get().filter(|causes| !causes.is_empty()) { ul { @for cause in causes { li { (text(cause)) } } } }
                    }
                }
        }
    })
}
