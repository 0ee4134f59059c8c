//! Entities whose events wait.

use landfall_core::delivery::State;
use landfall_core::order::OrderKey;
use landfall_gateway::ops::{Waiter, WaitingEntity};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Rfc3339, status_label};

/// How many of an entity's waiting events a row names.
const NAMED: usize = 10;

/// An entity whose events wait behind an older one, as `entities list` gives it.
#[derive(Serialize, JsonSchema)]
pub struct EntityRow {
    /// The destination that they wait to go to.
    pub destination: String,
    /// The source's name.
    pub source: String,
    /// The thing that they are about.
    pub entity: String,
    /// How many wait.
    pub waiting: usize,
    /// When the first of them was received.
    pub since: Rfc3339,
    /// The event that they wait behind.
    pub behind: FrontRow,
    /// The first ten that wait, as they will go out.
    pub next: Vec<WaiterRow>,
}

/// An event in an order queue.
#[derive(Serialize, JsonSchema)]
pub struct WaiterRow {
    /// The provider's id for it.
    pub id: String,
    /// The provider's type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// The values that it is sorted by.
    pub position: String,
}

/// The first event of an order queue.
#[derive(Serialize, JsonSchema)]
pub struct FrontRow {
    /// The event.
    #[serde(flatten)]
    pub event: WaiterRow,
    /// The state of its delivery.
    pub state: State,
    /// The same in more detail, such as `retrying` or `settling`.
    pub status: &'static str,
    /// Why its latest attempt failed.
    pub error: Option<String>,
    /// The earliest time for its next attempt.
    pub next_at: Option<Rfc3339>,
}

/// A position that `entities reset` has forgotten.
#[derive(Serialize, JsonSchema)]
pub struct ResetRow {
    /// The destination that had been sent it.
    pub destination: String,
    /// The source's name.
    pub source: String,
    /// The entity, as it was given.
    pub entity: String,
    /// The position as numbers, a time being in seconds.
    pub position: String,
}

impl EntityRow {
    /// The row of `found`.
    pub fn of(found: &WaitingEntity) -> Self {
        let WaitingEntity { destination, front, waiters } = found;
        let (event, delivery) = (&front.event, front.deliveries.get(destination));
        let waiter = |Waiter { id, event_type, order_key, .. }: &Waiter| WaiterRow {
            id: id.clone(),
            event_type: event_type.clone(),
            position: order_key.position_label(),
        };
        let position = event.order.at(destination).map(OrderKey::position_label).unwrap_or_default();
        Self {
            destination: destination.clone(),
            source: event.source.clone(),
            entity: found.entity().into(),
            waiting: waiters.len(),
            since: Rfc3339(found.since()),
            behind: FrontRow {
                event: WaiterRow { id: event.id.clone(), event_type: event.event_type.clone(), position },
                state: delivery.map_or(State::Pending, |delivery| delivery.state),
                status: delivery.map_or(State::Pending.name(), status_label),
                error: delivery.and_then(|delivery| delivery.attempts.last()?.outcome.error.clone()),
                next_at: delivery.and_then(|delivery| delivery.next_at).map(Rfc3339),
            },
            next: waiters.iter().take(NAMED).map(waiter).collect(),
        }
    }
}
