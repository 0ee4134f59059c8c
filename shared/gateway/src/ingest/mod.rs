//! Receiving: the size limit, the signature, one conditional put for each event, and the answer.

mod answer;
pub(crate) mod describe;
mod events;
mod handshake;
mod measures;
mod nonces;
mod own_test;
mod proxy_event;
mod verifier;
mod writer;

use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use futures_util::future::{Either, select};
use http::{Method, Response};
use landfall_config::{Config, Source};
use landfall_core::label::{digest, label};
use landfall_core::metric::{ADDRESS_NOT_ALLOWED, Metric};
use landfall_providers::{Provider, Request};
use tokio::time::{Instant, timeout, timeout_at};

pub use answer::{CAUSES, GATEWAY_HEADER, Problem, STATUS_HEADER};
pub use own_test::OwnTest;
pub use proxy_event::ProxyEvent;

use crate::ports::{Meter, Queue, Wakeup};
use crate::secrets::Secrets;
use crate::spill::Spilled;
use crate::store::Store;
use crate::{Services, bodies, redactor, twins};
use answer::Tally;
use events::SignedRequest;
use measures::Signature;
use verifier::Verifier;
use writer::{EventWriter, Writing};

const WARM_UP: Duration = Duration::from_secs(1);
/// How much longer than the secret the table's connection is waited for. It may be down.
const CONNECT_TIME: Duration = Duration::from_millis(100);
/// A longer id is answered with its label, so that the answer fits Lambda's limit.
const MAX_ECHOED_ID: usize = 512 * 1024;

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
    /// Refuses a sender whom the source called `name` does not allow. A front door asks this before it reads a body,
    /// with the `address` that it has seen itself and never one from a header.
    pub fn admit(&self, name: &str, method: &Method, address: Option<IpAddr>) -> Result<(), Problem> {
        let Some(source) = self.config.sources.get(name) else { return Ok(()) };
        if source.allow_from.as_ref().is_none_or(|allowed| address.is_some_and(|it| allowed.contains(it))) {
            return Ok(());
        }
        // Anything else is `doctor`'s probe, or a browser that looks.
        if source.provider.takes(method) {
            self.meter.record(Some(name), &[(Metric::Refused(ADDRESS_NOT_ALLOWED), 1.0)]);
        }
        Err(Problem::WrongAddress(address))
    }

    /// Verifies and stores a request to the source called `name`, whose sender has been [admitted](Ingest::admit).
    pub async fn receive(&self, name: &str, request: &Request) -> Answer {
        let (source, mut progress) = (self.config.sources.get(name), Progress::default());
        // The provider's clock also runs during a cold start, and while the answer travels.
        let limit = source.map_or(Provider::LONGEST_DEADLINE, |source| source.provider.deadline()) * 4 / 5;
        let deadline = Instant::now() + limit;
        let result = timeout_at(deadline, self.accept(name, request, deadline, &mut progress)).await;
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
        deadline: Instant,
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
        let mut writing = self.writer.begin(source, (request.body.len(), deadline), &mut progress.wakeups);
        if let Some(event) = test.and_then(|test| test.drill) {
            let arrival = event.arrival(source, request.body.clone(), self.store.now());
            let receipts = Box::pin(writing.store_for_drill(arrival, event.kind)).await;
            let statuses = receipts.map_err(Problem::StoreUnavailable)?.iter().map(|it| it.status).collect();
            return Ok(Tally { first_id: Some(event.id()), is_batch: false, statuses }.answer(None));
        }
        let request = &*source.provider.open(Some(&verified), request)?;
        nonces::claim_among_sources(&self.store, &self.config, source, request, &verified).await?;
        let hash_key =
            redactor::key(&self.secrets, source, self.store.now()).await.map_err(Problem::SecretUnavailable)?;
        let signed = SignedRequest { config: &self.config, source, request, verified: &verified, test, hash_key };
        let tally = self.store_events(signed, &mut writing).await?;
        Ok(tally.answer(source.provider.demanded_answer(request, &verified.secret)))
    }

    async fn store_events(&self, signed: SignedRequest<'_>, writing: &mut Writing<'_>) -> Result<Tally, Problem> {
        let SignedRequest { source, request, verified, .. } = signed;
        let (provider, mut unclaimed, mut twin) = (&source.provider, None, None);
        if let Some(content) = twins::content_if_late(source, request, signed.hash_key.as_ref()) {
            match writing.patiently(twins::under_first_id(&self.store, source, request, &content)).await {
                Ok(renamed) => twin = renamed,
                Err(failure) => unclaimed = Some((content, failure)),
            }
        }
        let request = twin.as_ref().unwrap_or(request);
        let bodies = provider.events(request).ok_or(Problem::BatchTooLarge)?;
        let events: Vec<_> = bodies.into_iter().map(|body| (body.clone(), provider.identify(request, &body))).collect();
        nonces::claim(&self.store, source, request, verified, &events).await?;
        if events.is_empty() {
            tracing::info!(source = source.name, "empty batch");
        }
        // One that would be refused in every retry too must not take the others with it.
        let (mut arrivals, mut refusal) = (Vec::new(), None);
        for arrival in (SignedRequest { request, ..signed }).arrivals(&events, self.store.now()) {
            match arrival {
                Ok(arrival) => arrivals.push(arrival),
                Err(reason) => refusal = refusal.or(Some(reason)),
            }
        }
        let receipts = match unclaimed {
            Some((content, failure)) => writing.spill(Spilled { arrivals, twin: Some(content) }, failure).await,
            None => writing.store(arrivals).await,
        };
        let receipts = receipts.map_err(Problem::StoreUnavailable)?;
        if let Some(reason) = refusal {
            return Err(Problem::Contract(reason));
        }
        let first_id =
            events.first().zip(receipts.first()).map(|((_, identity), stored)| match str::from_utf8(&identity.id) {
                Ok(id) if id.len() <= MAX_ECHOED_ID && label(&identity.id) == stored.id => id.into(),
                _ => stored.id.clone(),
            });
        let is_batch = provider.batch.0.is_some() || receipts.len() > 1;
        Ok(Tally { first_id, is_batch, statuses: receipts.iter().map(|receipt| receipt.status).collect() })
    }

    /// Wakes the processor for what a request has stored.
    pub async fn enqueue(&self, wakeups: &[Wakeup]) {
        self.queue.enqueue_all(wakeups).await;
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
        // The system's roots are still being read.
        bodies::warm_up();
        if let Some(read) = self.config.sources.get(source).and_then(|source| self.verifier.prefetch(source)) {
            let both = async {
                match select(pin!(read), pin!(self.store.connect(source))).await {
                    Either::Left(((), connect)) => _ = timeout(CONNECT_TIME, connect).await,
                    Either::Right(((), read)) => read.await,
                }
            };
            _ = timeout(WARM_UP, both).await;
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
