//! Replaying or dismissing one delivery, and erasing one event.

use anyhow::{bail, ensure};
use axum::Form;
use axum::response::Response;
use landfall_admin::{Error, dismiss, erase, replay};
use landfall_core::EventKey;
use landfall_gateway::ops::Replay;
use serde::Deserialize;

use super::address::{Address, event_url};
use super::buttons::Origin;
use crate::html::counted;
use crate::site::Console;

#[derive(Deserialize)]
pub struct Choice {
    destination: String,
    kind: Kind,
    #[serde(default)]
    origin: Origin,
}

/// What the page showed, so that a stale button does no more than it said.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Failed,
    Waiting,
    Finished,
    Stale,
}

pub async fn replay(console: Console, address: Address, Form(choice): Form<Choice>) -> Response {
    let Choice { destination, kind, origin } = choice;
    let (force, waiting, send_stale) = (kind == Kind::Finished, kind == Kind::Waiting, kind == Kind::Stale);
    let replay = Replay { destination: Some(destination.clone()), force, waiting, send_stale, ..Replay::default() };
    let result = async {
        let (started, tally) = replay::one(&console.session, console.record(&address).await?, &replay, false).await?;
        if let Some((_, why, _)) = tally.left_out.first() {
            bail!("Nothing was replayed: {why}.");
        }
        ensure!(!started.destinations.is_empty(), "Nothing was replayed: it has moved on.");
        let skipped =
            if tally.skipped > 0 { " A newer event has been sent, so it will be skipped as stale." } else { "" };
        Ok(format!("Replaying to {destination}.{skipped}{}", console.if_idle()?))
    };
    console.conclude(result.await, &page_of(&address, origin))
}

#[derive(Deserialize)]
pub struct Dismissal {
    destination: String,
    #[serde(default)]
    origin: Origin,
}

pub async fn dismiss(
    console: Console,
    address: Address,
    Form(Dismissal { destination, origin }): Form<Dismissal>,
) -> Response {
    let result = async {
        let dismissed =
            match dismiss::one(&console.session, console.record(&address).await?, Some(&destination), false).await {
                Err(Error::Refused(_)) => Vec::new(),
                dismissed => dismissed?.destinations,
            };
        ensure!(!dismissed.is_empty(), "Nothing was dismissed: the delivery is finished or being sent.");
        Ok(format!("Dismissed the delivery to {destination}."))
    };
    console.conclude(result.await, &page_of(&address, origin))
}

pub async fn erase(console: Console, address: Address) -> Response {
    let result = async {
        let stopped = erase::one(&console.session, console.record(&address).await?, false).await?.destinations;
        let stopped = (!stopped.is_empty())
            .then(|| format!(" That stopped {}.", counted(stopped.len(), "delivery", "deliveries")));
        Ok(format!("The event is erased.{}", stopped.unwrap_or_default()))
    };
    console.conclude(result.await, &page_of(&address, Origin::Event))
}

fn page_of(address: &Address, origin: Origin) -> String {
    if origin == Origin::Entities {
        return "/entities".into();
    }
    let key = EventKey::from_parts(&address.0.0, &address.0.1);
    key.filter(|key| landfall_config::check_name(key.source()).is_ok()).as_ref().map_or("/events".into(), event_url)
}
