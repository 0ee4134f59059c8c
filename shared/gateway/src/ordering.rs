//! Reading an event's entity and position, under its source's order and its destinations' own.

use landfall_config::{Config, OrderChoice, Source};
use landfall_core::event::Event;
use landfall_core::label::{digest, shorten};
use landfall_core::order::{OrderKey, OrderKeys};
use landfall_providers::{NoPosition, Order, Placement, Request, Secret};

use crate::redactor;

/// In bytes. A record may have a key for each destination, and every write is billed by its size.
const MAX_WRITTEN: usize = 256;

/// Places the events of one source.
#[derive(Clone, Copy)]
pub(crate) struct Placer<'a> {
    pub source: &'a Source,
    /// The key of the source's hashes, if it redacts.
    pub hash_key: Option<&'a Secret>,
}

impl Placer<'_> {
    /// The keys of `event`, which is the `body` in `request`. That must not have been redacted yet.
    pub fn keys(self, config: &Config, event: &Event, request: &Request, body: &[u8]) -> OrderKeys {
        let provider = &self.source.provider;
        let place = |order| {
            self.key(order, request, body).inspect_err(|reason| {
                if matches!(reason, NoPosition::Unreadable | NoPosition::FarFuture) {
                    tracing::warn!(source = event.source, id = event.id, "it has no position, since {reason}");
                }
            })
        };
        let of_source = provider.order.as_ref().ok_or(NoPosition::NoOrder).and_then(place);
        let mut keys = OrderKeys::new(of_source, provider.order_may_skip);
        for (name, destination) in &config.destinations {
            let own = match &destination.order {
                OrderChoice::Sources => continue,
                _ if destination.mismatch(&event.source, &event.event_type).is_some() => continue,
                OrderChoice::Off if keys.of_source().is_err() => continue,
                OrderChoice::Off => Err(NoPosition::TurnedOff),
                OrderChoice::Own(order) => place(order),
            };
            keys.by_destination.insert(name.clone(), own);
        }
        keys
    }

    pub fn key(self, order: &Order, request: &Request, body: &[u8]) -> Result<OrderKey, NoPosition> {
        let Source { provider, redact, .. } = self.source;
        if self.source.redacts_position(order) {
            return Err(NoPosition::Redacted);
        }
        let Placement { entity, position, values } = provider.place(order, request, body)?;
        let hash = self.entity_hash(order, &entity);
        let is_hidden = redact.is_read_by(&order.entity) || provider.is_secret(&order.entity);
        let name = String::from_utf8(entity).ok().filter(|name| !is_hidden && name.len() <= MAX_WRITTEN);
        let written = (name.unwrap_or_else(|| hash.clone()), shorten(&values.join(", "), MAX_WRITTEN).into());
        Ok(OrderKey { entity: hash, position, written: Some(written) })
    }

    /// Positions under another order do not compare, so a new order starts new histories. New `ties` do not.
    pub fn entity_hash(self, order: &Order, entity: &[u8]) -> String {
        let rule = order.by.iter().fold(order.entity.to_string(), |rule, value| format!("{rule} {value}"));
        let hash = digest(&[self.source.name.as_bytes(), rule.as_bytes(), entity]);
        match self.hash_key.filter(|_| self.source.redact.is_read_by(&order.entity)) {
            Some(key) => redactor::keyed(key, &hash),
            None => hash,
        }
    }
}

/// The destinations in whose order queues a new `event` must be from the moment that it is stored.
///
/// Their filters of the body are left to the processor, which takes out the entries that it has no use for.
pub(crate) fn queues_to_enter(config: &Config, event: &Event) -> Vec<String> {
    let sorted = config.sources.get(&event.source).into_iter().flat_map(|source| config.sorted_destinations(source));
    let wanted = sorted.filter(|it| it.mismatch(&event.source, &event.event_type).is_none());
    wanted.filter(|it| event.order.at(&it.name).is_some()).map(|it| it.name.clone()).collect()
}
