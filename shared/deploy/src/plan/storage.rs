//! The table and the queues, which are the same in every stack.

const DAY_SECONDS: u32 = 24 * 60 * 60;
/// The attribute by which the table deletes an item.
pub const EXPIRY_ATTRIBUTE: &str = "expires";
/// How often a message is tried before it becomes a dead letter.
pub const MAX_RECEIVES: u32 = 5;
/// How many messages a processor takes at once.
pub const BATCH_SIZE: u32 = 10;

/// An index of the table. Its partition key is the number `shard`.
pub struct Index {
    /// Its name.
    pub name: &'static str,
    /// The number that it sorts by.
    pub sort_key: &'static str,
    /// What it holds beside the keys.
    pub includes: &'static [&'static str],
}

/// The table's indexes. Its own keys are the strings `pk` and `sk`.
pub const INDEXES: [Index; 3] = [
    Index { name: "by-due", sort_key: "due", includes: &[] },
    Index { name: "by-received", sort_key: "received", includes: &["type"] },
    Index { name: "by-open", sort_key: "open", includes: &[] },
];

/// One of a stack's queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// The fast lane.
    Fast,
    /// The slow lane.
    Slow,
    /// The messages that the processor could not handle.
    DeadLetters,
}

impl Queue {
    /// Its logical id.
    pub fn id(self) -> &'static str {
        match self {
            Self::Fast => "Queue",
            Self::Slow => "SlowQueue",
            Self::DeadLetters => "DeadLetterQueue",
        }
    }

    /// For how many seconds it keeps a message. That keeps its age when it moves, so dead letters are kept longer.
    pub fn retention(self) -> u32 {
        DAY_SECONDS * if self == Self::DeadLetters { 14 } else { 4 }
    }
}
