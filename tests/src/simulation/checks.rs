//! Promises 2 to 5, judged by what the destinations saw. Promise 1 is judged at each answer.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use landfall_config::Stale;
use landfall_core::delivery::Attempt;
use landfall_core::delivery::State;
use landfall_core::record::Record;
use landfall_gateway::ops::{Direction, Filter};
use landfall_gateway::store::port::{Item, Key};

use super::scenario::{Event, LASTING};
use super::{History, Run};
use crate::attempts::Sent;
use crate::ledger::{Ledger, Line};
use crate::{books, skipper};

struct Evidence {
    histories: BTreeMap<String, History>,
    sent: Vec<Sent>,
    /// For each destination that commits writes, what it has.
    commits: BTreeMap<&'static str, Vec<Line>>,
}

impl Evidence {
    fn times_taken(&self, destination: &str, id: &str) -> usize {
        if let Some(commits) = self.commits.get(destination) {
            return commits.iter().filter(|line| line.event_id == id).count();
        }
        self.sent.iter().filter(|sent| sent.is_taken && sent.destination == destination && sent.event_id == id).count()
    }
}

impl Run {
    /// Call this only when nothing is pending, but behind a failed delivery.
    pub(super) async fn check_promises(&self) -> Result<()> {
        if let Some(violation) = self.notes().violations.first() {
            bail!("{violation}");
        }
        let (histories, sent) = (self.notes().histories.clone(), self.world.state().sent.clone());
        let (ledger, (_, books)) = (Ledger::lines(&self.world).await, books::read(&self.inspector).await);
        let mut evidence = Evidence { histories, sent, commits: [(Ledger::NAME, ledger)].into() };
        // In a mixed run the books are a plain destination.
        evidence.commits.extend(self.scenario.earlier.is_none().then_some((books::NAME, books)));
        let mut failed = BTreeSet::new();
        for event in &self.scenario.events {
            let record = self.record(event).await?;
            self.check_ending(event, record.as_ref(), &evidence).await?;
            check_exactly_once(event, record.as_ref(), &evidence)?;
            failed.extend(record.filter(|record| record.state() == State::Failed).map(|record| record.event.id));
        }
        self.check_failures_are_listed(failed).await?;
        // The first release does not know the keys of today's order entries. Whoever next reads the queue deletes them.
        if self.scenario.earlier.is_none() {
            self.check_no_entry_is_left().await?;
        }
        check_webhook_ids(&evidence)?;
        self.check_order(&evidence)
    }

    /// Call this only when nothing is pending or failed.
    pub(super) async fn check_count(&self) -> Result<()> {
        let mut distinct: BTreeSet<_> = self.records().await?.into_iter().map(|record| record.event.id).collect();
        // Some have expired since, and of those some were stored without their provider ever hearing it.
        distinct.extend(self.notes().histories.iter().filter(|(_, it)| it.is_answered).map(|(id, _)| id.clone()));
        distinct.extend(self.world.state().sent.iter().map(|sent| sent.event_id.clone()));
        let (counter, _) = books::read(&self.inspector).await;
        ensure!(counter == distinct.len(), "promise 4: the books count {counter} of the events {distinct:?}");
        distinct.iter().for_each(|_| self.count("events counted once"));
        Ok(())
    }

    /// An event that `destination`'s transform skips makes no other stale there.
    fn has_newer(&self, event: &Event, destination: &str, evidence: &Evidence) -> bool {
        let others = self.scenario.events.iter().filter(|other| !self.is_skipped(&other.id, destination));
        let at = &self.inspector.config.destinations[destination];
        others.filter(|other| event.is_older_than(other, at)).any(|other| evidence.histories.contains_key(&other.id))
    }

    /// A mixed run has no transform.
    fn is_skipped(&self, id: &str, destination: &str) -> bool {
        (id, destination) == (skipper::SKIPPED, "extra") && self.scenario.earlier.is_none()
    }

    fn skips_stale(&self, destination: &str) -> bool {
        self.inspector.config.destinations[destination].stale == Stale::Skip
    }

    async fn check_ending(&self, event: &Event, record: Option<&Record>, evidence: &Evidence) -> Result<()> {
        let (id, history) = (&event.id, &evidence.histories[&event.id]);
        let was_taken = |name: &str| evidence.times_taken(name, id) > 0;
        let may_be_skipped = |name: &str| self.skips_stale(name) && self.has_newer(event, name, evidence);
        let Some(record) = record else {
            let is_finished =
                LASTING.iter().all(|name| was_taken(name) || may_be_skipped(name) || history.dismissed.contains(name));
            let may_be_gone = !history.is_answered || self.scenario.outlasts_retention && is_finished;
            ensure!(may_be_gone, "promise 2: {id} is gone before it was finished and past its retention");
            return Ok(());
        };
        let body = self
            .inspector
            .ops
            .body(&record.body)
            .await
            .with_context(|| format!("promise 2: {id} has lost its body"))?;
        let stored = (record.event.received_at, body);
        ensure!(history.stored.as_ref().is_none_or(|first| *first == stored), "promise 3: {id} is stored anew");
        ensure!(history.bodies.contains(&stored.1), "promise 6: {id} has a body that was never sent");
        let mut copies = evidence.sent.iter().filter(|sent| sent.event_id == *id && sent.deduplication_id.is_none());
        ensure!(copies.all(|sent| sent.body == stored.1), "promise 3: {id} went out with other bytes");
        ensure!(LASTING.iter().all(|name| record.deliveries.contains_key(*name)), "promise 2: {id} lacks a delivery");
        for (name, delivery) in &record.deliveries {
            let is_true = match delivery.state {
                State::Delivered => was_taken(name) && !self.is_skipped(id, name),
                State::Skipped => self.is_skipped(id, name) && !was_taken(name),
                State::Superseded => may_be_skipped(name),
                State::Failed if history.given_up.contains(&name.as_str()) => true,
                State::Dismissed => history.dismissed.contains(&name.as_str()),
                // The first release counts a 429, a crash and a fault of AWS as attempts.
                State::Failed if self.scenario.earlier.is_some() => {
                    delivery.attempts.last().is_some_and(|attempt| attempt.outcome.error.is_some())
                }
                State::Failed => delivery.attempts.last().is_some_and(is_the_destinations_failure),
                State::Pending => Self::waits_for_the_owner(record, name, &self.records().await?),
                State::Erased | State::Ignored => false,
            };
            ensure!(is_true, "promise 2: {id} is wrongly {} at {name}", delivery.state);
            match delivery.state {
                State::Failed => self.count("endings failed"),
                State::Dismissed => self.count("endings dismissed"),
                State::Superseded => self.count("endings superseded"),
                State::Skipped => self.count("endings skipped"),
                _ => {}
            }
            delivery.attempts.iter().filter(|attempt| attempt.spared).for_each(|_| self.count("attempts spared"));
            let is_interrupted = |error: &str| error.starts_with("interrupted");
            if delivery.attempts.iter().any(|attempt| attempt.outcome.error.as_deref().is_some_and(is_interrupted)) {
                self.count("endings after an expired lease");
            }
        }
        Ok(())
    }

    async fn check_failures_are_listed(&self, mut failed: BTreeSet<String>) -> Result<()> {
        let mut listing =
            self.inspector.ops.list(Filter { state: Some(State::Failed), ..Filter::default() }, Direction::OldestFirst);
        while !failed.is_empty() {
            let record = listing.next().await?.with_context(|| format!("promise 2: {failed:?} failed unseen"))?;
            failed.remove(&record.event.id);
        }
        Ok(())
    }

    /// An order entry that outlived its wait would hold up its entity for ever, and a park entry would raise an alarm.
    async fn check_no_entry_is_left(&self) -> Result<()> {
        let records = self.records().await?;
        let deliveries = || records.iter().flat_map(|record| record.deliveries.values());
        let wanted = deliveries().filter(|one| one.in_order || one.parked.is_some()).count()
            + deliveries().filter(|one| one.parked.is_some()).count();
        let is_entry = |item: &&Item| item.contains_key("event") || item["pk"].as_s().is_ok_and(|pk| pk == "parked");
        let entries = self.world.with_items(|all| Vec::from_iter(all.filter(is_entry).map(Key::of))).await;
        ensure!(entries.len() == wanted, "promise 5: {wanted} entries are needed, and there are {entries:?}");
        Ok(())
    }

    fn check_order(&self, evidence: &Evidence) -> Result<()> {
        let event = |id: &str| self.scenario.event(id).unwrap();
        let at = |name: &str| &self.inspector.config.destinations[name];
        let sends = evidence.sent.iter().map(|sent| (&*sent.destination, event(&sent.event_id), sent.stale));
        let commits = evidence.commits.iter();
        let commits =
            commits.flat_map(|(name, lines)| lines.iter().map(move |line| (*name, event(&line.event_id), line.stale)));
        for sequence in [sends.collect::<Vec<_>>(), commits.collect()] {
            for (index, &(name, this, stale)) in sequence.iter().enumerate() {
                let id = &this.id;
                let follows_newer =
                    sequence[..index].iter().any(|(to, other, _)| *to == name && this.is_older_than(other, at(name)));
                ensure!(stale || !follows_newer, "promise 5: {id} reached {name} as current after a newer event");
                ensure!(!stale || self.has_newer(this, name, evidence), "promise 5: {id} is stale with nothing newer");
                ensure!(!stale || !self.skips_stale(name), "promise 5: {id} was not skipped at {name}");
            }
        }
        for Sent { event_id: id, destination: name, alongside, is_beside_other_release, .. } in &evidence.sent {
            // The first release does not know the lease on an event's first attempts.
            let is_doubled = |other: &String| other == id && !is_beside_other_release;
            let overlaps = alongside.iter().any(|it| is_doubled(it) || event(it).shares_entity(event(id), at(name)));
            ensure!(!overlaps, "promise 5: {id} overlapped {alongside:?} at {name}");
            let most = at(name).max_in_flight;
            ensure!(most.is_none_or(|most| alongside.len() < most as usize), "{name} had too many in flight");
        }
        Ok(())
    }
}

/// No storm is long enough for a 429, a crash or a fault of AWS to count.
fn is_the_destinations_failure(Attempt { outcome, .. }: &Attempt) -> bool {
    let is_ours = |error: &String| error.starts_with("interrupted") || error.starts_with("not sent");
    outcome.status != Some(429) && outcome.error.as_ref().is_some_and(|error| !is_ours(error))
}

fn check_exactly_once(event: &Event, record: Option<&Record>, evidence: &Evidence) -> Result<()> {
    for &name in evidence.commits.keys() {
        let forced = if name == Ledger::NAME { evidence.histories[&event.id].forced_commits } else { 0 };
        let (id, commits) = (&event.id, evidence.times_taken(name, &event.id));
        let is_done = record.is_none_or(|record| record.deliveries[name].state == State::Delivered);
        ensure!(
            commits <= usize::from(is_done) + forced,
            "promise 4: {name}'s writes for {id} committed {commits} times"
        );
    }
    Ok(())
}

fn check_webhook_ids(evidence: &Evidence) -> Result<()> {
    let (mut owners, mut ids) = (BTreeMap::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for Sent { event_id: id, destination: name, webhook_id, .. } in &evidence.sent {
        let Some(webhook_id) = webhook_id else { continue };
        ensure!(*owners.entry(webhook_id).or_insert((id, name)) == (id, name), "promise 4: {webhook_id} is shared");
        let used = ids.entry((id, name)).or_default();
        used.insert(webhook_id);
        ensure!(used.len() <= 1 + evidence.histories[id].new_ids, "promise 4: {id} changed its id at {name}");
    }
    Ok(())
}
