//! Reading a stored event's entity and position, where ingest has left them out.

use anyhow::Result;
use bytes::Bytes;
use landfall_config::{OrderChoice, Source};
use landfall_core::event::Event;
use landfall_core::order::OrderKey;
use landfall_core::record::Record;
use landfall_providers::{Locator, NoPosition, Order, Request, Secret};

use super::Operations;
use crate::ordering::Placer;
use crate::{BodyLost, redactor};

impl Operations {
    /// Adds to the key of an event that the first release stored what its entity and its position are called.
    /// Where that cannot be read, their hash and numbers will do.
    pub(super) async fn name_entity(&self, record: Option<&mut Record>) {
        if let Some(record) = record
            && record.event.order.of_source().is_ok_and(|key| key.written.is_none())
            && let Some(source) = self.config.sources.get(&record.event.source)
            && let Some(order) = &source.provider.order
            && let Ok(Ok(read)) = Box::pin(self.read_key(source, order, record)).await
            && let Some(key) = record.event.order.iter_mut().find(|key| key.entity == read.entity)
        {
            key.written = read.written;
        }
    }

    /// Gives `record` its key under today's order of `destination`, if that has never had the event.
    pub(super) async fn place_late(&self, record: &mut Record, destination: &str) -> Result<()> {
        let (keys, config) = (&record.event.order, &self.config);
        let is_placed = record.deliveries.contains_key(destination) || keys.by_destination.contains_key(destination);
        let route = config.sources.get(&record.event.source).zip(config.destinations.get(destination));
        let Some((source, to)) = route.filter(|_| !is_placed) else { return Ok(()) };
        let today = match to.order_of(source) {
            Some(order) => self.read_key(source, order, record).await?,
            None => Err(NoPosition::TurnedOff),
        };
        let is_same = today.as_ref().ok().map(|key| &key.entity) == keys.at(destination).map(|key| &key.entity);
        // Ingest may have seen more than is stored, such as a value before it was redacted.
        if !is_same && (today.is_ok() || !matches!(to.order, OrderChoice::Sources)) {
            record.event.order.by_destination.insert(destination.into(), today);
        }
        Ok(())
    }

    async fn read_key(&self, source: &Source, order: &Order, record: &Record) -> Result<Result<OrderKey, NoPosition>> {
        if record.event.redacted.is_some() && source.redact.is_read_by(&order.entity) {
            return Ok(Err(NoPosition::NoEntity));
        }
        let body = match self.body(&record.body).await {
            Err(error) if error.is::<BodyLost>() => return Ok(Err(NoPosition::NoEntity)),
            body => body?,
        };
        let (event, request) = (&record.event, stored_request(&record.event, body));
        let hash_key = self.hash_key(source, [&order.entity]).await?;
        let mut key = Placer { source, hash_key: hash_key.as_ref() }.key(order, &request, &request.body);
        key.iter_mut().filter(|_| event.is_test()).for_each(OrderKey::set_among_tests);
        Ok(key)
    }

    /// The key of `source`'s hashes, if one of `places` needs it. Only some roles may read it.
    pub(super) async fn hash_key<'a>(
        &self,
        source: &Source,
        places: impl IntoIterator<Item = &'a Locator>,
    ) -> Result<Option<Secret>> {
        match places.into_iter().any(|place| source.hides(place)) {
            true => redactor::key(&self.secrets, source, self.now()).await,
            false => Ok(None),
        }
    }
}

/// As much of its request as is stored of `event`.
pub(super) fn stored_request(event: &Event, body: Bytes) -> Request {
    let headers = event.headers.iter().filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)));
    Request {
        headers: headers.collect(),
        query: event.query.clone().unwrap_or_default(),
        ..Request::post(body, event.received_at.timestamp())
    }
}
