//! Which order counts between a source and a destination, and what waits for it.

use landfall_providers::Order;

use crate::{Config, Destination, OrderChoice, Source};

impl Destination {
    /// The order in which it gets `source`'s events.
    pub fn order_of<'a>(&'a self, source: &'a Source) -> Option<&'a Order> {
        match &self.order {
            OrderChoice::Sources => source.provider.order.as_ref(),
            OrderChoice::Off => None,
            OrderChoice::Own(order) => Some(order),
        }
    }

    /// Whether a newer event waits for older ones, so that each needs its order entry from the moment that it is stored.
    pub fn is_sorted(&self) -> bool {
        self.in_order || self.settle.is_some()
    }

    /// Whether `stale = "skip"` would apply to `source`'s events.
    pub fn may_skip(&self, source: &Source) -> bool {
        let is_chosen = matches!(self.order, OrderChoice::Own(_)) || source.provider.order_may_skip;
        is_chosen && self.order_of(source).is_some()
    }

    /// How it orders `source`'s events, in words. None if it does not.
    pub fn describe_order(&self, source: &Source) -> Option<String> {
        let (order, how) = (self.order_of(source)?, if self.in_order { "strictly in order" } else { "ordered" });
        let mut text = match self.may_skip(source) {
            true => format!("{how} for each {}", order.entity),
            false => format!("{how} for each entity of {}'s default order", source.provider.name),
        };
        text.extend(self.settle.map(|settle| format!(", after {}", humantime::format_duration(settle))));
        Some(text)
    }
}

impl Config {
    /// Whether some destination has `in_order`.
    pub fn has_strict_order(&self) -> bool {
        self.destinations.values().any(|destination| destination.in_order)
    }

    /// The destinations in whose order queues ingest enters `source`'s events.
    pub fn sorted_destinations<'a>(&'a self, source: &'a Source) -> impl Iterator<Item = &'a Destination> {
        let all = self.destinations.values();
        all.filter(|it| it.is_sorted() && it.takes_source(&source.name) && it.order_of(source).is_some())
    }
}
