//! The rules of `in_order`.
//!
//! A delivery keeps its order entry until it is finished, so the others may wait for days. They are therefore *parked*:
//! they have no message and no due time. None is stranded, since each has an *awaited* delivery ahead of it. When that
//! one leaves the queue it gets a due time, which it keeps until the queue's first has taken over and is awaited in turn.

use std::time::Duration;

use super::input::Context;
use super::{Effect, Phase, Refused, Transition};
use crate::delivery::{Delivery, State};

/// How long whoever takes a delivery out of its queue has to hand over, before the sweeper does.
const HAND_OVER_TIME: Duration = Duration::from_secs(30);

impl Transition {
    /// Only once it is overdue, so that a [`take_over`](Self::take_over) since it was read always shows as a change.
    pub(super) fn park(&mut self, cx: &Context<'_>) -> Result<(), Refused> {
        self.next.sweep_at.take_if(|due| *due <= cx.now).ok_or(Refused::NotDue)?;
        self.next.parked = Some(cx.now);
        Ok(())
    }

    /// It gets no message, since whoever hands over goes on to it.
    pub(super) fn take_over(&mut self, phase: Phase, cx: &Context<'_>) {
        self.next.awaited = true;
        if matches!(phase, Phase::Blocked | Phase::Parked) {
            self.next.deferrals = 0;
            self.block(cx);
        }
    }

    pub(super) fn handed_over(&mut self) {
        self.next.awaited = false;
        self.next.hand_over_at = None;
    }

    /// [`keep_strict_order`](Self::keep_strict_order) does the rest.
    pub(super) fn give_way(&mut self, phase: Phase, cx: &Context<'_>) {
        if phase == Phase::Parked {
            self.start(cx);
        }
    }

    /// Makes the fields of `in_order` follow from the step that was taken on what it `was`.
    pub(super) fn keep_strict_order(&mut self, was: &Delivery, cx: &Context<'_>) {
        let next = &mut self.next;
        let is_unfinished = matches!(next.state, State::Pending | State::Failed);
        next.in_order = cx.policy.in_order && cx.is_ordered() && is_unfinished;
        next.parked.take_if(|_| next.sweep_at.is_some());
        if next.has_place() {
            next.hand_over_at = None;
        } else if next.awaited && was.has_place() {
            next.hand_over_at = Some(cx.now + HAND_OVER_TIME);
            // Taking over would put off one that had just been woken.
            let wake = self.after.iter().position(|effect| *effect == Effect::WakeNext);
            self.after.insert(wake.unwrap_or(self.after.len()), Effect::HandOver);
        }
    }
}
