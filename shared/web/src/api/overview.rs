//! The gateway as a whole: its sources, what waits, how it has done, and who has changed it.

use std::time::Duration;

use landfall_admin::activity::{Activity, Range};
use landfall_admin::audit::AuditRow;
use landfall_admin::sources::{RefusalRow, SourceRow};
use landfall_admin::views::{EntityRow, EventRow, When};
use landfall_admin::{self as admin, Result, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::input::{Limit, Nothing, Paging};
use super::operations::Json;
use crate::site::Console;

/// How long pending events are read for.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Whoever asks.
#[derive(Serialize, JsonSchema)]
pub struct Me {
    /// What the audit log calls them.
    name: String,
    /// What they may do.
    role: Role,
    /// Whether they see bodies, headers and responses.
    sees_bodies: bool,
    /// The stack or the local data that this is, and its environment.
    gateway: String,
}

pub async fn me(console: Console, []: [String; 0], _: Nothing) -> Result<Json<Me>> {
    let (session, actor) = (&console.session, &console.session.actor);
    let name = admin::audit::actor_name(session).await?;
    Ok(Json(Me { name, role: actor.role, sees_bodies: actor.sees_bodies, gateway: session.home.name() }))
}

/// The enabled sources.
#[derive(Serialize, JsonSchema)]
pub struct Sources {
    /// They are in the order of their names.
    sources: Vec<SourceRow>,
}

pub async fn sources(console: Console, []: [String; 0], _: Nothing) -> Result<Json<Sources>> {
    Ok(Json(Sources { sources: admin::sources::list(&console.session) }))
}

/// A sample to send.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SampleRequest {
    /// Its type, if not the provider's usual one.
    #[serde(rename = "type")]
    event_type: Option<String>,
}

/// What a sample has become.
#[derive(Serialize, JsonSchema)]
pub struct Sent {
    /// Its first event. A handshake has none.
    event: Option<EventRow>,
}

pub async fn send(console: Console, [name]: [String; 1], asked: SampleRequest) -> Result<Json<Sent>> {
    let record = match console.send_sample(&name, asked.event_type).await? {
        Some(key) => console.session.store.load(&key).await?,
        None => None,
    };
    Ok(Json(Sent { event: record.as_ref().map(EventRow::of) }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Route {
    /// Only this source's.
    source: Option<String>,
    /// Only those for this destination.
    destination: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct EntityListing {
    #[serde(flatten)]
    route: Route,
    /// At most this many, or else 50.
    #[serde(default)]
    limit: Limit,
}

/// The entities whose events wait.
#[derive(Serialize, JsonSchema)]
pub struct Entities {
    /// Those that have waited longest come first.
    entities: Vec<EntityRow>,
    /// Whether these are all.
    is_whole: bool,
}

pub async fn entities(
    console: Console,
    []: [String; 0],
    EntityListing { route, limit }: EntityListing,
) -> Result<Json<Entities>> {
    let (source, destination) = (route.source.as_deref(), route.destination.as_deref());
    let (found, is_whole) =
        admin::entities::waiting(&console.session, source, destination, limit.0, TIME_LIMIT).await?;
    Ok(Json(Entities { entities: found.iter().map(EntityRow::of).collect(), is_whole }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Span {
    /// How far back, if not a day.
    #[serde(default)]
    range: Range,
}

#[derive(Deserialize, JsonSchema)]
pub struct ActivityQuery {
    #[serde(flatten)]
    route: Route,
    #[serde(flatten)]
    span: Span,
}

pub async fn activity(
    console: Console,
    []: [String; 0],
    ActivityQuery { route, span }: ActivityQuery,
) -> Result<Json<Activity>> {
    Ok(Json(
        admin::activity::read(&console.session, route.source.as_deref(), route.destination.as_deref(), span.range)
            .await?,
    ))
}

/// Refused requests: on a stack from its metrics, and in `dev` among the latest 20.
#[derive(Serialize, JsonSchema)]
pub struct Refusals {
    /// The commonest cause comes first.
    refusals: Vec<RefusalRow>,
}

pub async fn refusals(console: Console, []: [String; 0], Span { range }: Span) -> Result<Json<Refusals>> {
    Ok(Json(Refusals { refusals: console.refusals(range).await? }))
}

#[derive(Deserialize, JsonSchema)]
pub struct AuditListing {
    /// Only the changes since.
    since: Option<When>,
    /// Only the changes until.
    until: Option<When>,
    #[serde(flatten)]
    paging: Paging,
}

/// Some of the audit log.
#[derive(Serialize, JsonSchema)]
pub struct AuditPage {
    /// The changes, newest first.
    audit: Vec<AuditRow>,
    /// The cursor of the next page, if there is one.
    next: Option<String>,
}

pub async fn audit(
    console: Console,
    []: [String; 0],
    AuditListing { since, until, paging }: AuditListing,
) -> Result<Json<AuditPage>> {
    let times = [since, until].map(|time| time.map(|time| time.0));
    let (audit, next) = admin::audit::page(&console.session, times, paging.cursor.as_deref(), paging.limit.0).await?;
    Ok(Json(AuditPage { audit, next }))
}
