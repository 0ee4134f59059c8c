//! A source's `redact`: the values leave the body, and every hash that was made of them is keyed.

use anyhow::{Context, Result};
use bytes::Bytes;
use landfall_config::Source;
use landfall_core::Time;
use landfall_core::event::{Event, Fingerprints};
use landfall_core::label::digest;
use landfall_providers::{Locator, Provider, Request, Secret, Unstructured};

use crate::secrets::Secrets;

/// The key of `source`'s hashes, if it redacts.
pub(crate) async fn key(secrets: &Secrets, source: &Source, now: Time) -> Result<Option<Secret>> {
    let Some(name) = source.hash_key() else { return Ok(None) };
    secrets.get(&name, now).await?.into_iter().next().with_context(|| format!("{} is empty", name.variable())).map(Some)
}

/// Gives the body to store, and takes out of `event` whatever tells of the values.
pub(crate) fn redact(
    source: &Source,
    key: Option<&Secret>,
    request: &Request,
    event: &mut Event,
    body: &Bytes,
) -> Result<Bytes, Unstructured> {
    let (Source { provider, redact, .. }, Some(key)) = (source, key) else { return Ok(body.clone()) };
    let is_redacted = |locator: Option<&Locator>| locator.is_some_and(|locator| redact.is_read_by(locator));
    event.occurred_at.take_if(|_| is_redacted(provider.occurred_at.as_ref()));
    event.sequence.take_if(|_| is_redacted(provider.sequence.as_ref()));
    let query = event.query.as_deref().and_then(|query| redact.apply_to_query(query));
    let redacted = match redact.apply(request, body) {
        Ok(None) if query.is_none() => return Ok(body.clone()),
        Ok(redacted) => redacted.unwrap_or_else(|| body.to_vec()),
        // A provider's ping is never delivered, and must be answered.
        Err(Unstructured) if event.test => Vec::new(),
        Err(refusal) => return Err(refusal),
    };
    if query.is_some() {
        (event.query, event.query_digest) = (query, event.query_digest.as_deref().map(|digest| keyed(key, digest)));
    }
    event.redacted = fingerprints(provider, event, body, Some(key));
    if provider.is_id_a_hash(request, body) {
        event.id = key.keyed_hash(event.id.as_bytes());
    }
    Ok(redacted.into())
}

/// Stands in for the key where an event has nothing redacted, and its fingerprints must outlive its body.
pub(crate) fn open_key() -> Secret {
    Secret::new("landfall")
}

/// A digest that stands for `digest_of_values`.
pub(crate) fn keyed(key: &Secret, digest_of_values: &str) -> String {
    digest(&[key.keyed_hash(digest_of_values.as_bytes()).as_bytes()])
}

/// The fingerprints under `key` of an event that is stored with `body`. None if it was redacted under another.
pub(crate) fn fingerprints(
    provider: &Provider,
    event: &Event,
    body: &[u8],
    key: Option<&Secret>,
) -> Option<Fingerprints> {
    let (key, kept) = (key?, event.kept(body));
    let name = keyed(key, "")[..8].to_owned();
    match &event.redacted {
        Some(stored) => Some(stored.clone()).filter(|stored| stored.key == name),
        None => Some(Fingerprints {
            key: name,
            distinction: provider.distinction(&kept).keyed(key),
            content: provider.content(&kept).keyed(key),
            twin: twin(provider, body, Some(key)).map(|(_, digest)| digest),
        }),
    }
}

/// When the event of the original `body` happened, and the digest that it shares with its copy in the provider's feed.
pub(crate) fn twin(provider: &Provider, body: &[u8], key: Option<&Secret>) -> Option<(Time, String)> {
    let (at, digest) = provider.feed()?.identify(body)?;
    Some((at.into(), key.map(|key| keyed(key, &digest)).unwrap_or(digest)))
}
