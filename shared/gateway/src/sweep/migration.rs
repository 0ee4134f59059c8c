//! Bringing what the first release stored under today's deduplication. It only adds items, and is safe to repeat.
//!
//! An event whose id has changed gets an alias under the new one, and what an event signs is remembered.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::{join, join_all};
use landfall_config::{Config, Source};
use landfall_core::event::Event;
use landfall_core::label::label;
use landfall_core::record::{Body, Plan, Record, Signed, Withheld};
use landfall_core::{EventKey, SHARDS, Time};
use tokio::sync::Semaphore;

use crate::Services;
use crate::bodies::{BodyLost, load_body};
use crate::dedup::{Arrival, Deduplicator, Outcome};
use crate::heartbeat::{Heartbeat, Migration, Positions, Stage};
use crate::ports::BlobStore;
use crate::store::indexes::{Cursor, Index};
use crate::store::sightings::First;
use crate::store::{DocumentKey, Store, Unreadable};

/// How long the first release's functions may go on storing events after this one's sweeper has first run.
const DEPLOY_TIME: Duration = Duration::from_secs(30 * 60);
/// An event shows in the index well within this time of its receipt.
const INDEX_LAG: Duration = Duration::from_secs(60);
/// So many bodies of the largest size fit the sweeper's memory.
const LARGE_BODIES_AT_ONCE: usize = 6;

/// One run's share of the work.
struct Run<'a> {
    migrator: &'a Migrator,
    began_at: Time,
    deadline: Time,
    large_bodies: Semaphore,
}

pub(super) struct Migrator {
    config: Arc<Config>,
    store: Arc<Store>,
    blobs: Arc<dyn BlobStore>,
    dedup: Deduplicator,
}

impl Migrator {
    pub fn new(services: &Services) -> Self {
        let Services { config, store, blobs, .. } = services.clone();
        Self { config, store, blobs, dedup: Deduplicator::new(services) }
    }

    pub async fn migrate(&self, deadline: Time) -> Result<()> {
        let mut heartbeat = self.store.document::<Heartbeat>(DocumentKey::Heartbeat).await?;
        let mut migration = heartbeat.value.migration.clone().unwrap_or_else(|| self.new_migration());
        let Migration { began_at, ids, signatures, deploy } = &mut migration;
        let large_bodies = Semaphore::new(LARGE_BODIES_AT_ONCE);
        let run = Run { migrator: self, began_at: *began_at, deadline, large_bodies };
        let older = async {
            let result = run.walk(Stage::Ids, ids).await;
            result.and(run.walk(Stage::Signatures, signatures).await)
        };
        let (older, newer) = join(older, run.walk(Stage::Deploy, deploy)).await;
        self.store.revise(&mut heartbeat, |heartbeat| heartbeat.migration = Some(migration.clone())).await?;
        older.and(newer)
    }

    fn new_migration(&self) -> Migration {
        let began_at = self.store.now();
        let start = |stage: Stage, at| {
            let is_alone = stage == Stage::Deploy && self.store.is_alone();
            let is_needed = !is_alone && self.config.sources.values().any(|source| stage.concerns(source));
            (0..SHARDS).filter(|_| is_needed).map(|shard| (shard, at)).collect()
        };
        Migration {
            began_at,
            ids: start(Stage::Ids, began_at),
            signatures: start(Stage::Signatures, began_at),
            deploy: start(Stage::Deploy, began_at - INDEX_LAG),
        }
    }
}

fn retry_time(source: &Source) -> Duration {
    // A day more, since the horizon counts from the provider's first try and is rounded.
    Duration::from_hours(24 * u64::from(source.provider.horizon_days + 1))
}

impl Run<'_> {
    async fn walk(&self, stage: Stage, positions: &mut Positions) -> Result<()> {
        let shards =
            positions.iter_mut().map(|(shard, at)| async { (*shard, self.walk_shard(stage, *shard, at).await) });
        let mut result = Ok(());
        for (shard, is_finished) in join_all(shards).await {
            match is_finished {
                Ok(true) => _ = positions.remove(&shard),
                Ok(false) => {}
                Err(error) => result = Err(error.context("the migration is held up")),
            }
        }
        result
    }

    /// Moves `position` on, and says whether the shard is finished.
    async fn walk_shard(&self, stage: Stage, shard: u8, position: &mut Time) -> Result<bool> {
        let (migrator, sources) = (self.migrator, &self.migrator.config.sources);
        let (indexed, end_of_deploy) = (migrator.store.now() - INDEX_LAG, self.began_at + DEPLOY_TIME);
        let longest_retry = sources.values().filter(|source| stage.concerns(source)).map(retry_time).max();
        let range = match stage {
            Stage::Ids => self.began_at - longest_retry.unwrap_or_default()..=*position,
            Stage::Signatures => Time::EPOCH..=*position,
            Stage::Deploy => *position..=end_of_deploy,
        };
        let mut cursor = Cursor::new(Index::Received, shard, range, stage == Stage::Deploy);
        while migrator.store.now() < self.deadline {
            let entry = cursor.next(&migrator.store).await?;
            *position = match (&entry, stage) {
                (None, Stage::Deploy) => indexed.max(*position),
                (Some(entry), Stage::Deploy) => indexed.min(entry.time).max(*position),
                (None, _) => return Ok(true),
                (Some(entry), _) => entry.time,
            };
            let Some(entry) = entry else { return Ok(*position > end_of_deploy) };
            if let Some(source) = sources.get(entry.key.source()).filter(|source| stage.concerns(source)) {
                match self.migrate_event(stage, source, &entry.key).await {
                    Err(error) if error.is::<Unreadable>() || error.is::<BodyLost>() => {
                        tracing::warn!(key = entry.key.as_str(), error = format!("{error:#}"), "not migrated");
                    }
                    result => result?,
                }
            }
        }
        Ok(false)
    }

    async fn migrate_event(&self, stage: Stage, source: &Source, key: &EventKey) -> Result<()> {
        let (migrator, provider) = (self.migrator, &source.provider);
        let record = migrator.store.load(key).await?;
        // One that says what it signs, or is redacted, is this release's.
        let is_old = |it: &Record| it.withheld.is_none() && it.signed.is_none() && it.event.redacted.is_none();
        let Some(record) = record.filter(|it| !it.event.test && it.event.removed.is_none() && is_old(it)) else {
            return Ok(());
        };
        let _permit = match record.body {
            Body::Object(_) => Some(self.large_bodies.acquire().await?),
            _ => None,
        };
        let body = load_body(&*migrator.blobs, &record.body).await?;
        let received_at = record.event.received_at;
        let request = record.event.kept(&body).request(received_at.timestamp());
        for body in provider.events(&request).unwrap_or_default() {
            let identity = provider.identify(&request, &body);
            let event = Event {
                id: if provider.has_changed_ids() { label(&identity.id) } else { record.event.id.clone() },
                event_type: identity.event_type.map_or(record.event.event_type.clone(), |name| label(&name)),
                ..record.event.clone()
            };
            let signed = Signed::of(provider, provider.vouching(None, &request, &body), &event, &body);
            if let Some(signed) = signed.filter(|signed| stage != Stage::Ids && !signed.has_time) {
                for digest in signed.digests() {
                    migrator.store.sight(&record, &signed, digest, First::Received).await?;
                }
            }
            let may_be_retried = received_at + retry_time(source) > self.began_at;
            if stage != Stage::Signatures && may_be_retried && event.id != record.event.id {
                self.add_alias(source, &record, Arrival::new(event, body)).await?;
            }
        }
        Ok(())
    }

    /// A retry that has taken the new id first is withheld, unless it has gone out.
    async fn add_alias(&self, source: &Source, old: &Record, alias: Arrival) -> Result<()> {
        let (store, Event { id, received_at, .. }) = (&self.migrator.store, &old.event);
        let alias = Arrival { withheld: Some(Withheld::Alias { of: id.clone() }), ..alias };
        let stored = self.migrator.dedup.store_once(source, alias).await?;
        if stored.outcome != Outcome::Duplicate {
            return Ok(());
        }
        let Some(mut retry) = store.load(&stored.key).await? else { return Ok(()) };
        let withhold = |retry: &mut Record| {
            let is_waiting = retry.event.received_at > *received_at && retry.plan(&Plan::default());
            retry.withheld = Some(Withheld::Known { id: id.clone(), received_at: *received_at });
            is_waiting
        };
        store.change(&mut retry, withhold).await.map(drop)
    }
}
