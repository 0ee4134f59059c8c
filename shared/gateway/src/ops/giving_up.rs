//! Ending a delivery by hand: giving up on one that stops its destination, or dismissing one that is not wanted.

use anyhow::Result;
use landfall_core::record::Record;
use landfall_core::step::Input;

use super::{Filter, Operations};

impl Operations {
    /// Fails `record`'s unfinished delivery to `destination` unless it is being sent, and says whether it did.
    /// No resume and no replay by filter starts it again.
    pub async fn give_up(&self, record: &mut Record, destination: &str) -> Result<bool> {
        self.driver.apply(record, destination, Input::GiveUp).await
    }

    /// Whether [`Operations::give_up`] would.
    pub fn can_give_up(&self, record: &Record, destination: &str) -> bool {
        self.driver.allows(record, destination, &Input::GiveUp)
    }

    /// The destinations of `record`'s failed and pending deliveries that fit `filter`, and are not being sent.
    pub fn dismissible(&self, record: &Record, filter: &Filter) -> Vec<String> {
        let input = Input::Dismiss { only: filter.state };
        let names = record.deliveries.keys().filter(|name| filter.takes_delivery(record, name));
        names.filter(|name| self.driver.allows(record, name, &input)).cloned().collect()
    }

    /// Dismisses `record`'s [dismissible](Operations::dismissible) deliveries, and names those that it did.
    pub async fn dismiss(&self, record: &mut Record, filter: &Filter) -> Result<Vec<String>> {
        let mut dismissed = Vec::new();
        for name in self.dismissible(record, filter) {
            if self.driver.apply(record, &name, Input::Dismiss { only: filter.state }).await? {
                dismissed.push(name);
            }
        }
        Ok(dismissed)
    }
}
