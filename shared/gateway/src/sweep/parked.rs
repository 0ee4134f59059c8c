//! How long deliveries have been parked, and the release of those whose destination has dropped `in_order`.

use std::time::Duration;

use anyhow::Result;
use landfall_core::Time;
use landfall_core::step::Input;

use crate::driver::Driver;
use crate::store::Unreadable;
use crate::store::parked::Past;

/// Gives the longest that any has been parked. Of a destination with `in_order` it reads only the first.
pub(super) async fn review(driver: &Driver, deadline: Time, unreadable: &mut Vec<anyhow::Error>) -> Result<Duration> {
    let (store, mut past, mut longest) = (&driver.store, Past::Nothing, Duration::ZERO);
    while let Some(entry) = store.next_park_entry(&past).await? {
        let is_strict = driver.policy(&entry.destination).in_order;
        let record = match store.load_parked(&entry).await {
            Err(error) if error.is::<Unreadable>() => {
                unreadable.push(error);
                None
            }
            record => record?,
        };
        past = match record {
            Some(_) if is_strict => {
                longest = longest.max(store.now().since(entry.since));
                Past::Destination(entry.destination)
            }
            _ if store.now() >= deadline => Past::Destination(entry.destination),
            Some(mut record) => {
                driver.apply(&mut record, &entry.destination, Input::GiveWay).await?;
                Past::Entry(entry)
            }
            None => Past::Entry(entry),
        };
    }
    Ok(longest)
}
