//! An entity's order queue. Each [queued](landfall_core::delivery::Delivery::queued) delivery has an entry in it, which
//! sorts by its position.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use futures_util::FutureExt;
use landfall_core::event::OrderKey;
use landfall_core::record::Record;
use landfall_providers::Position;

use super::items::{key, read_event_key, read_text, text};
use super::table::Swap;
use super::{MAX_ROUNDS, Store, Unreadable, keys};

impl Store {
    /// The oldest event in the order queue of `order_key`'s entity.
    pub(crate) async fn front_of_queue(&self, destination: &str, order_key: &OrderKey) -> Result<Option<Record>> {
        self.first_in_queue(destination, order_key, None..None).await
    }

    /// The oldest event in the order queue of `order_key`'s entity whose position is in `range`.
    pub(crate) async fn first_in_queue(
        &self,
        destination: &str,
        order_key: &OrderKey,
        range: Range<Option<&Position>>,
    ) -> Result<Option<Record>> {
        let (partition, mut after, mut round) = (keys::order_partition(destination, order_key), None, 0);
        while round < MAX_ROUNDS {
            let output = (self.client.query().table_name(&self.table).consistent_read(true).limit(1))
                .key_condition_expression("pk = :pk AND sk BETWEEN :from AND :until")
                .expression_attribute_values(":pk", text(&partition))
                .expression_attribute_values(":from", text(&range.start.map_or("at#".into(), keys::order_bound)))
                .expression_attribute_values(":until", text(&range.end.map_or("at#~".into(), keys::order_bound)))
                .set_exclusive_start_key(after.clone())
                .send()
                .boxed()
                .await
                .context("cannot query the table")?;
            let Some(entry) = output.items().first() else { return Ok(None) };
            let sort = read_text(entry, "sk")?;
            let (own_key, event) = (key(&partition, sort), read_event_key(&sort[sort.find("event#").unwrap_or(0)..])?);
            match self.load(&event).await {
                Ok(Some(record)) if record.deliveries.get(destination).is_some_and(|one| one.queued) => {
                    return Ok(Some(record));
                }
                // It has just left, or its event was deleted by hand. Nobody may wait for it for ever.
                Ok(seen) => {
                    let swap = self.delete_unused((own_key, read_text(entry, "rev")?), (&event, seen.as_ref()), round);
                    round += u32::from(swap.await? == Swap::Beaten);
                }
                // The sweeper reports it.
                Err(error) if error.is::<Unreadable>() => after = Some(own_key),
                Err(error) => return Err(error),
            }
        }
        bail!("too many writers are changing {partition}")
    }
}
