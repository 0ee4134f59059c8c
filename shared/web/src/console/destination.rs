//! One destination: what routes to it, what waits for it, why it fails, and how it has done over time.

use std::time::Duration;

use anyhow::Result;
use axum::extract::{Path, Query as InUrl};
use axum::response::Response;
use landfall_admin::activity::{self, Activity, Range};
use landfall_admin::destinations::{self, DestinationDetails};
use landfall_admin::load::Cause;
use landfall_core::delivery::State;
use landfall_core::printable::safe;
use maud::{Markup, html};

use super::cards::destination_card;
use super::chart;
use super::layout::Tab;
use super::query::{Chosen, Query, range_switch};
use crate::html::{badge, counted, number, span, text, when};
use crate::site::Console;

/// How long its deliveries are counted for.
const TIME_LIMIT: Duration = Duration::from_secs(3);

pub async fn page(console: Console, Path(name): Path<String>, InUrl(chosen): InUrl<Chosen>) -> Response {
    let content = content(&console, &name, chosen.or_usual(console.session.is_stack())).await;
    console.page(Tab::Destinations, &text(&name), content)
}

async fn content(console: &Console, name: &str, range: Range) -> Result<Markup> {
    let session = &console.session;
    // The charts may read thousands of events, so they are not live.
    let charted = async {
        match console.is_refresh() {
            true => Ok(None),
            false => activity::read(session, None, Some(name), range).await.map(Some),
        }
    };
    let (details, activity) = tokio::try_join!(destinations::details(session, name, TIME_LIMIT), charted)?;
    let DestinationDetails { summary, sources, settings } = &details;
    Ok(html! {
        nav.crumbs aria-label="Breadcrumbs" { a href="/destinations" { "Destinations" } " / " (name) }
        div.heading { h1 { (name) } a.push href={"/events?destination=" (name)} { "All its events" } }
        div #destination data-live {
            (destination_card(console, summary, Some(&format!("/destinations/{name}"))))
            section {
                h2 { "Failures by cause" }
                div.list {
                    @if summary.load.causes.is_empty() { p.card.aside { "Nothing is failing." } }
                    @for cause in &summary.load.causes { (group(console, name, cause)) }
                }
            }
        }
        section {
            div.heading { h2 { "Over time" } (range_switch(&format!("/destinations/{name}"), range)) }
            @if let Some(activity) = &activity { (charts(activity)) }
        }
        section {
            h2 { "What routes to it" }
            div.card { table.pairs.settings {
                tr { th { "sources" } td { @if sources.is_empty() { "none" } (sources.join(", ")) } }
                @for setting in settings { tr { th { (setting.name) } td { (text(&setting.value)) } } }
            } }
        }
    })
}

fn group(console: &Console, destination: &str, Cause { id, cause, state, count, latest }: &Cause) -> Markup {
    let query =
        Query { destination: destination.into(), state: state.name().into(), cause: id.clone(), ..Query::default() };
    let has_failed = *state == State::Failed;
    html! { article.card.delivery.cause {
        div.top {
            (badge(if has_failed { "failed" } else { "retrying" }))
            h3 { (text(cause)) }
            a href=(query.url("/events")) { (counted(*count, "delivery", "deliveries")) }
            @if console.session.may_change() { div.buttons.push {
                a.button.primary[has_failed] href=(query.url("/replay")) { @if has_failed { "Replay…" } @else { "Retry now…" } }
                a.button href=(query.url("/dismiss")) { "Dismiss…" }
            } }
        }
        div.aside {
            "The latest was " a href={"/events/" (latest.source) "/" (latest.hash)} { (text(&latest.id)) } ", at " (when(latest.at.0)) " UTC."
            @if let Some(response) = &latest.response { pre.response tabindex="0" { (safe(response)) } }
        }
    } }
}

fn charts(Activity { total, buckets, counted_from }: &Activity) -> Markup {
    let rate = |failures: usize, attempts: usize| 100.0 * failures as f64 / attempts as f64;
    let failures = buckets.iter().map(|it| {
        let said = format!("{} of {} failed", number(it.failures), counted(it.attempts, "attempt", "attempts"));
        let height = if it.failures == 0 { ("delivered", 0.0) } else { ("failed", rate(it.failures, it.attempts)) };
        (it.start.0, (it.attempts > 0).then(|| (vec![height], said)))
    });
    let slowest = buckets.iter().filter_map(|it| it.p95_latency_ms).max().unwrap_or_default();
    let latencies = buckets.iter().map(|it| {
        let bar = it.median_latency_ms.zip(it.p95_latency_ms).map(|(median, p95)| {
            let height = |millis: u64| 100.0 * millis as f64 / slowest.max(1) as f64;
            (
                vec![("ignored", height(p95)), ("latency", height(median))],
                format!("median {}, 95% within {}", span(median), span(p95)),
            )
        });
        (it.start.0, bar)
    });
    html! {
        div.sources {
            article.card.source {
                div.top {
                    h3 { "Failure rate" }
                    span.muted.push {
                        @if total.attempts == 0 { "No attempts" }
                        @else { (format!("{:.1}%", rate(total.failures, total.attempts))) " of " (counted(total.attempts, "attempt", "attempts")) }
                    }
                }
                (chart::levels("The share of attempts that failed, over time", "top: 100%", failures.collect()))
            }
            article.card.source {
                div.top {
                    h3 { "Delivery latency" }
                    div.legend.push { @match total.median_latency_ms.zip(total.p95_latency_ms) {
                        Some((median, p95)) => { span.dot.latency { "median " (span(median)) } span.dot.ignored { "95% within " (span(p95)) } },
                        None => span.muted { "No deliveries" },
                    } }
                }
                (chart::levels("The time from receipt to delivery, over time", &format!("top: {}", span(slowest)), latencies.collect()))
            }
        }
        @if let Some(from) = counted_from { p.aside { "These count only the events received since " (when(from.0)) " UTC." } }
    }
}
