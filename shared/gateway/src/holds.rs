//! Releasing held deliveries, so that each entity's go out in their order.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use futures_util::future::join_all;
use landfall_core::Time;
use landfall_core::delivery::Lane;
use landfall_core::order::OrderKey;
use landfall_core::record::Record;
use landfall_core::step::Input;

use crate::driver::Driver;
use crate::store::holds::HoldEntry;
use crate::store::{HOLD_SHARDS, Unreadable};

/// So many of a run's fronts do not wait behind the slow lane's backlog. More would be in new events' way.
const FAST_FRONTS: usize = 10;

/// The order queues whose fronts have been woken, in one run over many deliveries.
#[derive(Default)]
pub(crate) struct Fronts(Mutex<BTreeSet<(String, String)>>);

impl Fronts {
    /// The lane for the queue's front, if this is the first that the run has met of the queue.
    pub fn meet(&self, destination: &str, order_key: &OrderKey) -> Option<Lane> {
        let mut met = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let lane = if met.len() < FAST_FRONTS { Lane::Fast } else { Lane::Slow };
        met.insert((destination.into(), order_key.entity.clone())).then_some(lane)
    }
}

/// What a run over a destination's held deliveries did.
#[derive(Default)]
pub(crate) struct Released {
    pub count: u64,
    /// What is wrong with each that stays held.
    pub unreadable: Vec<anyhow::Error>,
}

/// Releases the deliveries held for `destination`, until `deadline`.
pub(crate) async fn release_all(driver: &Driver, destination: &str, deadline: Time) -> Result<Released> {
    let (store, fronts) = (&driver.store, &Fronts::default());
    let release_shard = |shard| async move {
        let (mut page, mut released) = (Vec::new(), Released::default());
        while store.now() < deadline {
            page = store.hold_entries(destination, shard, page.last()).await?;
            if page.is_empty() {
                break;
            }
            for entry in page.iter().take_while(|_| store.now() < deadline) {
                match release_entry(driver, entry, destination, fronts).await {
                    Err(error) if error.is::<Unreadable>() => released.unreadable.push(error),
                    count => released.count += count?,
                }
            }
        }
        anyhow::Ok(released)
    };
    let mut all = Released::default();
    // One shard's failure does not cut the others short.
    for released in join_all((0..HOLD_SHARDS).map(release_shard)).await {
        let Released { count, unreadable } = released?;
        all.count += count;
        all.unreadable.extend(unreadable);
    }
    Ok(all)
}

async fn release_entry(driver: &Driver, entry: &HoldEntry, destination: &str, fronts: &Fronts) -> Result<u64> {
    let Some(record) = driver.store.load_held(entry).await? else { return Ok(0) };
    release(driver, record, destination, fronts).await
}

/// Releases `record`'s delivery, after the front of its order queue, and counts those that it released.
pub(crate) async fn release(driver: &Driver, mut record: Record, destination: &str, fronts: &Fronts) -> Result<u64> {
    let Some(order_key) = record.event.order.at(destination) else {
        return Ok(driver.apply(&mut record, destination, Input::Release { wake: Some(Lane::Slow) }).await?.into());
    };
    let mut released = 0;
    if let Some(lane) = fronts.meet(destination, order_key)
        && let Some(mut front) = driver.front(destination, order_key).await?
    {
        match driver.apply(&mut front, destination, Input::Release { wake: Some(lane) }).await? {
            true if front.key == record.key => return Ok(1),
            true => released += 1,
            false => _ = driver.apply(&mut front, destination, Input::ReachFront(lane)).await?,
        }
    }
    Ok(released + u64::from(driver.apply(&mut record, destination, Input::Release { wake: None }).await?))
}
