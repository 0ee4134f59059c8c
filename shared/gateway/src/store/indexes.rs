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
use super::{DirectTable, IndexQuery, Store, keys};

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
    shard: u8,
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
        Self { index, shard, partition, range, ascending, page, page_size: FIRST_PAGE, after: None, is_finished }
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
        while self.is_drained() {
            let (items, after) = match store.direct.as_ref().filter(|_| self.index != Index::Lookup) {
                Some(table) => self.read_directly(&**table).await?,
                None => self.query(store).await?,
            };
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

    /// The next page, and where the one after it starts.
    async fn query(&self, store: &Store) -> Result<(Vec<Item>, Option<Item>)> {
        let (first, last, query) =
            (*self.range.start(), *self.range.end(), store.client.query().table_name(&store.table));
        let (query, partition, [first, last]) = match self.index {
            Index::Lookup => {
                let bounds = [keys::time_key(first), keys::time_key(last) + "~"];
                (query.consistent_read(true), "pk", bounds.map(AttributeValue::S))
            }
            _ => (query.index_name(format!("by-{}", self.sort_key())), "shard", [number(first.0), number(last.0)]),
        };
        let output = (query.key_condition_expression("#shard = :shard AND #time BETWEEN :first AND :last"))
            .expression_attribute_names("#shard", partition)
            .expression_attribute_names("#time", self.sort_key())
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
        Ok((output.items.unwrap_or_default(), output.last_evaluated_key))
    }

    async fn read_directly(&self, table: &dyn DirectTable) -> Result<(Vec<Item>, Option<Item>)> {
        // Or a walk through the index alone would outlast its caller's time limit.
        tokio::task::yield_now().await;
        let (index, limit) = (&format!("by-{}", self.sort_key()), self.page_size as usize);
        let (range, after) =
            (self.range.start().0..=self.range.end().0, self.after.as_ref().map(|it| self.position(it)));
        let query =
            IndexQuery { index, shard: self.shard, range, ascending: self.ascending, after: after.transpose()?, limit };
        let items = table.query(&query).context("cannot query the table")?;
        let after = items.get(limit - 1).cloned();
        Ok((items, after))
    }
}
