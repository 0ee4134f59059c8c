//! The spill: verified events that the table did not take wait in the bucket, until a drain stores them.

mod drain;
mod object;

use std::time::Duration;

use anyhow::Result;
use landfall_core::Time;

pub(crate) use drain::Drain;
pub(crate) use object::Spilled;

use crate::ports::BlobStore;
use object::{ObjectKey, PREFIX};

/// How long the table is given to recover before a drain first tries it. This doubles with each try.
pub(crate) const FIRST_WAIT: Duration = Duration::from_secs(5);

/// The spilled events of one source.
#[derive(Clone, Debug)]
pub struct Waiting {
    /// The source's name. It may no longer be configured.
    pub source: String,
    /// When the oldest was answered.
    pub since: Time,
    /// How many have been counted.
    pub events: usize,
}

/// What waits in the spill. Of each source it stops counting once it has `enough`.
pub(crate) async fn survey(blobs: &dyn BlobStore, enough: usize) -> Result<Vec<Waiting>> {
    let (mut all, mut after) = (Vec::<Waiting>::new(), String::new());
    loop {
        let keys = blobs.list(PREFIX, &after).await?;
        let Some(last) = keys.last() else { return Ok(all) };
        for ObjectKey { source, at, events, .. } in keys.iter().filter_map(|key| ObjectKey::read(key)) {
            match all.last_mut().filter(|known| known.source == source) {
                Some(known) => known.events += events,
                None => all.push(Waiting { source: source.into(), since: at, events }),
            }
        }
        let past_counted = all.last().filter(|it| it.events >= enough).map(|it| object::prefix(&it.source) + "~");
        after = past_counted.unwrap_or_default().max(last.clone());
    }
}
