//! Taking an event's contents out of its record: for good, or for one reader.

use super::{Body, Conflicts, Record};
use crate::delivery::State;
use crate::event::{Absence, Removal};

impl Record {
    /// Whether nothing of it waits for an attempt or for the owner.
    pub fn is_finished(&self) -> bool {
        !matches!(self.state(), State::Pending | State::Failed) && !self.is_conflict()
    }

    /// Takes out what came with the event. Each delivery must then take the step that does the same for it.
    pub fn remove_contents(&mut self, removal: Removal) {
        self.take_out(removal.why);
        self.unknown = None;
        let event = &mut self.event;
        event.redacted = None;
        if removal.why == Absence::Erased {
            event.keys.clear();
            event.occurred_at = None;
            event.sequence = None;
            event.order.iter_mut().for_each(|key| key.written = None);
            self.conflicts = Conflicts::default();
            self.unplanned = None;
            self.signed = None;
            self.entered.clear();
        }
        event.removed = Some(removal);
    }

    /// Makes it what a reader gets who may see no bodies. It must not be stored afterwards.
    pub fn conceal(&mut self) {
        if self.event.removed.is_none() {
            self.take_out(Absence::Hidden);
            let attempts = self.deliveries.0.values_mut().flat_map(|delivery| &mut delivery.attempts);
            attempts.for_each(|attempt| attempt.outcome.remove_texts());
        }
    }

    fn take_out(&mut self, why: Absence) {
        self.body = Body::Absent(why);
        self.event.headers.clear();
        self.event.query = None;
        // A filter's reason quotes the value that it met.
        self.reasons.values_mut().for_each(|reason| *reason = "its filters did not match".into());
    }
}
