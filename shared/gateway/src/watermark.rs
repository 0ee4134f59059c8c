//! The newest position sent for each entity and destination, and who is sending for it now.

use anyhow::Result;
use landfall_config::{Config, Destination, Source};
use landfall_core::EventKey;
use landfall_core::delivery::Lease;
use landfall_core::event::Event;
use landfall_core::order::OrderKey;
use landfall_core::record::Record;
use landfall_providers::Position;
use serde::{Deserialize, Serialize};

use crate::store::port::ItemWrite;
use crate::store::{Document, DocumentKey, Part, Store, Unreadable};

/// It never expires, since an old event can be replayed at any time.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Contents {
    position: Position,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lease: Option<Lease>,
    /// The event that the lease is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    holder: Option<EventKey>,
}

/// An entity's watermark, seen from one of its events.
pub(crate) struct Watermark<'a> {
    config: &'a Config,
    store: &'a Store,
    destination: &'a str,
    key: &'a EventKey,
    event: &'a Event,
    order_key: &'a OrderKey,
    document: Document<Contents>,
    /// For a test, the watermark of the entity's real events, which it must not pass for newer than.
    real: Option<Position>,
}

/// Forgets the highest position that `destination` has been sent of an entity, and gives it.
pub(crate) async fn reset(store: &Store, destination: &str, entity: &OrderKey) -> Result<Option<Position>> {
    let mut document = store.document::<Contents>(DocumentKey::Watermark(destination, entity)).await?;
    let was = document.value.position.clone();
    store.revise(&mut document, |watermark| watermark.position = Position::default()).await?;
    Ok(Some(was).filter(|was| *was != Position::default()))
}

impl<'a> Watermark<'a> {
    /// None if the event has no order at `destination`.
    pub async fn read(
        config: &'a Config,
        store: &'a Store,
        destination: &'a str,
        key: &'a EventKey,
        event: &'a Event,
    ) -> Result<Option<Self>> {
        let Some(order_key) = event.order.at(destination) else { return Ok(None) };
        let document = store.document(DocumentKey::Watermark(destination, order_key)).await?;
        let real = match order_key.among_real_events() {
            Some(real) => Some(store.document::<Contents>(DocumentKey::Watermark(destination, &real)).await?),
            None => None,
        };
        let real = real.map(|real| real.value.position);
        Ok(Some(Self { config, store, destination, key, event, order_key, document, real }))
    }

    /// None for a time far ahead, which an event from before those were refused a position may have left in the watermark.
    fn comparable(&self, position: &Position) -> Option<Position> {
        match self.route().and_then(|(from, to)| Some((from, to.order_of(from)?))) {
            Some((source, order)) => source.provider.comparable(order, position, self.store.now().timestamp()),
            None => Some(position.clone()),
        }
    }

    /// The highest position that has been claimed.
    fn newest(&self) -> Option<Position> {
        self.real.iter().chain([&self.document.value.position]).filter_map(|position| self.comparable(position)).max()
    }

    /// Whether a newer event has been claimed.
    pub fn is_stale(&self) -> bool {
        self.comparable(&self.order_key.position).zip(self.newest()).is_some_and(|(own, newest)| own.is_before(&newest))
    }

    /// Whether it is stale, under an order that its destination may skip by.
    pub fn may_be_skipped(&self) -> bool {
        let order = &self.event.order;
        // A catch-up may have given the destination a key of its own under a default order.
        let is_chosen = match order.of_destination(self.destination) {
            Some(_) => self.route().is_some_and(|(from, to)| to.may_skip(from)),
            None => order.is_chosen(),
        };
        is_chosen && self.is_stale()
    }

    fn route(&self) -> Option<(&Source, &Destination)> {
        self.config.sources.get(&self.event.source).zip(self.config.destinations.get(self.destination))
    }

    /// Whether a delivery for the entity may be in flight, or an older one is queued or was cut off.
    pub async fn is_behind(&self) -> Result<bool> {
        let is_taken = self.document.value.lease.as_ref().is_some_and(|lease| self.store.is_live(lease));
        let ahead = Part::AheadOf(self.key, self.event.received_at);
        let older = self.store.first_in_queue(self.destination, self.order_key, ahead, |_| true);
        Ok(is_taken || older.await?.is_some() || self.follows_a_crash().await?)
    }

    /// An older event whose worker died goes again first. Only once, since it may be what kills them.
    async fn follows_a_crash(&self) -> Result<bool> {
        let Some(holder) = &self.document.value.holder else { return Ok(false) };
        let Record { event, deliveries, unplanned, .. } = match self.store.load(holder).await {
            Ok(Some(record)) => record,
            Err(error) if !error.is::<Unreadable>() => return Err(error),
            // One that cannot be read is reported by its own worker.
            _ => return Ok(false),
        };
        let is_ahead = event.order.at(self.destination).is_some_and(|its| {
            its.position < self.order_key.position && self.comparable(&its.position) >= self.newest()
        });
        let delivery = deliveries.get(self.destination).filter(|one| one.tries + u32::from(one.interruptions) <= 1);
        // With its destinations not yet stored, it died before its claim.
        let is_ready =
            unplanned.is_some() || delivery.is_some_and(|one| one.lease.is_some() || one.is_due(self.store.now()));
        Ok(is_ahead && is_ready)
    }

    fn advanced(&self, watermark: &Contents) -> Position {
        let both = [&self.order_key.position, &watermark.position];
        let newer = both.into_iter().filter_map(|one| Some((self.comparable(one)?, one))).max();
        newer.map(|(_, one)| one.clone()).unwrap_or_default()
    }

    /// Advances the watermark for an event that was sent from another table.
    pub async fn advance(&mut self) -> Result<()> {
        let mut document = self.document.clone();
        self.store.revise(&mut document, |watermark| watermark.position = self.advanced(watermark)).await?;
        self.document = document;
        Ok(())
    }

    /// Takes the entity for `lease` and advances the watermark, unless another has it.
    pub async fn take(&mut self, lease: &Lease) -> Result<bool> {
        let mut document = self.document.clone();
        let take = |watermark: &mut Contents| {
            if watermark.lease.as_ref().is_none_or(|other| !self.store.is_live(other)) {
                let position = self.advanced(watermark);
                *watermark = Contents { position, lease: Some(lease.clone()), holder: Some(self.key.clone()) };
            }
        };
        self.store.revise(&mut document, take).await?;
        self.document = document;
        Ok(self.document.value.lease.as_ref() == Some(lease))
    }

    pub async fn free(&mut self, lease: &Lease) -> Result<()> {
        let free = |watermark: &mut Contents| {
            if watermark.lease.as_ref() == Some(lease) {
                (watermark.lease, watermark.holder) = (None, None);
            }
        };
        self.store.revise(&mut self.document, free).await
    }

    /// Frees the entity within a transaction, which then fails if another worker has taken it since.
    pub fn freeing(&self) -> Result<ItemWrite> {
        self.store.replacement(
            &self.document,
            &Contents { position: self.document.value.position.clone(), ..Contents::default() },
        )
    }
}
