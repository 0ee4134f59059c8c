//! What was received.

use std::collections::BTreeMap;
use std::fmt;

use landfall_providers::{Fingerprint, Kept, OUR_HEADERS};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::order::{OrderKey, OrderKeys};
use crate::serde_default::is_default;

/// The source of the synthetic events that test a destination. No configured source has this name.
pub const PROBE_SOURCE: &str = "_test";

/// What was received, but for the body. Texts are [labels](crate::label::label).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// The source's name.
    pub source: String,
    /// The provider's name.
    pub provider: String,
    /// The provider's id.
    pub id: String,
    /// The provider's type, or `unknown`.
    #[serde(rename = "type")]
    pub event_type: String,
    /// When it was stored.
    pub received_at: Time,
    /// When it was answered, if the table did not take it then and it waited in the bucket.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spilled_at: Option<Time>,
    /// When the provider says that it happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<String>,
    /// The provider's sequence number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<String>,
    /// The headers that are safe to keep.
    pub headers: BTreeMap<String, String>,
    /// The query, without its `?` and its credentials, if the provider signs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// A digest of the query, where that tells events apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub query_digest: Option<String>,
    /// Whether the request lacked the source's `id`, so that the body's hash stands for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub id_missing: bool,
    /// The id of an earlier event that had the same signed bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<String>,
    /// Its entity and its position under each order.
    #[serde(flatten)]
    pub order: OrderKeys,
    /// Whether it is a connection test.
    #[serde(default, skip_serializing_if = "is_default")]
    pub test: bool,
    /// Where it came from, if it is no ordinary webhook.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// Who made it a test, if that is its origin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_kind: Option<TestKind>,
    /// What stands for the provider's bytes, if some of its values were redacted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redacted: Option<Fingerprints>,
    /// The values of its source's `keys`. A hash stands for one that is redacted or long.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub keys: BTreeMap<String, String>,
    /// A digest of the `keys` that it was read with, if its source had any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keyed_by: Option<String>,
    /// Why its contents are gone, if they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed: Option<Removal>,
}

/// What is left in place of an event's contents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Removal {
    /// When they were removed.
    pub at: Time,
    /// Why.
    pub why: Absence,
    /// What a later request with its id is compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprints: Option<Fingerprints>,
}

/// Why a body is not there, where that is as it should be. It displays as a clause for the owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Absence {
    /// The owner has erased the event.
    Erased,
    /// Its source keeps bodies for less time than ids.
    Expired,
    /// The reader may not see it. This is never stored.
    Hidden,
}

impl fmt::Display for Absence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Erased => "the event has been erased",
            Self::Expired => "the body has passed its retention",
            Self::Hidden => "bodies are hidden from viewers",
        })
    }
}

/// What a later request with the same id is compared with. They are keyed, so that no value can be guessed from them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fingerprints {
    /// Names the key. Those under another do not compare.
    pub key: String,
    /// What tells it from other events with its id.
    pub distinction: Fingerprint,
    /// What it says, less what retries change.
    pub content: Fingerprint,
    /// What it shares with its copy in the provider's feed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub twin: Option<String>,
}

/// Where an event came from, other than a webhook about something that happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// It was missed, and then fetched from the provider's feed.
    Backfill,
    /// Landfall or the provider made it up.
    Test,
}

/// Who made an event a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestKind {
    /// The provider flags it as one.
    Flagged,
    /// Landfall sent it.
    Sent,
    /// Landfall asked the provider for it, and it came with no flag.
    Requested,
}

impl Origin {
    /// The name that destinations are told.
    pub fn name(self) -> &'static str {
        match self {
            Self::Backfill => "backfill",
            Self::Test => "test",
        }
    }
}

impl Event {
    /// An event of which nothing else is known.
    pub fn new(source: &str, provider: &str, id: String, event_type: String, received_at: Time) -> Self {
        Self {
            source: source.into(),
            provider: provider.into(),
            id,
            event_type,
            received_at,
            spilled_at: None,
            occurred_at: None,
            sequence: None,
            headers: BTreeMap::new(),
            query: None,
            query_digest: None,
            id_missing: false,
            repeats: None,
            order: OrderKeys::default(),
            test: false,
            origin: None,
            test_kind: None,
            redacted: None,
            keys: BTreeMap::new(),
            keyed_by: None,
            removed: None,
        }
    }

    /// Whether the owner has erased it.
    pub fn is_erased(&self) -> bool {
        self.removed.as_ref().is_some_and(|removal| removal.why == Absence::Erased)
    }

    /// Whether its origin is a test. A connection test is not among those.
    pub fn is_test(&self) -> bool {
        self.origin == Some(Origin::Test)
    }

    /// Whether its request said that it is a test, which a later request with its id may not.
    pub fn came_as_test(&self) -> bool {
        matches!(self.test_kind, Some(TestKind::Flagged | TestKind::Sent))
    }

    /// Tests have histories of their own, so that none makes a real event stale.
    pub fn mark_as_test(&mut self, kind: TestKind) {
        (self.origin, self.test_kind) = (Some(Origin::Test), Some(kind));
        self.order.iter_mut().for_each(OrderKey::set_among_tests);
    }

    /// What its provider compares it by.
    pub fn kept<'a>(&'a self, body: &'a [u8]) -> Kept<'a> {
        let query_digest = self.query_digest.as_deref();
        Kept { id: &self.id, headers: &self.headers, event_type: &self.event_type, query_digest, body }
    }

    /// The provider's headers that destinations get. The others have names that Landfall sets itself.
    pub fn forwarded_headers(&self) -> impl Iterator<Item = (&str, &str)> {
        let headers = self.headers.iter().map(|(name, value)| (&**name, &**value));
        headers.filter(|(name, _)| !OUR_HEADERS.contains(name))
    }

    /// Whether it is a synthetic event that tests a destination.
    pub fn is_probe(&self) -> bool {
        self.source == PROBE_SOURCE
    }
}
