//! Changing all the events that match the filters: first the count, and then the job.

use std::time::Duration;

use anyhow::{Result, ensure};
use axum::Form;
use axum::extract::Query as InUrl;
use axum::response::Response;
use landfall_admin::Error;
use landfall_admin::jobs::Bulk;
use landfall_admin::views::{JobKind, When};
use landfall_core::Time;
use landfall_gateway::jobs::{Tally, Task};
use landfall_gateway::ops::Replay;
use maud::{Markup, html};

use super::layout::Tab;
use super::query::{Query, parse};
use crate::html::{counted, number, text};
use crate::site::Console;

/// More events than can be counted by then are shown as "at least".
const TIME_LIMIT: Duration = Duration::from_secs(8);

/// Among pending deliveries, a replay is of those that wait for a retry.
fn is_of_waiting(query: &Query) -> bool {
    query.state == "pending" && query.force.is_empty()
}

async fn bulk(console: &Console, kind: JobKind, query: &Query, as_of: Time) -> Result<Bulk> {
    ensure!(query.id.is_empty(), Error::Refused("One event is changed from its own page.".into()));
    let task = match kind {
        JobKind::Replay => {
            Task::Replay(Replay { force: query.force == "true", waiting: is_of_waiting(query), ..Replay::default() })
        }
        JobKind::Dismiss => Task::Dismiss,
        JobKind::Erase => Task::Erase,
        JobKind::Index => Task::Index,
    };
    Ok(Bulk::new(&console.session, task, &query.selection()?, None, as_of).await?)
}

pub async fn preview(console: Console, kind: JobKind, InUrl(query): InUrl<Query>) -> Response {
    console.page(Tab::Events, kind.words()[1], count(&console, kind, query.with_search_range()).await)
}

async fn count(console: &Console, kind: JobKind, query: Query) -> Result<Markup> {
    // What arrives from here on is not counted, and so is not taken.
    let (now, [name, verb, ..]) = (console.session.now(), kind.words());
    let (bulk, selection) = (bulk(console, kind, &query, now).await?, query.selection()?);
    let (tally, is_whole) = bulk.preview(&console.session, None, TIME_LIMIT, |_| Ok(())).await?;
    let [since, until] =
        [selection.since, selection.until].map(|time| time.map(|it| it.0.to_string()).unwrap_or_default());
    let total = if is_whole { tally.events.to_string() } else { String::new() };
    let fixed = Query { since, until, total, counted: now.to_string(), ..query.clone() };

    let (is_forced, has_work, chips) = (!query.force.is_empty(), tally.events > 0 || !is_whole, query.chips());
    let events = format!("{}{}", if is_whole { "" } else { "at least " }, counted(tally.events, "event", "events"));
    let back = Query { force: String::new(), ..query.clone() }.url("/events");
    let other = Query { force: if is_forced { "" } else { "true" }.into(), ..query.clone() }.url("/replay");
    let (what, outcome) = explain(kind, &query);
    Ok(html! {
        nav.crumbs aria-label="Breadcrumbs" { a href=(back) { "Events" } " / " (verb) }
        div.card.confirm {
            h1 { @if has_work { (verb) " " (events) "?" } @else { "Nothing to " (name) } }
            p { "This takes " (what) @if chips.is_empty() { " all events." } @else { " the events with" @for chip in chips { " " (chip) } } }
            @for gap in &bulk.gaps { p.notice.pending { "Some may be missing: " (text(gap)) } }
            @if has_work {
                (deliveries(console, &tally, is_forced && selection.destination.is_some()))
                p.muted { (outcome) }
            }
            @for (name, why, count) in tally.left_out.iter().filter(|(_, why, _)| why.is_unexpected()) {
                p.muted { "Left out " (counted(*count, "delivery", "deliveries")) " to " (name) ": " (text(&why.to_string())) "." }
            }
            form.buttons method="post" action={"/" (name)} {
                @for (name, value) in fixed.pairs() { input type="hidden" name=(name) value=(value); }
                @if has_work { button.primary.danger[kind == JobKind::Erase] { (verb) " " (events) } }
                a.button href=(back) { "Cancel" }
                @if kind == JobKind::Replay { a.push href=(other) { @if is_forced { "Only failed ones" } @else { "Include finished ones" } } }
            }
        }
    })
}

/// What it takes of each event, and what becomes of that.
fn explain(kind: JobKind, query: &Query) -> (&'static str, &'static str) {
    let anew = "Each starts a new retry cycle, under the same webhook-id.";
    match kind {
        JobKind::Replay if is_of_waiting(query) => ("the deliveries that wait for a retry, of", "Each is tried now."),
        JobKind::Replay if query.force.is_empty() => ("the failed deliveries of", anew),
        JobKind::Replay => ("failed and finished deliveries of", anew),
        JobKind::Dismiss => {
            ("the failed and pending deliveries of", "They end unsent. Only a replay of one event brings it back.")
        }
        JobKind::Erase => (
            "the bodies, headers, keys and responses of",
            "A waiting conflict counts as an event. Unfinished deliveries stop. The ids stay, so a provider's retry stores nothing. This cannot be undone.",
        ),
        JobKind::Index => ("today's keys from the bodies of", "Afterwards they are found by those keys."),
    }
}

fn deliveries(console: &Console, tally: &Tally, commits_again: bool) -> Markup {
    let commits = |name| console.session.config.destinations.get(name).is_some_and(|found| found.sink.commits_writes());
    html! { @if !tally.deliveries.is_empty() { table.pairs { @for (name, count) in &tally.deliveries { tr {
        th { "to " (name) }
        td { (number(*count)) @if commits_again && commits(name) { strong.warn { " It commits its writes again." } } }
    } } } } }
}

pub async fn start(console: Console, kind: JobKind, Form(query): Form<Query>) -> Response {
    let started = async {
        let When(as_of) =
            parse("The count", &query.counted)?.ok_or(Error::Refused("It has not been counted.".into()))?;
        let job = console.start(bulk(&console, kind, &query, as_of).await?, parse("The count", &query.total)?).await?;
        let events = job.total.map_or("the events".into(), |total| counted(total, "event", "events"));
        let idle = if kind == JobKind::Replay { console.if_idle()? } else { String::new() };
        anyhow::Ok((format!("{} {events}.{idle}", kind.words()[2]), job.id))
    };
    match started.await {
        Ok((notice, id)) => console.conclude(Ok(notice), &format!("/jobs/{id}")),
        Err(error) => console.conclude(Err(error), "/jobs"),
    }
}
