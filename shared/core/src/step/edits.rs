//! What each input does, once [`step`](super::step) has found that it applies.

use std::time::Duration;

use super::input::Context;
use super::{Effect, Observation, Phase, Refused, Transition, Wait};
use crate::Time;
use crate::delivery::{Attempt, Delivery, Lane, Lease, Outcome, State};
use crate::report::{Report, snippet};

/// The longest delay that SQS gives a message.
pub const MAX_DELAY: Duration = Duration::from_secs(900);
/// How long a message has before the sweeper sends another. Also how early the sweeper, which runs each minute,
/// queues a long wait.
pub const GRACE: Duration = Duration::from_secs(120);
/// The least that a message is given, where that saves moving the due time.
/// A new event's then serves for its first retry, even after the default timeout.
const LEAST_GRACE: Duration = Duration::from_secs(5);
/// When the sweeper first looks at one that is blocked. This doubles each time.
const FIRST_LOOK: Duration = Duration::from_secs(60);
/// The span over which those that find their destination busy come back. This doubles each time.
const FIRST_SPREAD: Duration = Duration::from_secs(1);
const KEPT_ATTEMPTS: usize = 20;

impl Transition {
    pub(super) fn claim(&mut self, lease: &Lease, stale: bool) {
        let next = &mut self.next;
        next.tries += 1;
        next.lease = Some(lease.clone());
        next.queued = false;
        next.settling = false;
        next.next_at = None;
        next.reservations = 0;
        next.deferrals = 0;
        let due = next.sweep_at.unwrap_or(lease.until);
        next.sweep_at = Some(if due <= lease.since + GRACE { due } else { due.min(lease.until) });
        next.attempts.drain(..next.attempts.len().saturating_sub(KEPT_ATTEMPTS - 1));
        next.attempts.push(Attempt { at: lease.since, stale, spared: false, outcome: Outcome::default() });
    }

    pub(super) fn defer(&mut self, wait: Wait, cx: &Context<'_>) {
        let next = &mut self.next;
        next.settling = matches!(wait, Wait::Settle(_));
        let at = match wait {
            Wait::Predecessor => return self.block(cx),
            Wait::SlowLane => cx.now,
            Wait::Settle(at) => at,
            Wait::RateSlot(slot) => {
                next.reservations += 1;
                next.slot_ms = cx.policy.slot_ms;
                slot
            }
            Wait::Busy(earliest) => {
                let spread = FIRST_SPREAD * (1 << next.deferrals.min(6));
                next.reservations = 0;
                next.deferrals = next.deferrals.saturating_add(1);
                earliest + Duration::from_millis(cx.roll % (spread.as_millis() as u64 + 1))
            }
        };
        // Every event waits to settle, which says nothing of its destination's speed.
        if !next.settling {
            next.lane = Lane::Slow;
        }
        next.queued = true;
        self.schedule(at, cx);
    }

    pub(super) fn supersede(&mut self) {
        self.reset(State::Superseded);
        self.after.push(Effect::Observe(Observation::Superseded));
    }

    pub(super) fn hold(&mut self, cx: &Context<'_>) {
        self.end_lapsed_attempt();
        // Whoever tests a destination is waiting for the result.
        if cx.event.is_probe() {
            return self.reset(State::Failed);
        }
        self.mark_held();
        self.after.push(Effect::Observe(Observation::Held));
    }

    /// The message goes first, so that a crash before the write only repeats it.
    pub(super) fn sweep(&mut self, horizon: Time, phase: Phase, cx: &Context<'_>) -> Result<(), Refused> {
        let due = self.next.sweep_at.filter(|due| *due <= horizon).ok_or(Refused::NotDue)?;
        let again = match &self.next.lease {
            Some(lease) if phase == Phase::InFlight => lease.until,
            _ => {
                let at = self.next.next_at.map_or(cx.now, |at| at.max(cx.now));
                if at.since(cx.now) > MAX_DELAY {
                    return Err(Refused::NotDue);
                }
                self.before.push(Effect::Wake { at, lane: self.next.lane });
                at + GRACE
            }
        };
        // A due time that is still to come will serve.
        if due <= cx.now {
            self.next.sweep_at = Some(again);
        }
        Ok(())
    }

    pub(super) fn release(&mut self, wake: Option<Lane>, cx: &Context<'_>) {
        match wake {
            Some(lane) => {
                self.start_and_wake(lane, cx);
                self.next.lane = lane;
            }
            None => {
                self.start(cx);
                self.block(cx);
            }
        }
    }

    pub(super) fn start_and_wake(&mut self, lane: Lane, cx: &Context<'_>) {
        self.start(cx);
        self.after.push(Effect::Wake { at: cx.now, lane });
    }

    pub(super) fn hold_ahead(&mut self) {
        if self.next.state == State::Failed {
            self.begin_cycle();
        }
        self.mark_held();
    }

    pub(super) fn replay(&mut self, new_id: bool, send_stale: bool, cx: &Context<'_>) {
        // A destination that never had the event has seen no id for it.
        self.next.generation += u32::from(new_id && self.next.state != State::Ignored);
        self.begin_cycle();
        self.hasten(send_stale, cx);
    }

    pub(super) fn hasten(&mut self, send_stale: bool, cx: &Context<'_>) {
        self.next.sends_stale |= send_stale;
        self.start_and_wake(Lane::Slow, cx);
    }

    pub(super) fn give_up(&mut self, cx: &Context<'_>) {
        self.end_by_hand(State::Failed, cx);
        self.next.given_up = true;
    }

    pub(super) fn dismiss(&mut self, cx: &Context<'_>) {
        self.end_by_hand(State::Dismissed, cx);
    }

    pub(super) fn erase(&mut self, cx: &Context<'_>) {
        if matches!(self.next.state, State::Pending | State::Failed) {
            self.end_by_hand(State::Erased, cx);
        }
        self.next.attempts.iter_mut().for_each(|attempt| attempt.outcome.remove_texts());
    }

    fn end_by_hand(&mut self, state: State, cx: &Context<'_>) {
        self.end_lapsed_attempt();
        self.reset(state);
        self.after.extend(cx.is_ordered().then_some(Effect::WakeNext));
    }

    /// A short wait rides on a message, with the sweeper behind it. A long one is the sweeper's.
    pub(super) fn schedule(&mut self, at: Time, cx: &Context<'_>) {
        self.next.next_at = Some(at);
        if at.since(cx.now) > MAX_DELAY {
            self.next.sweep_at = Some(at - GRACE);
            return;
        }
        // Each move costs two writes to the index, so a due time that will serve stays.
        let serving = self.next.sweep_at.filter(|due| (at + LEAST_GRACE..=at + GRACE).contains(due));
        self.next.sweep_at = Some(serving.unwrap_or(at + GRACE));
        self.after.push(Effect::Wake { at, lane: self.next.lane });
    }

    /// Leaves it in its order queue, with no message.
    pub(super) fn block(&mut self, cx: &Context<'_>) {
        let next = &mut self.next;
        next.sweep_at = Some(cx.now + MAX_DELAY.min(FIRST_LOOK * (1 << next.deferrals.min(4))));
        next.deferrals = next.deferrals.saturating_add(1);
        next.queued = true;
        next.next_at = None;
        next.reservations = 0;
    }

    /// Makes it overdue at once, since the command that starts it may have no queue to send on.
    /// It may be one of a great many, so it stays out of new events' way.
    pub(super) fn start(&mut self, cx: &Context<'_>) {
        self.reset(State::Pending);
        self.next.sweep_at = Some(cx.now);
        self.next.queued = true;
        self.next.lane = Lane::Slow;
    }

    pub(super) fn mark_held(&mut self) {
        self.reset(State::Pending);
        self.next.held = true;
        self.next.queued = true;
    }

    /// Gives it a whole retry schedule again.
    fn begin_cycle(&mut self) {
        let next = &mut self.next;
        next.cycle += 1;
        next.tries = 0;
        next.spared = 0;
        next.interruptions = 0;
        next.sends_stale = false;
    }

    /// Keeps its history, its counts and what it owes to others, and forgets whatever it was waiting for.
    pub(super) fn reset(&mut self, state: State) {
        let was = std::mem::take(&mut self.next);
        self.next = Delivery {
            state,
            tries: was.tries,
            spared: was.spared,
            interruptions: was.interruptions,
            cycle: was.cycle,
            generation: was.generation,
            sends_stale: was.sends_stale,
            undecided: was.undecided,
            awaited: was.awaited,
            hand_over_at: was.hand_over_at,
            attempts: was.attempts,
            ..Delivery::default()
        };
    }

    pub(super) fn end_attempt(&mut self, outcome: &Outcome) {
        self.next.lease = None;
        // Every write is billed on the whole record, so only the latest failure keeps a long response.
        if outcome.error.is_some() && outcome.response.is_some() {
            let earlier = self.next.attempts.iter_mut().filter_map(|attempt| attempt.outcome.response.as_mut());
            earlier.for_each(|response| *response = snippet(response));
        }
        if let Some(attempt) = self.next.attempts.last_mut() {
            attempt.outcome = outcome.clone();
        }
    }

    fn end_lapsed_attempt(&mut self) {
        if self.next.lease.is_some() {
            self.end_attempt(&Report::interrupted().outcome);
            self.spare_attempt();
        }
    }

    /// Takes the attempt that has just ended out of the count.
    pub(super) fn spare_attempt(&mut self) {
        self.next.tries = self.next.tries.saturating_sub(1);
        if let Some(attempt) = self.next.attempts.last_mut() {
            attempt.spared = true;
        }
    }
}
