//! What can go wrong with a call to AWS.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Table,
    Queue,
    Bucket,
    SecretStore,
}

/// What the request of a query of an index has.
pub const INDEX_QUERY: &str = "\"IndexName\"";

#[derive(Clone, Debug)]
pub struct Call {
    pub service: Service,
    /// AWS's name for it, such as `PutItem`.
    pub operation: String,
    /// The request's JSON, or the key that it names.
    pub request: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It fails before it takes effect.
    Refused,
    /// It takes effect, and the caller sees a failure.
    ReplyLost,
    /// The caller sees a failure, and it takes effect this much later.
    LandsAfter(Duration),
    /// A write meets a transaction on its item.
    Conflict,
    /// The table has no capacity for it.
    Throttled,
    /// The role may not make this call to the table.
    Denied,
    /// A query of an index sees what an earlier one saw.
    StaleIndex,
    /// A transaction's items appear one by one, this far apart.
    OneByOne(Duration),
}

/// How one call goes. The default works at once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fate {
    /// The time until it takes effect.
    pub before: Duration,
    /// The time from then until the caller knows.
    pub after: Duration,
    pub fault: Option<Fault>,
}

impl From<Option<Fault>> for Fate {
    fn from(fault: Option<Fault>) -> Self {
        Self { fault, ..Self::default() }
    }
}
