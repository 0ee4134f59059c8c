//! Finding conflicts, and delivering them as events of their own.

use std::collections::BTreeMap;

use anyhow::Result;
use futures_util::future::try_join_all;
use landfall_core::record::{Record, Withheld, extended_id};
use landfall_core::{EventKey, Time};

use super::{Filter, Operations};
use crate::ordering::queues_to_enter;
use crate::ports::Wakeup;
use crate::store::CONFLICT_SHARDS;
use crate::store::indexes::{Cursor, Index};

impl Operations {
    /// The newest `most` conflicts since `since` that wait for the owner, newest first.
    pub async fn waiting_conflicts(&self, source: Option<&str>, since: Time, most: usize) -> Result<Vec<Record>> {
        let in_shard = |shard| async move {
            let (mut cursor, mut found) = (Cursor::new(Index::Received, shard, since..=Time::END, false), Vec::new());
            while found.len() < most
                && let Some(entry) = cursor.next(&self.store).await?
            {
                if source.is_none_or(|source| source == entry.key.source()) {
                    found.extend(self.store.load_readable(&entry.key).await?.filter(Record::is_conflict));
                }
            }
            anyhow::Ok(found)
        };
        let mut all: Vec<_> = try_join_all(CONFLICT_SHARDS.map(in_shard)).await?.into_iter().flatten().collect();
        all.sort_by_key(|record| std::cmp::Reverse(record.event.received_at));
        all.truncate(most);
        Ok(all)
    }

    /// The events from before `filter`'s time that fit the rest of it, and have a waiting conflict from within it.
    pub async fn earlier_with_conflicts(&self, filter: &Filter) -> Result<Vec<Record>> {
        let Some(since) = filter.since.filter(|_| filter.text.is_none()) else { return Ok(Vec::new()) };
        let (at_any_time, mut found) = (Filter { since: None, ..filter.clone() }, BTreeMap::new());
        for conflict in self.waiting_conflicts(filter.source.as_deref(), since, usize::MAX).await? {
            if let Some(Withheld::Conflict { with }) = &conflict.withheld
                && filter.until.is_none_or(|until| conflict.event.received_at <= until)
                && let Some(first) = self.find(&conflict.event.source, with).await?
                && first.event.received_at < since
                && at_any_time.matches(&first)
            {
                found.insert((first.event.received_at, first.key.clone()), first);
            }
        }
        Ok(found.into_values().collect())
    }

    /// The conflicts that are kept with `record`: those that have been promoted, then those that wait.
    pub async fn conflicts_of(&self, record: &Record) -> Result<Vec<Record>> {
        let suffixes = record.conflicts.promoted.iter().chain(&record.conflicts.kept);
        let found = try_join_all(suffixes.map(|suffix| self.load_conflict(record, suffix))).await?;
        Ok(found.into_iter().flatten().collect())
    }

    async fn load_conflict(&self, first: &Record, suffix: &str) -> Result<Option<Record>> {
        self.store.load_readable(&EventKey::new(&first.event.source, &extended_id(&first.event.id, suffix))).await
    }

    /// Delivers `record`'s waiting conflicts as events of their own, and `record` itself if it is a conflict or
    /// was withheld as one that had come before. Gives those that it started, so none when it is repeated.
    pub async fn promote(&self, mut record: Record) -> Result<Vec<Record>> {
        let mut started = Vec::new();
        if let Some(Withheld::Conflict { with }) = &record.withheld {
            // A first record that cannot be read does not stop its conflict.
            let first = self.find(&record.event.source, with).await.ok().flatten();
            let id = record.event.id.clone();
            started.extend(self.make_due(record).await?);
            if let Some(mut first) = first
                && let Some(suffix) = first.conflicts.kept.iter().find(|it| extended_id(&first.event.id, it) == id)
            {
                let suffix = suffix.clone();
                self.store.change(&mut first, |first| first.conflicts.promote(&suffix)).await?;
            }
            return Ok(started);
        }
        for suffix in record.conflicts.kept.clone() {
            // One that is not there yet keeps its place, for the provider's retry.
            let Some(conflict) = self.load_conflict(&record, &suffix).await? else { continue };
            started.extend(self.make_due(conflict).await?);
            self.store.change(&mut record, |first| first.conflicts.promote(&suffix)).await?;
        }
        if matches!(record.withheld, Some(Withheld::Known { .. })) {
            started.extend(self.make_due(record).await?);
        }
        Ok(started)
    }

    /// Makes a withheld record due, as a new event is. None if that has been done.
    async fn make_due(&self, mut record: Record) -> Result<Option<Record>> {
        let now = self.now();
        let edit = |record: &mut Record| {
            let is_withheld = matches!(record.withheld, Some(Withheld::Conflict { .. } | Withheld::Known { .. }))
                && record.event.removed.is_none();
            if is_withheld {
                record.withheld = None;
                record.unplanned = Some(now);
                record.entered = queues_to_enter(&self.config, &record.event);
            }
            is_withheld
        };
        if !self.store.change(&mut record, edit).await? {
            return Ok(None);
        }
        self.queue.enqueue(&Wakeup::now(record.key.clone())).await;
        Ok(Some(record))
    }
}
