//! Calls to a management API, repeated only where that is safe.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use landfall_config::Source;
use landfall_core::Time;
use landfall_core::label::{digest, shorten};
use landfall_core::printable::inline;
use landfall_core::report::retry_after;
use landfall_gateway::ports::{Clock, SystemClock};
use landfall_gateway::redaction::Credentials;
use landfall_providers::Secret;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::Vendor;
use crate::network::{cause, command_client};
use crate::{Notice, Notify};

const TRIES: u32 = 6;
const FIRST_WAIT: Duration = Duration::from_millis(400);
/// Asked to wait longer, a command ends and says so.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const ANSWER_TIME: Duration = Duration::from_secs(30);
const MAX_DETAIL: usize = 500;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    origin: Url,
    key: Secret,
    key_variable: String,
    provider: &'static str,
    notify: Notify,
}

pub struct Call {
    method: Method,
    url: Url,
    body: Option<Value>,
    is_repeatable: bool,
}

pub struct Reply {
    pub body: Bytes,
    /// The provider's clock, in whole seconds.
    pub date: Option<Time>,
}

/// A call that did not succeed.
#[derive(Debug)]
pub struct Failure {
    pub status: Option<StatusCode>,
    /// The body of the answer.
    pub problem: Value,
    /// Whether some try may have taken effect.
    pub may_have_acted: bool,
    text: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Failure {}

impl Failure {
    /// Whether `error` is that of a call which surely changed nothing.
    pub fn is_clean(error: &anyhow::Error) -> bool {
        error.downcast_ref::<Self>().is_some_and(|failure| !failure.may_have_acted)
    }
}

impl Call {
    pub fn body(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    pub fn query(mut self, name: &str, value: Option<&str>) -> Self {
        self.url.query_pairs_mut().extend_pairs(value.map(|value| (name, value)));
        self
    }

    /// For a POST that does no harm if it takes effect twice.
    pub fn repeatable(self) -> Self {
        Self { is_repeatable: true, ..self }
    }
}

impl Reply {
    /// Never for an answer that holds a secret, since the error can quote a value.
    pub fn read<'a, T: Deserialize<'a>>(&'a self, what: &str) -> Result<T> {
        serde_json::from_slice(&self.body)
            .with_context(|| format!("{what} does not have the shape that Landfall expects"))
    }

    /// The body, or null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

impl Client {
    pub fn new(vendor: Vendor, source: &Source, key: Secret, notify: Notify) -> Result<Self> {
        let (origin, header, scheme) = match vendor {
            Vendor::Cleff => ("https://api.usecleff.com", AUTHORIZATION, "Bearer "),
            Vendor::Properly => ("https://platform.getproperly.com", HeaderName::from_static("x-api-key"), ""),
        };
        let key_variable = source.api_key_variable();
        let value =
            HeaderValue::try_from(format!("{scheme}{}", key.expose())).ok().filter(|_| !key.expose().is_empty());
        let mut value = value.with_context(|| format!("the API key must be one line of text; check {key_variable}"))?;
        value.set_sensitive(true);
        let http = (command_client()?.timeout(ANSWER_TIME).default_headers(HeaderMap::from_iter([(header, value)])))
            .user_agent(concat!("Landfall/", env!("CARGO_PKG_VERSION")))
            .build()?;
        let origin = source.api_url.clone().map_or_else(|| origin.parse(), Ok)?;
        Ok(Self { http, origin, key, key_variable, provider: source.provider.name, notify })
    }

    /// Tells one key from another, and is too short to check a guess with.
    pub fn key_fingerprint(&self) -> String {
        digest(&[self.key.expose().as_bytes()])[..6].into()
    }

    /// A call to `/v1/` and then `path`. Only a POST is taken to be unsafe to repeat.
    pub fn call(&self, method: Method, path: &[&str]) -> Call {
        let mut url = self.origin.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        Call { is_repeatable: method != Method::POST, method, url, body: None }
    }

    pub async fn send(&self, call: Call) -> Result<Reply, Failure> {
        let (mut tries, mut may_have_acted) = (1, false);
        loop {
            let (mut failure, asked_wait) = match self.try_once(&call).await {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            let is_passing = failure.status.is_none_or(|status| status.as_u16() == 429 || status.is_server_error());
            let is_safe = call.is_repeatable || !failure.may_have_acted;
            may_have_acted |= failure.may_have_acted;
            failure.may_have_acted = may_have_acted;
            let backoff = FIRST_WAIT.mul_f64(f64::from(1 << (tries - 1)) * (1.0 + fastrand::f64() / 4.0));
            let wait = backoff.max(asked_wait.unwrap_or_default());
            if wait > LONGEST_WAIT {
                failure.text += &format!("; it asks you to wait {} s, so run this again then", wait.as_secs());
            }
            if !is_passing || !is_safe || tries == TRIES || wait > LONGEST_WAIT {
                return Err(failure);
            }
            (self.notify)(Notice::Progress(format!("{failure}; trying again in {:.1} s", wait.as_secs_f64())));
            tokio::time::sleep(wait).await;
            tries += 1;
        }
    }

    /// Like [`Client::send`], but a 404 is None.
    pub async fn send_unless_absent(&self, call: Call) -> Result<Option<Reply>, Failure> {
        match self.send(call).await {
            Err(failure) if failure.status == Some(StatusCode::NOT_FOUND) => Ok(None),
            other => other.map(Some),
        }
    }

    /// A failure comes with how long the provider asks us to wait.
    async fn try_once(&self, call: &Call) -> Result<Reply, (Failure, Option<Duration>)> {
        let mut request = self.http.request(call.method.clone(), call.url.clone());
        if let Some(body) = &call.body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }
        let (provider, what) = (self.provider, format!("{} {}", call.method, call.url.path()));
        let unanswered = |error: reqwest::Error| {
            let may_have_acted = !error.is_connect();
            let cause = cause(error);
            let text = format!("no answer to {what} from {}: {cause}", self.origin.origin().ascii_serialization());
            (Failure { status: None, problem: Value::Null, may_have_acted, text }, None)
        };
        let response = request.send().await.map_err(unanswered)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let date = header(DATE).and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok());
        let reply = Reply { body: response.bytes().await.map_err(unanswered)?, date: date.map(Time::from) };
        if status.is_success() {
            return Ok(reply);
        }

        let (problem, body) = (reply.json(), String::from_utf8_lossy(&reply.body));
        let mut credentials = Credentials::default();
        credentials.add_key(self.key.expose());
        let detail = credentials.redact(problem["detail"].as_str().unwrap_or(body.trim()).as_bytes());
        let mut text = format!("{provider} answered {what} with {status}");
        text.extend((!detail.is_empty()).then(|| format!(": {}", inline(shorten(&detail, MAX_DETAIL)))));
        text.extend(matches!(status.as_u16(), 401 | 403).then(|| format!("; check {}", self.key_variable)));
        let wait = header(RETRY_AFTER).and_then(|value| retry_after(value, SystemClock.now()));
        Err((Failure { status: Some(status), problem, may_have_acted: status.is_server_error(), text }, wait))
    }
}
