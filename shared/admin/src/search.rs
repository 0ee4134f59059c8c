//! Finding events by whatever somebody has at hand: an id, a `webhook-id`, a key's value or an entity.

use std::time::Duration;

use futures_util::future::try_join_all;
use landfall_core::record::Record;
use landfall_gateway::ops::Direction;
use tokio::time::timeout;

use crate::error::require;
use crate::selection::{Selection, split_key};
use crate::{Result, Session};

/// What a text turns out to be.
pub enum Found {
    /// The id, or the `webhook-id`, of these events. There is at least one.
    Events(Vec<Record>),
    /// What this selection looks for. It may have no event.
    Selection(Box<Selection>),
}

/// Reads `text` as the first thing that it can be. A `webhook-id` with no index is looked for until `time_limit`.
pub async fn find(session: &Session, text: &str, source: Option<&str>, time_limit: Duration) -> Result<Found> {
    let (text, config) = (text.trim(), &session.config);
    require!(!text.is_empty(), "give an id, a webhook-id, a key's value or an entity");
    let within = Selection { source: source.map(Into::into), ..Selection::default() };
    let mut keys = config.sources.values().flat_map(|source| &source.keys);
    if split_key(text).is_some_and(|(name, _)| keys.any(|keys| keys.by_name.contains_key(name))) {
        return Ok(Found::Selection(Selection { key: vec![text.into()], ..within }.into()));
    }
    let all = config.sources.keys().chain(config.disabled.sources.keys()).map(String::as_str);
    let names: Vec<_> = source.map_or_else(|| all.collect(), |name| vec![name]);
    let with_id = try_join_all(names.iter().map(|name| find_by_id(session, name, text))).await?;
    if with_id.iter().any(Option::is_some) {
        return Ok(Found::Events(with_id.into_iter().flatten().collect()));
    }

    let is_webhook_id = text.strip_prefix("msg_").is_some_and(|rest| rest.len() == 32);
    let indexed = Selection { value: Some(text.into()), ..within.clone() };
    let has_keys = config.sources.values().any(|source| source.keys.is_some());
    match if has_keys { first(session, &indexed).await? } else { None } {
        Some(record) if is_webhook_id => return Ok(Found::Events(vec![record])),
        Some(_) => return Ok(Found::Selection(indexed.into())),
        None => {}
    }
    if !is_webhook_id {
        let has_orders = config.sources.values().any(|source| config.orders_of(source).next().is_some());
        let by_entity = Selection { entity: Some(text.into()), ..within };
        return Ok(Found::Selection(if has_orders { by_entity } else { indexed }.into()));
    }
    let by_webhook_id = Selection { webhook_id: Some(text.into()), ..within };
    Ok(match timeout(time_limit, first(session, &by_webhook_id)).await.unwrap_or(Ok(None))? {
        Some(record) => Found::Events(vec![record]),
        None => Found::Selection(by_webhook_id.into()),
    })
}

/// None also for a name that no source can have.
pub async fn find_by_id(session: &Session, source: &str, id: &str) -> Result<Option<Record>> {
    if landfall_config::check_name(source).is_err() {
        return Ok(None);
    }
    Ok(session.ops.find(source, id).await?)
}

async fn first(session: &Session, selection: &Selection) -> Result<Option<Record>> {
    let filter = selection.resolve(session).await?.filter;
    Ok(session.ops.list(filter, Direction::NewestFirst).next().await?)
}
