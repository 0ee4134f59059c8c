//! From a verified request to its events, as they are to be stored.

use std::collections::BTreeMap;

use bytes::Bytes;
use landfall_config::{Config, Source};
use landfall_core::Time;
use landfall_core::event::TestKind;
use landfall_core::label::{kept_headers, query_text};
use landfall_core::record::{Signed, Withheld};
use landfall_providers::{Identity, Request, Secret, Verified};

use super::OwnTest;
use super::describe::{admit, describe};
use crate::dedup::Arrival;
use crate::ordering::Placer;
use crate::{keys, redactor};

/// A request that has verified.
pub(super) struct SignedRequest<'a> {
    pub config: &'a Config,
    pub source: &'a Source,
    pub request: &'a Request,
    pub verified: &'a Verified,
    pub test: Option<OwnTest>,
    /// The key of the source's hashes, if it redacts.
    pub hash_key: Option<Secret>,
}

impl SignedRequest<'_> {
    /// Each of its `events`, or why the provider's contract or the source's settings refuse that one.
    pub fn arrivals(&self, events: &[(Bytes, Identity)], now: Time) -> Vec<Result<Arrival, String>> {
        let around = self.source.provider.envelope_values(self.request).map(|(name, value)| (name.into(), value));
        let envelope = kept_headers(around);
        events.iter().map(|(body, identity)| self.arrival(body, identity, &envelope, now)).collect()
    }

    /// `envelope` has the headers that it gets from around its batch.
    fn arrival(
        &self,
        body: &Bytes,
        identity: &Identity,
        envelope: &BTreeMap<String, String>,
        now: Time,
    ) -> Result<Arrival, String> {
        let &Self { config, source, request, verified, test, ref hash_key } = self;
        let (provider, kind) = (&source.provider, admit(source, request, body)?);
        let mut event = describe(source, request, identity, kind, now);
        event.headers.extend(envelope.clone());
        event.query = provider.kept_query(verified, request).as_deref().map(query_text);
        event.query_digest = provider.query_digest(request, body);
        let redacted = redactor::redact(source, hash_key.as_ref(), request, &mut event, body);
        let redacted = redacted.map_err(|refusal| refusal.to_string())?;
        event.order = Placer { source, hash_key: hash_key.as_ref() }.keys(config, &event, request, body);
        keys::read(source, hash_key.as_ref(), &mut event, request, body);
        let mut vouching = provider.vouching(Some(verified), request, body);
        if let Some(key) = hash_key.as_ref().filter(|_| event.redacted.is_some()) {
            vouching.shared = vouching.shared.map(|signed| redactor::keyed(key, &signed));
        }
        if test.is_some() {
            event.mark_as_test(TestKind::Sent);
        } else if provider.is_test(request, body) {
            event.mark_as_test(TestKind::Flagged);
        }
        Ok(Arrival {
            signed: Signed::of(provider, vouching, &event, body),
            is_sample: test.is_some_and(|test| test.is_sample),
            withheld: test.filter(|test| !test.deliver).map(|_| Withheld::Test),
            event,
            body: redacted,
            hash_key: hash_key.clone(),
            history: None,
        })
    }
}
