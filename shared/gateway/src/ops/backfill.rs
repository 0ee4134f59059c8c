//! Events that come because Landfall has asked their provider: those of a backfill, and tests.

use anyhow::Result;
use landfall_config::Source;
use landfall_core::delivery::Lane;
use landfall_core::event::{Event, Origin};
use landfall_providers::{EventKind, Request};

use super::{Direction, Filter, Operations};
use crate::dedup::{Arrival, Outcome, is_lost};
use crate::ingest::describe::{admit, describe};
use crate::ordering::Placer;
use crate::ports::Wakeup;
use crate::store::pass_over;
use crate::twins::{self, SETTLED, SKEW};
use crate::{keys, redactor, requested_tests};

/// What became of a fetched event.
#[derive(Debug, PartialEq, Eq)]
pub enum Backfilled {
    /// It is new, and has this id.
    New(String),
    /// The source has it, or it is a connection test.
    Known,
    /// The source's contract or schema refuses it, for this reason.
    Refused(String),
}

impl Operations {
    /// Stores the event of `request`, which needs no signature. A dry run only says what would become of it.
    pub async fn backfill(&self, source: &Source, request: &Request, dry_run: bool) -> Result<Backfilled> {
        let body = &request.body;
        match admit(source, request, body) {
            Ok(EventKind::Live) => {}
            Ok(EventKind::Test) => return Ok(Backfilled::Known),
            Err(reason) => return Ok(Backfilled::Refused(reason)),
        }
        let mut event =
            describe(source, request, &source.provider.identify(request, body), EventKind::Live, self.now());
        let hash_key = redactor::key(&self.secrets, source, self.now()).await?;
        let redacted = match redactor::redact(source, hash_key.as_ref(), request, &mut event, body) {
            Ok(redacted) => redacted,
            Err(refusal) => return Ok(Backfilled::Refused(refusal.to_string())),
        };
        event.order = Placer { source, hash_key: hash_key.as_ref() }.keys(&self.config, &event, request, body);
        keys::read(source, hash_key.as_ref(), &mut event, request, body);
        let (event, id) = (Event { origin: Some(Origin::Backfill), ..event.clone() }, event.id);
        // The put alone decides, but this spares a large duplicate its upload.
        if self.find(&source.name, &id).await?.is_some_and(|found| !found.event.came_as_test()) {
            return Ok(Backfilled::Known);
        }
        if dry_run {
            return Ok(Backfilled::New(id));
        }
        let stored = self.dedup.store_once(source, Arrival { hash_key, ..Arrival::new(event, redacted) }).await?;
        if stored.outcome != Outcome::New {
            return Ok(Backfilled::Known);
        }
        // It may be one of a great many, so it stays out of live events' way.
        let mut wakeup = Wakeup::now(stored.key);
        wakeup.message.lane = Lane::Slow;
        self.queue.enqueue(&wakeup).await;
        Ok(Backfilled::New(id))
    }

    /// Claims a fetched event for its id. If its webhook has claimed it first, gives `request` under that one's id.
    pub async fn under_first_id(&self, source: &Source, request: &Request) -> Result<Option<Request>> {
        let key = redactor::key(&self.secrets, source, self.now()).await?;
        let Some((_, content)) = redactor::twin(&source.provider, &request.body, key.as_ref()) else { return Ok(None) };
        twins::under_first_id(&self.store, source, request, &content).await
    }

    /// The ids of the prompt webhooks that have the content of a fetched event, which must be [`SETTLED`].
    pub async fn prompt_webhooks(&self, source: &Source, fetched: &[u8]) -> Result<Vec<String>> {
        let key = redactor::key(&self.secrets, source, self.now()).await?;
        let twin = |body: &[u8]| redactor::twin(&source.provider, body, key.as_ref());
        let Some((feed, (at, content))) = source.provider.feed().zip(twin(fetched)) else { return Ok(Vec::new()) };
        let (since, until) = (Some(at - SKEW), Some(at + SETTLED));
        let filter = Filter { source: Some(source.name.clone()), since, until, ..Filter::default() };
        let (mut listing, mut ids) = (self.list(filter, Direction::NewestFirst), Vec::new());
        while let Some(record) = listing.next().await? {
            if record.event.id.starts_with(&feed.id_prefix) {
                continue;
            }
            let own = match (record.event.redacted, self.body(&record.body).await) {
                (_, Err(error)) if is_lost(&error) => {
                    pass_over(&error);
                    continue;
                }
                (Some(fingerprints), _) => fingerprints.twin,
                (None, body) => twin(&body?).map(|(_, own)| own),
            };
            ids.extend((own.as_ref() == Some(&content)).then_some(record.event.id));
        }
        Ok(ids)
    }

    /// Runs `call`, which has `source`'s provider send a test of `event_type` and gives the id of that delivery.
    pub async fn request_test(
        &self,
        source: &Source,
        event_type: &str,
        deliver: bool,
        call: impl Future<Output = Result<String>>,
    ) -> Result<String> {
        requested_tests::request(&self.store, source, event_type, deliver, call).await
    }
}
