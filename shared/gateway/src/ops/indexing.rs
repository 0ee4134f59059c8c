//! Looking up a value, and indexing the events that came before their source had its keys.

use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use landfall_config::Source;
use landfall_core::lookup::{Field, Lookup, term};
use landfall_core::record::Record;
use landfall_providers::Locator;
use tokio::time::timeout;

use super::placing::stored_request;
use super::{Direction, Filter, Operations};
use crate::BodyLost;
use crate::keys::{self, MAX_VALUE};
use crate::ordering::Placer;
use crate::store::{DocumentKey, pass_over};

/// How long a source's oldest event is looked for.
const TIME_LIMIT: Duration = Duration::from_secs(3);

fn key_places(source: &Source) -> impl Iterator<Item = (&String, &Locator)> {
    source.keys.iter().flat_map(|keys| &keys.by_name)
}

impl Operations {
    /// What finds `value` in `field` among the events of `sources`. Also names the sources in which it cannot, since
    /// they keep only a keyed hash of the value and their key cannot be read.
    pub async fn lookup(&self, field: Field, value: &str, sources: &[&Source]) -> (Lookup, Vec<String>) {
        let (mut stored, mut unread) = (vec![value.to_owned()], Vec::new());
        stored.extend((value.len() > MAX_VALUE).then(|| term(value)));
        for source in sources {
            let is_asked = |name: &String| field == Field::Indexed || field == Field::Key(name.clone());
            let keys: Vec<_> = key_places(source).filter(|(name, _)| is_asked(name)).map(|(_, at)| at).collect();
            let has_entities = field == Field::Entity || field == Field::Indexed && source.keys.is_some();
            let orders: Vec<_> = self.config.orders_of(source).filter(|_| has_entities).collect();
            let places: Vec<_> = keys.iter().copied().chain(orders.iter().map(|order| &order.entity)).collect();
            let hash_key = self.hash_key(source, places).await.unwrap_or_else(|error| {
                tracing::debug!(error = format!("{error:#}"), "a hash key cannot be read");
                unread.push(source.name.clone());
                None
            });
            let hash_key = hash_key.as_ref();
            stored.extend(hash_key.filter(|_| !keys.is_empty()).map(|key| keys::hidden(key, value)));
            stored.extend(orders.iter().map(|order| Placer { source, hash_key }.entity_hash(order, value.as_bytes())));
        }
        let mut terms = Vec::new();
        for term in stored.iter().map(|value| term(value)) {
            if !terms.contains(&term) {
                terms.push(term);
            }
        }
        (Lookup { field, terms }, unread)
    }

    /// Whether `record` was read with other keys than its source has now, and is not erased.
    pub(crate) fn needs_indexing(&self, record: &Record) -> bool {
        let keys = self.config.sources.get(&record.event.source).and_then(|source| source.keys.as_ref());
        !record.event.is_erased() && keys.is_some_and(|keys| record.event.keyed_by.as_ref() != Some(&keys.digest))
    }

    /// Reads `record`'s keys anew, and has it found by them. Says whether it could.
    pub(crate) async fn index(&self, mut record: Record) -> Result<bool> {
        let Some(source) = self.config.sources.get(&record.event.source) else { return Ok(false) };
        let request = match self.body(&record.body).await {
            // It keeps the keys that it has, and is found by its entity too.
            _ if record.event.removed.is_some() => stored_request(&record.event, Bytes::new()),
            Err(error) if error.is::<BodyLost>() => {
                pass_over(&error.context(format!("{} {} cannot be indexed", source.name, record.event.id)));
                return Ok(false);
            }
            body => stored_request(&record.event, body?),
        };
        self.name_entity(Some(&mut record)).await;
        let places: Vec<_> = key_places(source).map(|(_, place)| place).collect();
        let (hash_key, mut read) = (self.hash_key(source, places).await?, record.clone());
        keys::read(source, hash_key.as_ref(), &mut read.event, &request, &request.body);
        let (before, terms) = (keys::terms(&record, &[]), keys::terms(&read, &[]));
        self.store.put_lookups(&record, &terms).await?;
        let edit = |record: &mut Record| {
            record.event.keys.clone_from(&read.event.keys);
            record.event.keyed_by.clone_from(&read.event.keyed_by);
            !record.event.is_erased()
        };
        let is_changed = self.store.change(&mut record, edit).await?;
        self.store.delete_lookups(&record, &(&before - &terms)).await?;
        Ok(is_changed)
    }

    /// Notes that none of the events of `filter` needs indexing.
    pub async fn note_indexing(&self, filter: &Filter) -> Result<()> {
        let is_whole =
            |it: &&Source| filter.since.is_none() && filter.source.as_ref().is_none_or(|name| *name == it.name);
        for source in self.config.sources.values().filter(|source| source.keys.is_some()).filter(is_whole) {
            self.note_indexed(source).await?;
        }
        Ok(())
    }

    async fn note_indexed(&self, source: &Source) -> Result<()> {
        let mut saved = self.store.document::<Option<String>>(DocumentKey::Indexed(&source.name)).await?;
        self.store.revise(&mut saved, |saved| *saved = source.keys.as_ref().map(|keys| keys.digest.clone())).await
    }

    /// Whether each of `source`'s events is known to be indexed by the keys that it has now.
    pub async fn is_indexed(&self, source: &Source) -> Result<bool> {
        let Some(keys) = &source.keys else { return Ok(true) };
        // Once its keys have changed, events with others may lie between those with today's.
        if let Some(noted) = self.store.document::<Option<String>>(DocumentKey::Indexed(&source.name)).await?.value {
            return Ok(noted == keys.digest);
        }
        // Indexing goes from the newest event back, so the oldest one tells.
        let mut events =
            self.list(Filter { source: Some(source.name.clone()), ..Filter::default() }, Direction::OldestFirst);
        let is_oldest_indexed = async {
            while let Some(record) = events.next().await? {
                if !record.event.is_erased() {
                    return Ok(!self.needs_indexing(&record));
                }
            }
            anyhow::Ok(true)
        };
        let is_indexed = timeout(TIME_LIMIT, is_oldest_indexed).await.unwrap_or(Ok(false))?;
        if is_indexed {
            // It only spares the next look, and the reader may not be allowed to write.
            _ = self.note_indexed(source).await;
        }
        Ok(is_indexed)
    }
}
