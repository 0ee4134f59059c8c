//! An entity's order queue. Each record that [has a place](Record::place_at) in it has an entry, which sorts by its
//! position and then by its receipt.

use anyhow::{Result, bail};
use landfall_core::order::OrderKey;
use landfall_core::record::Record;
use landfall_core::{EventKey, Time};

use super::items::{key, read_event_key, read_text};
use super::port::{Query, Range};
use super::table::Swap;
use super::{MAX_ROUNDS, Store, Unreadable, keys};

/// A part of an order queue, as seen from an event of its entity.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Whole,
    /// What goes out before the event with this key and time of receipt.
    AheadOf(&'a EventKey, Time),
    /// What has the event's position, or a later one.
    NoOlder,
}

impl Store {
    /// The oldest event in the order queue of `order_key`'s entity.
    pub(crate) async fn front_of_queue(&self, destination: &str, order_key: &OrderKey) -> Result<Option<Record>> {
        self.first_in_queue(destination, order_key, Part::Whole, |_| true).await
    }

    /// The oldest event in that `part` of the queue which `counts`.
    pub(crate) async fn first_in_queue(
        &self,
        destination: &str,
        order_key: &OrderKey,
        part: Part<'_>,
        counts: impl Fn(&Record) -> bool,
    ) -> Result<Option<Record>> {
        let (from, until): (String, String) = match part {
            Part::Whole => ("at#".into(), "at#~".into()),
            Part::AheadOf(event, received) => {
                ("at#".into(), keys::order_sort_key(&order_key.position, received, event))
            }
            Part::NoOlder => (keys::order_bound(&order_key.position), "at#~".into()),
        };
        let (partition, mut after, mut round) = (keys::order_partition(destination, order_key), None, 0);
        while round < MAX_ROUNDS {
            let range = Range::Between(&partition, from.clone()..=until.clone());
            let page = self.query(Query { range, ascending: true, after: after.as_ref(), limit: 1 }).await?;
            let Some(entry) = page.items.first() else { return Ok(None) };
            let sort = read_text(entry, "sk")?;
            if sort == until {
                return Ok(None);
            }
            let (own_key, event) = (key(&partition, sort), read_event_key(&sort[sort.find("event#").unwrap_or(0)..])?);
            match self.load(&event).await {
                Ok(Some(record)) if record.place_at(destination).is_some_and(|it| it.entity == order_key.entity) => {
                    if counts(&record) {
                        return Ok(Some(record));
                    }
                    after = Some(own_key.into_item());
                }
                // A transaction's items appear one by one, or it has just left, or its event was deleted by hand.
                // Nobody may wait for it for ever.
                Ok(seen) => {
                    let swap = self.delete_unused((own_key, read_text(entry, "rev")?), (&event, seen.as_ref()), round);
                    round += u32::from(swap.await? == Swap::Beaten);
                }
                // The sweeper reports it.
                Err(error) if error.is::<Unreadable>() => after = Some(own_key.into_item()),
                Err(error) => return Err(error),
            }
        }
        bail!("too many writers are changing {partition}")
    }
}
