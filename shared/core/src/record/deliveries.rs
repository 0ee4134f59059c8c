//! An event's deliveries, which anything may read and only [`step`] changes.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::delivery::{Attempt, Delivery, Outcome, State};
use crate::step::{Context, Input, Refused, Transition, step};

/// The most that the logs of all an event's deliveries take of its item's 400 KB.
const LOG_BYTES: usize = 128 * 1024;

/// An event's deliveries, by destination.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deliveries(pub(super) BTreeMap<String, Delivery>);

impl Deliveries {
    /// What `input` would do to the delivery to `destination`. Where there is none, the event is ignored there.
    pub fn preview(&self, destination: &str, input: &Input, cx: &Context<'_>) -> Result<Transition, Refused> {
        let none = Delivery { state: State::Ignored, ..Delivery::default() };
        step(self.0.get(destination).unwrap_or(&none), input, cx)
    }

    /// Takes that step. The caller stores the result and carries out its effects.
    pub fn apply(&mut self, destination: &str, input: &Input, cx: &Context<'_>) -> Result<Transition, Refused> {
        let transition = self.preview(destination, input, cx)?;
        self.0.insert(destination.into(), transition.next.clone());
        self.trim_logs();
        Ok(transition)
    }

    /// Drops the oldest attempts of the longest logs, until the rest fit.
    fn trim_logs(&mut self) {
        let mut size: usize = self.0.values().flat_map(|delivery| &delivery.attempts).map(stored_size).sum();
        while size > LOG_BYTES {
            let logs = self.0.values_mut().map(|delivery| &mut delivery.attempts);
            let Some(longest) = logs.filter(|log| log.len() > 1).max_by_key(|log| log.len()) else { return };
            size -= stored_size(&longest.remove(0));
        }
    }
}

/// At least the attempt's length as JSON. Its texts have no control character but the newline.
fn stored_size(attempt: &Attempt) -> usize {
    let Outcome { error, response, skipped, log, .. } = &attempt.outcome;
    let texts = error.iter().chain(response).chain(skipped).chain(log);
    140 + texts.map(|text| 3 + text.len() + text.matches(['"', '\\', '\n']).count()).sum::<usize>()
}

/// Those of an event that is brought back from an export.
impl FromIterator<(String, Delivery)> for Deliveries {
    fn from_iter<T: IntoIterator<Item = (String, Delivery)>>(exported: T) -> Self {
        let mut all = Self(exported.into_iter().collect());
        all.trim_logs();
        all
    }
}

impl Deref for Deliveries {
    type Target = BTreeMap<String, Delivery>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a> IntoIterator for &'a Deliveries {
    type Item = (&'a String, &'a Delivery);
    type IntoIter = std::collections::btree_map::Iter<'a, String, Delivery>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
