//! An event's entity and position, as they are stored.

use std::collections::BTreeMap;

use landfall_providers::{NoPosition, Position};
use serde::{Deserialize, Serialize};

/// Ends the entity of a test.
const TEST_HISTORY: &str = "#test";

/// What an event is ordered by.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrderKey {
    /// A hash of the source, its order and the entity.
    pub entity: String,
    /// Greater is newer.
    pub position: Position,
    /// The entity and the position in the sender's own words. The first release did not store them.
    #[serde(rename = "as", default, skip_serializing_if = "Option::is_none")]
    pub written: Option<(String, String)>,
}

impl OrderKey {
    /// If this is a test's, the key that a real event would have.
    pub fn among_real_events(&self) -> Option<Self> {
        Some(Self { entity: self.entity.strip_suffix(TEST_HISTORY)?.into(), ..self.clone() })
    }

    /// Makes it a test's, which has a history of its own.
    pub fn set_among_tests(&mut self) {
        if !self.entity.ends_with(TEST_HISTORY) {
            self.entity += TEST_HISTORY;
        }
    }

    /// The entity, for people.
    pub fn entity_label(&self) -> &str {
        self.written.as_ref().map_or(&self.entity, |(entity, _)| entity)
    }

    /// The position, for people.
    pub fn position_label(&self) -> String {
        self.written.as_ref().map_or_else(|| self.position.to_string(), |(_, position)| position.clone())
    }
}

/// An event's key under its source's order, and under each destination's that replaces it.
///
/// They are read once, so that a later change of an order strands no order entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OrderKeys {
    /// Under an order that a destination may skip by.
    #[serde(rename = "place", skip_serializing_if = "Option::is_none")]
    chosen: Option<OrderKey>,
    /// Under one that only marks. The first release would skip by it, and does not know this name.
    #[serde(rename = "default_place", skip_serializing_if = "Option::is_none")]
    by_default: Option<OrderKey>,
    /// Why the source's order gave it neither.
    #[serde(rename = "no_place", skip_serializing_if = "Option::is_none")]
    unplaced: Option<NoPosition>,
    /// For each destination that does not keep the source's order.
    #[serde(rename = "places", skip_serializing_if = "BTreeMap::is_empty")]
    pub by_destination: BTreeMap<String, Result<OrderKey, NoPosition>>,
}

impl OrderKeys {
    /// With only what the source's order gave.
    pub fn new(of_source: Result<OrderKey, NoPosition>, may_skip: bool) -> Self {
        match of_source {
            Ok(key) if may_skip => Self { chosen: Some(key), ..Self::default() },
            Ok(key) => Self { by_default: Some(key), ..Self::default() },
            Err(why) => Self { unplaced: Some(why).filter(|why| *why != NoPosition::NoOrder), ..Self::default() },
        }
    }

    /// Its key under its source's order.
    pub fn of_source(&self) -> Result<&OrderKey, NoPosition> {
        self.chosen.as_ref().or(self.by_default.as_ref()).ok_or(self.unplaced.unwrap_or(NoPosition::NoOrder))
    }

    /// Its key under `destination`'s own order, if that replaces the source's.
    pub fn of_destination(&self, destination: &str) -> Option<Result<&OrderKey, NoPosition>> {
        Some(self.by_destination.get(destination)?.as_ref().map_err(|why| *why))
    }

    /// The key that counts at `destination`, if it has one there.
    pub fn at(&self, destination: &str) -> Option<&OrderKey> {
        self.of_destination(destination).unwrap_or_else(|| self.of_source()).ok()
    }

    /// Whether its source's order was one that a destination may skip by.
    pub fn is_chosen(&self) -> bool {
        self.chosen.is_some()
    }

    /// Every key, the source's first.
    pub fn iter(&self) -> impl Iterator<Item = &OrderKey> {
        self.chosen.iter().chain(&self.by_default).chain(self.by_destination.values().flatten())
    }

    /// The same, to be changed.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut OrderKey> {
        self.chosen.iter_mut().chain(&mut self.by_default).chain(self.by_destination.values_mut().flatten())
    }
}
