//! Removing an event's contents: because its owner erases it, or because its body has passed its retention.
//!
//! The record is changed first, so that no worker can read it without its body. All the rest is safe to repeat.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use futures_util::future::try_join_all;
use landfall_core::EventKey;
use landfall_core::event::{Absence, Event, Fingerprints, Removal};
use landfall_core::label::label;
use landfall_core::record::{Body, Record, Withheld, extended_id};
use landfall_providers::Fingerprint;

use super::Operations;
use super::placing::stored_request;
use crate::bodies::{is_spare, object_prefix};
use crate::dedup::keys_passed;
use crate::redactor::{fingerprints, open_key};
use crate::store::{Insert, MAX_ROUNDS};
use crate::{BodyLost, keys};

const DAY: Duration = Duration::from_hours(24);

impl Operations {
    /// Erases `record` with its waiting conflicts, and stops its unfinished deliveries. In a data folder,
    /// [`Operations::remove_copies`] and [`Operations::compact`] must follow.
    pub async fn erase(&self, mut record: Record) -> Result<Record> {
        let body = self.body_if_any(&record).await?;
        for alias in self.aliases(&record, body.as_ref()).await? {
            self.erase_alone(alias).await?;
        }
        let removal = self.removal(&record, body.as_ref(), Absence::Erased);
        for _ in 0..MAX_ROUNDS {
            let was = record.clone();
            try_join_all(was.conflicts.kept.iter().map(|suffix| self.erase_conflict(&was, suffix, &removal))).await?;
            let has_same_conflicts = |now: &Record| now.conflicts.kept == was.conflicts.kept;
            let is_due = |now: &Record| !now.event.is_erased() && has_same_conflicts(now);
            self.driver.remove_contents(&mut record, &removal, is_due).await?;
            if record.event.is_erased() || has_same_conflicts(&record) {
                return self.delete_traces(&was).await.map(|()| record);
            }
        }
        bail!("too many writers are changing {}", record.key.as_str())
    }

    /// Takes erased `events`, each a source and an id, out of the data folder's other files.
    pub async fn remove_copies(&self, events: BTreeSet<(String, String)>) -> Result<()> {
        match &self.copies {
            Some(copies) if !events.is_empty() => copies.remove(events).await,
            _ => Ok(()),
        }
    }

    /// Overwrites what the data folder's table still has of erased events.
    pub async fn compact(&self) -> Result<()> {
        let Some(copies) = &self.copies else { return Ok(()) };
        copies.compact().await.context("the events are erased, but the table's file may still have traces of them")
    }

    /// Removes the contents of `record` if it is finished, and says whether they are gone.
    pub(crate) async fn expire_body(&self, mut record: Record) -> Result<bool> {
        if record.event.removed.is_none() && record.is_finished() {
            let (stored, body) = (record.body.clone(), self.body_if_any(&record).await?);
            let removal = self.removal(&record, body.as_ref(), Absence::Expired);
            let is_due = |now: &Record| now.event.removed.is_none() && now.is_finished();
            if self.driver.remove_contents(&mut record, &removal, is_due).await?
                && let Body::Object(key) = stored
            {
                self.blobs.delete(&key).await?;
            }
        } else if record.event.removed.is_some() {
            self.delete_objects(&record).await?;
        }
        Ok(record.event.removed.is_some())
    }

    /// Whether what is left of the event that was `erased` shows it to be another than `record`'s.
    pub(super) async fn is_distinct(&self, record: &Record, erased: &Event) -> Result<bool> {
        let own = self.removal(record, self.body_if_any(record).await?.as_ref(), Absence::Erased).fingerprints;
        let both = own.zip(erased.removed.as_ref().and_then(|removal| removal.fingerprints.as_ref()));
        Ok(both.is_some_and(|(own, other)| own.key == other.key && own.distinction.differs_from(&other.distinction)))
    }

    async fn erase_alone(&self, mut record: Record) -> Result<()> {
        let (was, body) = (record.clone(), self.body_if_any(&record).await?);
        let removal = self.removal(&record, body.as_ref(), Absence::Erased);
        self.driver.remove_contents(&mut record, &removal, |now| !now.event.is_erased()).await?;
        self.delete_traces(&was).await
    }

    /// One that is counted and not yet stored finds its place taken.
    async fn erase_conflict(&self, first: &Record, suffix: &str, removal: &Removal) -> Result<()> {
        let Event { source, provider, id, event_type, .. } = &first.event;
        let event = Event::new(source, provider, extended_id(id, suffix), event_type.clone(), self.now());
        let mut stub = Record::new(event, Body::Absent(Absence::Erased), first.keep_until, self.store.rng.token());
        stub.withheld = Some(Withheld::Conflict { with: id.clone() });
        stub.remove_contents(Removal { fingerprints: None, ..removal.clone() });
        match self.store.insert(&stub).await? {
            Insert::Stored => Ok(()),
            // If it has just been promoted, it is an event of its own.
            Insert::Taken(conflict) if conflict.withheld.is_none() => Ok(()),
            Insert::Taken(conflict) => self.erase_alone(*conflict).await,
            Insert::Unreadable => bail!("a conflict of {source} {id} cannot be read, and so cannot be erased"),
        }
    }

    /// The copies of `record` that the migration has made under the ids that its events would have today.
    async fn aliases(&self, record: &Record, body: Option<&Bytes>) -> Result<Vec<Record>> {
        let Event { source, id, .. } = &record.event;
        let provider = self.config.sources.get(source).map(|it| &it.provider).filter(|it| it.has_changed_ids());
        let Some((provider, body)) = provider.zip(body) else { return Ok(Vec::new()) };
        let request = stored_request(&record.event, body.clone());
        let mut aliases = Vec::new();
        for body in provider.events(&request).unwrap_or_default() {
            let other = self.store.load(&EventKey::new(source, &label(&provider.identify(&request, &body).id))).await?;
            aliases.extend(other.filter(|it| matches!(&it.withheld, Some(Withheld::Alias { of }) if of == id)));
        }
        Ok(aliases)
    }

    async fn body_if_any(&self, record: &Record) -> Result<Option<Bytes>> {
        match self.body(&record.body).await {
            Err(error) if error.is::<BodyLost>() => Ok(None),
            body => body.map(Some),
        }
    }

    /// Of an erased event only what tells it from others with its id is kept, so that none of those is lost.
    fn removal(&self, Record { event, .. }: &Record, body: Option<&Bytes>, why: Absence) -> Removal {
        let provider = self.config.sources.get(&event.source).map(|source| &source.provider);
        let kept = event.redacted.clone().or(event.removed.as_ref().and_then(|it| it.fingerprints.clone()));
        let all = kept.or_else(|| fingerprints(provider?, event, body?, Some(&open_key())));
        let without_content = |all| Fingerprints { content: Fingerprint::default(), twin: None, ..all };
        Removal {
            at: self.now(),
            why,
            fingerprints: if why == Absence::Erased { all.map(without_content) } else { all },
        }
    }

    /// `was` is the record before it was erased, unless an earlier try has done that.
    async fn delete_traces(&self, was: &Record) -> Result<()> {
        // A spilled copy then meets the erased record, and leaves nothing.
        Box::pin(self.drain.empty(&was.event.source)).await.context("cannot remove its spilled copies")?;
        self.delete_objects(was).await?;
        self.store.delete_lookups(was, &keys::terms(was, &[])).await
    }

    async fn delete_objects(&self, record: &Record) -> Result<()> {
        let mut objects = self.objects_under(&record.key, record).await?;
        if let Body::Object(own) = &record.body {
            objects.insert(own.clone());
        }
        // Its body was written under each key that it found taken, and that copy may not have been deleted.
        for taken in keys_passed(record).into_iter().filter(|_| !matches!(record.body, Body::Inline(_))) {
            if let Some(holder) = self.store.load_readable(&taken).await? {
                let found = self.objects_under(&taken, record).await?;
                objects.extend(found.into_iter().filter(|object| is_spare(object, &holder, self.now())));
            }
        }
        try_join_all(objects.iter().map(|key| self.blobs.delete(key))).await.map(drop).context("cannot delete a body")
    }

    /// The objects under `key`, from each day on which the event of `record` may have come. A retry that was cut
    /// short, or that the first release met, has left one under its own day. So has a request that was spilled.
    async fn objects_under(&self, key: &EventKey, record: &Record) -> Result<BTreeSet<String>> {
        let (received, source) = (record.event.received_at, self.config.sources.get(&record.event.source));
        let mut prefixes = BTreeSet::from([object_prefix(key, record.keep_until)]);
        if let Some(source) = source.filter(|_| !matches!(record.body, Body::Inline(_))) {
            let (first, horizon) = (record.event.spilled_at.unwrap_or(received), source.provider.horizon());
            let last = self.now().min(received + horizon);
            let days = (0..).map(|day| first - horizon + DAY * day).take_while(|time| *time < last).chain([last]);
            prefixes.extend(days.map(|time| object_prefix(key, time + source.retention)));
        }
        let listed = try_join_all(prefixes.iter().map(|prefix| self.blobs.list(prefix, ""))).await?;
        Ok(listed.into_iter().flatten().collect())
    }
}
