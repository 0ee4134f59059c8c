//! What a step is given.

use std::time::Duration;

use crate::Time;
use crate::delivery::{Lane, Lease, State};
use crate::event::Event;
use crate::report::Report;

/// Something that happens to a delivery.
#[derive(Clone, Debug)]
pub enum Input {
    /// A worker begins an attempt.
    Claim {
        /// Keeps other workers out.
        lease: Lease,
        /// Whether a newer event of its entity has been claimed.
        stale: bool,
    },
    /// The worker that holds the lease ends its attempt.
    Finish {
        /// The lease's token.
        token: String,
        /// How the attempt went.
        report: Report,
    },
    /// A worker finds that the one before it has died.
    LeaseLapsed,
    /// A worker puts it off. This is no attempt.
    Defer(Wait),
    /// A worker is about to wait, and the entity's newer events must stay behind it.
    KeepPlace,
    /// It is stale, and its destination skips those.
    Supersede,
    /// Its destination is stopped, paused or no longer configured.
    Hold,
    /// The sweeper looks at it.
    Sweep {
        /// It counts as overdue if the sweeper's time for it is no later.
        horizon: Time,
    },
    /// Its destination takes deliveries again.
    Release {
        /// The lane for its message. With none it gets no message, and waits in its order queue.
        wake: Option<Lane>,
    },
    /// It has come to the front of its order queue, and gets a message on this lane.
    ReachFront(Lane),
    /// The sweeper leaves it with no due time, since an awaited one is ahead of it.
    Park,
    /// Another is about to be parked behind it.
    Await,
    /// An awaited one has left its order queue, and it is now the first.
    TakeOver,
    /// It has left its order queue, and the first one there has taken over.
    HandedOver,
    /// Its destination no longer has `in_order`, and the others are not to wait for it.
    GiveWay,
    /// A resume gives it a place ahead of its entity's held events, with a new retry schedule if it has failed.
    HoldAhead,
    /// The owner starts it again, with a whole retry schedule.
    Replay {
        /// Whether it gets a new `webhook-id`.
        new_id: bool,
        /// Whether it is sent even where stale events are skipped.
        send_stale: bool,
    },
    /// The owner cuts its wait short. It keeps its count of attempts.
    Hasten {
        /// As in a replay.
        send_stale: bool,
    },
    /// The owner fails it.
    GiveUp,
    /// The owner ends it unsent.
    Dismiss {
        /// The state that it must be in, if the owner has named one.
        only: Option<State>,
    },
    /// Its event's contents are being removed. That ends it, even in the middle of an attempt.
    Erase,
}

/// What a delivery that is due waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// The slot that the rate limit has reserved for it.
    RateSlot(Time),
    /// Room at a destination that has none before this time.
    Busy(Time),
    /// A worker on the slow lane.
    SlowLane,
    /// An older event of its entity, whose worker then goes on to it.
    Predecessor,
    /// Older events of its entity that may still come before this time.
    Settle(Time),
}

/// Everything else that a step depends on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The time.
    pub now: Time,
    /// Any random number, for jitter.
    pub roll: u64,
    /// Leases that began before this are dead, whatever their end.
    pub lease_epoch: Time,
    /// The delivery's event.
    pub event: &'a Event,
    /// Its destination's name.
    pub destination: &'a str,
    /// Its destination's settings.
    pub policy: Policy<'a>,
}

/// The settings of a destination that the rules read. One that is no longer configured has the default.
#[derive(Clone, Copy, Default)]
pub struct Policy<'a> {
    /// The wait before each retry.
    pub retry: &'a [Duration],
    /// The milliseconds between rate slots, or 0 with no rate.
    pub slot_ms: u64,
    /// Whether an entity's later events wait until an earlier one is delivered or dismissed.
    pub in_order: bool,
}

impl Context<'_> {
    pub(super) fn is_ordered(&self) -> bool {
        self.event.order.at(self.destination).is_some()
    }
}
