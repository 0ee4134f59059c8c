//! The first page: what needs attention, then the sources and the destinations.

use anyhow::Result;
use axum::extract::Query as InUrl;
use axum::response::Response;
use landfall_admin::LocalFile;
use landfall_admin::activity::Range;
use landfall_admin::backfill::reconcile;
use landfall_admin::destinations::DestinationSummary;
use landfall_admin::ignored;
use landfall_admin::spill::{self, Spill};
use landfall_admin::views::DestinationState;
use landfall_config::Source;
use landfall_core::delivery;
use landfall_core::record::Record;
use landfall_gateway::ops::{Direction, Filter};
use maud::{Markup, html};

use super::cards::{Backlog, destination_card, first_steps, none_yet, read_destinations, state_label};
use super::chart::Series;
use super::layout::Tab;
use super::query::{Chosen, Query, range_switch};
use crate::html::{badge, copyable, counted, number, text, when};
use crate::site::Console;

pub async fn page(console: Console, InUrl(chosen): InUrl<Chosen>) -> Response {
    console.page(Tab::Overview, "Overview", content(&console, chosen.or_usual(console.session.is_stack())).await)
}

async fn content(console: &Console, range: Range) -> Result<Markup> {
    let session = &console.session;
    let mut all = session.ops.list(Filter::default(), Direction::NewestFirst);
    let (backlog, newest) = tokio::try_join!(Backlog::read(session), all.next())?;
    let rows = read_destinations(session, &backlog).await?;
    let mut activity = console.site.recent.lock().await;
    let floor = activity.update(session, session.now() - range.span(), &backlog.records).await?;
    let series = |source: &Source| Series::new(activity.of(&source.name), session.now(), range);
    let mut sources: Vec<_> = session.config.sources.values().map(|source| (source, series(source))).collect();
    sources.sort_by_key(|(_, series)| delivery::State::ALL.map(|state| series.total(state) == 0));
    let mut attention = attention(console, &rows, &backlog)?;
    attention.extend(super::entities::attention(&backlog));
    let mut schedules = Vec::new();
    for (source, series) in &sources {
        attention.extend(routing(console, source, series).await?);
        let schedule = reconcile::status(session, source).await?;
        if let Some((what, fix)) = schedule.as_ref().and_then(|status| status.problem.as_ref()) {
            attention.push(html! { (badge("failed")) span { (source.name) " is not reconciled: " (text(what)) ". To fix it, " (fix) } });
        }
        schedules.push(schedule);
    }
    attention.extend(super::conflicts::attention(console).await?);
    for Spill { detail, is_stuck, fix, .. } in spill::waiting(session).await? {
        attention.push(html! { (badge(if is_stuck { "failed" } else { "pending" })) span { (text(&detail)) ". To fix it, " (fix) } });
    }
    Ok(html! {
        div #overview data-live {
            div.heading { h1 { "Overview" } @if attention.is_empty() && newest.is_some() { span.well { "Nothing needs attention" } } }
            @if !attention.is_empty() { ul.card.attention aria-label="Needs attention" { @for item in attention { li { (item) } } } }
            @if newest.is_none() { (first_steps(console)) }
            section {
                div.heading {
                    h2 { "Sources" }
                    @if let Some(floor) = floor { span.muted { "The charts go back only to " (when(floor)) " UTC" } }
                    (range_switch("/", range))
                }
                div.sources { @for ((source, series), schedule) in sources.iter().zip(&schedules) { (source_card(console, source, series, schedule.as_ref(), range.name(), floor.is_none())) } }
            }
            section {
                div.heading { h2 { "Destinations" } @if session.may_change() { a.push href="/destinations" { "Pause, resume or test" } } }
                div.list {
                    @if rows.is_empty() { (none_yet(&console.session)) }
                    @for row in &rows { (destination_card(console, row, None)) }
                }
            }
        }
    })
}

fn attention(console: &Console, rows: &[DestinationSummary], backlog: &Backlog) -> Result<Vec<Markup>> {
    let item =
        |word: &str, what: String, url, label| html! { (badge(word)) span { (what) } a.push href=(url) { (label) } };
    let events = |(count, shown): (usize, String), one, many| {
        (count > 0).then(|| format!("{shown} {}", if count == 1 { one } else { many }))
    };
    let mut items = Vec::new();
    if console.session.home.is_idle()? {
        items.push(html! { (badge("stopped")) span { "Nothing is received or delivered until you run " code { (console.session.command("dev")) } } });
    }
    let home = &console.session.home;
    if let Some(stack) = home.stack() {
        if let LocalFile::Differs(how) = stack.local_file() {
            items.push(html! { (badge("changed")) span { "This shows what is deployed, and " (how) } });
        }
    } else if home.is_edited_since(&console.session.project) {
        let file = home.config_path().display();
        let advice = match console.site.gateway {
            Some(_) => "has an edit that is not in use. The gateway's log says why",
            None => "has changed since this started. Restart it to use the change",
        };
        items.push(html! { (badge("changed")) span { (file) ", or a file that it names, " (advice) } });
    }
    let failed = backlog.count(delivery::State::Failed, |record| record.state() == delivery::State::Failed);
    let failed = events(failed, "event has used up its retries", "events have used up their retries");
    items.extend(failed.map(|what| item("failed", what, "/events?state=failed", "See and replay")));
    for row in rows.iter().map(|it| &it.row).filter(|row| row.state != DestinationState::Active) {
        let held = counted(row.held, "delivery is", "deliveries are");
        items.push(item(
            &state_label(row),
            format!("{held} held for {}", row.name),
            "/destinations",
            "See the destination",
        ));
    }
    let is_retrying = |record: &Record| {
        record.state() == delivery::State::Pending
            && record.deliveries.values().any(|it| it.tries > 0 && it.next_at.is_some())
    };
    let retrying = events(
        backlog.count(delivery::State::Pending, is_retrying),
        "event waits for a retry",
        "events wait for a retry",
    );
    items.extend(retrying.map(|what| item("retrying", what, "/events?state=pending", "See why")));
    if backlog.is_large() {
        items.push(item(
            "pending",
            "More events are pending than are counted here".into(),
            "/events?state=pending",
            "See them",
        ));
    }
    let refused = console.site.gateway.as_ref().map(|gateway| gateway.refusals.recent(console.session.now()));
    let refused = refused.filter(|count| *count > 0).map(|count| counted(count, "request was", "requests were"));
    items.extend(
        refused.map(|what| item("refused", format!("{what} refused in the last 15 minutes"), "/refused", "See why")),
    );
    Ok(items)
}

/// What is amiss with a source's routes, if anything.
async fn routing(console: &Console, source: &Source, series: &Series) -> Result<Option<Markup>> {
    let (session, name) = (&console.session, &source.name);
    // The chart spares the other sources a look at their events.
    let is_all_ignored =
        delivery::State::ALL.iter().all(|it| (series.total(*it) > 0) == (*it == delivery::State::Ignored));
    let what = match session.config.destinations_of(source).next() {
        None => Some(format!("{name} routes nowhere, so its events are stored and ignored")),
        Some(_) if is_all_ignored => ignored::all_recent(session, name).await?.map(|why| format!("{name}: {why}")),
        Some(_) => None,
    };
    Ok(what.map(
        |what| html! { (badge("ignored")) span { (text(&what)) } a.push href="/destinations" { "See the routes" } },
    ))
}

fn source_card(
    console: &Console,
    source: &Source,
    series: &Series,
    schedule: Option<&reconcile::Status>,
    range: &str,
    is_whole: bool,
) -> Markup {
    let query = |state: &str| Query {
        source: source.name.clone(),
        state: state.into(),
        since: range.into(),
        ..Query::default()
    };
    let totals: Vec<_> =
        delivery::State::ALL.into_iter().map(|state| (state, series.total(state))).filter(|(_, n)| *n > 0).collect();
    html! {
        article.card.source {
            div.top {
                h3 { a href=(Query { since: String::new(), ..query("") }.url("/events")) { (source.name) } }
                @if source.name != source.provider.name { span.muted { (source.provider.name) } }
                div.legend.push {
                    @if totals.is_empty() && is_whole { span.muted { "No events in " (range) } }
                    @for (state, total) in &totals { a class={"dot " (state)} href=(query(state.name()).url("/events")) { (number(*total)) " " (state) } }
                }
            }
            @if let Some(description) = &source.description { p.muted { (text(description)) } }
            (series.chart())
            @match console.session.urls(source) {
                Ok(urls) => (copyable(&urls[0])),
                Err(_) => p.muted { "It is not deployed yet." },
            }
            @if let Some(schedule) = schedule { p.muted {
                @match schedule.ran_at {
                    Some(at) => { "Reconciled at " (when(at)) " UTC. " (counted(schedule.recovered as usize, "missed event", "missed events")) " recovered so far." },
                    None => "Not reconciled yet.",
                }
            } }
        }
    }
}
