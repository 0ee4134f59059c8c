//! The faults of a storm: in AWS, in the destinations, and in the processes themselves.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::{Deployment, Run};
use crate::attempts::{Reaction, Sent};
use crate::books;
use crate::faults::{Call, Fate, Fault, INDEX_QUERY, Service};

/// Longer than any lease.
const LONGEST_STALL_MS: u64 = 240_000;

fn up_to(rng: &mut Rng, milliseconds: u64) -> Duration {
    Duration::from_millis(rng.u64(..=milliseconds))
}

impl Run {
    /// Random numbers for one actor, drawn from the seed.
    pub(super) fn rng(&self) -> Rng {
        self.world.state().rng.fork()
    }

    /// Whether something goes wrong now, with `weight` times the scenario's odds.
    pub(super) fn strikes(&self, rng: &mut Rng, weight: u32) -> bool {
        self.notes().is_stormy && rng.u32(..1000) < self.scenario.fault_rate * weight
    }

    pub(super) fn start_storm(self: &Arc<Self>) {
        let (run, mut rng) = (self.clone(), self.rng());
        self.world.on_call(move |call| run.fate(call, &mut rng));
        let (run, mut rng) = (self.clone(), self.rng());
        self.world.on_send(move |sent| {
            run.watch_send(sent);
            let is_poison = run.scenario.event(&sent.event_id).is_some_and(|event| event.is_poison);
            let reaction = if is_poison { Reaction::status(500) } else { run.reaction(&mut rng) };
            run.with_writes(sent, reaction, &mut rng)
        });
    }

    pub(super) fn end_storm(&self) {
        let deployment = Deployment::new(&self.world, &self.scenario, 0);
        let mut notes = self.notes();
        (notes.is_stormy, notes.deployment) = (false, deployment);
    }

    pub(super) fn cure_poison(self: &Arc<Self>) {
        let run = self.clone();
        self.world.on_send(move |sent| {
            run.watch_send(sent);
            Reaction::status(200).body(books::answer(sent))
        });
    }

    /// The books answer with writes whatever their status, and those too can come late, in part or not at all.
    fn with_writes(&self, sent: &Sent, reaction: Reaction, rng: &mut Rng) -> Reaction {
        if sent.destination != books::NAME {
            return reaction;
        }
        let (mut reaction, timeout) =
            (reaction.body(books::answer(sent)), self.deployed().config.destinations[books::NAME].timeout);
        if self.strikes(rng, 2) {
            match rng.u8(..3) {
                0 => reaction.is_cut_off = true,
                1 => reaction.body.truncate(rng.usize(1..reaction.body.len())),
                _ => reaction.body_delay = up_to(rng, 60_000),
            }
            self.count(if reaction.body_delay.is_zero() { "writes cut off" } else { "writes that came slowly" });
        }
        if reaction.delay + reaction.body_delay > timeout {
            self.count("writes that came too late");
        }
        reaction
    }

    fn fate(&self, call: &Call, rng: &mut Rng) -> Fate {
        let mut fate = Fate { before: up_to(rng, 20), after: up_to(rng, 20), fault: None };
        self.count("calls to AWS");
        if call.service == Service::Table && self.scenario.outage.contains(&self.world.age()) && self.notes().is_stormy
        {
            self.count("calls in an outage");
            let (hang, fault) = (up_to(rng, 9000), rng.choice([Fault::Refused, Fault::Throttled]));
            return Fate { before: hang * u32::from(rng.bool()), fault, ..fate };
        }
        // The write that ends an attempt is where a stall does the most harm.
        let is_commit = call.operation == "TransactWriteItems";
        if is_commit && self.strikes(rng, 2) {
            self.count("transactions seen item by item");
            return Fate { fault: Some(Fault::OneByOne(up_to(rng, 600))), ..fate };
        }
        if !self.strikes(rng, if is_commit { 3 } else { 1 }) {
            return fate;
        }
        let stall = up_to(rng, LONGEST_STALL_MS);
        let (what, fault) = match rng.u8(..10) {
            0..=2 => ("calls refused", Fault::Refused),
            3..=4 => ("replies lost", Fault::ReplyLost),
            5 => ("calls that landed late", Fault::LandsAfter(stall / rng.choice([1, 1000]).unwrap())),
            _ if call.request.contains(INDEX_QUERY) => ("stale index reads", Fault::StaleIndex),
            6..=7 if is_commit || matches!(&*call.operation, "PutItem" | "DeleteItem") => {
                ("transaction conflicts", Fault::Conflict)
            }
            _ => {
                *if rng.bool() { &mut fate.before } else { &mut fate.after } = stall;
                self.count("stalls");
                return fate;
            }
        };
        self.count(what);
        Fate { fault: Some(fault), ..fate }
    }

    fn reaction(&self, rng: &mut Rng) -> Reaction {
        self.count("attempts");
        let usual = up_to(rng, 400);
        if !self.strikes(rng, 2) {
            return Reaction::status(200).after(usual);
        }
        self.count("destination faults");
        match rng.u8(..12) {
            0..=2 => Reaction::status(500).after(usual),
            3..=4 => Reaction { takes: rng.bool(), ..Reaction::default() }.after(usual),
            5..=8 => Reaction::status(200).after(up_to(rng, 60_000)),
            9 => Reaction::status(429).header("retry-after", rng.choice(["2", "100", "4000"]).unwrap()),
            10 => Reaction::status(307),
            _ => Reaction::status(410).after(usual),
        }
    }

    /// Runs `work` in a process that may be killed at any point of it.
    pub(super) async fn mortal<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut rng = self.rng();
        if !self.strikes(&mut rng, 2) {
            return Some(work.await);
        }
        let longest = rng.choice([60, 400, 2000]).unwrap();
        let result = tokio::time::timeout(up_to(&mut rng, longest), work).await.ok();
        if result.is_none() {
            self.count("crashes");
        }
        result
    }
}
