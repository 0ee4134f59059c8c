//! Who changed what, and when.

use anyhow::Result;
use axum::extract::Query as InUrl;
use axum::response::Response;
use landfall_admin::audit;
use maud::{Markup, html};

use super::layout::Tab;
use super::query::Query;
use crate::html::{date, empty, text};
use crate::site::Console;

const PAGE: usize = 100;

pub async fn page(console: Console, InUrl(query): InUrl<Query>) -> Response {
    console.page(Tab::Audit, "Audit", content(&console, Some(&*query.from).filter(|from| !from.is_empty())).await)
}

async fn content(console: &Console, cursor: Option<&str>) -> Result<Markup> {
    let (rows, next) = audit::page(&console.session, [None; 2], cursor, PAGE).await?;
    Ok(html! {
        div.heading { h1 { "Audit" } span.muted { "Every change by a person, for a year" } }
        @if rows.is_empty() { (empty("Nobody has changed anything", html! {})) } @else {
            div.card { table.audit {
                thead { tr { th { "When (UTC)" } th { "Who" } th { "Action" } th { "Target" } } }
                tbody { @for row in &rows { tr {
                    td { (date(row.at.0)) }
                    td { (text(&row.actor)) " " span.muted { "by " (row.via) } }
                    td { strong { (row.action) } }
                    td { (text(&row.target)) }
                } } }
            } }
        }
        nav.pager aria-label="More changes" {
            @if cursor.is_some() { a.button href="/audit" { "← Newest" } }
            @if let Some(next) = next { a.button.push rel="next" href={"/audit?from=" (next)} { "Older →" } }
        }
    })
}
