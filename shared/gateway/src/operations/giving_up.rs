//! Failing a pending delivery by hand, such as one that stops its destination at every resume.

use anyhow::Result;

use crate::Gateway;
use crate::ports::Lane;
use crate::record::{Record, State};

impl Gateway {
    /// Fails `record`'s pending delivery to `destination` unless it is being sent, and says whether it did.
    pub async fn give_up(&self, record: &mut Record, destination: &str) -> Result<bool> {
        let fail = |record: &mut Record| {
            let delivery = record.deliveries.get_mut(destination).filter(|one| one.held || one.is_waiting());
            delivery.map(|delivery| delivery.settle(State::Failed)).is_some()
        };
        let unmarking = self.store.unmarking(destination, &record.key)?;
        let is_failed = self.store.change(record, &[unmarking], fail).await?;
        if is_failed {
            self.call_next(destination, &record.event, Lane::Slow).await?;
        }
        Ok(is_failed)
    }
}
