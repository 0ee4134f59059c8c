//! An event can come both from its provider's feed and as a webhook, under two ids. It is stored under the first.
//!
//! A prompt webhook pays nothing for this: a backfill waits until it must be stored, and looks for it. A late
//! webhook and a backfill each claim the event's content, and the one that loses takes the other's id.

use std::time::Duration;

use anyhow::{Context, Result};
use landfall_config::Source;
use landfall_core::Time;
use landfall_core::label::label;
use landfall_providers::{Provider, Request, Secret};

use crate::redactor;
use crate::store::{Claim, Store};

/// A webhook that arrives within this of its event makes no claim.
const PROMPT: Duration = Duration::from_secs(5);
/// By this age, an event's prompt webhook is stored and indexed, or has been refused.
pub const SETTLED: Duration = PROMPT.saturating_add(Provider::LONGEST_DEADLINE);
/// How far a provider's clock may be ahead of ours, for a webhook to count as prompt.
pub(crate) const SKEW: Duration = Duration::from_secs(10);

/// The digest of its content, if `request` is a late webhook and must claim that.
pub(crate) fn content_if_late(source: &Source, request: &Request, key: Option<&Secret>) -> Option<String> {
    let (at, content) = redactor::twin(&source.provider, &request.body, key)?;
    let (received, last_retry) = (Time::from(request.received), at + source.provider.horizon());
    let is_prompt = (at - SKEW..at + PROMPT).contains(&received);
    (!is_prompt && (at - source.provider.tolerance()..=last_retry).contains(&received)).then_some(content)
}

/// Claims the event for its id. If it has been claimed in its other form, gives `request` under that id.
pub(crate) async fn under_first_id(
    store: &Store,
    source: &Source,
    request: &Request,
    content: &str,
) -> Result<Option<Request>> {
    let own = label(&source.provider.identify(request, &request.body).id);
    Ok(first_id(store, source, content, &own).await?.and_then(|first| source.provider.with_id(request, &first)))
}

/// Claims `content` for the id `own`. If it has been claimed in its other form, gives the id that it had then.
pub(crate) async fn first_id(store: &Store, source: &Source, content: &str, own: &str) -> Result<Option<String>> {
    let Some(feed) = source.provider.feed() else { return Ok(None) };
    let claim = Claim::Twin { source: &source.name, digest: content };
    let first =
        store.claim(claim, own, Some(store.now() + source.retention)).await.context("cannot claim the event")?;
    // Two deliveries are two events, however alike, and so are two items of the feed.
    Ok((first.starts_with(&feed.id_prefix) != own.starts_with(&feed.id_prefix)).then_some(first))
}
