//! Paging through one shard of an index, or through a term's lookup entries. Indexes lag, so every entry is only a hint.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use landfall_core::{EventKey, Time};

pub(crate) use super::items::INDEXED_TYPE;

use super::items::{read_event_key, read_number, read_text};
use super::port::{Item, Page, Query, Range};
use super::{Store, keys};

/// A short listing needs few entries from each shard, and a long one grows its pages.
const FIRST_PAGE: usize = 8;
const LARGEST_PAGE: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Index {
    /// Records with work to do, by when the sweeper looks at them.
    Due,
    /// All events, by when they were received.
    Received,
    /// Failed events, and pending ones whose due time has moved, by when they were received.
    Open,
    /// The events that have one term, by when they were received.
    Lookup,
}

pub(crate) struct Entry {
    pub key: EventKey,
    pub time: Time,
    /// The start of the type, in [`Index::Received`].
    pub event_type: Option<String>,
}

pub(crate) struct Cursor {
    pub index: Index,
    shard: u8,
    /// In [`Index::Lookup`].
    partition: String,
    range: RangeInclusive<Time>,
    ascending: bool,
    page: VecDeque<Entry>,
    page_size: usize,
    after: Option<Item>,
    is_finished: bool,
}

impl Cursor {
    pub fn new(index: Index, shard: u8, range: RangeInclusive<Time>, ascending: bool) -> Self {
        let (partition, is_finished, page) = (String::new(), range.is_empty(), VecDeque::new());
        Self { index, shard, partition, range, ascending, page, page_size: FIRST_PAGE, after: None, is_finished }
    }

    pub fn of_term(term: &str, range: RangeInclusive<Time>, ascending: bool) -> Self {
        let partition = keys::lookup_partition(term);
        Self { partition, page_size: LARGEST_PAGE, ..Self::new(Index::Lookup, 0, range, ascending) }
    }

    /// The next entry, as far as [`Cursor::fill`] has read.
    pub fn peek(&self) -> Option<&Entry> {
        self.page.front()
    }

    /// Whether [`Cursor::fill`] has anything to do.
    pub fn is_drained(&self) -> bool {
        self.page.is_empty() && !self.is_finished
    }

    /// Takes the entry that [`Cursor::peek`] shows.
    pub fn pop(&mut self) -> Option<Entry> {
        self.page.pop_front()
    }

    pub async fn next(&mut self, store: &Store) -> Result<Option<Entry>> {
        self.fill(store).await?;
        Ok(self.pop())
    }

    /// Reads on until there is an entry or the end.
    pub async fn fill(&mut self, store: &Store) -> Result<()> {
        while self.is_drained() {
            let (ascending, after, limit) = (self.ascending, self.after.as_ref(), self.page_size);
            let Page { items, after } = store.query(Query { range: self.range(), ascending, after, limit }).await?;
            for item in &items {
                let (time, key) = self.position(item)?;
                let event_type = item.get("type").and_then(|value| value.as_s().ok().cloned());
                self.page.push_back(Entry { key: read_event_key(key)?, time: Time(time), event_type });
            }
            (self.is_finished, self.after) = (after.is_none(), after);
            self.page_size = LARGEST_PAGE.min(self.page_size * 2);
        }
        Ok(())
    }

    fn sort_key(&self) -> &'static str {
        match self.index {
            Index::Due => "due",
            Index::Received => "received",
            Index::Open => "open",
            Index::Lookup => "sk",
        }
    }

    /// An entry's time, and its event's key.
    fn position<'a>(&self, item: &'a Item) -> Result<(i64, &'a str)> {
        if self.index != Index::Lookup {
            return Ok((read_number(item, self.sort_key())?, read_text(item, "pk")?));
        }
        let (time, key) = read_text(item, "sk")?.split_once('#').context("an entry is damaged")?;
        Ok((time.parse()?, key))
    }

    fn range(&self) -> Range<'_> {
        let (first, last) = (*self.range.start(), *self.range.end());
        match self.index {
            Index::Lookup => Range::Between(&self.partition, keys::time_key(first)..=keys::time_key(last) + "~"),
            _ => Range::Index { sort_key: self.sort_key(), shard: self.shard, values: first.0..=last.0 },
        }
    }
}
