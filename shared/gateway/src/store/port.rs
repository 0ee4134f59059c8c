//! The calls that the store makes to its table. [`DynamoDb`](super::DynamoDb) makes them with the SDK. A table on this
//! machine answers them itself, since writing and parsing requests would be most of its work.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use anyhow::Result;
use async_trait::async_trait;
use aws_sdk_dynamodb::types::{AttributeValue, TransactWriteItem};

/// An item's attributes, with its `pk` and `sk` among them.
pub type Item = HashMap<String, AttributeValue>;

/// An item's key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// Its partition key.
    pub pk: String,
    /// Its sort key.
    pub sk: String,
}

impl Key {
    /// The key of `item`.
    pub fn of(item: &Item) -> Self {
        let [pk, sk] =
            ["pk", "sk"].map(|name| item.get(name).and_then(|it| it.as_s().ok().cloned()).unwrap_or_default());
        Self { pk, sk }
    }

    /// An item that has nothing else.
    pub fn into_item(self) -> Item {
        Item::from([("pk".into(), AttributeValue::S(self.pk)), ("sk".into(), AttributeValue::S(self.sk))])
    }
}

/// A test of one attribute of the item that a write finds. Only `Lacks` holds of an attribute that is not there.
#[derive(Clone, Debug)]
pub enum Test {
    /// It is not there. With `pk`, there is no item.
    Lacks(&'static str),
    /// It is there.
    Has(&'static str),
    /// It is this value.
    Is(&'static str, AttributeValue),
    /// It is this number or text, or a lesser one.
    AtMost(&'static str, AttributeValue),
    /// It is a greater one.
    Above(&'static str, AttributeValue),
}

impl Test {
    /// Whether it holds of the item whose attributes `get` gives.
    fn holds(&self, get: impl Fn(&str) -> Option<AttributeValue>) -> bool {
        let compare = |name, value: &AttributeValue| match (get(name)?, value) {
            (AttributeValue::N(found), AttributeValue::N(value)) => {
                Some(found.parse::<i64>().ok()?.cmp(&value.parse().ok()?))
            }
            (AttributeValue::S(found), AttributeValue::S(value)) => Some(found.cmp(value)),
            _ => None,
        };
        match self {
            Self::Lacks(name) => get(name).is_none(),
            Self::Has(name) => get(name).is_some(),
            Self::Is(name, value) => compare(name, value).is_some_and(Ordering::is_eq),
            Self::AtMost(name, value) => compare(name, value).is_some_and(Ordering::is_le),
            Self::Above(name, value) => compare(name, value).is_some_and(Ordering::is_gt),
        }
    }
}

/// A condition that holds if any of its tests does, or if it has none.
#[derive(Clone, Debug, Default)]
pub struct AnyOf(pub Vec<Test>);

impl AnyOf {
    /// Whether it holds of the item whose attributes `get` gives.
    pub fn holds(&self, get: impl Fn(&str) -> Option<AttributeValue>) -> bool {
        self.0.is_empty() || self.0.iter().any(|test| test.holds(&get))
    }
}

/// A write of one item, alone or in a transaction.
#[derive(Clone, Debug)]
pub enum ItemWrite {
    /// Stores it whole.
    Put(Item, AnyOf),
    /// Deletes it.
    Delete(Key, AnyOf),
    /// Leaves it as it is. Only in a transaction.
    Check(Key, AnyOf),
    /// One that a handler or a destination has returned, for any table. Only in a transaction.
    Owners(Box<TransactWriteItem>),
}

/// What became of some writes. Either all have taken effect or none has.
#[derive(Debug, PartialEq)]
pub enum Written {
    /// All have.
    Done,
    /// The condition of the write at this index has failed. For a put this has the item that it found, if any.
    Failed(usize, Option<Item>),
    /// A transaction holds one of the items, or they were throttled as one. It is worth trying again.
    Busy,
}

/// In an error, says that DynamoDB will not take a transaction as it is written. The table works.
#[derive(Debug, thiserror::Error)]
#[error("DynamoDB refused {what}")]
pub struct TransactionRefused {
    /// The transaction or one of its writes, and why.
    pub what: String,
    /// Whether the role lacks a permission.
    pub is_denied: bool,
}

/// What a query reads.
#[derive(Clone, Debug)]
pub enum Range<'a> {
    /// Of the partition with this key, the items whose sort keys are from the first to the last.
    Between(&'a str, RangeInclusive<String>),
    /// The same, whose sort keys are greater than this.
    After(&'a str, &'a str),
    /// Of the index `by-<sort_key>`, one shard's entries with these values of it. An index lags.
    Index {
        /// The attribute that it sorts by.
        sort_key: &'static str,
        /// Its partition.
        shard: u8,
        /// The values of its sort key.
        values: RangeInclusive<i64>,
    },
}

/// A request for one page.
#[derive(Clone, Debug)]
pub struct Query<'a> {
    /// What it reads.
    pub range: Range<'a>,
    /// Whether the least comes first.
    pub ascending: bool,
    /// The keys of the item before the page.
    pub after: Option<&'a Item>,
    /// The most that the page has.
    pub limit: usize,
}

/// What a query has found.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// The items, or the entries of an index.
    pub items: Vec<Item>,
    /// If there may be more, what the next page is after.
    pub after: Option<Item>,
}

impl Page {
    /// The page of `items`, which are as many as `query` allows unless they are the last.
    pub fn of(items: Vec<Item>, query: &Query<'_>) -> Self {
        Self { after: items.get(query.limit.saturating_sub(1)).cloned(), items }
    }
}

/// Time in a rate schedule, which is an item with `free_at` and `step_ms`. All are in milliseconds.
#[derive(Clone, Copy, Debug)]
pub struct Reservation {
    /// The time now.
    pub now: i64,
    /// The time between two slots.
    pub step: i64,
    /// How much to take.
    pub span: i64,
}

/// A gateway's table. Its reads are consistent, except those of an index.
#[async_trait]
pub trait Table: Send + Sync {
    /// The item at `key`, if there is one.
    async fn get(&self, key: Key) -> Result<Option<Item>>;
    /// The same for up to 100 different keys.
    async fn get_many(&self, keys: Vec<Key>) -> Result<Vec<Option<Item>>>;
    /// One page.
    async fn query(&self, query: Query<'_>) -> Result<Page>;
    /// Makes one write, or several in a transaction. It tries again after a lost reply, and may then meet its own result.
    async fn write(&self, writes: Vec<ItemWrite>) -> Result<Written>;
    /// Takes time from the end of the schedule at `key`, and gives its start. A schedule that has run out, or has another
    /// step, starts now. None if another writer has come between.
    async fn reserve(&self, key: Key, reservation: Reservation) -> Result<Option<i64>>;
    /// Whether reads gain nothing from going side by side, while writes that do so share a commit.
    fn is_local(&self) -> bool {
        false
    }
}
