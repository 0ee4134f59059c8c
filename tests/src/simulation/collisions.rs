//! Promise 3 where a provider gives one id to several events, under the same storm.
//!
//! The source's `distinct` knows that accounts share ids. Nothing knows that an account's versions do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use futures_util::future::join_all;
use landfall_core::Time;
use landfall_core::delivery::State;
use landfall_core::record::{MAX_KEPT_CONFLICTS, Record};
use landfall_gateway::ops::{Direction, Filter, Replay};
use landfall_gateway::ports::Clock;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{LULL, MOST_CALM_SWEEPS, Run};
use crate::MINUTE;
use crate::ledger::Ledger;
use crate::sender::{SECRET, noise, signed};
use crate::world::Backend;

/// It signs no time, so its ids are also remembered apart from its records.
const SOURCE: &str = "cleversearch";
const CONFIG: &str = "[sources.cleversearch]\nprovider = 'cleversearch'\ndistinct = ['account']\nretries_change = ['try']\n\
                      [destinations.ledger]\ntype = 'handler'\nhandler = 'ledger'\nretry = ['1s', '5s', '1m']";
const MOST_TRIES: usize = 6;

/// One true event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    id: u64,
    account: u64,
    number: u64,
}

impl Version {
    fn body(self, try_number: usize) -> Bytes {
        let Self { id, account, number } = self;
        let memo = noise([8000, 400, 0][(id + number) as usize % 3]);
        json!({"id": id, "account": account, "number": number, "try": try_number, "memo": memo}).to_string().into()
    }

    fn of(body: &[u8]) -> Self {
        let body: Value = serde_json::from_slice(body).unwrap();
        let [id, account, number] = ["id", "account", "number"].map(|name| body[name].as_u64().unwrap());
        Self { id, account, number }
    }

    fn is_version_of(self, other: Self) -> bool {
        (self.id, self.account) == (other.id, other.account)
    }
}

impl Run {
    /// A run with this file's source and destination, and none of the scenario's events.
    pub(super) fn with_collisions(backend: Backend, seed: u64) -> Self {
        Self::new(backend, seed, |scenario, _| {
            scenario.events.clear();
            scenario.configs.fill(CONFIG.into());
            0
        })
    }

    pub(super) async fn play_collisions(self: &Arc<Self>) -> Result<()> {
        tokio::spawn(self.clone().poll_queue());
        self.start_storm();
        let (mut rng, mut versions) = (self.rng(), Vec::new());
        for (id, account) in [(1, 1), (1, 2), (2, 1)] {
            versions.extend((0..rng.choice([1, 1, 2, 3, 8]).unwrap()).map(|number| Version { id, account, number }));
        }
        let providers = join_all(versions.iter().map(|version| self.provide_version(*version)));
        let (answers, ()) = tokio::join!(providers, self.promote_now_and_then());
        self.end_storm();
        self.cure_poison();
        sleep(LULL).await;
        self.drain_spill().await?;

        let mut answered = Vec::new();
        for (version, answer) in versions.iter().zip(answers) {
            answered.extend(answer?.then_some(*version));
        }
        for conflict in self.inspector.ops.waiting_conflicts(None, Time::EPOCH, usize::MAX).await? {
            let id = conflict.event.id.clone();
            let first = self.first_of(&conflict).await?;
            let started = self.inspector.ops.promote(first).await?;
            let is_waiting = self.inspector.store.load(&conflict.key).await?.is_some_and(|it| it.is_conflict());
            ensure!(!is_waiting, "promise 3: the conflict {id} is not kept with its event");
            started.iter().for_each(|_| self.count("conflicts promoted"));
        }
        let records = self.deliver_all().await?;
        self.check_collisions(&answered, &records).await
    }

    /// Says whether the provider heard a 2xx, each of which must leave a trace.
    async fn provide_version(&self, version: Version) -> Result<bool> {
        let (mut rng, mut is_answered) = (self.rng(), false);
        sleep(Duration::from_millis(rng.choice([0, 40_000]).unwrap() + rng.u64(..100))).await;
        for try_number in 0..MOST_TRIES {
            let (gateway, request) =
                (self.deployed(), signed(SOURCE, SECRET, version.body(try_number), self.world.now()));
            if let Some(answer) = self.mortal(gateway.ingest.receive(SOURCE, &request)).await {
                if answer.response.status() == 200 {
                    is_answered = true;
                    // What becomes of a spilled one is judged at the end.
                    if !self.was_spilled(&request.body) {
                        self.check_trace(version, &serde_json::from_str(answer.response.body())?).await?;
                    }
                }
                self.mortal(gateway.ingest.enqueue(&answer.wakeups)).await;
            }
            if is_answered && rng.bool() {
                break;
            }
            sleep(Duration::from_millis(rng.u64(..20_000))).await;
        }
        Ok(is_answered)
    }

    async fn promote_now_and_then(&self) {
        let mut rng = self.rng();
        for _ in 0..rng.usize(..3) {
            sleep(Duration::from_millis(rng.choice([100, 40_000]).unwrap() + rng.u64(..200))).await;
            let gateway = self.deployed();
            if let Ok(Some(record)) = gateway.ops.find(SOURCE, &rng.u8(1..=2).to_string()).await {
                self.mortal(gateway.ops.promote(record)).await;
            }
        }
    }

    async fn version_in(&self, record: &Record) -> Result<Version> {
        Ok(Version::of(&self.inspector.ops.body(&record.body).await.context("promise 1")?))
    }

    async fn first_of(&self, conflict: &Record) -> Result<Record> {
        let (first, _) = conflict.event.id.rsplit_once('~').context("a conflict has a plain id")?;
        self.inspector.ops.find(SOURCE, first).await?.context("promise 3: a conflict has no event")
    }

    /// The record that the answer names is the version, or keeps it, or had no room and has counted it.
    async fn check_trace(&self, version: Version, answer: &Value) -> Result<()> {
        let id = answer["id"].as_str().unwrap();
        let record =
            self.inspector.ops.find(SOURCE, id).await?.with_context(|| format!("promise 1: {id} is not stored"))?;
        let stored = self.version_in(&record).await?;
        ensure!(stored.is_version_of(version), "promise 3: {version:?} is taken for {stored:?}");
        if stored == version {
            self.count(if id.contains('~') { "ids that collided" } else { "ids that came first" });
            return Ok(());
        }
        for conflict in self.inspector.ops.conflicts_of(&record).await? {
            if self.version_in(&conflict).await? == version {
                self.count("conflicts kept");
                return Ok(());
            }
        }
        let conflicts = record.conflicts;
        let was_full = conflicts.count as usize - conflicts.dropped() >= MAX_KEPT_CONFLICTS;
        ensure!(was_full && conflicts.dropped() > 0, "promise 3: {version:?} is answered and has left no trace");
        self.count("conflicts only counted");
        Ok(())
    }

    /// Mends the destination and replays until nothing is left to do. Gives every event.
    pub(super) async fn deliver_all(&self) -> Result<Vec<Record>> {
        for _ in 0..MOST_CALM_SWEEPS {
            let (mut listing, mut records) =
                (self.inspector.ops.list(Filter::default(), Direction::OldestFirst), Vec::new());
            while let Some(record) = listing.next().await? {
                records.push(record);
            }
            if records.iter().all(|record| !matches!(record.state(), State::Pending | State::Failed)) {
                return Ok(records);
            }
            for name in self.inspector.config.destinations.keys() {
                self.inspector.ops.resume(name).await?;
            }
            for record in records {
                self.inspector.replay(record, &Replay::default()).await?;
            }
            self.inspector.sweeper.recover().await;
            sleep(5 * MINUTE).await;
        }
        bail!("promise 2: an event is stranded, although its destination works")
    }

    /// Each stored version is committed once, and an answered one is missing only where its event counts that.
    async fn check_collisions(&self, answered: &[Version], records: &[Record]) -> Result<()> {
        let (lines, mut stored) = (Ledger::lines(&self.world).await, BTreeMap::new());
        for record in records {
            let (id, version) = (&record.event.id, self.version_in(record).await?);
            ensure!(stored.insert(version, record).is_none(), "promise 3: {version:?} has two records");
            let commits = lines.iter().filter(|line| line.event_id == *id).count();
            ensure!(commits == 1, "promise 4: {version:?} is committed {commits} times");
        }
        let missing: BTreeSet<_> = answered.iter().filter(|version| !stored.contains_key(version)).collect();
        for version in &missing {
            let kin = stored.iter().filter(|(other, _)| other.is_version_of(**version));
            let dropped: usize = kin.map(|(_, record)| record.conflicts.dropped()).sum();
            let lost = missing.iter().filter(|other| other.is_version_of(**version)).count();
            ensure!(lost <= dropped, "promise 3: {version:?} was answered, and is neither delivered nor counted");
        }
        Ok(())
    }
}
