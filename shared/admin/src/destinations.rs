//! Seeing, pausing, resuming and testing destinations, and their secrets.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::try_join_all;
use jiff::SignedDuration;
use landfall_config::{Destination, FORWARD, SecretName, Source, Stale, unknown};
use landfall_core::Time;
use landfall_core::health::HealthState;
use landfall_core::printable::count;
use landfall_core::record::Record;
use landfall_gateway::ops::{ROTATION_OVERLAP, Resumed};
use landfall_providers::Secret;
use schemars::JsonSchema;
use serde::Serialize;

use crate::load::{Load, Loads};
use crate::secrets::check_rotatable;
use crate::views::{DestinationRow, DestinationState, Rfc3339};
use crate::{Error, Result, Session, audit, events};

/// How long a test may spend in the queue, beyond the destination's timeout.
const QUEUE_TIME: Duration = Duration::from_secs(45);
/// The team console must answer within 30 seconds.
const REQUEST_TIME: Duration = Duration::from_secs(25);

/// Every enabled destination, and every other that has held deliveries.
pub async fn list(session: &Session) -> Result<Vec<DestinationRow>> {
    let holding = session.ops.destinations_with_holds().await?;
    let names: BTreeSet<_> = holding.iter().chain(session.config.destinations.keys()).collect();
    try_join_all(names.into_iter().map(|name| read(session, name, holding.contains(name)))).await
}

/// A destination with what waits for it, as `destinations list` gives it.
#[derive(Serialize, JsonSchema)]
pub struct DestinationSummary {
    /// The destination.
    #[serde(flatten)]
    pub row: DestinationRow,
    /// Its unfinished deliveries.
    #[serde(flatten)]
    pub load: Load,
}

/// The same with its settings, as `destinations show` gives it.
#[derive(Serialize, JsonSchema)]
pub struct DestinationDetails {
    /// The destination.
    #[serde(flatten)]
    pub summary: DestinationSummary,
    /// The sources that route to it.
    pub sources: Vec<String>,
    /// Its filters, its retry schedule and its limits, each in words.
    pub settings: Vec<Setting>,
}

/// One thing that the configuration says of a destination.
#[derive(Serialize, JsonSchema)]
pub struct Setting {
    /// What it is about.
    pub name: &'static str,
    /// What it says.
    pub value: String,
}

/// The [list], each with its share of `loads`.
pub async fn summaries(session: &Session, loads: &Loads) -> Result<Vec<DestinationSummary>> {
    let rows = list(session).await?.into_iter();
    Ok(rows.map(|row| DestinationSummary { load: loads.of(&row.name), row }).collect())
}

/// The destination called `name`, whose deliveries are counted for at most `time_limit`.
pub async fn details(session: &Session, name: &str, time_limit: Duration) -> Result<DestinationDetails> {
    let (config, holding) = (&session.config, session.ops.destinations_with_holds().await?);
    let found = config.destinations.get(name).or(config.disabled.destinations.get(name));
    if found.is_none() && !holding.contains(name) {
        return Err(Error::NotFound(unknown("destination", name, config.destinations.keys().map(String::as_str))));
    }
    let (row, loads) =
        tokio::try_join!(read(session, name, holding.contains(name)), Loads::read(session, Some(name), time_limit))?;
    let sources: Vec<_> = found.into_iter().flat_map(|to| config.sources_of(to)).collect();
    Ok(DestinationDetails {
        summary: DestinationSummary { row, load: loads.of(name) },
        settings: found.map(|to| settings(to, &sources)).unwrap_or_default(),
        sources: sources.iter().map(|source| source.name.clone()).collect(),
    })
}

fn settings(to: &Destination, sources: &[&Source]) -> Vec<Setting> {
    let span = |span: &Duration| format!("{:#}", SignedDuration::try_from(*span).unwrap_or(SignedDuration::MAX));
    let retry = to.retry.iter().map(span).collect::<Vec<_>>().join(", ");
    let orders =
        sources.iter().filter_map(|from| Some(("order", Some(format!("{}: {}", from.name, to.describe_order(from)?)))));
    let all = [
        ("takes", Some(to.describe_filters())),
        ("retries", Some(if retry.is_empty() { "none".into() } else { format!("after {retry}") })),
        ("timeout", Some(span(&to.timeout))),
        ("rate", to.rate.map(|rate| format!("one each {}", span(&rate.interval)))),
        ("in flight", to.max_in_flight.map(|most| format!("at most {most}"))),
        ("commits", to.sink.commits_writes().then(|| "its writes, once for each event".into())),
    ];
    all.into_iter().chain(orders).filter_map(|(name, value)| Some(Setting { name, value: value? })).collect()
}

pub(crate) async fn read(session: &Session, name: &str, has_holds: bool) -> Result<DestinationRow> {
    let (health, config) = (session.ops.health(name).await?, &session.config);
    let (sink, slowed_until) = (config.destinations.get(name).map(|it| &it.sink), health.slowed(session.now()));
    let state = match health.state {
        _ if sink.is_none() && config.disabled.destinations.contains_key(name) => DestinationState::Disabled,
        _ if sink.is_none() => DestinationState::Removed,
        HealthState::Active => DestinationState::Active,
        HealthState::Paused => DestinationState::Paused,
        HealthState::NeedsAttention => DestinationState::NeedsAttention,
    };
    let reason = match state {
        DestinationState::Disabled => Some("it has enabled = false; enable it to release them".into()),
        DestinationState::Removed => Some("it is not in the configuration; add it back to release them".into()),
        _ => (health.reason.clone())
            .or(slowed_until.map(|until| format!("it answered 429, and is left alone until {until}"))),
    };
    Ok(DestinationRow {
        name: name.into(),
        kind: sink.map(|sink| sink.kind()),
        target: sink.map(|sink| sink.target()),
        description: config.destinations.get(name).and_then(|it| it.description.clone()),
        state,
        held: if has_holds { session.ops.count_held(name).await? } else { 0 },
        failures: health.failures,
        since: health.since.map(Rfc3339),
        slowed_until: slowed_until.map(Rfc3339),
        reason,
        stopped_for: health.reason,
    })
}

/// Holds what comes for `destination`, and says whether it was paused already.
pub async fn pause(session: &Session, destination: &Destination) -> Result<bool> {
    audit::record(session, "pause", &destination.name).await?;
    Ok(session.ops.pause(&destination.name).await?.state == HealthState::Paused)
}

/// Sends to `destination` again.
pub async fn resume(session: &Session, destination: &Destination) -> Result<Resumed> {
    audit::record(session, "resume", &destination.name).await?;
    if session.home.stack().is_some() {
        // Just after a deploy, the sweeper would otherwise undo this resume. Only a command knows the secrets' ARNs.
        session.ops.pause_for_new_secrets().await?;
    }
    Ok(session.ops.resume(&destination.name).await.context("not all were released; run this again")?)
}

/// What a resume did, and what it has left to do.
pub fn resume_summary(session: &Session, name: &str, resumed: &Resumed) -> String {
    let deliveries = |number| count(number as usize, "delivery", "deliveries");
    let is_slowed = resumed.was.slowed(session.now()).is_some();
    let mut text = match resumed.released {
        0 if resumed.was.is_active() && !is_slowed => {
            format!("{name} was active already, and nothing was held for it.")
        }
        released => format!("{name} is active. Released {}.", deliveries(released)),
    };
    if resumed.restarted > 0 {
        text += &format!(" Restarted {} of the same entities, to go first.", deliveries(resumed.restarted));
    }
    if resumed.hastened > 0 {
        text += &format!(" Cut short the wait of {}, after its 429.", deliveries(resumed.hastened));
    }
    let replay = session.command(&format!("replay --destination {name}"));
    if resumed.stale > 0 {
        let skips = session.config.destinations.get(name).is_some_and(|it| it.stale == Stale::Skip);
        let (stale, fate) = (deliveries(resumed.stale), if skips { "skipped as stale" } else { "marked stale" });
        text += &format!("\n{stale} will be {fate}, since a newer event of the same entity has had an attempt.");
        if skips {
            text += &format!(" To send what was skipped: {replay} --state superseded --force --send-stale");
        }
    }
    if resumed.failed > 0 {
        text += &format!("\n{} had failed, and can be sent again with: {replay}", deliveries(resumed.failed));
    }
    text
}

/// Has one synthetic event sent, and gives its record, which has a delivery to `destination`.
pub async fn test(session: &Session, destination: &Destination) -> Result<Record> {
    audit::record(session, "test", &destination.name).await?;
    let wakeup = session.ops.probe(&destination.name).await?;
    session.home.dispatch(&wakeup).await?;
    let patience = if session.actor.login.is_some() { REQUEST_TIME } else { destination.timeout + QUEUE_TIME };
    let record = events::watch(session, &wakeup.message.event, patience).await?;
    Ok(record.context("the test is gone")?)
}

/// The secret that the HTTP destination called `name`, or the only one, verifies requests with. Gives its name too.
pub async fn signing_secret<'a>(session: &'a Session, name: Option<&str>) -> Result<(&'a str, Secret)> {
    // `listen` signs with this one, whether or not `dev` has had --forward-to.
    let is_forward = name == Some(FORWARD) && !session.is_stack();
    let name = if is_forward { FORWARD } else { &session.destination(name, is_http)?.name };
    Ok((name, session.ops.signing_secret(name).await?))
}

/// Gives that destination a new secret. Gives its name, and the time until which the old secret signs too.
pub async fn rotate<'a>(session: &'a Session, name: Option<&str>) -> Result<(&'a str, Time)> {
    let name = &session.destination(name, is_http)?.name;
    check_rotatable(session, &SecretName::Signing(name.clone()))?;
    audit::record(session, "rotate", name).await?;
    session.ops.rotate_signing_secret(name).await?;
    Ok((name, session.now() + ROTATION_OVERLAP))
}

fn is_http(destination: &Destination) -> bool {
    destination.sink.http().is_some()
}
