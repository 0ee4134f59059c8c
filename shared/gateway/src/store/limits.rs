//! The counters behind a destination's rate limit and its cap on deliveries in flight.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use aws_sdk_dynamodb::types::{Put, ReturnValue};
use futures_util::FutureExt;
use landfall_core::Time;
use landfall_core::delivery::Lease;

use super::items::{ONLY, key, number, read_number, versioned};
use super::table::Swap;
use super::{MAX_ROUNDS, Store, keys};

impl Store {
    /// Takes the destination's next `count` rate slots, and gives the first. A retried write may waste some, but shares none.
    pub(crate) async fn reserve_rate_slots(&self, destination: &str, step: Duration, count: u32) -> Result<Time> {
        let step = i64::try_from(step.as_millis())?;
        let span = step * i64::from(count);
        for _ in 0..MAX_ROUNDS {
            let now = self.now().0;
            let extend = ("SET free_at = free_at + :by", "free_at >= :now AND step_ms = :step", span);
            let begin = (
                "SET free_at = :by, step_ms = :step",
                "attribute_not_exists(pk) OR free_at < :now OR step_ms <> :step",
                now + span,
            );
            for (update, condition, by) in [extend, begin] {
                let request = (self.client.update_item().table_name(&self.table))
                    .set_key(Some(key(&keys::rate_schedule(destination), ONLY)))
                    .update_expression(update)
                    .condition_expression(condition)
                    .expression_attribute_values(":step", number(step))
                    .expression_attribute_values(":now", number(now))
                    .expression_attribute_values(":by", number(by))
                    .return_values(ReturnValue::AllNew);
                match request.send().boxed().await {
                    Ok(output) => {
                        return Ok(Time(read_number(&output.attributes.unwrap_or_default(), "free_at")? - span));
                    }
                    Err(error)
                        if error.as_service_error().is_some_and(|e| e.is_conditional_check_failed_exception()) => {}
                    Err(error) => return Err(error).context("cannot reserve a rate slot"),
                }
            }
        }
        bail!("too many workers are reserving rate slots for {destination}")
    }

    /// Forgets the rate slots that were reserved.
    pub(crate) async fn reset_rate_schedule(&self, destination: &str) -> Result<()> {
        let delete = self
            .client
            .delete_item()
            .table_name(&self.table)
            .set_key(Some(key(&keys::rate_schedule(destination), ONLY)));
        delete.send().boxed().await.map(drop).context("cannot delete from the table")
    }

    /// Takes `slot` for the length of `lease`, unless a live lease still holds it.
    pub(crate) async fn take_flight_slot(&self, destination: &str, slot: u32, lease: &Lease) -> Result<bool> {
        let mut item = versioned(&keys::flight_slot(destination, slot), ONLY, &lease.token);
        item.extend([("taken_at".into(), number(lease.since.0)), ("free_at".into(), number(lease.until.0))]);
        let put = Put::builder()
            .table_name(&self.table)
            .condition_expression("attribute_not_exists(pk) OR free_at <= :now OR taken_at < :epoch OR rev = :rev")
            .expression_attribute_values(":now", number(self.now().0))
            .expression_attribute_values(":epoch", number(self.lease_epoch().0))
            .expression_attribute_values(":rev", item["rev"].clone());
        Ok(self.swap(put.set_item(Some(item)).build()?).await? == Swap::Done)
    }

    pub(crate) async fn free_flight_slot(&self, destination: &str, slot: u32, lease: &Lease) -> Result<()> {
        self.delete_if(key(&keys::flight_slot(destination, slot), ONLY), &lease.token).await.map(drop)
    }
}
