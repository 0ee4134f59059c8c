//! Whether events can be found by their keys, jobs get on, and the team console can log anybody in.

use std::time::Duration;

use anyhow::{Context, Result};
use landfall_config::{Source, TeamConsole};
use landfall_core::printable::inline;
use landfall_gateway::jobs::{Job, JobState};
use landfall_gateway::ops::{Direction, Filter};
use serde_json::Value;

use super::finding::{Check, Finding, ok, problem, warning};
use crate::network::{cause, command_client};
use crate::views::JobKind;
use crate::{Session, jobs};

/// The sweeper wakes a job well within this, unless a backlog is in its way.
const STALLED: Duration = Duration::from_secs(15 * 60);
const RECENT: Duration = Duration::from_hours(24);
/// A key that none of so many events has is likely to be misspelt.
const SAMPLE: usize = 50;
const TIME_LIMIT: Duration = Duration::from_secs(10);

pub async fn check(session: &Session) -> Vec<Check> {
    let mut checks = Vec::new();
    for source in session.config.sources.values().filter(|source| source.keys.is_some()) {
        checks.push(("keys", Some(source.name.clone()), keys(session, source).await));
    }
    match tokio::try_join!(jobs::open(session), jobs::page(session, None, 20)) {
        Ok((open, (latest, _))) => {
            let failed =
                latest.iter().filter(|it| it.state == JobState::Failed && it.changed_at + RECENT > session.now());
            checks.extend(open.iter().chain(failed).map(|it| ("job", Some(it.id.clone()), job(session, it))));
        }
        Err(error) => checks.push(("jobs", None, Err(error.into()))),
    }
    if let Some((console, stack)) = session.config.stack.console.as_ref().zip(session.home.stack()) {
        checks.push(("console", None, issuer(console, stack.console_url()).await));
    }
    checks
}

async fn keys(session: &Session, source: &Source) -> Result<Finding> {
    if !session.ops.is_indexed(source).await? {
        let index = session.command(&format!("events index --source {}", source.name));
        return warning("its events from before its keys were set are not found by them", index);
    }
    let filter = Filter { source: Some(source.name.clone()), ..Filter::default() };
    let mut events = session.ops.list(filter, Direction::NewestFirst);
    let (mut unseen, mut seen) = (Vec::from_iter(source.keys.iter().flat_map(|keys| keys.by_name.keys().cloned())), 0);
    let sample = async {
        while !unseen.is_empty()
            && seen < SAMPLE
            && let Some(record) = events.next().await?
        {
            seen += usize::from(record.event.keyed_by.is_some() && !record.event.is_erased());
            unseen.retain(|name| !record.event.keys.contains_key(name));
        }
        anyhow::Ok(())
    };
    tokio::time::timeout(TIME_LIMIT, sample).await.ok().transpose()?;
    match unseen.is_empty() || seen < SAMPLE {
        true => ok("its events are indexed"),
        false => {
            warning(format!("none of its latest {seen} events has {}", unseen.join(" or ")), "check the path in keys")
        }
    }
}

fn job(session: &Session, job: &Job) -> Result<Finding> {
    let what = format!("its {} has taken {} events", JobKind::of(&job.task).name(), job.tally.events);
    let cancel = session.command(&format!("jobs cancel {}", job.id));
    match &job.error {
        Some(error) if job.state == JobState::Failed => warning(
            format!("{what}, and has failed: {}", inline(error)),
            "put that right, and start it again for the rest",
        ),
        Some(error) => {
            warning(format!("{what}, and its last turn failed: {}", inline(error)), "put that right; it goes on")
        }
        None if job.changed_at + STALLED < session.now() => warning(
            format!("{what}, and has not moved since {}", job.changed_at),
            format!("see that deliveries go out, since it waits behind them; or: {cancel}"),
        ),
        None => ok(format!("{what} so far")),
    }
}

async fn issuer(console: &TeamConsole, url: Option<String>) -> Result<Finding> {
    let url = url.context("the stack's manifest has no URL for it")?;
    let discovery = format!("{}/.well-known/openid-configuration", console.issuer.trim_end_matches('/'));
    let request = command_client()?.timeout(TIME_LIMIT).build()?.get(&discovery);
    let found = match async { request.send().await?.error_for_status()?.bytes().await }.await {
        Ok(text) => serde_json::from_slice::<Value>(&text).unwrap_or_default(),
        Err(error) => {
            return problem(format!("{discovery} cannot be read: {}", cause(error)), "check the console's issuer");
        }
    };
    match found["issuer"].as_str() {
        Some(named) if named == console.issuer => {
            ok(format!("it is at {url}, and its redirect URI is {url}/auth/callback"))
        }
        Some(named) => problem("the issuer gives itself another name", format!("write issuer = {:?}", inline(named))),
        None => problem(format!("{discovery} names no issuer"), "check the console's issuer"),
    }
}
