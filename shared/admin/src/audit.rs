//! Who changed what, and when.

use landfall_core::Time;
use landfall_core::event::Event;
use landfall_core::lookup::term;
use landfall_gateway::store::AuditEntry;
use schemars::JsonSchema;
use serde::Serialize;

use crate::views::Rfc3339;
use crate::{Error, Result, Session};

/// A change by a person, as `audit` gives it.
#[derive(Serialize, JsonSchema)]
pub struct AuditRow {
    /// When they made it.
    pub at: Rfc3339,
    /// Their login, their AWS identity, or on local data their user name.
    pub actor: String,
    /// What they came through: `command`, `console` or `api`.
    pub via: String,
    /// What they did, such as `replay` or `pause`.
    pub action: String,
    /// To what.
    pub target: String,
}

/// The name that the session's actor goes by.
pub async fn actor_name(session: &Session) -> Result<String> {
    match &session.actor.login {
        Some(login) => Ok(login.clone()),
        None => Ok(session.home.identity().await?),
    }
}

/// Comes before every change, so that none is made without a right to it or without a trace.
pub async fn record(session: &Session, action: &str, target: &str) -> Result<()> {
    session.require_operator()?;
    let (actor, via) = (actor_name(session).await?, session.actor.via.name().into());
    let entry = AuditEntry { at: session.now(), actor, via, action: action.into(), target: target.into() };
    Ok(session.store.audit(&entry).await?)
}

/// The same for one event, or for its deliveries to `destinations`.
pub(crate) async fn record_event(
    session: &Session,
    action: &str,
    event: &Event,
    destinations: &[String],
) -> Result<()> {
    let to = if destinations.is_empty() { String::new() } else { format!(" to {}", destinations.join(", ")) };
    record(session, action, &format!("{} {}{to}", event.source, event.id)).await
}

/// Stands for a value from a body. The log lasts a year, and must not keep what is erased meanwhile.
pub(crate) fn mask(value: &str) -> String {
    format!("#{}", &term(value)[..8])
}

/// Up to `size` changes, newest first, from the `cursor` of an earlier page. Also the cursor of the next, if any.
pub async fn page(
    session: &Session,
    [since, until]: [Option<Time>; 2],
    cursor: Option<&str>,
    size: usize,
) -> Result<(Vec<AuditRow>, Option<String>)> {
    let is_cursor = |text: &str| text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if !cursor.is_none_or(is_cursor) {
        return Err(Error::bad_cursor());
    }
    let times = since.unwrap_or(Time::EPOCH)..=until.unwrap_or(Time::END);
    let mut found = session.store.audit_log(times, cursor, size + 1).await?;
    let next = (found.len() > size).then(|| found.pop()).and_then(|_| Some(found.last()?.0.clone()));
    let row =
        |(_, AuditEntry { at, actor, via, action, target })| AuditRow { at: Rfc3339(at), actor, via, action, target };
    Ok((found.into_iter().map(row).collect(), next))
}
