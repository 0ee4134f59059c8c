//! The key of an event in the table.

use serde::{Deserialize, Serialize};

use crate::label::digest;

/// Each index has this many partitions of 1,000 writes a second, so that 10,000 events a second may make 6 each.
pub const SHARDS: u8 = 64;

/// The partition key of a record: `event#<source>#<hash of the id>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct EventKey(String);

impl EventKey {
    /// The key of the event whose id has this [label](crate::label::label).
    pub fn new(source: &str, id: &str) -> Self {
        Self(format!("event#{source}#{}", digest(&[id.as_bytes()])))
    }

    /// The key with this [source](EventKey::source) and [hash](EventKey::hash), if there can be one.
    pub fn from_parts(source: &str, hash: &str) -> Option<Self> {
        format!("event#{source}#{hash}").try_into().ok()
    }

    /// A key that no event has, with `number` for its hash.
    pub fn numbered(source: &str, number: u32) -> Self {
        Self(format!("event#{source}#{number:032x}"))
    }

    /// The key of a real event that finds this one taken by a test.
    pub fn beside_test(&self) -> Self {
        Self(format!("event#{}#{}", self.source(), digest(&[b"live", self.hash().as_bytes()])))
    }

    /// The key itself.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn parts(&self) -> Option<(&str, &str)> {
        self.0.strip_prefix("event#")?.split_once('#')
    }

    /// The source's name.
    pub fn source(&self) -> &str {
        self.parts().unwrap_or_default().0
    }

    /// The hash of the id.
    pub fn hash(&self) -> &str {
        self.parts().unwrap_or_default().1
    }

    /// The id that `destination` deduplicates on, after so many replays with a new one.
    pub fn webhook_id(&self, destination: &str, generation: u32) -> String {
        format!("msg_{}", digest(&[self.0.as_bytes(), destination.as_bytes(), &generation.to_be_bytes()]))
    }

    /// Its partition of each index.
    pub fn shard(&self) -> u8 {
        u8::from_str_radix(&self.hash()[..2], 16).unwrap_or_default() % SHARDS
    }
}

impl TryFrom<String> for EventKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let key = Self(text);
        let is_valid = key.0.len() < 100 && key.hash().len() == 32 && hex::decode(key.hash()).is_ok();
        is_valid.then_some(key).ok_or("not the key of an event")
    }
}
