//! Who acts during a run: providers, a reconcile, a forger, the operator, and AWS's own machinery.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aws_sdk_dynamodb::types::AttributeValue;
use bytes::Bytes;
use futures_util::future::join_all;
use landfall_gateway::ops::{Backfilled, Filter, Replay};
use landfall_gateway::ports::Clock;
use landfall_gateway::store::port::{AnyOf, Item, ItemWrite, Key, Test};
use landfall_providers::Request;
use serde_json::Value;
use tokio::time::sleep;

use super::scenario::{Event, LASTING};
use super::{Deployment, Run, STORM};
use crate::ledger::Ledger;
use crate::memory::number;
use crate::process::Process;
use crate::sender::{SECRET, signed};
use crate::{MINUTE, books};

const MOST_TRIES: usize = 8;

impl Run {
    pub(super) fn deployed(&self) -> Arc<Process> {
        self.notes().deployment.gateway.clone()
    }

    pub(super) fn report(&self, result: Result<()>) {
        self.notes().violations.extend(result.err().map(|error| format!("{error:#}")));
    }

    /// Sends until it hears a 2xx, sometimes twice at once, and sometimes again afterwards.
    pub(super) async fn provide(self: Arc<Self>, event: Event) {
        let mut rng = self.rng();
        sleep(event.first_sent).await;
        for _ in 0..MOST_TRIES {
            let copies = (0..rng.choice([1, 1, 2]).unwrap()).map(|_| self.send(&event));
            if join_all(copies).await.contains(&true) && rng.u8(..3) > 0 {
                return;
            }
            sleep(Duration::from_millis(rng.u64(..20_000))).await;
        }
    }

    fn next_body(&self, event: &Event) -> Bytes {
        let mut notes = self.notes();
        let bodies = &mut notes.histories.entry(event.id.clone()).or_default().bodies;
        bodies.push(event.body(bodies.len()));
        bodies[bodies.len() - 1].clone()
    }

    /// Says whether the provider heard a 2xx.
    async fn send(&self, event: &Event) -> bool {
        let body = self.next_body(event);
        let (functions, request) =
            (self.functions(&mut self.rng()), signed(event.source, SECRET, body, self.world.now()));
        let Some(answer) = self.mortal(functions.receive(event.source, &request)).await else { return false };
        let is_answered = answer.response.status() == 200;
        if is_answered {
            let status = serde_json::from_str::<Value>(answer.response.body()).unwrap()["status"].clone();
            self.report(self.check_answer(event, &request.body, status == "accepted").await);
        } else if answer.response.status() != 503 {
            self.report(Err(anyhow::anyhow!("a signed request was refused: {}", answer.response.body())));
        }
        if !answer.wakeups.is_empty() {
            self.mortal(functions.enqueue(&answer.wakeups)).await;
        }
        is_answered
    }

    async fn check_answer(&self, event: &Event, sent: &[u8], is_accepted: bool) -> Result<()> {
        let id = &event.id;
        self.notes().histories.entry(id.clone()).or_default().is_answered = true;
        let is_spilled = self.was_spilled(sent);
        if is_spilled {
            self.count("events spilled");
            if self.is_in_spill(sent) {
                return Ok(());
            }
        }
        let is_accepted = is_accepted && !is_spilled;
        let record =
            self.record(event).await?.with_context(|| format!("promise 1: {id} is answered and not stored"))?;
        let body = self.inspector.ops.body(&record.body).await.context("promise 1")?;
        self.count(if is_accepted { "events accepted" } else { "duplicates" });
        self.note_cycles(&record);
        let mut notes = self.notes();
        let history = notes.histories.entry(id.clone()).or_default();
        history.times_accepted += u32::from(is_accepted);
        ensure!(history.times_accepted <= 1, "promise 3: {id} is accepted twice");
        ensure!(history.bodies.contains(&body) && (!is_accepted || body == sent), "promise 1: {id} has another body");
        let stored = (record.event.received_at, body);
        ensure!(*history.stored.get_or_insert(stored.clone()) == stored, "promise 3: {id} is stored anew");
        Ok(())
    }

    /// A reconcile, which finds some events in their provider's list: before their webhook, beside it or after it.
    pub(super) async fn reconcile(self: Arc<Self>) {
        let mut rng = self.rng();
        let mut listed: Vec<_> =
            self.scenario.events.iter().filter(|_| rng.u8(..4) == 0).map(|event| (event, Duration::ZERO)).collect();
        for (event, time) in &mut listed {
            *time = (event.first_sent + Duration::from_millis(rng.choice([0, 100, 200, 30_000]).unwrap()))
                .saturating_sub(Duration::from_millis(100));
        }
        let fetch = async |(event, time): (&Event, Duration)| {
            sleep(time).await;
            let (gateway, request) =
                (self.deployed(), Request::post(self.next_body(event), self.world.now().timestamp()));
            let stored =
                self.mortal(gateway.ops.backfill(&gateway.config.sources[event.source], &request, false)).await;
            if let Some(Ok(stored)) = stored {
                let is_new = matches!(stored, Backfilled::New(_));
                self.count(if is_new { "events recovered" } else { "fetched events known" });
                self.report(self.check_answer(event, &request.body, is_new).await);
            }
        };
        join_all(listed.into_iter().map(fetch)).await;
    }

    /// Tries to claim each id before its provider does.
    pub(super) async fn forge(self: Arc<Self>) {
        for event in &self.scenario.events {
            let request = signed(event.source, "a guess", event.body(usize::MAX), self.world.now());
            let status = self.deployed().ingest.receive(event.source, &request).await.response.status();
            self.report((!status.is_success()).then_some(()).context("a forged request is answered"));
        }
    }

    /// Lambda's pollers, and a queue that loses, repeats and reorders.
    pub(super) async fn poll_queue(self: Arc<Self>) {
        let mut rng = self.rng();
        loop {
            let mut batch = Vec::new();
            for message in self.world.next_batch().await {
                if !self.strikes(&mut rng, 2) {
                    batch.push(message);
                    continue;
                }
                let (what, now, later) = rng
                    .choice([("messages lost", 0, 0), ("messages repeated", 2, 1), ("messages reordered", 0, 1)])
                    .unwrap();
                self.count(what);
                batch.extend(std::iter::repeat_n(message.clone(), now));
                for _ in 0..later {
                    let (queue, message, delay) = (self.world.queue.clone(), message.clone(), rng.u64(..90_000));
                    tokio::spawn(async move {
                        sleep(Duration::from_millis(delay)).await;
                        queue.send(message)
                    });
                }
            }
            let (run, processor) = (self.clone(), self.functions(&mut rng));
            // A message that fails does not come back, so that only the sweeper can save its event.
            tokio::spawn(async move { run.mortal(processor.process(&batch)).await });
            sleep(Duration::from_millis(rng.u64(..50))).await;
        }
    }

    pub(super) async fn sweep_each_minute(self: Arc<Self>) {
        for minute in 1..=STORM.as_secs() / 60 {
            sleep(MINUTE).await;
            let (run, sweeper) = (self.clone(), self.functions(&mut self.rng()));
            // The rest of a sweep is most of its calls, and changes least.
            tokio::spawn(async move { run.mortal(sweeper.sweep(minute % 4 == 0)).await });
        }
    }

    /// Pauses, resumes, replays, gives up and deploys, mostly while events are arriving. Any command may be killed.
    pub(super) async fn operate(self: Arc<Self>) {
        let mut rng = self.rng();
        let times: Vec<_> = (0..rng.usize(..8)).map(|_| rng.u64(..4) * 70_000 + rng.u64(..3000)).collect();
        let act = async |time| {
            sleep(Duration::from_millis(time)).await;
            self.act().await;
        };
        join_all(times.into_iter().map(act)).await;
    }

    async fn act(&self) {
        let (mut rng, gateway) = (self.rng(), self.deployed());
        let name = rng.choice(LASTING).unwrap();
        match rng.u8(..6) {
            0 => {
                self.count("pauses");
                self.mortal(gateway.ops.pause(name)).await;
                if rng.u8(..4) > 0 {
                    sleep(Duration::from_millis(rng.choice([0, 300, 69_000]).unwrap() + rng.u64(..300))).await;
                    self.count("resumes");
                    self.mortal(gateway.ops.resume(name)).await;
                }
            }
            1 => {
                self.count("configuration changes");
                let deployment = Deployment::new(&self.world, &self.scenario, rng.usize(..self.scenario.configs.len()));
                self.notes().deployment = deployment;
            }
            2 | 3 => {
                let event = rng.choice(&self.scenario.events).unwrap();
                let Ok(Some(mut record)) = gateway.ops.find(event.source, &event.id).await else { return };
                // An owner who dismisses a delivery, or forces one by name, means to change the count.
                if rng.u8(..3) == 0 && name != books::NAME {
                    self.notes().histories.entry(event.id.clone()).or_default().dismissed.push(name);
                    let filter = Filter { destination: Some(name.into()), ..Filter::default() };
                    self.mortal(gateway.ops.dismiss(&mut record, &filter)).await;
                } else if rng.bool() {
                    self.count("waits cut short");
                    self.mortal(gateway.replay(record, &Replay { waiting: true, ..Replay::default() })).await;
                } else {
                    self.count("deliveries given up");
                    self.notes().histories.entry(event.id.clone()).or_default().given_up.push(name);
                    self.mortal(gateway.ops.give_up(&mut record, name)).await;
                }
            }
            _ => {
                let event = rng.choice(&self.scenario.events).unwrap();
                let Ok(Some(record)) = gateway.ops.find(event.source, &event.id).await else { return };
                let (force, destination) = (event.may_be_forced, rng.bool().then(|| name.to_owned()));
                let force = force && destination.as_deref() != Some(books::NAME);
                let replay = Replay { destination, force, new_id: force && rng.bool(), ..Replay::default() };
                self.count("replays");
                if let Some(history) = self.notes().histories.get_mut(&event.id) {
                    history.forced_commits +=
                        usize::from(replay.force && replay.destination.as_deref() == Some(Ledger::NAME));
                    history.new_ids += usize::from(replay.new_id);
                }
                self.mortal(gateway.replay(record, &replay)).await;
            }
        }
    }

    /// DynamoDB's time to live, which gets round to some items only days later.
    pub(super) async fn expire_items(&self) -> Result<()> {
        let (now, mut rng) = (self.world.now().0 / 1000, self.rng());
        let has_expired = |item: &&Item| number(item, "expires").is_some_and(|expires| expires <= now);
        let mut keys = self.world.with_items(|all| Vec::from_iter(all.filter(has_expired).map(Key::of))).await;
        keys.sort();
        for key in keys {
            self.count("records expired");
            if rng.bool() {
                let is_expired = AnyOf(vec![Test::AtMost("expires", AttributeValue::N(now.to_string()))]);
                self.world.table(true).write(vec![ItemWrite::Delete(key, is_expired)]).await?;
            }
        }
        Ok(())
    }
}
