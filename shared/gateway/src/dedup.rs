//! Storing an event once. The common case is one put, and the rest is for an id that is taken.

use std::collections::BTreeMap;
use std::io::ErrorKind::PermissionDenied;
use std::sync::Arc;
use std::{io, iter};

use anyhow::{Result, bail};
use bytes::Bytes;
use landfall_config::{Config, Source};
use landfall_core::EventKey;
use landfall_core::event::{Event, Fingerprints, Origin, Removal};
use landfall_core::label::digest;
use landfall_core::metric::Metric;
use landfall_core::record::{
    Body, Conflicts, Deliveries, Plan, Record, Signed, Withheld, extended_id, suffix, unextended_id,
};
use landfall_providers::{Provider, Secret};

use crate::Services;
use crate::bodies::{BodyLost, is_spare, load_body, object_prefix, store_body};
use crate::ordering::queues_to_enter;
use crate::ports::{BlobStore, Meter};
use crate::redactor::{fingerprints, open_key};
use crate::store::{Insert, Store};

/// An event goes past a connection test and a test.
const KEYS_FOR_AN_ID: usize = 3;
/// Under the provider's id, and then under the extended one.
const MOST_PUTS: usize = 2 * KEYS_FOR_AN_ID;

/// An event on its way into the table.
#[derive(Clone)]
pub(crate) struct Arrival {
    pub event: Event,
    pub body: Bytes,
    pub signed: Option<Signed>,
    pub withheld: Option<Withheld>,
    /// Whether Landfall made its body up, which then has a new time whenever it is sent.
    pub is_sample: bool,
    /// The key of its source's hashes, if that redacts.
    pub hash_key: Option<Secret>,
    /// What had become of it, if it comes from an export and its destinations had been chosen.
    pub history: Option<History>,
}

/// The part of a record that is made after its event has come.
#[derive(Clone)]
pub(crate) struct History {
    pub deliveries: Deliveries,
    pub reasons: BTreeMap<String, String>,
    pub conflicts: Conflicts,
}

/// The record that stands for an arrival.
pub(crate) struct Stored {
    pub key: EventKey,
    pub id: String,
    pub outcome: Outcome,
}

/// What an arrival turned out to be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    New,
    Duplicate,
    Conflict,
}

/// What an arrival is to the record that has its key.
enum Relation {
    /// A retry, or a replay.
    Duplicate,
    /// Less of a test than the record, which must therefore not stand for it.
    Live,
    /// Another event, with this digest of what the provider tells them apart by.
    Distinct(String),
    /// Nothing known tells them apart, and yet its content, which has this digest, differs.
    Conflict(String),
}

impl Arrival {
    pub fn new(event: Event, body: Bytes) -> Self {
        Self { event, body, signed: None, withheld: None, is_sample: false, hash_key: None, history: None }
    }

    /// Whether the processor has anything to do for it. It also indexes a test that it does not deliver.
    pub fn has_work(&self) -> bool {
        matches!(self.withheld, None | Some(Withheld::Drill)) || self.event.keyed_by.is_some()
    }

    /// Its event has a record already, so there is nothing to keep.
    fn is_alias(&self) -> bool {
        matches!(self.withheld, Some(Withheld::Alias { .. }))
    }

    fn content_digest(&self, provider: &Provider) -> String {
        let content = match &self.event.redacted {
            Some(keyed) => keyed.content.digest(),
            None => provider.content(&self.event.kept(&self.body)).digest(),
        };
        digest(&[content.as_bytes(), &[self.event.is_test().into()]])
    }

    /// Compares it with an event of which only `removal` is left.
    fn relate_removed(&self, provider: &Provider, known: &Event, removal: &Removal) -> Relation {
        let keys = self.hash_key.iter().cloned().chain([open_key()]);
        let own = keys.filter_map(|key| fingerprints(provider, &self.event, &self.body, Some(&key)));
        let mut own = self.event.redacted.clone().into_iter().chain(own);
        match removal.fingerprints.as_ref().and_then(|old| Some((old, own.find(|new| new.key == old.key)?))) {
            Some((old, new)) if new.distinction.differs_from(&old.distinction) => self.distinct(provider, &new),
            Some((old, new)) if !new.content.differs_from(&old.content) => Relation::Duplicate,
            _ if known.is_erased() => Relation::Duplicate,
            _ => Relation::Conflict(self.content_digest(provider)),
        }
    }

    fn distinct(&self, provider: &Provider, own: &Fingerprints) -> Relation {
        Relation::Distinct(match self.event.redacted {
            Some(_) => own.distinction.digest(),
            None => provider.distinction(&self.event.kept(&self.body)).digest(),
        })
    }

    /// Compares it with an event that is stored with `body`, where one of the two is redacted.
    fn relate_redacted(&self, provider: &Provider, known: &Event, body: &[u8]) -> Relation {
        // A drain has no key, and needs none where both are redacted.
        let keyed = |event: &Event, body| {
            event.redacted.clone().or_else(|| fingerprints(provider, event, body, self.hash_key.as_ref()))
        };
        match keyed(known, body).zip(keyed(&self.event, &self.body)).filter(|(old, new)| old.key == new.key) {
            Some((old, new)) if new.distinction.differs_from(&old.distinction) => self.distinct(provider, &new),
            Some((old, new)) if !new.content.differs_from(&old.content) => Relation::Duplicate,
            // With the key gone, nothing shows it to be a retry.
            _ => Relation::Conflict(self.content_digest(provider)),
        }
    }
}

/// Ingest and a reconciler may not list the bucket, so S3 tells them that a missing object is denied.
pub(crate) fn is_lost(error: &anyhow::Error) -> bool {
    error.is::<BodyLost>() || error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == PermissionDenied)
}

/// The keys that the event of `record` may have found taken, on the way to its own.
pub(crate) fn keys_passed(record: &Record) -> Vec<EventKey> {
    let Event { source, id, .. } = &record.event;
    let keys = |id| iter::successors(Some(EventKey::new(source, id)), |key| Some(key.beside_test()));
    let ids = unextended_id(id).into_iter().chain([&**id]);
    ids.flat_map(|id| keys(id).take(KEYS_FOR_AN_ID)).take_while(|key| *key != record.key).collect()
}

pub(crate) struct Deduplicator {
    config: Arc<Config>,
    store: Arc<Store>,
    blobs: Arc<dyn BlobStore>,
    meter: Arc<dyn Meter>,
}

impl Deduplicator {
    pub fn new(services: &Services) -> Self {
        let Services { config, store, blobs, meter, .. } = services.clone();
        Self { config, store, blobs, meter }
    }

    /// Returns once the arrival is durable: as a new event, as the one that it repeats, or as a conflict.
    pub async fn store_once(&self, source: &Source, mut arrival: Arrival) -> Result<Stored> {
        let mut key = EventKey::new(&source.name, &arrival.event.id);
        for _ in 0..MOST_PUTS {
            let record = self.new_record(source, key.clone(), &arrival).await?;
            let stored = |outcome| Stored { key: record.key.clone(), id: record.event.id.clone(), outcome };
            let mut first = match self.store.insert(&record).await? {
                Insert::Stored => {
                    self.discard_objects(source, &record, &record).await;
                    return Ok(stored(Outcome::New));
                }
                Insert::Taken(first) => *first,
                Insert::Unreadable if arrival.is_alias() => return Ok(stored(Outcome::Conflict)),
                Insert::Unreadable => {
                    // Nothing shows it to be a retry, so it is kept.
                    let suffix = suffix(&arrival.content_digest(&source.provider)).to_owned();
                    if self.store_conflict(source, arrival, &suffix).await? {
                        self.report_conflict(&record, true);
                    }
                    return Ok(stored(Outcome::Conflict));
                }
            };
            self.discard_objects(source, &record, &first).await;
            key = match self.relate(source, &first, &record.body, &arrival).await? {
                Relation::Duplicate => return Ok(stored(Outcome::Duplicate)),
                Relation::Conflict(_) if arrival.is_alias() => return Ok(stored(Outcome::Conflict)),
                Relation::Conflict(content) => {
                    self.keep_conflict(source, first, arrival, suffix(&content)).await?;
                    return Ok(stored(Outcome::Conflict));
                }
                Relation::Live => key.beside_test(),
                Relation::Distinct(distinction) => {
                    arrival.event.id = extended_id(&arrival.event.id, suffix(&distinction));
                    EventKey::new(&source.name, &arrival.event.id)
                }
            };
            // A retry finds its own record by way of the first, which must last for as long as one may come.
            let last_retry = self.store.now() + source.provider.horizon();
            let until = record.keep_until;
            let prolong = |first: &mut Record| {
                (first.keep_until < last_retry.min(until)).then(|| first.keep_until = until).is_some()
            };
            self.store.amend(&mut first, prolong).await?;
        }
        bail!("cannot store the event: every key for its id is taken")
    }

    /// The record to insert at `key`. A large body is stored first.
    async fn new_record(&self, source: &Source, key: EventKey, arrival: &Arrival) -> Result<Record> {
        let keep_until = arrival.event.received_at + source.retention;
        let body = match &arrival.event.removed {
            Some(removal) => Body::Absent(removal.why),
            None => store_body(&*self.blobs, &key, &arrival.body, keep_until).await?,
        };
        let mut record = Record {
            key,
            signed: arrival.signed.clone(),
            withheld: arrival.withheld.clone(),
            ..Record::new(arrival.event.clone(), body, keep_until, self.store.rng.token())
        };
        if let Some(History { deliveries, reasons, conflicts }) = arrival.history.clone() {
            return Ok(Record { deliveries, reasons, conflicts, unplanned: None, signed: None, ..record });
        }
        match record.withheld {
            Some(Withheld::Conflict { .. }) => record.unplanned = None,
            Some(Withheld::Drill) => return Ok(record),
            Some(Withheld::Test) if record.event.keyed_by.is_some() => return Ok(record),
            Some(_) => _ = record.plan(&Plan::default()),
            None if record.event.test => _ = record.plan(&Plan::default()),
            // Due at once, since a command may have no queue.
            None if record.event.origin == Some(Origin::Backfill) => record.unplanned = Some(record.event.received_at),
            None => {}
        }
        if record.unplanned.is_some() {
            record.entered = queues_to_enter(&self.config, &record.event);
        }
        Ok(record)
    }

    /// Deletes the objects of `record` that `holder`, which has its key, does not need: its own, and the one that
    /// ingest wrote before it spilled the event.
    async fn discard_objects(&self, source: &Source, record: &Record, holder: &Record) {
        let Body::Object(own) = &record.body else { return };
        let hash = own.strip_prefix(&object_prefix(&record.key, record.keep_until)).unwrap_or_default();
        let earlier = record.event.spilled_at.map(|at| object_prefix(&record.key, at + source.retention) + hash);
        for key in earlier.iter().filter(|earlier| *earlier != own).chain([own]) {
            if is_spare(key, holder, self.store.now())
                && let Err(error) = self.blobs.delete(key).await
            {
                tracing::warn!(
                    object = key,
                    error = format!("{error:#}"),
                    "a copy stays until its event is erased or expires"
                );
            }
        }
    }

    /// Compares `arrival`, whose body is at `stored`, with `first`. It reads only a large body that differs.
    async fn relate(&self, source: &Source, first: &Record, stored: &Body, arrival: &Arrival) -> Result<Relation> {
        let (provider, known, event) = (&source.provider, &first.event, &arrival.event);
        if (known.test, known.came_as_test()) > (event.test, event.is_test()) {
            return Ok(Relation::Live);
        }
        // A provider's feed has an event in another form than its webhook has.
        let is_fetched = [known.origin, event.origin].contains(&Some(Origin::Backfill));
        let is_same_type = known.event_type == event.event_type;
        if event.test || is_fetched || arrival.is_sample && is_same_type && known.is_test() {
            return Ok(Relation::Duplicate);
        }
        // An export may have only what is left of an event.
        if event.removed.is_some() {
            return Ok(Relation::Duplicate);
        }
        if let Some(removal) = &known.removed {
            return Ok(arrival.relate_removed(provider, known, removal));
        }
        if known.redacted.is_some() {
            return Ok(arrival.relate_redacted(provider, known, &[]));
        }
        let is_same_body = first.body.has_same_bytes(stored);
        let body =
            match if is_same_body { Ok(arrival.body.clone()) } else { load_body(&*self.blobs, &first.body).await } {
                Err(error) if is_lost(&error) => return Ok(Relation::Conflict(arrival.content_digest(provider))),
                body => body?,
            };
        if event.redacted.is_some() {
            return Ok(arrival.relate_redacted(provider, known, &body));
        }
        let (old, new) = (known.kept(&body), event.kept(&arrival.body));
        let distinction = provider.distinction(&new);
        if distinction.differs_from(&provider.distinction(&old)) {
            return Ok(Relation::Distinct(distinction.digest()));
        }
        let is_identical =
            is_same_body && is_same_type && known.query_digest == event.query_digest && known.headers == event.headers;
        Ok(match !is_identical && provider.content(&new).differs_from(&provider.content(&old)) {
            true => Relation::Conflict(arrival.content_digest(provider)),
            false => Relation::Duplicate,
        })
    }

    /// Takes a place on `first` and then fills it, so that racing requests cannot keep more than there are places.
    async fn keep_conflict(&self, source: &Source, mut first: Record, arrival: Arrival, suffix: &str) -> Result<()> {
        let until = arrival.event.received_at + source.retention;
        let count = |first: &mut Record| {
            let is_counted = !first.event.is_erased() && first.conflicts.add(suffix);
            if is_counted && first.conflicts.has(suffix) {
                first.keep_until = first.keep_until.max(until);
            }
            is_counted
        };
        let is_counted = self.store.amend(&mut first, count).await?;
        let is_kept = first.conflicts.has(suffix);
        if is_counted {
            self.report_conflict(&first, is_kept);
        }
        // The request that counted it may not have learnt that it did.
        if is_kept && self.store_conflict(source, arrival, suffix).await? && !is_counted {
            self.report_conflict(&first, is_kept);
        }
        Ok(())
    }

    /// Stores a conflict as a record that is not due. Says whether it is new.
    async fn store_conflict(&self, source: &Source, mut arrival: Arrival, suffix: &str) -> Result<bool> {
        let id = extended_id(&arrival.event.id, suffix);
        let key = EventKey::new(&source.name, &id);
        arrival.withheld = Some(Withheld::Conflict { with: std::mem::replace(&mut arrival.event.id, id) });
        // Its id is known to be taken, which must not hold it back once it is promoted.
        arrival.signed = arrival.signed.map(|signed| Signed { keeps_id: false, identity: key.hash().into(), ..signed });
        arrival.history = None;
        let record = self.new_record(source, key, &arrival).await?;
        let inserted = self.store.insert(&record).await?;
        match &inserted {
            Insert::Stored => self.discard_objects(source, &record, &record).await,
            Insert::Taken(kept) => self.discard_objects(source, &record, kept).await,
            Insert::Unreadable => {}
        }
        Ok(matches!(inserted, Insert::Stored))
    }

    fn report_conflict(&self, first: &Record, kept: bool) {
        let Event { source, id, .. } = &first.event;
        tracing::warn!(source, id, key = first.key.as_str(), kept, "conflict");
        self.meter.record(Some(source), &[(Metric::Conflicts, 1.0)]);
    }
}
