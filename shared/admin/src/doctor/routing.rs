//! Whether a source's events go anywhere, and whether filters and transforms can run.

use anyhow::Result;
use futures_util::future::join_all;
use landfall_config::{Destination, ScriptError, Source};

use super::finding::{Check, Finding, ok, problem, warning};
use crate::ignored;
use crate::session::Session;

pub async fn check(session: &Session) -> Vec<Check> {
    let check = async |source: &Source| ("routing", Some(source.name.clone()), routing(session, source).await);
    let mut checks = join_all(session.config.sources.values().map(check)).await;
    let scripted = session.config.destinations.values().filter(|it| it.filter.is_some() || it.transform.is_some());
    checks.extend(scripted.map(|it| ("scripts", Some(it.name.clone()), scripts(session, it))));
    checks
}

fn scripts(session: &Session, destination: &Destination) -> Result<Finding> {
    let fix =
        format!("mend it, and see what it does with: {}", session.command(&format!("try {} SOURCE", destination.name)));
    match landfall_script::check(&session.config, destination) {
        Ok(()) => {
            let filter = destination.filter.as_ref().map(|_| "its filter compiles".to_owned());
            let transform = destination.transform.as_ref().map(|script| format!("{} loads", script.path));
            ok(filter.into_iter().chain(transform).collect::<Vec<_>>().join(", and "))
        }
        Err(ScriptError::Filter { message, .. }) => problem(format!("in its filter, {message}"), fix),
        Err(ScriptError::Transform(message)) => problem(message, fix),
    }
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
