//! `in_order` and `settle`: no event goes out ahead of an older one that is stored, and every order queue drains.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use landfall_core::delivery::{Delivery, State};
use landfall_core::record::Record;
use landfall_gateway::ops::{Filter, Replay};
use landfall_gateway::ports::Clock;
use tokio::time::sleep;

use super::scenario::LASTING;
use super::{LULL, Run};
use crate::attempts::Sent;
use crate::books;

/// The delivery as it is, or as it will be once its event is planned.
fn delivery(record: &Record, name: &str) -> Delivery {
    record.deliveries.get(name).cloned().unwrap_or_default()
}

impl Run {
    /// Whether `record`'s delivery to `name` is behind one that has failed, which only the owner can move.
    pub(super) fn waits_for_the_owner(record: &Record, name: &str, all: &[Record]) -> bool {
        let has_failed =
            |other: &&Record| other.deliveries.get(name).is_some_and(|it| it.in_order && it.state == State::Failed);
        let mut failed = all.iter().filter(has_failed).filter_map(|other| other.rank_at(name));
        record.rank_at(name).is_some_and(|own| failed.any(|its| its.0 == own.0 && its < own))
    }

    /// Notes that `record`'s deliveries have begun their cycles by now. Only a new cycle makes a finished one unfinished.
    pub(super) fn note_cycles(&self, record: &Record) {
        for name in LASTING {
            let cycle = (record.event.id.clone(), name, delivery(record, name).cycle);
            self.notes().cycles_begun.entry(cycle).or_insert(self.world.now());
        }
    }

    /// Judges a request as it reaches its destination.
    pub(super) fn watch_send(self: &Arc<Self>, sent: &Sent) {
        if sent.is_beside_other_release {
            self.count("attempts by both releases at once");
        }
        let (run, sent) = (self.clone(), sent.clone());
        tokio::spawn(async move { run.report(run.check_turn(&sent).await) });
    }

    /// An older event counts if it was unfinished both before the attempt began and now.
    async fn check_turn(&self, Sent { destination, event_id: id, at, .. }: &Sent) -> Result<()> {
        // The other destination comes and goes, and its settings with it.
        let Some(name) = LASTING.into_iter().find(|name| name == destination) else { return Ok(()) };
        let to = &self.inspector.config.destinations[name];
        let Some(event) = self.scenario.event(id).filter(|it| to.is_sorted() && it.shares_entity(it, to)) else {
            return Ok(());
        };
        let own = self.record(event).await?.context("what is sent is not stored")?;
        let began = own.deliveries[name].attempts.last().context("what is sent has no attempt")?.at;
        let settled = own.event.received_at + to.settle.unwrap_or_default();
        ensure!(Some(settled) <= *at, "promise 5: {id} reached {name} before it had settled");
        for older in self.scenario.events.iter().filter(|other| other.is_older_than(event, to)) {
            let Some(record) = self.record(older).await? else { continue };
            let Delivery { state, cycle, attempts, .. } = delivery(&record, name);
            let was_there =
                self.notes().cycles_begun.get(&(older.id.clone(), name, cycle)).is_some_and(|at| *at < began);
            // A transaction that ends it may be half visible.
            let is_changing = self.world.state().locked.iter().any(|key| key.contains(record.key.as_str()));
            let goes_first = match state {
                State::Pending => to.in_order || attempts.is_empty(),
                State::Failed => to.in_order,
                _ => false,
            };
            ensure!(
                !was_there || !goes_first || is_changing,
                "promise 5: {id} reached {name} while {} was {state}",
                older.id
            );
            if was_there {
                self.count(if to.in_order { "sends in strict order" } else { "sends after settling" });
            }
        }
        Ok(())
    }

    /// In a second storm, replays or dismisses what has failed with others behind it. Its commands may be killed.
    pub(super) async fn unblock_in_a_storm(self: &Arc<Self>) -> Result<()> {
        let (records, mut rng) = (self.records().await?, self.rng());
        let deliveries = records.iter().flat_map(|record| record.deliveries.iter().map(move |it| (record, it)));
        deliveries.clone().filter(|(_, (_, it))| it.parked.is_some()).for_each(|_| self.count("deliveries parked"));
        let fronts: Vec<_> = deliveries.filter(|(_, (_, it))| it.awaited && it.state == State::Failed).collect();
        if fronts.is_empty() {
            return Ok(());
        }
        self.notes().is_stormy = true;
        tokio::spawn(self.clone().watch_entries());
        let sweeps = tokio::spawn(self.clone().sweep_each_minute());
        for (record, (name, _)) in fronts {
            let (gateway, destination) = (self.deployed(), Some(name.clone()));
            match LASTING.into_iter().find(|it| it == name && *it != books::NAME).filter(|_| rng.bool()) {
                Some(name) => {
                    self.count("fronts dismissed");
                    self.notes().histories.entry(record.event.id.clone()).or_default().dismissed.push(name);
                    self.mortal(gateway.ops.dismiss(&mut record.clone(), &Filter { destination, ..Filter::default() }))
                        .await;
                }
                None => {
                    self.count("fronts replayed");
                    self.mortal(gateway.replay(record.clone(), &Replay { destination, ..Replay::default() })).await;
                }
            }
        }
        sweeps.await?;
        self.end_storm();
        sleep(LULL).await;
        self.drain().await?;
        self.check_promises().await
    }
}
