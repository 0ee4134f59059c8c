//! Making up a provider's request, and sending it.

use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use http::{HeaderName, HeaderValue, StatusCode};
use landfall_config::Source;
use landfall_core::label::{label, shorten};
use landfall_core::metric::ADDRESS_NOT_ALLOWED;
use landfall_core::{EventKey, address};
use landfall_gateway::drill::DrillEvent;
use landfall_gateway::ingest::{Ingest, OwnTest, ProxyEvent, STATUS_HEADER};
use landfall_providers::{Draft, Provider, Request};
use serde_json::{Value, json};
use url::{Position, Url};

use crate::error::{refuse, require};
use crate::signatures::{capture, sign};
use crate::{Error, Notice, Result, Session};

const ANSWER_TIME: Duration = Duration::from_secs(30);
const MAX_SHOWN: usize = 200;

/// What to send. The default is the first sample of the provider, with a new id.
#[derive(Default)]
pub struct Sample {
    /// The event's type.
    pub event_type: Option<String>,
    /// The event's id, or the value that its id is made from.
    pub id: Option<String>,
    /// The bytes to send in place of the sample's.
    pub body: Option<Bytes>,
    /// Headers to set before signing.
    pub headers: Vec<(HeaderName, HeaderValue)>,
    /// Whether destinations get it even on a stack.
    pub deliver: bool,
}

/// Where a sample goes.
pub enum Recipient {
    /// The source's own URL.
    Source,
    /// This URL.
    Url(String),
    /// A file for `sam local invoke`.
    File,
}

/// A request that is signed anew whenever it is sent.
pub struct Sending<'a> {
    session: &'a Session,
    source: &'a Source,
    url: Url,
    unsigned: Request,
    /// The id that it was made with.
    pub id: String,
    /// What it says of itself.
    pub test: OwnTest,
}

/// What a sample was answered.
pub struct Posted {
    /// Landfall's answer, or else a stand-in with the `response`. Either has the `http_status`.
    pub answer: Value,
    /// The HTTP status.
    pub status: StatusCode,
    /// `accepted`, `duplicate` or the like, or `refused`.
    pub outcome: String,
    /// The start of an answer that is not Landfall's own.
    pub response: Option<String>,
    /// The id and the type of each event in the request.
    pub events: Vec<(String, String)>,
    /// The id that the first event is stored under, if an event was new.
    pub new_id: Option<String>,
    /// If it was refused, why, and what to do.
    pub refusal: Option<String>,
}

impl<'a> Sending<'a> {
    /// Makes the request.
    pub async fn prepare(session: &'a Session, source: &'a Source, sample: &Sample, to: &Recipient) -> Result<Self> {
        let id = sample.id.clone().unwrap_or_else(|| source.provider.sample_id(fastrand::u64(..)));
        let (url, mut unsigned) = (target(session, source, to)?, draft(session, &source.provider, &id, sample)?);
        unsigned.url = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath]);
        let queries = [url.query().unwrap_or_default(), &unsigned.query];
        unsigned.query = queries.into_iter().filter(|query| !query.is_empty()).collect::<Vec<_>>().join("&");
        let is_local = !session.is_stack() && (!matches!(to, Recipient::Url(_)) || address::is_loopback(&url));
        let test = OwnTest { deliver: sample.deliver || is_local, is_sample: sample.body.is_none(), drill: None };
        Ok(Self { session, source, url, unsigned, id, test })
    }

    /// The text of an API Gateway event, and the public key if a private one signed it.
    pub async fn capture(&self) -> Result<(String, Option<String>)> {
        let (request, public_key) = self.sign().await?;
        Ok((capture(self.source, &request), public_key))
    }

    /// Hands it to this process's own `ingest`. Gives the key of its first event, if it has one.
    pub async fn hand_to(&self, ingest: &Ingest) -> Result<Option<EventKey>> {
        let (name, (request, _)) = (&self.source.name, self.sign().await?);
        let answer = ingest.receive(name, &request).await;
        ingest.enqueue(&answer.wakeups).await;
        require!(answer.response.status().is_success(), "The sample was refused: {}", answer.response.body());
        Ok(events(self.session, self.source, &request).await?.first().map(|(id, _)| EventKey::new(name, id)))
    }

    /// Sends it over HTTP.
    pub async fn post(&self) -> Result<Posted> {
        let (request, public_key) = self.sign().await?;
        let ((status, outcome, text), mut events) =
            (self.exchange(&request).await?, events(self.session, self.source, &request).await?);
        let ours = serde_json::from_str(&text).ok().filter(|answer: &Value| {
            // A provider may demand an answer with a status of its own.
            !answer["status"].is_null() && outcome.as_ref().is_none_or(|outcome| answer["status"] == **outcome)
        });
        let response = (ours.is_none() && !text.is_empty()).then(|| shorten(&text, MAX_SHOWN).to_owned());
        // An id may have the time of receipt in it.
        if let Some(((id, _), stored)) = events.first_mut().zip(ours.as_ref().and_then(|answer| answer["id"].as_str()))
        {
            *id = label(stored.as_bytes());
        }
        let first_id = events.first().map(|(id, _)| id);
        let mut answer = ours.unwrap_or_else(|| json!({"status": outcome, "id": first_id, "response": text}));
        answer["http_status"] = status.as_u16().into();
        let outcome =
            if status.is_success() { answer["status"].as_str().unwrap_or("sent") } else { "refused" }.to_owned();
        let new_id = answer["id"].as_str().filter(|_| outcome == "accepted").map(|id| label(id.as_bytes()));
        let refusal = (!status.is_success()).then(|| {
            let detail = answer["detail"].as_str().map(|detail| format!(": {detail}"));
            let detail = detail.or(response.as_ref().map(|text| format!("  {text}"))).unwrap_or_default();
            format!("the answer was {status}{detail}{}", self.advice(status, &answer["code"], public_key))
        });
        Ok(Posted { answer, status, outcome, response, events, new_id, refusal })
    }

    /// Makes it `event` of a drill, with spaces after its body up to `size`.
    pub(crate) fn for_drill(mut self, event: DrillEvent, size: usize) -> Self {
        let mut body = self.unsigned.body.to_vec();
        body.resize(size.max(body.len()), b' ');
        (self.unsigned.body, self.test) =
            (body.into(), OwnTest { deliver: false, is_sample: true, drill: Some(event) });
        self
    }

    pub(crate) async fn sign(&self) -> anyhow::Result<(Request, Option<String>)> {
        sign(self.session, self.source, &self.id, self.unsigned.clone(), Some(self.test)).await
    }

    /// The answer's status, its `landfall-status` and its text.
    pub(crate) async fn exchange(&self, request: &Request) -> anyhow::Result<(StatusCode, Option<String>, String)> {
        let (session, mut url) = (self.session, self.url.clone());
        url.set_query(Some(&*request.query).filter(|query| !query.is_empty()));
        let sent = session.request(request.method.clone(), &url, ANSWER_TIME)?;
        let response = sent.headers(request.headers.clone()).body(request.body.clone()).send().await;
        let response = response.map_err(reqwest::Error::without_url).with_context(|| {
            let advice = match session.is_stack() {
                false => format!("start the gateway with `{}`", session.command("dev")),
                true => format!("check the stack with `{}`", session.command("doctor")),
            };
            format!("cannot reach {}; {advice}, or give its URL with --to", address::redact(&self.url))
        })?;
        let outcome = response.headers().get(STATUS_HEADER).and_then(|value| Some(value.to_str().ok()?.to_owned()));
        Ok((response.status(), outcome, response.text().await?))
    }

    fn advice(&self, status: StatusCode, code: &Value, public_key: Option<String>) -> String {
        let is_own = self.session.home.source_urls(self.source).is_ok_and(|own| own.contains(&self.url.to_string()));
        match (status.as_u16(), public_key) {
            _ if code == ADDRESS_NOT_ALLOWED => {
                ". Add that address to the source's allow_from, or use an environment with allow_from = false".into()
            }
            (401, Some(key)) => format!(". The gateway must have this public key among the source's secrets: {key}"),
            (401 | 403, _) => {
                ". Give this command the secret that the gateway has: the same --env, --data, --stack or variable"
                    .into()
            }
            // Only a Function URL serves a source without one.
            (404, _) if self.url.path() == "/" && !is_own => {
                format!(". The URL has no path; add /webhooks/{}", self.source.name)
            }
            (404, _) => ". If the source is new, see that the gateway has taken it up, or deploy it".into(),
            _ => String::new(),
        }
    }
}

fn target(session: &Session, source: &Source, to: &Recipient) -> Result<Url> {
    let url = match to {
        Recipient::File => ProxyEvent::captured_url(&source.name),
        Recipient::Url(url) => url.clone(),
        // Another environment may have its address by now.
        Recipient::Source if session.project.environments().len() > 1 && session.home.is_idle()? => refuse!(
            "the gateway of {} is not running; start it with `{}`, or give a URL with --to",
            session.home.environment(),
            session.command("dev")
        ),
        Recipient::Source => session.home.source_urls(source)?.swap_remove(0),
    };
    address::parse(&url, true).map_err(|problem| Error::Refused(format!("cannot use --to: {problem}")))
}

pub(crate) fn draft(session: &Session, provider: &Provider, id: &str, sample: &Sample) -> anyhow::Result<Request> {
    let types = provider.sample_types();
    let event_type = sample.event_type.as_deref().unwrap_or(types[0]);
    let body = sample.body.clone();
    if body.is_none() && !types.contains(&event_type) && provider.name != Provider::CUSTOM {
        session.tell(Notice::Note(format!(
            "{} has samples for {}; this one is generic",
            provider.name,
            types.join(", ")
        )));
    }
    let draft = Draft { id, event_type, now: session.now().timestamp(), body };
    let mut request = provider.sample(&draft)?;
    if draft.body.is_some() {
        // An option that would change nothing is a mistake.
        let is_used = |other: Draft<'_>| {
            provider
                .sample(&other)
                .map(|other| (other.headers, other.query) != (request.headers.clone(), request.query.clone()))
        };
        let name = provider.name;
        require!(
            sample.id.is_none() || is_used(Draft { id: &format!("{id}0"), ..draft.clone() })?,
            "{name} keeps the id in the body; put it there and leave out --id"
        );
        require!(
            sample.event_type.is_none() || is_used(Draft { event_type: &format!("0{event_type}"), ..draft.clone() })?,
            "{name} keeps the type in the body; put it there and leave out TYPE"
        );
    }
    for (name, value) in &sample.headers {
        request.headers.insert(name, value.clone());
    }
    Ok(request)
}

/// The id and the type of each event in `request`.
async fn events(session: &Session, source: &Source, request: &Request) -> anyhow::Result<Vec<(String, String)>> {
    let (provider, mut events) = (&source.provider, Vec::new());
    let request = &*provider.open(None, request)?;
    for body in provider.events(request).filter(|_| provider.handshake(request).is_none()).unwrap_or_default() {
        let event_type = label(provider.identify(request, &body).event_type.as_deref().unwrap_or(b"unknown"));
        events.push((session.ops.stored_id(source, request, &body).await?, event_type));
    }
    Ok(events)
}
