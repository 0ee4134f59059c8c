//! The entities whose events wait behind an older one, and forgetting how far an entity has come.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use landfall_config::Source;
use landfall_core::delivery::{Delivery, State};
use landfall_core::event::Event;
use landfall_core::order::OrderKey;
use landfall_core::record::Record;
use landfall_core::{EventKey, Time};
use landfall_providers::Position;
use tokio::time::timeout;

use super::{Filter, Operations};
use crate::ordering::Placer;
use crate::{redactor, watermark};

/// How many order queues are read side by side.
const AT_ONCE: usize = 25;

/// An entity with deliveries that wait behind another of its own.
pub struct WaitingEntity {
    /// Where they are to go.
    pub destination: String,
    /// The event that they wait behind.
    pub front: Record,
    /// Those that wait, as they will go out. There is at least one.
    pub waiters: Vec<Waiter>,
}

/// An event in an order queue.
pub struct Waiter {
    /// Its record's key.
    pub key: EventKey,
    /// The provider's id.
    pub id: String,
    /// The provider's type.
    pub event_type: String,
    /// When it was stored.
    pub received_at: Time,
    /// Its entity and position.
    pub order_key: OrderKey,
    in_order: bool,
}

impl Operations {
    /// Up to `most` entities that wait at `filter`'s destination, or at any, those that have waited longest first. Also
    /// whether that is all, since it reads the pending events for at most `time_limit`.
    pub async fn waiting_entities(
        &self,
        filter: Filter,
        most: usize,
        time_limit: Duration,
    ) -> Result<(Vec<WaitingEntity>, bool)> {
        let (only, mut queues) = (filter.destination.clone(), BTreeMap::<_, BTreeMap<_, _>>::new());
        let gather = self.records(filter.with_deliveries(&[State::Pending])).try_for_each(|record| {
            let asked = record.deliveries.iter().filter(|(name, _)| only.as_ref().is_none_or(|only| only == *name));
            for (name, delivery) in asked.filter(|(_, one)| one.state == State::Pending && one.lease.is_none()) {
                let Some(order_key) = record.place_at(name).cloned() else { continue };
                let queue = queues.entry((name.clone(), order_key.entity.clone())).or_default();
                let Event { id, event_type, received_at, .. } = record.event.clone();
                let (key, in_order) = (record.key.clone(), delivery.in_order);
                queue.insert(record.rank_at(name), Waiter { key, id, event_type, received_at, order_key, in_order });
            }
            future::ok(())
        });
        let has_read_all = timeout(time_limit, gather).await.ok().transpose()?.is_some();
        let queues = queues.into_iter().map(|((name, _), waiters)| (name, Vec::from_iter(waiters.into_values())));
        // Only under `in_order` can one wait behind an event that is not among these.
        let mut queues: Vec<_> = queues.filter(|(_, waiters)| waiters.len() > 1 || waiters[0].in_order).collect();
        queues.sort_by_cached_key(|(_, waiters)| since(waiters));
        let found = stream::iter(queues).map(|(name, waiters)| self.behind_front(name, waiters)).buffered(AT_ONCE);
        let mut found: Vec<_> = found.try_filter_map(future::ok).take(most.saturating_add(1)).try_collect().await?;
        let is_whole = has_read_all && found.len() <= most;
        found.sort_by_cached_key(WaitingEntity::since);
        found.truncate(most);
        Ok((found, is_whole))
    }

    async fn behind_front(&self, destination: String, mut waiters: Vec<Waiter>) -> Result<Option<WaitingEntity>> {
        let mut front = self.store.front_of_queue(&destination, &waiters[0].order_key).await?;
        self.name_entity(front.as_mut()).await;
        let Some(front) = front else { return Ok(None) };
        waiters.retain(|waiter| waiter.key != front.key);
        Ok((!waiters.is_empty()).then_some(WaitingEntity { destination, front, waiters }))
    }

    /// Forgets the highest position of `entity` that `destination` has been sent, and gives it. A row's `entity` names
    /// it, and so does the value itself where a row has only a hash.
    pub async fn reset_entity(&self, source: &Source, entity: &str, destination: &str) -> Result<Option<Position>> {
        let hash_key = redactor::key(&self.secrets, source, self.now()).await?;
        let order = self.config.destinations.get(destination).and_then(|to| to.order_of(source));
        let hash =
            order.map(|order| Placer { source, hash_key: hash_key.as_ref() }.entity_hash(order, entity.as_bytes()));
        let is_hash = entity.len() == 32 && entity.bytes().all(|byte| byte.is_ascii_hexdigit());
        let mut forgotten = None;
        for entity in hash.into_iter().chain(is_hash.then(|| entity.into())) {
            let mut keys = [(); 2].map(|()| OrderKey { entity: entity.clone(), ..OrderKey::default() });
            keys[1].set_among_tests();
            for key in &keys {
                forgotten = forgotten.or(watermark::reset(&self.store, destination, key).await?);
                // Those that were parked behind an event that has been deleted by hand have nobody else to wake them.
                self.driver.wake_front(destination, Some(key)).await?;
            }
        }
        Ok(forgotten)
    }
}

impl WaitingEntity {
    /// The entity, for people.
    pub fn entity(&self) -> &str {
        self.waiters[0].order_key.entity_label()
    }

    /// Whether only its destination or its owner can end the wait, since the front has failed or waits for a retry.
    pub fn is_blocked(&self) -> bool {
        self.front.deliveries.get(&self.destination).is_some_and(Delivery::blocks_its_entity)
    }

    /// When the first of those that wait was received.
    pub fn since(&self) -> Time {
        since(&self.waiters)
    }
}

fn since(waiters: &[Waiter]) -> Time {
    waiters.iter().map(|waiter| waiter.received_at).min().unwrap_or(Time::END)
}
