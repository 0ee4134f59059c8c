//! The stored format of the spill. One object has the events of one request, as they would have gone into the table.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use landfall_core::Time;
use landfall_core::event::Event;
use landfall_core::record::{Signed, Withheld};
use serde::{Deserialize, Serialize};

use crate::dedup::Arrival;
use crate::ports::BlobStore;
use crate::store::{LATEST_FORMAT, SIXTH_FORMAT, Store};

pub(super) const PREFIX: &str = "spill/";

/// What the keys of `source`'s objects start with.
pub(crate) fn prefix(source: &str) -> String {
    format!("{PREFIX}{source}/")
}

/// What a key says, so that a listing is enough to count events and to bound a drain's memory.
pub(super) struct ObjectKey<'a> {
    pub source: &'a str,
    pub at: Time,
    pub events: usize,
    pub bytes: usize,
}

impl<'a> ObjectKey<'a> {
    pub fn read(key: &'a str) -> Option<Self> {
        let (source, name) = key.strip_prefix(PREFIX)?.split_once('/')?;
        let [at, _, events, bytes] = name.split('-').collect::<Vec<_>>()[..] else { return None };
        Some(Self { source, at: Time(at.parse().ok()?), events: events.parse().ok()?, bytes: bytes.parse().ok()? })
    }
}

/// The events of one request that are not known to be in the table.
pub(crate) struct Spilled {
    pub arrivals: Vec<Arrival>,
    /// For a late webhook that has yet to [claim](crate::twins) its content, the digest of that.
    pub twin: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    v: i64,
    events: Vec<StoredArrival>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    twin: Option<String>,
}

/// It has been redacted, and lacks the key that did that.
#[derive(Serialize, Deserialize)]
struct StoredArrival {
    event: Event,
    body_base64: String,
    signed: Option<Signed>,
    withheld: Option<Withheld>,
    is_sample: bool,
}

impl Spilled {
    /// Returns once it is durable. Each event must be `source`'s.
    pub async fn write(self, blobs: &dyn BlobStore, store: &Store, source: &str) -> Result<()> {
        let stored = |Arrival { event, body, signed, withheld, is_sample, .. }| {
            let event = Event { spilled_at: Some(event.received_at), ..event };
            StoredArrival { event, body_base64: BASE64_STANDARD.encode(body), signed, withheld, is_sample }
        };
        let events: Vec<_> = self.arrivals.into_iter().map(stored).collect();
        let (count, json) = (events.len(), serde_json::to_vec(&Contents { v: SIXTH_FORMAT, events, twin: self.twin })?);
        let key = format!("{}{:013}-{}-{count}-{}", prefix(source), store.now().0, store.rng.token(), json.len());
        blobs.put(&key, json.into()).await
    }

    pub(super) fn read(json: &[u8]) -> Result<Self> {
        let Contents { v, events, twin } = serde_json::from_slice(json).context("it is damaged")?;
        ensure!(v <= LATEST_FORMAT, "it is in format {v}, which a newer Landfall wrote; upgrade this one");
        let arrival = |StoredArrival { event, body_base64, signed, withheld, is_sample }| {
            let body = BASE64_STANDARD.decode(body_base64).context("it is damaged")?;
            Ok(Arrival { signed, withheld, is_sample, ..Arrival::new(event, body.into()) })
        };
        Ok(Self { arrivals: events.into_iter().map(arrival).collect::<Result<_>>()?, twin })
    }
}
