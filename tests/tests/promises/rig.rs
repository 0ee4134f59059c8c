//! A deployed gateway with one source for each provider, named after it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::Response;
use landfall_config::SecretName;
use landfall_core::delivery::{Delivery, State};
use landfall_core::record::Record;
use landfall_gateway::dispatch::DEFAULT_ATTEMPTS;
use landfall_gateway::ingest::STATUS_HEADER;
use landfall_gateway::jobs::{Job, Task};
use landfall_gateway::ops::{Direction, Filter};
use landfall_gateway::ports::Clock;
use landfall_gateway::processor::Processor;
use landfall_providers::{Draft, Provider, Request, Secret, catalog};
use landfall_tests::MINUTE;
use landfall_tests::attempts::Sent;
use landfall_tests::faults::{Call, Fault};
use landfall_tests::process::Process;
use landfall_tests::sender::{SECRET, payout_event};
use landfall_tests::world::{Backend, World};
use serde_json::Value;
use tokio::time::{sleep, timeout};

pub const SOURCES: &str = "[sources.cleanedweb]\nprovider = 'cleanedweb'\n[sources.cleff]\nprovider = 'cleff'\n\
                           [sources.cleversearch]\nprovider = 'cleversearch'\n[sources.properly]\nprovider = 'properly'\n";

/// For a test of what a sender is told when nothing takes its event.
pub const NO_SPILL: &str = "\n[stack]\nspill = false\n";

/// An HTTP destination with further `settings`.
pub fn http(name: &str, settings: &str) -> String {
    format!("[destinations.{name}]\ntype = 'http'\nurl = 'https://{name}.example.com/'\n{settings}\n")
}

/// The Cleff event `id` of `customer`, which is the only one for its payout.
pub fn customers_event(id: &str, customer: &str) -> Value {
    let mut event = payout_event(id, &format!("po_{id}"), (0, 0));
    event["customer"] = customer.into();
    event
}

pub struct Rig {
    pub world: Arc<World>,
    /// The one that ingests and sweeps.
    pub gateway: Arc<Process>,
    pub inspector: Arc<Process>,
    config: String,
}

/// Whether [`SECRET`] is a key to the provider, and no mere account.
fn can_sign(provider: &Provider) -> bool {
    provider.prove(&Secret::new(SECRET), b"").is_some()
}

impl Rig {
    /// `more` continues the table of the source `properly`, and may add tables.
    pub fn new(more: &str) -> Self {
        Self::within(World::new(0), more)
    }

    /// The same with the table in memory, for a test of thousands of calls.
    pub fn in_memory(more: &str) -> Self {
        Self::within(World::on(Backend::Memory, 0), more)
    }

    /// Serves only `provider`, under its own name. `more` continues that source's table.
    pub fn serving(provider: &str, more: &str) -> Self {
        let rig = Self::with(World::new(0), format!("[sources.{provider}]\nprovider = '{provider}'\n{more}"));
        let provider = &rig.gateway.config.sources[provider].provider;
        if !can_sign(provider) {
            let secret = provider.generate_secret(&[7; 32]).unwrap();
            rig.world.state().secrets.insert(SecretName::Source(provider.name.into()), secret);
        }
        rig
    }

    /// New processes with another configuration, over the same data.
    pub fn redeploy(&self, more: &str) -> Self {
        Self::within(self.world.clone(), more)
    }

    /// The same for one that is [serving](Rig::serving) `provider`.
    pub fn redeploy_serving(&self, provider: &str, more: &str) -> Self {
        Self::with(self.world.clone(), format!("[sources.{provider}]\nprovider = '{provider}'\n{more}"))
    }

    fn within(world: Arc<World>, more: &str) -> Self {
        Self::with(world, format!("{SOURCES}{more}"))
    }

    fn with(world: Arc<World>, config: String) -> Self {
        Self { gateway: world.gateway(&config), inspector: world.inspector(&config), world, config }
    }

    pub fn request(&self, source: &str, body: impl Into<Bytes>) -> Request {
        self.sign(source, Request::post(body, self.world.now().timestamp()))
    }

    /// A POST that has `headers` in place of any that it would have had.
    pub fn unsigned(&self, body: impl Into<Bytes>, headers: &[(&str, &str)]) -> Request {
        let mut request = Request::post(body, self.world.now().timestamp());
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        request.headers.extend(headers.collect::<http::HeaderMap>());
        request
    }

    /// The provider's sample, as the event `evt_1`.
    pub fn sample(&self, source: &str, event_type: &str) -> Request {
        let draft = Draft { id: "evt_1", event_type, now: self.world.now().timestamp(), body: None };
        let request = catalog::find(source).unwrap().sample(&draft).unwrap();
        self.sign(source, Request { url: format!("https://example.com/webhooks/{source}"), ..request })
    }

    /// Signs as the provider that `source` is named after: with [`SECRET`], unless it takes another kind.
    pub fn sign(&self, source: &str, mut request: Request) -> Request {
        let (provider, mut secret) = (catalog::find(source).unwrap(), Secret::new(SECRET));
        if !can_sign(provider) {
            secret = self.world.state().secrets[&SecretName::Source(source.into())].clone();
        }
        if provider.verify_token.is_some() {
            provider.present_verify_token(&Secret::new(SECRET), &mut request);
        }
        provider.sign(&[secret], "whd_1", &mut request).unwrap();
        request
    }

    pub async fn answer(&self, source: &str, request: &Request) -> Response<String> {
        let answer = self.gateway.ingest.receive(source, request).await;
        self.gateway.ingest.enqueue(&answer.wakeups).await;
        answer.response
    }

    /// The status, and what became of the request or the error's `code`, as in "200 accepted".
    pub async fn receive(&self, source: &str, request: &Request) -> String {
        let answer = self.answer(source, request).await;
        let body: Value = serde_json::from_str(answer.body()).unwrap_or_default();
        let word = body["code"].as_str().or(body["status"].as_str());
        format!(
            "{} {}",
            answer.status().as_u16(),
            word.unwrap_or_else(|| answer.headers()[STATUS_HEADER].to_str().unwrap())
        )
    }

    pub async fn post(&self, source: &str, body: impl Into<Bytes>) -> String {
        self.receive(source, &self.request(source, body)).await
    }

    /// Sends a new Cleff event that is the only one for its payout.
    pub async fn accept(&self, id: &str) {
        self.accept_json(payout_event(id, id, (0, 0))).await;
    }

    pub async fn accept_json(&self, cleff_event: Value) {
        assert_eq!(self.post("cleff", cleff_event.to_string()).await, "200 accepted");
    }

    /// A new process's processor.
    pub fn dispatcher(&self) -> Arc<Processor> {
        self.dispatcher_with(DEFAULT_ATTEMPTS)
    }

    /// One that has room for so many attempts at once.
    pub fn dispatcher_with(&self, attempts: u32) -> Arc<Processor> {
        self.world.dispatcher(&self.config, attempts)
    }

    /// Lets `span` pass with processors reading the queue, and no sweeper.
    pub async fn process_for(&self, span: Duration) {
        let processors = [self.dispatcher(), self.dispatcher()];
        let poll = async {
            for processor in processors.into_iter().cycle() {
                let batch = self.world.next_batch().await;
                tokio::spawn(async move { processor.process(&batch).await });
            }
        };
        _ = timeout(span, poll).await;
    }

    /// Lets `span` pass with the whole stack running.
    pub async fn run_for(&self, span: Duration) {
        let sweep = async {
            loop {
                sleep(MINUTE).await;
                self.gateway.sweeper.sweep().await;
            }
        };
        _ = tokio::join!(self.process_for(span), timeout(span, sweep));
    }

    /// Gives `fault` to the next `times` calls that `picks` chooses.
    pub fn fail(&self, mut times: usize, fault: Fault, picks: fn(&Call) -> bool) {
        self.world.on_call(move |call| {
            let strikes = times > 0 && picks(call);
            times -= usize::from(strikes);
            strikes.then_some(fault)
        });
    }

    pub fn count_calls(&self, picks: impl Fn(&Call) -> bool) -> usize {
        self.world.state().calls.iter().filter(|call| picks(call)).count()
    }

    /// The record of a Cleff event.
    pub async fn record(&self, id: &str) -> Record {
        self.inspector.ops.find("cleff", id).await.unwrap().unwrap()
    }

    pub async fn state(&self, id: &str) -> State {
        self.record(id).await.state()
    }

    pub async fn delivery(&self, id: &str, destination: &str) -> Delivery {
        self.record(id).await.deliveries[destination].clone()
    }

    pub async fn listed(&self, filter: Filter, direction: Direction) -> Vec<String> {
        self.gateway.listed(filter, direction).await.unwrap()
    }

    pub async fn stored_ids(&self) -> Vec<String> {
        self.listed(Filter::default(), Direction::OldestFirst).await
    }

    /// Starts a job, and gives its id.
    pub async fn start(&self, task: Task, filter: Filter) -> String {
        self.gateway.start_job(&self.gateway.jobs.new_id(), task, filter).await.unwrap().id
    }

    pub async fn job(&self, id: &str) -> Job {
        self.inspector.jobs.get(id).await.unwrap().unwrap()
    }

    /// The events that are found by a value of the key `customer`.
    pub async fn of_customer(&self, customer: &str) -> Vec<String> {
        self.gateway.ids(self.gateway.of_customer(customer).await).await.unwrap()
    }

    /// The items and the objects that have `text`.
    pub async fn places_of(&self, text: &str) -> Vec<String> {
        [self.inspector.items_with(text).await.unwrap(), self.world.objects_with(text)].concat()
    }

    pub fn sent(&self) -> Vec<Sent> {
        self.world.state().sent.clone()
    }

    /// The event of each attempt at `destination`, with a `*` if it was marked stale.
    pub fn sent_to(&self, destination: &str) -> Vec<String> {
        let name = |sent: Sent| sent.event_id + if sent.stale { "*" } else { "" };
        self.sent().into_iter().filter(|sent| sent.destination == destination).map(name).collect()
    }
}
