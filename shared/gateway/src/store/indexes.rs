//! Paging through one shard of an index, or through a term's lookup entries. Indexes lag, so every entry is only a hint.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use aws_sdk_dynamodb::types::AttributeValue;
use futures_util::FutureExt;
use landfall_core::{EventKey, Time};

pub(crate) use super::items::INDEXED_TYPE;

use super::items::{number, read_event_key, read_number, read_text, text};
use super::unknown::Item;
use super::{Store, keys};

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
    partition: AttributeValue,
    range: RangeInclusive<Time>,
    ascending: bool,
    page: VecDeque<Entry>,
    page_size: i32,
    after: Option<Item>,
    is_finished: bool,
}

impl Cursor {
    pub fn new(index: Index, shard: u8, range: RangeInclusive<Time>, ascending: bool) -> Self {
        let (partition, is_finished, page) = (number(shard), range.is_empty(), VecDeque::new());
        Self { index, partition, range, ascending, page, page_size: FIRST_PAGE, after: None, is_finished }
    }

    pub fn of_term(term: &str, range: RangeInclusive<Time>, ascending: bool) -> Self {
        let partition = text(&keys::lookup_partition(term));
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
        let attribute = match self.index {
            Index::Due => "due",
            Index::Received => "received",
            Index::Open => "open",
            Index::Lookup => "sk",
        };
        let (first, last) = (*self.range.start(), *self.range.end());
        while self.is_drained() {
            let query = store.client.query().table_name(&store.table);
            let (query, partition, [first, last]) = match self.index {
                Index::Lookup => {
                    let bounds = [keys::time_key(first), keys::time_key(last) + "~"];
                    (query.consistent_read(true), "pk", bounds.map(AttributeValue::S))
                }
                _ => (query.index_name(format!("by-{attribute}")), "shard", [number(first.0), number(last.0)]),
            };
            let output = (query.key_condition_expression("#shard = :shard AND #time BETWEEN :first AND :last"))
                .expression_attribute_names("#shard", partition)
                .expression_attribute_names("#time", attribute)
                .expression_attribute_values(":shard", self.partition.clone())
                .expression_attribute_values(":first", first)
                .expression_attribute_values(":last", last)
                .scan_index_forward(self.ascending)
                .limit(self.page_size)
                .set_exclusive_start_key(self.after.clone())
                .send()
                .boxed()
                .await
                .context("cannot query the table")?;
            for item in output.items() {
                let (time, key) = match self.index {
                    Index::Lookup => {
                        let (time, key) = read_text(item, "sk")?.split_once('#').context("an entry is damaged")?;
                        (time.parse()?, key)
                    }
                    _ => (read_number(item, attribute)?, read_text(item, "pk")?),
                };
                let event_type = item.get("type").and_then(|value| value.as_s().ok().cloned());
                self.page.push_back(Entry { key: read_event_key(key)?, time: Time(time), event_type });
            }
            self.after = output.last_evaluated_key;
            self.is_finished = self.after.is_none();
            self.page_size = LARGEST_PAGE.min(self.page_size * 2);
        }
        Ok(())
    }
}
