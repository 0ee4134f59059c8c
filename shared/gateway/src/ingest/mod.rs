//! Receiving: the size limit, the signature, one conditional put for each event, and the answer.

mod answer;
pub(crate) mod describe;
mod events;
mod handshake;
mod measures;
mod nonces;
mod own_test;
mod proxy_event;
pub(crate) mod twins;
mod verifier;

use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use futures_util::future::join;
use futures_util::{TryStreamExt, stream};
use http::{Method, Response};
use landfall_config::{Config, Source};
use landfall_core::label::digest;
use landfall_providers::{Provider, Request};
use tokio::time::timeout;

pub use answer::{CAUSES, GATEWAY_HEADER, Problem, STATUS_HEADER};
pub use own_test::OwnTest;
pub use proxy_event::ProxyEvent;
pub use twins::SETTLED;

use crate::Services;
use crate::ports::{MESSAGES_PER_CALL, Meter, Queue, Wakeup};
use crate::secrets::Secrets;
use crate::store::Store;
use events::EventWriter;
use measures::Signature;
use verifier::Verifier;

const WARM_UP: Duration = Duration::from_secs(1);
const ENQUEUE_CALLS_AT_ONCE: usize = 20;
/// What the function's timeout leaves after ingest's own deadline.
const ENQUEUE_TIME: Duration = Duration::from_secs(5);

/// Takes providers' requests.
pub struct Ingest {
    config: Arc<Config>,
    store: Arc<Store>,
    secrets: Arc<Secrets>,
    verifier: Verifier,
    writer: EventWriter,
    queue: Arc<dyn Queue>,
    meter: Arc<dyn Meter>,
}

/// The end of a request.
pub struct Answer {
    /// What to tell the sender.
    pub response: Response<String>,
    /// What to [enqueue](Ingest::enqueue), which can wait until the sender has been told.
    /// A batch that is stored in part has some even though it is refused.
    pub wakeups: Vec<Wakeup>,
}

/// How far a request has come, whatever becomes of it.
#[derive(Default)]
struct Progress {
    signature: Signature,
    wakeups: Vec<Wakeup>,
}

impl Ingest {
    /// Verifies and stores a request to the source called `name`.
    pub async fn receive(&self, name: &str, request: &Request) -> Answer {
        let (source, mut progress) = (self.config.sources.get(name), Progress::default());
        // The provider's clock also runs during a cold start, and while the answer travels.
        let limit = source.map_or(Provider::LONGEST_DEADLINE, |source| source.provider.deadline()) * 4 / 5;
        let result = timeout(limit, self.accept(name, request, &mut progress)).await;
        let result = result.unwrap_or_else(|_| Err(Problem::StoreUnavailable(anyhow!("timed out after {limit:?}"))));
        if source.is_some() {
            self.meter.record(Some(name), &measures::readings(progress.signature, result.as_ref().err()));
        }
        let refuse =
            |problem: Problem| source.map_or_else(|| problem.answer(name), |source| problem.answer_for(source));
        Answer { response: result.unwrap_or_else(refuse), wakeups: progress.wakeups }
    }

    /// The whole path of a request. It returns a 2xx only once every event is durable.
    async fn accept(
        &self,
        name: &str,
        request: &Request,
        progress: &mut Progress,
    ) -> Result<Response<String>, Problem> {
        let source = self.route(name, &request.method)?;
        if request.body.len() > source.max_body {
            // The answer is the same either way, but a provider's event that is too large raises an alarm.
            _ = self.verifier.verify(source, request, &mut progress.signature).await;
            return Err(Problem::TooLarge(source.max_body));
        }
        if let Some(handshake) = source.provider.handshake(request) {
            return handshake::answer(&self.verifier, source, request, &handshake, &mut progress.signature).await;
        }
        if request.method != Method::POST {
            return Err(Problem::WrongMethod);
        }
        let verified = self.verifier.verify(source, request, &mut progress.signature).await?;
        let test = OwnTest::read(&source.provider, &verified.secret, request);
        let request = &*source.provider.open(Some(&verified), request)?;
        nonces::claim_among_sources(&self.store, &self.config, source, request, &verified).await?;
        let twin = twins::as_backfilled(&self.store, &self.secrets, source, request).await;
        let twin = twin.map_err(Problem::StoreUnavailable)?;
        let request = twin.as_ref().unwrap_or(request);
        let tally = self.writer.store_all(source, request, &verified, test, &mut progress.wakeups).await?;
        Ok(tally.answer(source.provider.demanded_answer(request, &verified.secret)))
    }

    /// Wakes the processor for a request's new events, in as few calls as may be.
    pub async fn enqueue(&self, wakeups: &[Wakeup]) {
        if let [only] = wakeups {
            return self.queue.enqueue(only).await;
        }
        let calls = stream::iter(wakeups.chunks(MESSAGES_PER_CALL).map(Ok));
        let all = calls.try_for_each_concurrent(ENQUEUE_CALLS_AT_ONCE, |batch| self.queue.send_batch(batch));
        if let Err(error) = timeout(ENQUEUE_TIME, all).await.unwrap_or_else(|late| Err(late.into())) {
            tracing::warn!(error = format!("{error:#}"), "a batch is not all queued; the sweeper will queue the rest");
        }
    }

    /// Ingest over `services`.
    pub fn new(services: &Services) -> Self {
        let Services { config, store, secrets, queue, meter, .. } = services.clone();
        Self {
            config,
            store,
            secrets,
            verifier: Verifier::new(services),
            writer: EventWriter::new(services),
            queue,
            meter,
        }
    }

    /// Reads `source`'s secret ahead of its first request, and connects to the table meanwhile.
    /// Whatever is not done in time is left to that request.
    pub async fn warm_up(&self, source: &str) {
        if let Some(read) = self.config.sources.get(source).and_then(|source| self.verifier.prefetch(source)) {
            _ = timeout(WARM_UP, join(read, self.store.connect(source))).await;
        }
    }

    /// The source called `name`, if it takes `method`. Nothing needs to be read to know this.
    pub fn route(&self, name: &str, method: &Method) -> Result<&Source, Problem> {
        let source = self.config.sources.get(name).ok_or(Problem::UnknownSource)?;
        if source.provider.takes(method) { Ok(source) } else { Err(Problem::WrongMethod) }
    }
}

/// Tells a command whether a URL leads to `source` on this table, and tells a stranger nothing.
pub fn source_fingerprint(store: &Store, source: &str) -> String {
    digest(&[store.table().as_bytes(), source.as_bytes()])
}
