//! What must be remembered of an event's signature, so that a captured request cannot pass for a new event.

use landfall_providers::{Provider, Vouching};
use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::label::digest;
use crate::serde_default::is_default;

/// What a new event's signature leaves open. It is stored only until the event's destinations are chosen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signed {
    /// A digest of the id and of whatever else tells the provider's events apart.
    pub identity: String,
    /// Whether the id is signed and no time is, so that the id must outlive the record.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keeps_id: bool,
    /// A digest of the signed bytes, if they can come with another id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<String>,
    /// Whether the signature goes stale.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_time: bool,
}

impl Signed {
    /// None if the record alone stops every replay.
    pub fn of(provider: &Provider, vouching: Vouching, event: &Event, body: &[u8]) -> Option<Self> {
        let keeps_id = vouching.is_id_signed && !vouching.is_time_signed;
        (keeps_id || vouching.shared.is_some()).then(|| {
            let distinction = match &event.redacted {
                Some(keyed) => keyed.distinction.digest(),
                None => provider.distinction(&event.kept(body)).digest(),
            };
            // A real event is never withheld as one that has come before as a test.
            let identity = digest(&[event.id.as_bytes(), distinction.as_bytes(), &[event.is_test().into()]]);
            Self { identity, keeps_id, bytes: vouching.shared, has_time: vouching.is_time_signed }
        })
    }

    /// What an earlier event may have had too.
    pub fn digests(&self) -> impl Iterator<Item = &str> {
        self.keeps_id.then_some(&*self.identity).into_iter().chain(self.bytes.as_deref())
    }
}
