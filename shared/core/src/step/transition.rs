//! What a step gives.

use super::input::Context;
use crate::Time;
use crate::delivery::{Delivery, Lane, State};
use crate::health::HealthInput;

/// Where a delivery is. It is derived from the stored fields, and never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// A worker may claim it.
    Ready,
    /// It waits for a time: a retry, a rate slot, or the end of a 429.
    Scheduled,
    /// It waits in its entity's order queue, where only the front has a message. A worker may claim the front.
    Blocked,
    /// The same, behind one that will wake it. It costs nothing meanwhile.
    Parked,
    /// A worker has it.
    InFlight,
    /// The lease of its worker has run out.
    Lapsed,
    /// It waits for its destination to be resumed, and costs nothing meanwhile.
    Held,
    /// It has ended.
    Done(State),
}

impl Phase {
    /// The phase that `delivery` is in.
    pub fn of(delivery: &Delivery, cx: &Context<'_>) -> Self {
        match (&delivery.lease, delivery.next_at) {
            _ if delivery.state != State::Pending => Self::Done(delivery.state),
            _ if delivery.held => Self::Held,
            _ if delivery.parked.is_some() => Self::Parked,
            (Some(lease), _) if lease.is_live(cx.now, cx.lease_epoch) => Self::InFlight,
            (Some(_), _) => Self::Lapsed,
            (None, Some(at)) if at > cx.now => Self::Scheduled,
            (None, None) if delivery.queued && cx.is_ordered() => Self::Blocked,
            (None, _) => Self::Ready,
        }
    }
}

/// The result of a step.
#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    /// The delivery afterwards.
    pub next: Delivery,
    /// What must be done before it is stored.
    pub before: Vec<Effect>,
    /// What is stored in the same transaction.
    pub with: Vec<Write>,
    /// What is done once it is stored.
    pub after: Vec<Effect>,
}

/// A change to the entries by which a delivery is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// Lists it among its destination's held deliveries.
    PutHold,
    /// Takes it off that list.
    DeleteHold,
    /// Puts it in its entity's order queue.
    PutOrderEntry,
    /// Takes it out of that queue.
    DeleteOrderEntry,
    /// Lists it among the parked deliveries, since this time.
    PutParkEntry(Time),
    /// Takes it off that list.
    DeleteParkEntry(Time),
}

/// Something that a step causes outside its record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Sends a message for the delivery.
    Wake {
        /// When it is to arrive.
        at: Time,
        /// The queue to send it on.
        lane: Lane,
    },
    /// Wakes the front of the entity's order queue. A worker needs none, since it goes on to the front itself.
    WakeNext,
    /// Has the first of the order queue that the delivery has left take over. If this is lost, the sweeper does it.
    HandOver,
    /// Tells the destination's health.
    Health(HealthInput),
    /// Logs and measures.
    Observe(Observation),
}

/// What is worth a line in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observation {
    /// An attempt has ended, and is the delivery's last.
    AttemptEnded,
    /// It is held.
    Held,
    /// It was skipped as stale.
    Superseded,
}

/// Why an input does not apply. Nothing changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refused {
    /// Its time has not come.
    NotDue,
    /// Another worker has ended the attempt.
    NotLeaseHolder,
    /// The input means nothing in this phase.
    WrongPhase(Phase),
}

impl From<&Delivery> for Transition {
    fn from(delivery: &Delivery) -> Self {
        Self { next: delivery.clone(), before: Vec::new(), with: Vec::new(), after: Vec::new() }
    }
}

impl Transition {
    /// Adds the writes that follow from how the delivery differs from what it `was`.
    pub(super) fn keep_entries_true(&mut self, was: &Delivery, cx: &Context<'_>) {
        if self.next.held != was.held {
            self.with.push(if self.next.held { Write::PutHold } else { Write::DeleteHold });
        }
        if self.next.has_place() != was.has_place() && cx.is_ordered() {
            self.with.push(if self.next.has_place() { Write::PutOrderEntry } else { Write::DeleteOrderEntry });
        }
        if self.next.parked != was.parked {
            self.with.extend(was.parked.map(Write::DeleteParkEntry).or(self.next.parked.map(Write::PutParkEntry)));
        }
    }
}
