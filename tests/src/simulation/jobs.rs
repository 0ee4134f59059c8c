//! Indexing, erasing and replaying by jobs, under the same storm. The operator goes away once a job is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use futures_util::future::join_all;
use landfall_core::delivery::State;
use landfall_core::record::Record;
use landfall_gateway::jobs::{JobState, Task};
use landfall_gateway::ops::{Filter, Replay};
use landfall_gateway::ports::Clock;
use tokio::time::sleep;

use super::{LULL, MOST_CALM_SWEEPS, Run};
use crate::MINUTE;
use crate::sender::{SECRET, noise, payout_event, signed};
use crate::world::Backend;

const SOURCE: &str = "cleff";
const EVENTS: u8 = 8;
const MOST_TRIES: usize = 6;
/// Whose events are erased, and whose are not.
const CUSTOMERS: [&str; 2] = ["cus_leaving", "cus_staying"];

fn config(has_keys: bool, in_order: bool) -> String {
    let keys = if has_keys { "keys.customer = 'customer'" } else { "" };
    format!(
        "[sources.{SOURCE}]\nprovider = '{SOURCE}'\n{keys}\n[destinations.app]\ntype = 'http'\n\
         url = 'https://app.example.com/'\nretry = ['1s', '5s', '1m']\nin_order = {in_order}"
    )
}

fn id(number: u8) -> String {
    format!("evt_{number}")
}

fn customer(number: u8) -> &'static str {
    CUSTOMERS[usize::from(number % 2)]
}

fn marker(number: u8) -> String {
    format!("marker_{number}")
}

/// The customers share their payouts, so an erased event may be in front of one that stays.
fn body(number: u8) -> Bytes {
    let mut body = payout_event(&id(number), &format!("po_{}", number / 4), (number, 0));
    body["customer"] = customer(number).into();
    body["memo"] = (marker(number) + &noise([8000, 400, 0][usize::from(number % 3)])).into();
    body.to_string().into()
}

impl Run {
    /// A run with this file's source and destination, and none of the scenario's events.
    pub(super) fn with_jobs(backend: Backend, seed: u64) -> Self {
        Self::new(backend, seed, |scenario, rng| {
            let in_order = rng.bool();
            scenario.events.clear();
            scenario.configs = [true, false, true].map(|has_keys| config(has_keys, in_order));
            1
        })
    }

    pub(super) async fn play_jobs(self: &Arc<Self>) -> Result<()> {
        tokio::spawn(self.clone().poll_queue());
        self.start_storm();
        let send = |numbers: std::ops::Range<u8>| join_all(numbers.map(|number| self.provide_number(number)));
        let mut answered: BTreeSet<_> = send(0..EVENTS / 2).await.into_iter().flatten().collect();
        self.end_storm();
        sleep(LULL).await;
        self.drain_spill().await?;

        self.notes().is_stormy = true;
        let (later, indexed) = tokio::join!(send(EVENTS / 2..EVENTS), self.run_job(Task::Index, Filter::default()));
        answered.extend(later.into_iter().flatten());
        indexed?;
        // A write that landed late may have stored one that was never answered.
        sleep(LULL).await;
        self.drain_spill().await?;
        // A stale index may have hidden an event from the job.
        self.run_job(Task::Index, Filter::default()).await?;

        // It meets the deliveries that a resume has just let go.
        self.inspector.ops.resume("app").await?;
        let before = self.all_records().await?;
        self.notes().is_stormy = true;
        let erased = self.run_job(Task::Erase, self.inspector.of_customer(CUSTOMERS[0]).await).await?;
        self.cure_poison();
        self.deliver_all().await?;
        self.check_erasure(&answered, &before, &erased).await?;

        let before = self.all_records().await?;
        self.notes().is_stormy = true;
        let replay = Task::Replay(Replay { force: true, ..Replay::default() });
        let replayed = self.run_job(replay, Filter::default()).await?;
        self.deliver_all().await?;
        for (number, record) in self.all_records().await? {
            let cycle = |record: &Record| record.deliveries.get("app").map_or(0, |one| one.cycle);
            let (times, is_listed) = (cycle(&record) - cycle(&before[&number]), replayed.contains(&id(number)));
            ensure!(times == u32::from(is_listed), "{} is replayed {times} times by {replayed:?}", id(number));
        }
        Ok(())
    }

    /// Gives `number` back if its provider heard a 2xx.
    async fn provide_number(&self, number: u8) -> Option<u8> {
        let mut rng = self.rng();
        for _ in 0..MOST_TRIES {
            sleep(Duration::from_millis(rng.u64(..2000))).await;
            let (gateway, request) = (self.deployed(), signed(SOURCE, SECRET, body(number), self.world.now()));
            if let Some(answer) = self.mortal(gateway.ingest.receive(SOURCE, &request)).await {
                self.mortal(gateway.ingest.enqueue(&answer.wakeups)).await;
                if answer.response.status() == 200 {
                    return Some(number);
                }
            }
        }
        None
    }

    /// Leaves a job to the stack, ends the storm after a while, and gives the ids that the job lists.
    async fn run_job(self: &Arc<Self>, task: Task, filter: Filter) -> Result<Vec<String>> {
        let (job_id, mut rng) = (self.inspector.jobs.new_id(), self.rng());
        while self.inspector.jobs.get(&job_id).await?.is_none() {
            self.mortal(self.deployed().start_job(&job_id, task.clone(), filter.clone())).await;
        }
        // With more sweeps than this in a storm, a job would be right to give up.
        let stormy_sweeps = rng.usize(..4);
        for sweep in 0..MOST_CALM_SWEEPS {
            sleep(2 * MINUTE).await;
            let job = self.inspector.jobs.get(&job_id).await?.context("a job is gone")?;
            if job.state.has_ended() || sweep >= stormy_sweeps {
                self.end_storm();
            }
            if job.state.has_ended() {
                ensure!(job.state == JobState::Done, "a job has not come through: {job:?}");
                self.count("jobs done");
                return Ok(self.inspector.taken_by(&job).await?.into_iter().map(|taken| taken.id).collect());
            }
            self.count("jobs left to the sweeper");
            self.mortal(self.deployed().sweeper.sweep()).await;
        }
        bail!("the job {job_id} is stranded")
    }

    async fn all_records(&self) -> Result<BTreeMap<u8, Record>> {
        let mut records = BTreeMap::new();
        for number in 0..EVENTS {
            records.extend(self.inspector.ops.find(SOURCE, &id(number)).await?.map(|record| (number, record)));
        }
        Ok(records)
    }

    async fn check_erasure(
        &self,
        answered: &BTreeSet<u8>,
        before: &BTreeMap<u8, Record>,
        listed: &[String],
    ) -> Result<()> {
        let (records, inspector) = (self.all_records().await?, &self.inspector);
        ensure!(answered.iter().all(|number| records.contains_key(number)), "promise 1: an answered event is gone");
        let found = inspector.ids(inspector.of_customer(CUSTOMERS[1]).await).await?;
        for (number, record) in records {
            let (id, is_erased) = (id(number), record.event.is_erased());
            ensure!(is_erased == listed.contains(&id), "the erasure lists {listed:?}, and {id} is {}", record.state());
            if customer(number) == CUSTOMERS[1] {
                ensure!(record.state() == State::Delivered, "promise 2: {id} is {} after an erasure", record.state());
                ensure!(found.contains(&id), "{id} is not found by its key");
                continue;
            }
            // Until its destinations are chosen, only an index that lags has it.
            ensure!(is_erased || before[&number].unplanned.is_some(), "{id} is not erased");
            if is_erased {
                self.count("events erased");
                let request = signed(SOURCE, SECRET, body(number), self.world.now());
                let answer = inspector.ingest.receive(SOURCE, &request).await.response;
                ensure!(answer.body().contains("duplicate"), "promise 3: the erased {id} gets {}", answer.body());
                let left = [inspector.items_with(&marker(number)).await?, self.world.objects_with(&marker(number))];
                ensure!(left.concat().is_empty(), "the erased {id} is still in {left:?}");
            }
        }
        Ok(())
    }
}
