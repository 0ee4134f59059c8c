//! The seam for a table on this machine, where writing and parsing requests would be most of a long listing's work.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use anyhow::Result;
use async_trait::async_trait;
use aws_sdk_dynamodb::types::AttributeValue;

type Item = HashMap<String, AttributeValue>;

/// A page of one shard of an index.
pub struct IndexQuery<'a> {
    /// The index's name.
    pub index: &'a str,
    /// Its partition key.
    pub shard: u8,
    /// The values of its sort key.
    pub range: RangeInclusive<i64>,
    /// Whether the least comes first.
    pub ascending: bool,
    /// The sort key and the `pk` of the entry before the page.
    pub after: Option<(i64, &'a str)>,
    /// Only the last page has fewer entries.
    pub limit: usize,
}

/// The three calls that a listing or a replay makes for every event. Each does just what the client's would.
#[async_trait]
pub trait DirectTable: Send + Sync {
    /// The item at each `pk` and `sk`, if there is one. It blocks for a moment.
    fn get_many(&self, keys: &[(&str, &str)]) -> Result<Vec<Option<Item>>>;
    /// The entries of a page. It blocks for a moment.
    fn query(&self, query: &IndexQuery<'_>) -> Result<Vec<Item>>;
    /// Stores `item` if the table has it at `revision`, and says whether it did.
    async fn replace(&self, item: Item, revision: &str) -> Result<bool>;
}
