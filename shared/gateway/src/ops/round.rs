//! The records of some index entries, on their way from the table.

use std::sync::Arc;

use anyhow::Result;
use landfall_core::record::Record;
use landfall_core::{EventKey, Time};
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::store::{MOST_IN_BATCH, Store};

type Loaded = Result<Option<Record>>;

/// Its calls are tasks, so they go on while its owner does other work, and on other cores. Dropping it ends them.
pub(super) struct Round {
    /// The time of receipt that each entry has.
    pub times: Vec<Time>,
    calls: JoinSet<(usize, Result<Vec<Loaded>>)>,
}

impl Round {
    pub fn start(store: &Arc<Store>, entries: Vec<(EventKey, Time)>) -> Self {
        let ((keys, times), mut calls) = (entries.into_iter().unzip::<_, _, Vec<_>, _>(), JoinSet::new());
        for (number, keys) in keys.chunks(MOST_IN_BATCH).enumerate() {
            let (store, keys) = (store.clone(), keys.to_vec());
            calls.spawn(async move { (number, store.load_many(&keys).await) }.in_current_span());
        }
        Self { times, calls }
    }

    /// What the table has for each entry, with the entry's time.
    pub async fn finish(self) -> Result<impl Iterator<Item = (Loaded, Time)>> {
        let mut batches = self.calls.join_all().await;
        batches.sort_by_key(|(number, _)| *number);
        let batches = batches.into_iter().map(|(_, batch)| batch).collect::<Result<Vec<_>>>()?;
        Ok(batches.into_iter().flatten().zip(self.times))
    }
}
