//! Reading the records of some index entries, and keeping those that match.

use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::future::{join_all, try_join_all};
use landfall_core::record::{Body, Record};
use landfall_core::{EventKey, Time};

use super::filter::mentions;
use super::{Filter, Operations};
use crate::bodies::BodyLost;
use crate::store::{MOST_IN_BATCH, Unreadable, pass_over};

/// The next entries of a listing. It borrows nothing, so that several can be read on several cores.
pub struct Round {
    pub(super) filter: Arc<Filter>,
    pub(super) keys: Vec<EventKey>,
    /// The time of receipt that each entry has.
    pub(super) times: Vec<Time>,
}

impl Operations {
    /// The events of `round` that match, and what is wrong with each that had to be passed over, which is also logged.
    pub async fn read(&self, Round { filter, keys, times }: Round) -> Result<(Vec<Record>, Vec<String>)> {
        let loaded = try_join_all(keys.chunks(MOST_IN_BATCH).map(|keys| self.store.load_many(keys))).await?;
        let (mut records, mut unreadable) = (Vec::with_capacity(keys.len()), Vec::new());
        let mut keep = |result: Result<Option<Record>>| match result {
            Err(error) if error.is::<Unreadable>() || error.is::<BodyLost>() => {
                pass_over(&error);
                unreadable.push(format!("{error:#}"));
                Ok(())
            }
            found => found.map(|record| records.extend(record)),
        };
        let mut searches = Vec::new();
        for (loaded, received) in loaded.into_iter().flatten().zip(times) {
            let is_current = |record: &Record| record.event.received_at == received && !record.event.is_probe();
            let mut found = loaded.map(|record| record.filter(|it| is_current(it) && filter.matches(it)));
            // It is not worth a call to the bucket for each row.
            let record = found.as_mut().ok().and_then(Option::as_mut);
            self.name_entity(record.filter(|it| matches!(it.body, Body::Inline(_)))).await;
            match (found, &filter.text) {
                (Ok(Some(record)), Some(text)) => searches.push(self.search(record, text)),
                (found, _) => keep(found)?,
            }
        }
        // A round of a search is no larger than what may be held at one time.
        join_all(searches).await.into_iter().try_for_each(keep)?;
        Ok((records, unreadable))
    }

    /// `record`, if its body has `text`.
    async fn search(&self, record: Record, text: &str) -> Result<Option<Record>> {
        if matches!(record.body, Body::Absent(_)) {
            return Ok(None);
        }
        let body = self.body(&record.body).await;
        let body = body.with_context(|| format!("{} {} cannot be searched", record.event.source, record.event.id))?;
        Ok(mentions(&body, text).then_some(record))
    }
}
