//! Events: many, and one.

use std::time::Duration;

use landfall_admin::conflicts::{ConflictRow, Promotion};
use landfall_admin::search::Found;
use landfall_admin::selection::Selection;
use landfall_admin::trial::{TrialRow, Trier};
use landfall_admin::views::{Affected, EventDetails, EventRow, LeftOutRow, TallyRow};
use landfall_admin::{self as admin, Result};
use landfall_core::EventKey;
use landfall_core::record::Record;
use landfall_gateway::ops::Replay;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::input::{Limit, Nothing, Paging};
use super::operations::Json;
use crate::exports::{self, Download};
use crate::site::Console;

/// For what has no index, and is looked for among its neighbours in time.
const TIME_LIMIT: Duration = Duration::from_secs(3);

/// A source, and an id or its hash.
type Address = [String; 2];

async fn record(console: &Console, [source, id]: &Address) -> Result<Record> {
    let found = match (admin::search::find_by_id(&console.session, source, id).await?, EventKey::from_parts(source, id))
    {
        (None, Some(key)) => console.session.store.load(&key).await?,
        (found, _) => found,
    };
    match found {
        Some(record) => Ok(record),
        None => Err(admin::events::not_found(&console.session, source, id, "it may have passed its retention").await),
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Listing {
    #[serde(flatten)]
    selection: Selection,
    #[serde(flatten)]
    paging: Paging,
}

/// Some of a list of events.
#[derive(Serialize, JsonSchema)]
pub struct EventPage {
    /// Its events, newest first. Where few match, there may be none although there is a next page.
    events: Vec<EventRow>,
    /// The cursor of the next page, if there may be one.
    next: Option<String>,
    /// Why events may be missing, if any may.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

pub async fn list(
    console: Console,
    []: [String; 0],
    Listing { selection, paging }: Listing,
) -> Result<Json<EventPage>> {
    let cursor = paging.cursor.as_deref().map(str::parse).transpose()?;
    let page = admin::events::page(&console.session, &selection, cursor, paging.limit.0).await?;
    let (events, next) = (page.records.iter().map(EventRow::of).collect(), page.next.map(|next| next.to_string()));
    Ok(Json(EventPage { events, next, warnings: page.gaps }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// An event's id, a `webhook-id`, a key's value, `NAME=VALUE` or an entity.
    text: String,
    /// Only this source's.
    source: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

pub async fn search(
    console: Console,
    []: [String; 0],
    Search { text, source, paging }: Search,
) -> Result<Json<EventPage>> {
    match admin::search::find(&console.session, &text, source.as_deref(), TIME_LIMIT).await? {
        Found::Events(all) => {
            Ok(Json(EventPage { events: all.iter().map(EventRow::of).collect(), next: None, warnings: Vec::new() }))
        }
        Found::Selection(selection) => list(console, [], Listing { selection: *selection, paging }).await,
    }
}

pub async fn show(console: Console, address: Address, _: Nothing) -> Result<Json<EventDetails>> {
    Ok(Json(admin::events::details(&console.session, &record(&console, &address).await?).await?))
}

pub async fn body(console: Console, address: Address, _: Nothing) -> Result<Download> {
    exports::body(&console, &record(&console, &address).await?).await
}

pub async fn lambda_event(console: Console, address: Address, _: Nothing) -> Result<Download> {
    exports::lambda_event(&console, &record(&console, &address).await?).await
}

/// A command for a shell.
#[derive(Serialize, JsonSchema)]
pub struct Curl {
    /// It is signed with this machine's secret for the destination `forward`.
    command: String,
}

pub async fn curl(console: Console, address: Address, _: Nothing) -> Result<Json<Curl>> {
    Ok(Json(Curl { command: exports::curl(&console, &record(&console, &address).await?).await? }))
}

/// The events of one entity.
#[derive(Serialize, JsonSchema)]
pub struct History {
    /// They are in their order, and not in that of their arrival.
    events: Vec<EventRow>,
    /// Whether these are all. The filter `entity` finds the rest.
    is_whole: bool,
}

pub async fn history(console: Console, address: Address, _: Nothing) -> Result<Json<History>> {
    let (records, is_whole) = console.session.ops.history(&record(&console, &address).await?, TIME_LIMIT).await?;
    Ok(Json(History { events: records.iter().map(EventRow::of).collect(), is_whole }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Trial {
    /// The destination's name.
    destination: String,
}

pub async fn trial(console: Console, address: Address, Trial { destination }: Trial) -> Result<Json<TrialRow>> {
    let (session, record) = (&console.session, record(&console, &address).await?);
    Ok(Json(Trier::new(session, &session.config, &destination)?.stored(&record).await?))
}

/// Which deliveries a replay takes, and how. By default it takes the failed ones.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReplayOptions {
    /// Finished ones too. A destination that commits writes only if it is named, and it then commits them again.
    force: bool,
    /// Only those that the named destination never had.
    missing: bool,
    /// With a new `webhook-id`.
    new_id: bool,
    /// Marked stale, where the destination would skip it.
    send_stale: bool,
    /// Only pending ones that wait for a retry, which is made now.
    waiting: bool,
}

impl From<ReplayOptions> for Replay {
    fn from(ReplayOptions { force, missing, new_id, send_stale, waiting }: ReplayOptions) -> Self {
        Self { force, missing, new_id, send_stale, waiting, ..Self::default() }
    }
}

/// A replay of one event.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayRequest {
    /// Only the delivery to this destination.
    destination: Option<String>,
    /// Which deliveries, and how.
    #[serde(default)]
    replay: ReplayOptions,
    /// Only say what would be done.
    #[serde(default)]
    dry_run: bool,
}

/// What a replay of one event has started, which may be nothing.
#[derive(Serialize, JsonSchema)]
pub struct Replayed {
    #[serde(flatten)]
    event: Affected,
    /// The deliveries that it has left out.
    left_out: Vec<LeftOutRow>,
}

pub async fn replay(console: Console, address: Address, asked: ReplayRequest) -> Result<Json<Replayed>> {
    let (session, record) = (&console.session, record(&console, &address).await?);
    asked.destination.as_deref().map(|name| session.destination(Some(name), |_| true)).transpose()?;
    let replay = Replay { destination: asked.destination, ..asked.replay.into() };
    let (event, tally) = admin::replay::one(session, record, &replay, asked.dry_run).await?;
    Ok(Json(Replayed { event, left_out: TallyRow::of(&tally).left_out }))
}

/// A dismissal of one event.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DismissRequest {
    /// Only the delivery to this destination.
    destination: Option<String>,
    /// Only say what would be done.
    #[serde(default)]
    dry_run: bool,
}

pub async fn dismiss(console: Console, address: Address, asked: DismissRequest) -> Result<Json<Affected>> {
    let record = record(&console, &address).await?;
    Ok(Json(admin::dismiss::one(&console.session, record, asked.destination.as_deref(), asked.dry_run).await?))
}

/// An erasure of one event.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EraseRequest {
    /// Only say which deliveries would be stopped.
    #[serde(default)]
    dry_run: bool,
}

pub async fn erase(console: Console, address: Address, asked: EraseRequest) -> Result<Json<Affected>> {
    Ok(Json(admin::erase::one(&console.session, record(&console, &address).await?, asked.dry_run).await?))
}

/// What a promotion has started.
#[derive(Serialize, JsonSchema)]
pub struct Promoted {
    /// The new events. There are none if no conflict was waiting.
    events: Vec<EventRow>,
}

pub async fn promote(console: Console, address: Address, _: Nothing) -> Result<Json<Promoted>> {
    let events = match admin::conflicts::promote(&console.session, record(&console, &address).await?).await? {
        Promotion::Started(events) => events,
        Promotion::Nothing(_) => Vec::new(),
    };
    Ok(Json(Promoted { events }))
}

#[derive(Deserialize, JsonSchema)]
pub struct ConflictListing {
    /// Only this source's.
    source: Option<String>,
    /// At most this many, or else 50.
    #[serde(default)]
    limit: Limit,
}

/// The latest conflicts that wait.
#[derive(Serialize, JsonSchema)]
pub struct Conflicts {
    /// They are newest first.
    conflicts: Vec<ConflictRow>,
}

pub async fn conflicts(console: Console, []: [String; 0], asked: ConflictListing) -> Result<Json<Conflicts>> {
    Ok(Json(Conflicts {
        conflicts: admin::conflicts::list(&console.session, asked.source.as_deref(), asked.limit.0).await?,
    }))
}
