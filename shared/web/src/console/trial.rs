//! What a destination would make of a stored event today: the input, the verdict and the output.

use anyhow::Result;
use axum::extract::Query;
use axum::response::Response;
use landfall_admin::trial::{Output, TrialRow, Trier, Verdict};
use landfall_config::Config;
use landfall_core::record::Record;
use maud::{Markup, html};
use serde::Deserialize;

use super::address::{Address, event_url};
use super::body;
use super::layout::Tab;
use crate::html::text;
use crate::site::Console;

#[derive(Deserialize)]
pub struct Chosen {
    #[serde(default)]
    destination: String,
}

/// The form that leads here.
pub fn chooser(config: &Config, record: &Record, chosen: Option<&str>) -> Markup {
    html! {
        form.card.send action={(event_url(&record.key)) "/try"} {
            label { "Destination" select name="destination" { @for name in config.destinations.keys() {
                option selected[chosen == Some(name)] { (name) }
            } } }
            button { "Try" }
            p.muted { "Runs today's filters and transform on this event. Nothing is sent." }
        }
    }
}

pub async fn page(console: Console, address: Address, Query(chosen): Query<Chosen>) -> Response {
    console.page(Tab::Events, "Try", content(&console, &address, &chosen.destination).await)
}

async fn content(console: &Console, address: &Address, name: &str) -> Result<Markup> {
    let (session, record) = (&console.session, console.record(address).await?);
    let TrialRow { input, verdict, reason, values, log, output, .. } =
        Trier::new(session, &session.config, name)?.stored(&record).await?;
    let tone = match verdict {
        Verdict::Sent => "good",
        Verdict::Failed => "bad",
        Verdict::Ignored | Verdict::Skipped => "ignored",
    };
    Ok(html! {
        nav.crumbs aria-label="Breadcrumbs" { a href="/events" { "Events" } " / " a href=(event_url(&record.key)) { (text(&record.event.id)) } }
        div.heading { h1 { (text(&record.event.event_type)) " → " (name) } }
        (chooser(&session.config, &record, Some(name)))
        section #verdict {
            h2 { "Verdict" }
            p.notice.(tone) {
                (verdict.describe()) @if let Some(reason) = &reason { ": " (text(reason)) } "."
            }
            div.card {
                p.aside { (name) " takes " (text(&session.config.destinations[name].describe_filters())) }
                table.pairs { @for row in &values { tr {
                    th { (text(&row.path)) }
                    td { @match &row.value { Some(value) => code { (text(value)) }, None => span.muted { "missing" } } }
                } } }
                (body::log(&log))
            }
        }
        div.columns {
            section #input {
                h2 { "Input" }
                (body::message(html! { "From " (record.event.source) ", as it is stored" }, &input.headers, input.content.lossy_text().as_bytes()))
            }
            section #output {
                h2 { "Output" }
                @match &output {
                    Some(Output { target, headers, content }) => {
                        @let about = html! { "To " code { (text(target)) } ", without signatures or secrets" };
                        (body::message(about, headers, content.lossy_text().as_bytes()))
                    },
                    None => p.card.aside { "Nothing would be sent." },
                }
            }
        }
    })
}
