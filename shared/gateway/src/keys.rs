//! Reading the values of a source's `keys` from an event, and the terms under which an event is indexed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use landfall_config::{Config, Source};
use landfall_core::event::Event;
use landfall_core::lookup::term;
use landfall_core::record::Record;
use landfall_providers::{Request, Secret};

use crate::redactor;
use crate::store::{DocumentKey, Store};

/// In bytes. A longer value is stored as its term.
pub(crate) const MAX_VALUE: usize = 256;

/// Gives `event` the keys of the `body` in `request`. A value that has been redacted from that stays as it was read.
pub(crate) fn read(source: &Source, hash_key: Option<&Secret>, event: &mut Event, request: &Request, body: &[u8]) {
    let Some(keys) = &source.keys else { return };
    let mut before = std::mem::take(&mut event.keys);
    for (name, place) in &keys.by_name {
        let value = source.provider.read(place, request, body).map(|it| String::from_utf8_lossy(&it).into_owned());
        let stored = value.and_then(|value| match source.hides(place) {
            true => hash_key.map(|key| hidden(key, &value)),
            false if value.len() > MAX_VALUE => Some(term(&value)),
            false => Some(value),
        });
        event.keys.extend(stored.or_else(|| before.remove(name)).map(|value| (name.clone(), value)));
    }
    event.keyed_by = Some(keys.digest.clone());
}

/// What is stored for a `value` that is on a redacted path.
pub(crate) fn hidden(hash_key: &Secret, value: &str) -> String {
    redactor::keyed(hash_key, &term(value))
}

/// The terms of `record`'s keys, its entities and its `webhook-id`s, those for `planned` too. None if it has no keys.
pub(crate) fn terms(record: &Record, planned: &[String]) -> BTreeSet<String> {
    let Record { key, event, deliveries, .. } = record;
    if event.keyed_by.is_none() {
        return BTreeSet::new();
    }
    let values = event.keys.values().map(String::as_str).chain(event.order.iter().map(|key| key.entity_label()));
    let sent = deliveries.iter().map(|(name, one)| one.webhook_id(key, name));
    let ids = sent.chain(planned.iter().map(|name| key.webhook_id(name, 0)));
    values.map(term).chain(ids.map(|id| term(&id))).collect()
}

/// Gives the digest of each source's keys. One that had others `before` no longer counts as indexed by those.
pub(crate) async fn note_changes(
    config: &Config,
    store: &Store,
    before: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>> {
    let sources = config.sources.iter().chain(&config.disabled.sources);
    let now: BTreeMap<_, _> =
        sources.filter_map(|(name, it)| Some((name.clone(), it.keys.as_ref()?.digest.clone()))).collect();
    for (name, _) in before.iter().filter(|(name, digest)| now.get(*name) != Some(digest)) {
        let mut indexed = store.document::<Option<String>>(DocumentKey::Indexed(name)).await?;
        // An indexing by the new keys may have ended already.
        let only_if_current = |noted: &mut Option<String>| {
            *noted = Some(noted.take().filter(|noted| now.get(name) == Some(noted)).unwrap_or_default());
        };
        store.revise(&mut indexed, only_if_current).await?;
    }
    Ok(now)
}
