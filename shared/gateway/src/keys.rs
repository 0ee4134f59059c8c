//! Reading the values of a source's `keys` from an event, and the terms under which an event is indexed.

use std::collections::BTreeSet;

use landfall_config::Source;
use landfall_core::event::Event;
use landfall_core::lookup::term;
use landfall_core::record::Record;
use landfall_providers::{Request, Secret};

use crate::redactor;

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
