//! Whether a source's events go anywhere.

use anyhow::Result;
use futures_util::future::join_all;
use landfall_config::Source;

use super::finding::{Check, Finding, ok, warning};
use crate::ignored;
use crate::session::Session;

pub async fn check(session: &Session) -> Vec<Check> {
    let check = async |source: &Source| ("routing", Some(source.name.clone()), routing(session, source).await);
    join_all(session.config.sources.values().map(check)).await
}

async fn routing(session: &Session, source: &Source) -> Result<Finding> {
    let routes: Vec<_> = session.config.destinations_of(source).map(|to| &*to.name).collect();
    if routes.is_empty() {
        return warning("it routes nowhere, so its events are stored and ignored", "give it a destination");
    }
    let Some(detail) = ignored::all_recent(session, &source.name).await? else {
        return ok(format!("it routes to {}", routes.join(", ")));
    };
    let catch_up = session.command(&format!("replay --source {} --destination NAME --missing", source.name));
    warning(detail, format!("if they are wanted, mend the filter, then: {catch_up}"))
}
