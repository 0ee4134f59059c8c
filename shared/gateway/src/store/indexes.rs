//! Paging through one shard of an index. Indexes lag, so every entry is only a hint.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use landfall_core::{EventKey, Time};

pub(crate) use super::items::INDEXED_TYPE;

use super::Store;
use super::items::{number, read_event_key, read_number, read_text};
use super::unknown::Item;

/// A short listing needs few entries from each shard, and a long one grows its pages.
const FIRST_PAGE: i32 = 8;
const LARGEST_PAGE: i32 = 128;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Index {
    /// Records with work to do, by when the sweeper looks at them.
    Due,
    /// All events, by when they were received.
    Received,
    /// Failed events, and pending ones whose due time has moved, by when they were received.
    Open,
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
    range: RangeInclusive<Time>,
    ascending: bool,
    page: VecDeque<Entry>,
    page_size: i32,
    after: Option<Item>,
    is_finished: bool,
}

impl Cursor {
    pub fn new(index: Index, shard: u8, range: RangeInclusive<Time>, ascending: bool) -> Self {
        let is_finished = range.is_empty();
        Self { index, shard, range, ascending, page: VecDeque::new(), page_size: FIRST_PAGE, after: None, is_finished }
    }

    /// The next entry, as far as [`Cursor::fill`] has read.
    pub fn peek(&self) -> Option<&Entry> {
        self.page.front()
    }

    /// Whether [`Cursor::fill`] has anything to do.
    pub fn is_drained(&self) -> bool {
        self.page.is_empty() && !self.is_finished
    }

    pub async fn next(&mut self, store: &Store) -> Result<Option<Entry>> {
        self.fill(store).await?;
        Ok(self.page.pop_front())
    }

    /// Reads on until there is an entry or the end.
    pub async fn fill(&mut self, store: &Store) -> Result<()> {
        let attribute = match self.index {
            Index::Due => "due",
            Index::Received => "received",
            Index::Open => "open",
        };
        while self.is_drained() {
            let output = (store.client.query().table_name(&store.table).index_name(format!("by-{attribute}")))
                .key_condition_expression("#shard = :shard AND #time BETWEEN :first AND :last")
                .expression_attribute_names("#shard", "shard")
                .expression_attribute_names("#time", attribute)
                .expression_attribute_values(":shard", number(self.shard))
                .expression_attribute_values(":first", number(self.range.start().0))
                .expression_attribute_values(":last", number(self.range.end().0))
                .scan_index_forward(self.ascending)
                .limit(self.page_size)
                .set_exclusive_start_key(self.after.clone())
                .send()
                .boxed()
                .await
                .context("cannot query the table")?;
            for item in output.items() {
                self.page.push_back(Entry {
                    key: read_event_key(read_text(item, "pk")?)?,
                    time: Time(read_number(item, attribute)?),
                    event_type: read_text(item, "type").ok().map(Into::into),
                });
            }
            self.after = output.last_evaluated_key;
            self.is_finished = self.after.is_none();
            self.page_size = LARGEST_PAGE.min(self.page_size * 2);
        }
        Ok(())
    }
}
