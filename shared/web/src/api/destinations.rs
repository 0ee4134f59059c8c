//! Destinations.

use std::time::Duration;

use landfall_admin::Result;
use landfall_admin::destinations::{self, DestinationDetails, DestinationSummary};
use landfall_admin::load::Loads;
use landfall_admin::views::EventRow;
use landfall_gateway::ops::Resumed;
use schemars::JsonSchema;
use serde::Serialize;

use super::input::Nothing;
use super::operations::Json;
use crate::site::Console;

/// How long deliveries are counted for.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Every enabled destination, and every other that has held deliveries.
#[derive(Serialize, JsonSchema)]
pub struct Destinations {
    /// They are in the order of their names.
    destinations: Vec<DestinationSummary>,
}

pub async fn list(console: Console, []: [String; 0], _: Nothing) -> Result<Json<Destinations>> {
    let loads = Loads::read(&console.session, None, TIME_LIMIT).await?;
    Ok(Json(Destinations { destinations: destinations::summaries(&console.session, &loads).await? }))
}

pub async fn show(console: Console, [name]: [String; 1], _: Nothing) -> Result<Json<DestinationDetails>> {
    Ok(Json(destinations::details(&console.session, &name, TIME_LIMIT).await?))
}

/// What a pause has done.
#[derive(Serialize, JsonSchema)]
pub struct Pause {
    /// Whether it was paused already.
    was_paused: bool,
}

pub async fn pause(console: Console, [name]: [String; 1], _: Nothing) -> Result<Json<Pause>> {
    let session = &console.session;
    Ok(Json(Pause { was_paused: destinations::pause(session, session.destination(Some(&name), |_| true)?).await? }))
}

/// What a resume has done.
#[derive(Serialize, JsonSchema)]
pub struct Resume {
    /// How many held deliveries it has released.
    released: u64,
    /// How many older ones of their entities it has started again, to go first.
    restarted: u64,
    /// How many others have failed, and wait for a replay.
    failed: u64,
}

pub async fn resume(console: Console, [name]: [String; 1], _: Nothing) -> Result<Json<Resume>> {
    let session = &console.session;
    let Resumed { released, restarted, failed, .. } =
        destinations::resume(session, session.destination(Some(&name), |_| true)?).await?;
    Ok(Json(Resume { released, restarted, failed }))
}

pub async fn test(console: Console, [name]: [String; 1], _: Nothing) -> Result<Json<EventRow>> {
    let session = &console.session;
    Ok(Json(EventRow::of(&destinations::test(session, session.destination(Some(&name), |_| true)?).await?)))
}
