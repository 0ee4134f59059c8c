//! Carries out what [`step`](landfall_core::step) decides. Every change to a delivery goes through here.

mod queues;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail};
use landfall_config::{Config, DRILL};
use landfall_core::delivery::{Attempt, Delivery, Lane, State};
use landfall_core::event::{Event, Removal};
use landfall_core::metric::Metric;
use landfall_core::order::OrderKeys;
use landfall_core::record::{Plan, Record};
use landfall_core::step::{Context, Effect, Input, Observation, Phase, Policy, Transition, Write, step};
use landfall_core::{EventKey, Time};

use crate::Services;
use crate::health::HealthStore;
use crate::ports::{Meter, Queue, Wakeup};
use crate::store::port::ItemWrite;
use crate::store::{MAX_ROUNDS, Replaced, Store};

/// Claims by destination, each with the delivery that it leads to.
pub(crate) type FirstClaims = Mutex<BTreeMap<String, (Input, Delivery)>>;

/// Steps to take on one record, and to store in one write.
#[derive(Default)]
pub(crate) struct Change<'a> {
    /// Each with its destination. One that is refused does not stop the others.
    pub inputs: &'a [(&'a str, Input)],
    /// Whether an input lapses if another writer changes its delivery first, since it was chosen for what was read.
    pub is_for_what_was_read: bool,
    /// The destinations of a new event. They are stored with its first change, which saves a write.
    pub plan: Option<&'a Plan>,
    /// The claims that were made under a new event's own lease. They are stored with its plan, or never.
    pub first_claims: Option<&'a FirstClaims>,
    /// The keys for the destinations that an input gives their first delivery.
    pub order: Option<&'a OrderKeys>,
    /// What a sink has returned to be committed with the result.
    pub alongside: &'a [ItemWrite],
}

/// The steps that were stored, each with its destination.
pub(crate) type Steps<'a> = Vec<(&'a str, Transition)>;

/// What a [`Change`] has come to.
pub(crate) struct Committed<'a> {
    pub steps: Steps<'a>,
    /// How many messages went ahead of the write, also for steps that then lapsed.
    pub messages: usize,
}

fn entries<'a>(steps: &Steps<'a>) -> Vec<(&'a str, Write)> {
    steps.iter().flat_map(|(name, step)| step.with.iter().map(|write| (*name, *write))).collect()
}

pub(crate) struct Driver {
    config: Arc<Config>,
    queue: Arc<dyn Queue>,
    meter: Arc<dyn Meter>,
    pub store: Arc<Store>,
    pub health: HealthStore,
}

impl Driver {
    pub fn new(services: &Services) -> Self {
        let Services { config, store, queue, meter, .. } = services.clone();
        Self { config, queue, meter, health: HealthStore::new(store.clone()), store }
    }

    /// Takes one step with all its effects, and says whether it applied.
    pub async fn apply(&self, record: &mut Record, destination: &str, input: Input) -> Result<bool> {
        let inputs = &[(destination, input)];
        Ok(!self.apply_all(record, &Change { inputs, ..Change::default() }).await?.steps.is_empty())
    }

    /// [Commits](Driver::commit) `change` and [follows it up](Driver::follow_up).
    pub async fn apply_all<'a>(&self, record: &mut Record, change: &Change<'a>) -> Result<Committed<'a>> {
        let committed = self.commit(record, change).await?;
        self.follow_up(&record.key, &record.event, &committed.steps).await?;
        Ok(committed)
    }

    /// Whether `input` would apply.
    pub fn allows(&self, record: &Record, destination: &str, input: &Input) -> bool {
        record.deliveries.preview(destination, input, &self.context(&record.event, destination)).is_ok()
    }

    /// The phase of one of `record`'s deliveries.
    pub fn phase(&self, record: &Record, destination: &str) -> Option<Phase> {
        Some(Phase::of(record.deliveries.get(destination)?, &self.context(&record.event, destination)))
    }

    /// Takes the steps on the latest state of `record` and stores the result. After a lost reply they may meet their
    /// own earlier result, and be refused.
    pub async fn commit<'a>(&self, record: &mut Record, change: &Change<'a>) -> Result<Committed<'a>> {
        let read = change.is_for_what_was_read.then(|| record.deliveries.clone());
        let (mut prepared, mut messages) = (BTreeSet::new(), 0);
        for round in 0..MAX_ROUNDS {
            let mut next = record.clone();
            let has_claims = change.plan.is_some_and(|plan| next.plan(plan)) && self.add_claims(&mut next, change);
            let mut steps = Steps::new();
            for (name, input) in change.inputs {
                let own = change.order.and_then(|keys| keys.by_destination.get(*name));
                if let Some(own) = own.filter(|_| !next.deliveries.contains_key(*name)) {
                    next.event.order.by_destination.insert((*name).into(), own.clone());
                }
                if read.as_ref().is_none_or(|read| read.get(*name) == record.deliveries.get(*name))
                    && let Ok(step) = next.deliveries.apply(name, input, &self.context(&next.event, name))
                {
                    steps.push((*name, step));
                }
            }
            // Once for each destination, or every lost race would add to a backlog.
            for (name, step) in &steps {
                if !step.before.is_empty() && prepared.insert(*name) {
                    self.run_before(&record.key, name, step).await?;
                    messages += step.before.iter().filter(|effect| matches!(effect, Effect::Wake { .. })).count();
                }
            }
            if steps.is_empty() && !has_claims || next.deliveries == record.deliveries {
                return Ok(Committed { steps, messages });
            }
            match self.store.replace(record, next, change.alongside, &entries(&steps), round).await? {
                Replaced::Done => return Ok(Committed { steps, messages }),
                Replaced::Gone => return Ok(Committed { steps: Steps::new(), messages }),
                Replaced::Beaten => {}
            }
        }
        bail!("too many writers are changing {}", record.key.as_str())
    }

    /// Says whether there were any. Each has been [previewed](Driver::preview), so it has no effects and no entries.
    fn add_claims(&self, record: &mut Record, change: &Change<'_>) -> bool {
        let Some(claims) = change.first_claims else { return false };
        let claims = claims.lock().unwrap_or_else(PoisonError::into_inner);
        for (name, (claim, _)) in claims.iter() {
            _ = record.deliveries.apply(name, claim, &self.context(&record.event, name));
        }
        !claims.is_empty()
    }

    /// What `input` would make of a `delivery` that is not stored yet. None if it would do anything more, as a claim
    /// does that enters an order queue.
    pub fn preview(&self, event: &Event, destination: &str, delivery: &Delivery, input: &Input) -> Option<Delivery> {
        let step = step(delivery, input, &self.context(event, destination)).ok()?;
        (step.before.is_empty() && step.with.is_empty() && step.after.is_empty()).then_some(step.next)
    }

    /// Removes `record`'s contents and ends its unfinished deliveries, if its latest state `allows`. Says whether it did.
    pub async fn remove_contents(
        &self,
        record: &mut Record,
        removal: &Removal,
        allows: impl Fn(&Record) -> bool,
    ) -> Result<bool> {
        for round in 0..MAX_ROUNDS {
            if !allows(record) {
                return Ok(false);
            }
            let (mut next, names) = (record.clone(), Vec::from_iter(record.deliveries.keys().cloned()));
            next.remove_contents(removal.clone());
            let mut steps = Steps::new();
            for name in &names {
                let step = next.deliveries.apply(name, &Input::Erase, &self.context(&next.event, name));
                steps.extend(step.map(|step| (name.as_str(), step)));
            }
            match self.store.replace(record, next, &[], &entries(&steps), round).await? {
                Replaced::Done => return self.follow_up(&record.key, &record.event, &steps).await.map(|()| true),
                Replaced::Gone => return Ok(false),
                Replaced::Beaten => {}
            }
        }
        bail!("too many writers are changing {}", record.key.as_str())
    }

    /// Carries out the effects that come after the write of `steps`.
    pub async fn follow_up(&self, key: &EventKey, event: &Event, steps: &Steps<'_>) -> Result<()> {
        for (name, step) in steps {
            for effect in &step.after {
                match effect {
                    Effect::Wake { at, lane } => self.queue.enqueue(&self.wakeup(key, name, *at, *lane)).await,
                    Effect::WakeNext => self.wake_front(name, event.order.at(name)).await?,
                    Effect::HandOver => self.hand_over(key, name).await?,
                    Effect::Health(input) => self.health.observe(name, input).await?,
                    Effect::Observe(Observation::AttemptEnded) => self.observe_attempt(event, name, &step.next),
                    Effect::Observe(Observation::Held) => tracing::info!("held"),
                    Effect::Observe(Observation::Superseded) => tracing::info!("superseded"),
                }
            }
        }
        Ok(())
    }

    /// Unlike those that come after, these must succeed.
    async fn run_before(&self, key: &EventKey, destination: &str, step: &Transition) -> Result<()> {
        for effect in &step.before {
            match effect {
                Effect::Wake { at, lane } => self.queue.send(&self.wakeup(key, destination, *at, *lane)).await?,
                Effect::Health(input) => self.health.observe(destination, input).await?,
                Effect::WakeNext | Effect::HandOver | Effect::Observe(_) => bail!("{effect:?} is not safe to repeat"),
            }
        }
        Ok(())
    }

    /// The end of `event`'s wait at `destination`, if it has to settle there.
    fn settled_at(&self, event: &Event, destination: &str) -> Option<Time> {
        let settle = self.config.destinations.get(destination)?.settle?;
        event.order.at(destination).map(|_| event.received_at + settle)
    }

    /// The same, while that is still to come.
    pub fn settles_until(&self, event: &Event, destination: &str) -> Option<Time> {
        self.settled_at(event, destination).filter(|at| *at > self.store.now())
    }

    pub fn policy(&self, destination: &str) -> Policy<'_> {
        self.config.destination(destination).map_or_else(Policy::default, |destination| Policy {
            retry: &destination.retry,
            slot_ms: destination.rate.map_or(0, |rate| rate.interval.as_millis() as u64),
            in_order: destination.in_order,
        })
    }

    fn context<'a>(&'a self, event: &'a Event, destination: &'a str) -> Context<'a> {
        let store = &self.store;
        Context {
            now: store.now(),
            roll: store.rng.roll(),
            lease_epoch: store.lease_epoch(),
            event,
            destination,
            policy: self.policy(destination),
        }
    }

    fn wakeup(&self, key: &EventKey, destination: &str, at: Time, lane: Lane) -> Wakeup {
        Wakeup { delay: at.since(self.store.now()), ..Wakeup::of_delivery(key, destination, lane) }
    }

    fn observe_attempt(&self, event: &Event, destination: &str, delivery: &Delivery) {
        let Some(Attempt { stale, spared, outcome, .. }) = delivery.attempts.last() else { return };
        let what = if delivery.state == State::Pending { "retrying" } else { delivery.state.name() };
        tracing::info!(
            attempt = delivery.tries + u32::from(*spared),
            stale = stale.then_some(true),
            status = outcome.status,
            duration_ms = outcome.duration_ms,
            error = outcome.error,
            reason = outcome.skipped,
            // On a stack it stays with the attempt, and so goes when the event does.
            log = (self.store.is_alone() && !outcome.log.is_empty()).then(|| outcome.log.join("\n")),
            next_at = delivery.next_at.map(tracing::field::display),
            "{what}"
        );
        if event.is_probe() || destination == DRILL || delivery.state == State::Skipped {
            return;
        }
        let mut readings = vec![(Metric::AttemptSucceeded, (delivery.state == State::Delivered).into())];
        match delivery.state {
            // The wait for a replay, or to settle, was the owner's choice.
            State::Delivered if delivery.cycle == 0 => {
                let due = self.settled_at(event, destination).or(event.spilled_at).unwrap_or(event.received_at);
                readings.push((Metric::DeliveryLatency, self.store.now().since(due).as_secs_f64()));
            }
            State::Failed => readings.push((Metric::FailedDeliveries, 1.0)),
            _ => {}
        }
        self.meter.record(None, &readings);
    }
}
