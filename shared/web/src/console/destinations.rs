//! The destinations, their health and their backlog.

use anyhow::{Result, bail};
use axum::extract::{Path, RawQuery};
use axum::response::Response;
use landfall_admin::destinations;
use landfall_admin::views::attempt_summary;
use landfall_config::Config;
use landfall_core::delivery;
use maud::{Markup, html};

use super::cards::{Backlog, destination_card, none_yet, read_destinations};
use super::layout::Tab;
use crate::site::Console;

/// The sources and destinations that are on no route.
fn unrouted(config: &Config) -> Markup {
    let nowhere = config.sources.values().filter(|source| config.destinations_of(source).next().is_none());
    let lists = [
        ("These sources route nowhere: ", nowhere.map(|source| &*source.name).collect::<Vec<_>>()),
        ("These sources are disabled: ", config.disabled.sources.keys().map(String::as_str).collect()),
        ("These destinations are disabled: ", config.disabled.destinations.keys().map(String::as_str).collect()),
    ];
    html! { @for (what, names) in lists { @if !names.is_empty() { p.muted { (what) (names.join(", ")) } } } }
}

pub async fn page(console: Console) -> Response {
    let session = &console.session;
    let content = async { read_destinations(session, &Backlog::read(session).await?).await }.await.map(|all| {
        html! {
            div.heading { h1 { "Destinations" } }
            div #destinations .list data-live {
                @if all.is_empty() { (none_yet(&console.session)) }
                @for row in &all { (destination_card(&console, row, Some("/destinations"))) }
                (unrouted(&session.config))
            }
        }
    });
    console.page(Tab::Destinations, "Destinations", content)
}

pub async fn act(console: Console, Path((name, action)): Path<(String, String)>, RawQuery(back): RawQuery) -> Response {
    let is_own = back.is_some() && console.session.config.destinations.contains_key(&name);
    let back = if is_own { format!("/destinations/{name}") } else { "/destinations".into() };
    console.conclude(perform(&console, &name, &action).await, &back)
}

async fn perform(console: &Console, name: &str, action: &str) -> Result<String> {
    let (session, destination) = (&console.session, console.session.destination(Some(name), |_| true)?);
    match action {
        "pause" => Ok(destinations::pause(session, destination)
            .await
            .map(|_| format!("{name} is paused, and its events are held."))?),
        "resume" => {
            let resumed =
                destinations::resume_summary(session, name, &destinations::resume(session, destination).await?);
            Ok(format!("{}{}", resumed.replace('\n', " "), console.if_idle()?))
        }
        "test" => {
            let record = destinations::test(session, destination).await?;
            let delivery = &record.deliveries[name];
            match (delivery.state, delivery.attempts.last().map(attempt_summary)) {
                (delivery::State::Delivered, Some(result)) => Ok(format!("{name} took the test: {result}")),
                (delivery::State::Failed, Some(result)) => bail!("The test of {name} failed: {result}"),
                _ => bail!("The test of {name} has had no answer. Run: {}", session.command("doctor")),
            }
        }
        _ => bail!("A destination can be paused, resumed or tested."),
    }
}
