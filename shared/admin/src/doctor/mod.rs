//! Checks everything that can keep an event from its destination. It changes nothing.

mod deliveries;
mod deployment;
mod finding;
mod order;
mod routing;
mod sources;
mod storage;
mod team;

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Serialize;

pub use finding::Status;

use crate::Session;
use finding::{Check, Finding};

/// The result of one check, as `doctor` gives it.
#[derive(Serialize, JsonSchema)]
pub struct CheckRow {
    /// What was checked.
    pub check: &'static str,
    /// The source or destination that it is about.
    pub subject: Option<String>,
    /// How much it matters.
    pub status: Status,
    /// What was found.
    pub detail: String,
    /// What to do about it.
    pub fix: Option<String>,
}

/// Makes every check. One that cannot be made is a problem, and does not stop the others.
pub async fn run(session: &Session) -> Vec<CheckRow> {
    let of_sources = join_all(session.config.sources.values().map(|source| sources::check(session, source)));
    let (deployment, sources, storage, deliveries) =
        tokio::join!(deployment::check(session), of_sources, storage::check(session), deliveries::check(session));
    let (routing, order, team) = tokio::join!(routing::check(session), order::check(session), team::check(session));
    let checks = [deployment].into_iter().chain(sources).chain([routing, order, storage, deliveries, team]);
    let row = |(check, subject, result): Check| {
        let Finding { status, detail, fix } = result.unwrap_or_else(|error| Finding {
            status: Status::Problem,
            detail: format!("cannot be checked: {error:#}"),
            fix: Some("put that right, and run this again".into()),
        });
        CheckRow { check, subject, status, detail, fix }
    };
    checks.flatten().map(row).collect()
}
