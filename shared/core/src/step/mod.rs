//! The delivery rules, as one pure function.
//!
//! [`step`] takes a delivery and an [`Input`], and gives the next delivery with what must happen around its write.
//! It sees the time and chance only as the [`Context`] gives them. A driver must
//!
//! 1. carry out [`Transition::before`], and give up if that fails;
//! 2. store [`Transition::next`] in one transaction with [`Transition::with`], on condition that the record is as it
//!    was read, and otherwise read it again and take the step anew;
//! 3. carry out [`Transition::after`].
//!
//! So an effect that comes before must be safe to repeat, and one that comes after must be safe to lose.

mod edits;
mod finish;
mod input;
mod strict;
mod transition;

pub use edits::{GRACE, MAX_DELAY};
pub use input::{Context, Input, Policy, Wait};
pub use transition::{Effect, Observation, Phase, Refused, Transition, Write};

use crate::delivery::{Delivery, State};
use crate::report::Report;

/// What `input` makes of `delivery`, or why it does not apply.
pub fn step(delivery: &Delivery, input: &Input, cx: &Context<'_>) -> Result<Transition, Refused> {
    use Phase::{Blocked, Done, Held, InFlight, Lapsed, Parked, Ready, Scheduled};

    let (phase, mut to) = (Phase::of(delivery, cx), Transition::from(delivery));
    match (input, phase) {
        (Input::Erase, _) if phase != Done(State::Ignored) => to.erase(cx),
        // There is nothing left to send.
        (Input::Replay { .. }, _) if cx.event.removed.is_some() => return Err(Refused::WrongPhase(phase)),

        // A worker's.
        (Input::Claim { lease, stale }, Ready | Blocked | Parked) => to.claim(lease, *stale),
        (Input::Finish { token, report }, InFlight | Lapsed) if delivery.is_leased_by(token) => to.finish(report, cx),
        (Input::Finish { .. }, _) => return Err(Refused::NotLeaseHolder),
        (Input::LeaseLapsed, Lapsed) => to.finish(&Report::interrupted(), cx),
        (Input::Defer(Wait::Predecessor), Blocked) if delivery.deferrals > 0 && delivery.sweep_at > Some(cx.now) => {
            return Err(Refused::NotDue);
        }
        (Input::Defer(Wait::Predecessor), Parked) => return Err(Refused::NotDue),
        (Input::Defer(wait), Ready | Blocked | Parked) => to.defer(*wait, cx),
        (Input::KeepPlace, Ready) if cx.is_ordered() && !delivery.has_place() => to.next.queued = true,
        (Input::Supersede, Ready | Scheduled | Blocked | Parked) => to.supersede(),
        (Input::Hold, Ready | Scheduled | Blocked | Parked | Lapsed) => to.hold(cx),

        // The sweeper's, and a resume's.
        (Input::Sweep { horizon }, Ready | Scheduled | Blocked | InFlight | Lapsed) => to.sweep(*horizon, phase, cx)?,
        (Input::Release { wake }, Held) => to.release(*wake, cx),
        (Input::ReachFront(lane), Ready | Blocked | Parked) => to.start_and_wake(*lane, cx),
        (Input::HoldAhead, Ready | Scheduled) if !delivery.queued => to.hold_ahead(),
        (Input::HoldAhead, Done(State::Failed)) if !delivery.is_given_up() => to.hold_ahead(),

        // Those of `in_order`.
        (Input::Park, Blocked) if cx.policy.in_order => to.park(cx)?,
        (Input::Await, _) if delivery.has_place() => to.next.awaited = true,
        (Input::TakeOver, _) if delivery.has_place() => to.take_over(phase, cx),
        (Input::HandedOver, _) if delivery.hand_over_at.is_some() => to.handed_over(),
        (Input::GiveWay, _) if (delivery.in_order || phase == Parked) && !cx.policy.in_order => to.give_way(phase, cx),

        // The owner's.
        (Input::Replay { new_id, send_stale }, Done(_)) => to.replay(*new_id, *send_stale, cx),
        (Input::Hasten { send_stale }, Ready | Scheduled | Blocked | Parked) => to.hasten(*send_stale, cx),
        (Input::GiveUp, Ready | Scheduled | Blocked | Parked | Lapsed | Held | Done(State::Failed))
            if !delivery.is_given_up() =>
        {
            to.give_up(cx);
        }
        (Input::Dismiss { only }, Ready | Scheduled | Blocked | Parked | Lapsed | Held | Done(State::Failed))
            if only.is_none_or(|state| state == delivery.state) =>
        {
            to.dismiss(cx);
        }

        (Input::Claim { .. } | Input::Defer(_) | Input::KeepPlace | Input::ReachFront(_), Scheduled) => {
            return Err(Refused::NotDue);
        }
        _ => return Err(Refused::WrongPhase(phase)),
    }
    to.keep_strict_order(delivery, cx);
    to.keep_entries_true(delivery, cx);
    Ok(to)
}
