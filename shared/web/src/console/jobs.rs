//! The changes to many events: all of them, and how far one has come.

use anyhow::Result;
use axum::extract::{Path, Query as InUrl};
use axum::response::Response;
use landfall_admin::jobs;
use landfall_admin::views::{JobRow, JobStatus};
use landfall_core::EventKey;
use landfall_gateway::jobs::Job;
use maud::{Markup, html};

use super::address::event_url;
use super::layout::Tab;
use super::query::Query;
use crate::html::{action, badge, counted, empty, number, text, when};
use crate::site::Console;

const PAGE: usize = 50;

pub async fn list(console: Console, InUrl(query): InUrl<Query>) -> Response {
    console.page(Tab::Jobs, "Jobs", all(&console, Some(&*query.from).filter(|from| !from.is_empty())).await)
}

async fn all(console: &Console, cursor: Option<&str>) -> Result<Markup> {
    let (session, mut unindexed) = (&console.session, Vec::new());
    let (found, next) = jobs::page(session, cursor, PAGE).await?;
    for source in session.config.sources.values().filter(|_| !console.is_refresh()) {
        unindexed.extend((!session.ops.is_indexed(source).await?).then_some(&source.name));
    }
    Ok(html! {
        div.heading { h1 { "Jobs" } }
        @for name in unindexed { p.notice.pending {
            (name) "'s events from before its keys were set are not found by them. "
            @if session.may_change() { a href={"/index?source=" (name)} { "Index them" } }
        } }
        div #jobs .list data-live {
            @if found.is_empty() {
                (empty("No job in the last 30 days", html! { p { "A replay, a dismissal or an erasure of the events that match a filter runs as a job." } }))
            }
            @for job in &found { (card(console, job, true)) }
        }
        @if let Some(next) = next { nav.pager aria-label="More jobs" { a.button.push rel="next" href={"/jobs?from=" (next)} { "Older →" } } }
    })
}

fn card(console: &Console, job: &Job, is_link: bool) -> Markup {
    let JobRow { id, kind, filters, state, actor, created_at, total, tally, error, .. } = JobRow::of(job);
    let [_, verb, _, done] = kind.words();
    html! { article.card.job {
        div.top {
            h2 { @if is_link { a href={"/jobs/" (id)} { (verb) ": " (text(&filters)) } } @else { (text(&filters)) } }
            (badge(state.name()))
            @if matches!(state, JobStatus::Queued | JobStatus::Running) && console.session.may_change() {
                div.push { (action(&format!("/jobs/{id}/cancel"), "Cancel", false)) }
            }
        }
        @if !job.state.has_ended() { progress max=[total] value=[total.map(|_| tally.events)] aria-label="Progress" {} }
        p {
            (done) " " (number(tally.events)) @if let Some(total) = total { " of " (number(total)) }
            (if total.unwrap_or(tally.events) == 1 { " event. " } else { " events. " })
            span.muted { "Started by " (text(&actor)) " at " (when(created_at.0)) " UTC" }
        }
        @if let Some(error) = error { p.warn { (text(&error)) } }
        @if tally.unreadable > 0 { p.warn { "Passed over " (counted(tally.unreadable, "event", "events")) " that could not be read." } }
    } }
}

pub async fn page(console: Console, Path(id): Path<String>) -> Response {
    console.page(Tab::Jobs, "Job", one(&console, &id).await)
}

async fn one(console: &Console, id: &str) -> Result<Markup> {
    let job = jobs::get(&console.session, id).await?;
    let (row, first) = (JobRow::of(&job), jobs::events(&console.session, &job, 0).await?);
    Ok(html! {
        nav.crumbs aria-label="Breadcrumbs" { a href="/jobs" { "Jobs" } " / " (job.id) }
        div.heading { h1 { (row.kind.words()[1]) } }
        div #job data-live[!job.state.has_ended()] {
            (card(console, &job, false))
            @if !row.tally.left_out.is_empty() { section { h2 { "Left out" } div.card { @for left in &row.tally.left_out {
                p.aside { (counted(left.count, "delivery", "deliveries")) " to " (left.destination) ": " (text(&left.reason)) }
            } } } }
            @if !first.is_empty() { section {
                h2 { @if row.tally.events > PAGE { "The first " (PAGE) " events" } @else { "Events" } }
                ol.card.history { @for event in first.iter().take(PAGE) { li {
                    a href=(event_url(&EventKey::new(&event.source, &event.id))) { (text(&event.event_type)) }
                    span.muted { (event.source) " · " code { (text(&event.id)) } }
                    span.muted.push { (event.destinations.join(", ")) }
                } } }
            } }
        }
    })
}

pub async fn cancel(console: Console, Path(id): Path<String>) -> Response {
    let result = jobs::cancel(&console.session, &id).await;
    let back = result.as_ref().map_or("/jobs".into(), |job| format!("/jobs/{}", job.id));
    console.conclude(
        result.map(|_| "The job is cancelled. What it has done stays done.".into()).map_err(Into::into),
        &back,
    )
}
