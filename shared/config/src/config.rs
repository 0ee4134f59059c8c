//! The settings of one environment.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use landfall_providers::Order;

use crate::error::Mistake;
use crate::stack::Stack;
use crate::{DRILL, Destination, Fingerprints, SecretName, Source};

/// The settings of one environment.
#[derive(Clone, Debug)]
pub struct Config {
    /// The enabled sources, by name.
    pub sources: BTreeMap<String, Source>,
    /// The enabled destinations, by name.
    pub destinations: BTreeMap<String, Destination>,
    /// What `enabled = false` leaves out.
    pub disabled: Disabled,
    /// The deployed stack's settings.
    pub stack: Stack,
    /// Equal where two configurations have the same settings.
    pub fingerprints: Fingerprints,
    /// Why it must not run. The file's other environments still may.
    pub(crate) refusal: Option<Mistake>,
}

/// The sources and destinations that do not run. Their secrets are kept.
#[derive(Clone, Debug)]
pub struct Disabled {
    /// The sources, by name.
    pub sources: BTreeMap<String, Source>,
    /// The destinations, by name.
    pub destinations: BTreeMap<String, Destination>,
}

impl Config {
    /// The enabled destination called `name`, or the drill's, which every configuration has and none lists.
    pub fn destination(&self, name: &str) -> Option<&Destination> {
        static OF_DRILL: LazyLock<Destination> = LazyLock::new(Destination::of_drill);
        self.destinations.get(name).or_else(|| (name == DRILL).then(|| &*OF_DRILL))
    }

    /// Every secret, the sources' first.
    pub fn secrets(&self) -> Vec<SecretName> {
        let of_sources = self.sources.values().flat_map(Source::stored_secrets);
        of_sources.chain(self.destination_secrets()).chain(self.console_secrets()).collect()
    }

    /// Those that deliveries need, and the hash keys with which a job reads an older event's keys and entity.
    pub fn processor_secrets(&self) -> Vec<SecretName> {
        let hides_any = |source: &&Source| {
            let keys = source.keys.iter().flat_map(|keys| keys.by_name.values());
            keys.chain(self.orders_of(source).map(|order| &order.entity)).any(|place| source.hides(place))
        };
        let hash_keys = self.sources.values().filter(hides_any).filter_map(Source::hash_key);
        self.destination_secrets().into_iter().chain(hash_keys).collect()
    }

    /// Each order that `source`'s events are placed under: its own, and its destinations'.
    pub fn orders_of<'a>(&'a self, source: &'a Source) -> impl Iterator<Item = &'a Order> {
        source.provider.order.iter().chain(self.destinations_of(source).filter_map(|to| to.order_of(source)))
    }

    /// The team console's own, if there is one.
    pub fn console_secrets(&self) -> Vec<SecretName> {
        self.stack.console.iter().flat_map(|_| [SecretName::ConsoleKey, SecretName::ConsoleClient]).collect()
    }

    /// The secrets that deliveries need.
    pub fn destination_secrets(&self) -> Vec<SecretName> {
        self.destinations.values().flat_map(Destination::secrets).collect()
    }
}

impl Disabled {
    /// The secrets that they would have.
    pub fn secrets(&self) -> Vec<SecretName> {
        let of_destinations = self.destinations.values().flat_map(Destination::secrets);
        self.sources.values().flat_map(Source::stored_secrets).chain(of_destinations).collect()
    }
}
