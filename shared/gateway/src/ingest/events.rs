//! Storing the events of a verified request, each on its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use landfall_config::{Config, Source};
use landfall_core::EventKey;
use landfall_core::event::TestKind;
use landfall_core::label::{kept_headers, label, query_text};
use landfall_core::record::{Signed, Withheld};
use landfall_providers::{EventKind, Identity, Request, Secret, Verified};
use tracing::Instrument;

use super::answer::{Status, Tally};
use super::describe::{admit, describe};
use super::{OwnTest, Problem, nonces};
use crate::dedup::{Arrival, Deduplicator, Outcome};
use crate::ordering::Placer;
use crate::ports::Wakeup;
use crate::secrets::Secrets;
use crate::store::Store;
use crate::{Services, keys, log, redactor};

/// At 10 ms a put, this stores 1,000 events in 0.2 s. More would outrun a new table's capacity.
const PUTS_AT_ONCE: usize = 50;
/// A longer id is answered with its label, so that the answer fits Lambda's limit.
const MAX_ECHOED_ID: usize = 512 * 1024;

/// A request that has verified.
struct SignedRequest<'a> {
    source: &'a Source,
    request: &'a Request,
    verified: &'a Verified,
    test: Option<OwnTest>,
    /// The key of the source's hashes, if it redacts.
    hash_key: Option<Secret>,
    /// The headers that its events get from around their batch.
    envelope: BTreeMap<String, String>,
}

/// What became of one event.
struct Receipt {
    status: Status,
    /// The message for a new event that has work to do.
    wakeup: Option<Wakeup>,
    /// The id that it is stored under, if that is not the provider's.
    extended_id: Option<String>,
}

pub(super) struct EventWriter {
    config: Arc<Config>,
    store: Arc<Store>,
    secrets: Arc<Secrets>,
    dedup: Deduplicator,
}

impl EventWriter {
    pub fn new(services: &Services) -> Self {
        let Services { config, store, secrets, .. } = services.clone();
        Self { config, store, secrets, dedup: Deduplicator::new(services) }
    }

    /// Returns once every event is durable. Each new one adds to `wakeups`, whatever becomes of the rest.
    pub async fn store_all(
        &self,
        source: &Source,
        request: &Request,
        verified: &Verified,
        test: Option<OwnTest>,
        wakeups: &mut Vec<Wakeup>,
    ) -> Result<Tally, Problem> {
        let bodies = source.provider.events(request).ok_or(Problem::BatchTooLarge)?;
        let identities: Vec<_> = bodies.iter().map(|body| source.provider.identify(request, body)).collect();
        nonces::claim(&self.store, source, request, verified, bodies.iter().zip(&identities)).await?;
        let mut first_id = identities.first().map(|identity| match str::from_utf8(&identity.id) {
            Ok(id) if id.len() <= MAX_ECHOED_ID => id.into(),
            _ => label(&identity.id),
        });
        if first_id.is_none() {
            tracing::info!(source = source.name, "empty batch");
        }
        let hash_key =
            redactor::key(&self.secrets, source, self.store.now()).await.map_err(Problem::SecretUnavailable)?;
        let signed = &SignedRequest {
            hash_key,
            source,
            request,
            verified,
            test,
            envelope: kept_headers(source.provider.envelope_values(request).map(|(name, value)| (name.into(), value))),
        };

        let mut events: Vec<_> = bodies.into_iter().zip(identities).enumerate().collect();
        if events.len() > PUTS_AT_ONCE {
            // A duplicate costs a put too, so under a slow store every retry would end at the same place.
            let start = self.store.rng.roll() % events.len() as u64;
            events.rotate_left(start as usize);
        }
        let events = stream::iter(events);
        let mut results = events
            .map(|(index, (body, identity))| async move { (index, self.store_event(signed, body, identity).await) })
            .buffer_unordered(PUTS_AT_ONCE);
        let (mut refusal, mut statuses) = (None, Vec::new());
        while let Some((index, result)) = results.next().await {
            match result {
                Ok(Receipt { status, wakeup, extended_id }) => {
                    statuses.push(status);
                    wakeups.extend(wakeup);
                    first_id = extended_id.filter(|_| index == 0).or(first_id);
                }
                // It would be refused in every retry too, and must not take the others with it.
                Err(problem @ Problem::Contract(_)) => refusal = refusal.or(Some(problem)),
                Err(problem) => return Err(problem),
            }
        }
        let mut tally = Tally::new(first_id, source.provider.batch.0.is_some() || statuses.len() > 1);
        statuses.into_iter().for_each(|status| tally.add(status));
        refusal.map_or(Ok(tally), Err)
    }

    async fn store_event(
        &self,
        signed: &SignedRequest<'_>,
        body: Bytes,
        identity: Identity,
    ) -> Result<Receipt, Problem> {
        let &SignedRequest { source, request, verified, test, ref hash_key, ref envelope } = signed;
        let (provider, kind) = (&source.provider, admit(source, request, &body).map_err(Problem::Contract)?);
        let mut event = describe(source, request, &identity, kind, self.store.now());
        event.headers.extend(envelope.clone());
        event.query = provider.kept_query(verified, request).as_deref().map(query_text);
        event.query_digest = provider.query_digest(request, &body);
        let own_id = event.id.clone();
        let redacted = redactor::redact(source, hash_key.as_ref(), request, &mut event, &body);
        let redacted = redacted.map_err(|refusal| Problem::Contract(refusal.to_string()))?;
        event.order = Placer { source, hash_key: hash_key.as_ref() }.keys(&self.config, &event, request, &body);
        keys::read(source, hash_key.as_ref(), &mut event, request, &body);
        let mut vouching = provider.vouching(Some(verified), request, &body);
        if let Some(key) = hash_key.as_ref().filter(|_| event.redacted.is_some()) {
            vouching.shared = vouching.shared.map(|signed| redactor::keyed(key, &signed));
        }
        if test.is_some() {
            event.mark_as_test(TestKind::Sent);
        } else if provider.is_test(request, &body) {
            event.mark_as_test(TestKind::Flagged);
        }
        let span = log::event_span(&EventKey::new(&source.name, &event.id), &event);
        let withheld = test.filter(|test| !test.deliver).map(|_| Withheld::Test);
        // The processor also indexes a test that it does not deliver.
        let is_due = withheld.is_none() || event.keyed_by.is_some();
        let arrival = Arrival {
            signed: Signed::of(provider, vouching, &event, &body),
            is_sample: test.is_some_and(|test| test.is_sample),
            withheld,
            event,
            body: redacted,
            hash_key: hash_key.clone(),
            history: None,
        };
        let stored =
            self.dedup.store_once(source, arrival).instrument(span.clone()).await.map_err(Problem::StoreUnavailable)?;

        let status = match (kind, stored.outcome) {
            (EventKind::Test, _) => Status::Test,
            (EventKind::Live, Outcome::New) => Status::Accepted,
            (EventKind::Live, Outcome::Duplicate | Outcome::Conflict) => Status::Duplicate,
        };
        let (_span, id, key) = (span.enter(), &stored.id, stored.key.as_str());
        // The id may have been extended since the span began.
        tracing::info!(id, key, "{}", status.name());
        if identity.is_id_missing {
            tracing::warn!(id, key, "the request lacks the source's id, so its body's hash stands for it");
        }
        Ok(Receipt {
            status,
            wakeup: (status == Status::Accepted && is_due).then(|| Wakeup::now(stored.key)),
            extended_id: Some(stored.id).filter(|id| *id != own_id),
        })
    }
}
