//! The POST that an HTTP destination gets, and what its answer means.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, RETRY_AFTER, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use landfall_config::sink::{HttpConfig, SinkConfig, SinkSettings};
use landfall_config::{Destination, SecretName};
use landfall_core::Time;
use landfall_core::delivery::Outcome;
use landfall_core::event::Origin;
use landfall_core::label::header_text;
use landfall_core::record::Record;
use landfall_core::report::{Cause, Report, excerpt, retry_after, snippet};
use landfall_providers::{Request, Secret, catalog};
use url::Url;

use super::auth::{self, Auth};
use super::sink::OUR_AGENT;
use super::writes::{MAX_ANSWER, WriteRules};
use super::{NotSent, Outgoing, Receipt, Sink};
use crate::Services;
use crate::ports::{Http, Post, Response, Start};
use crate::redaction::Credentials;
use crate::secrets::Secrets;

/// How long the start of a response is waited for, once its status is known.
const SNIPPET_WAIT: Duration = Duration::from_secs(1);
/// More than is kept of either end of a response, so that a secret which reaches into that is seen whole.
const RESPONSE_END: usize = 16 * 1024;
/// How much of a response is read in order to come to its end.
const LONGEST_RESPONSE: usize = 256 * 1024;

pub(super) struct HttpSink {
    config: HttpConfig,
    secrets: Arc<Secrets>,
    client: Arc<dyn Http>,
    auth: Option<Box<dyn Auth>>,
    rules: Option<WriteRules>,
}

#[async_trait]
impl Sink for HttpSink {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        let (name, mut credentials) = (outgoing.destination, Credentials::default());
        let signing =
            self.secrets.get(&SecretName::Signing(name.into()), outgoing.clock.now()).await.context(NotSent)?;
        let mut post = signed(outgoing, &self.config, &signing).context(NotSent)?;
        post.headers.extend(self.extra_headers(name, outgoing.clock.now()).await.context(NotSent)?);
        credentials.add_url(&self.config.url);
        signing.iter().for_each(|secret| credentials.add_key(secret.expose()));

        let exchange = async {
            let mut response = self.exchange(post, &mut credentials).await?;
            // An answer that may have writes is worth nothing until all of it has come.
            let is_needed = self.rules.is_some() && response.status.is_success();
            let whole = if is_needed { Some((&mut response.start).await) } else { None };
            Ok((response, whole))
        };
        let (Response { status, headers, start }, whole) = outgoing.within_timeout(exchange).await?;
        let report = |read: &Start| report(status, &headers, &both_ends(read, &credentials), outgoing.clock.now());
        if let Some((rules, answer)) = self.rules.as_ref().zip(whole) {
            let writes = answer.is_whole.then_some(()).context("the answer was cut off, or is larger than 6 MiB");
            return Ok(match writes.and_then(|()| rules.read(&answer.bytes)) {
                // They are the owner's data, which belongs in no record.
                Ok(writes) => Receipt { report: report(&Start::default()), writes },
                Err(error) => {
                    let (mut report, error) = (report(&answer), snippet(&format!("{error:#}")));
                    report.outcome.error = Some(credentials.redact(error.as_bytes()));
                    Receipt { report, writes: Vec::new() }
                }
            });
        }
        let start = tokio::time::timeout(SNIPPET_WAIT, start).await.unwrap_or_default();
        if matches!(status.as_u16(), 401 | 403) {
            // The secrets may have changed since they were cached. A failure here is logged.
            for name in self.config.secrets(name) {
                _ = self.secrets.reread(&name, outgoing.clock.now()).await;
            }
        }
        Ok(Receipt { report: report(&start), writes: Vec::new() })
    }
}

impl HttpSink {
    pub fn new(name: &str, config: &HttpConfig, services: &Services, client: Arc<dyn Http>) -> Self {
        let rules = config.commit.as_ref().map(|commit| WriteRules::new(commit, services.store.table()));
        let auth = auth::build(name, config, services, &client);
        Self { config: config.clone(), secrets: services.secrets.clone(), client, auth, rules }
    }

    async fn extra_headers(&self, name: &str, now: Time) -> Result<HeaderMap> {
        if !self.config.secret_headers {
            return Ok(HeaderMap::new());
        }
        let lines = self.secrets.get(&SecretName::Headers(name.into()), now).await?;
        ensure!(!lines.is_empty(), "its extra headers are not set; the command `destinations headers` sets them");
        lines.iter().map(extra_header).collect::<Result<_>>().context("its extra headers are wrong")
    }

    /// Posts, and after a 401 once more with new credentials. Adds all that were sent to `credentials`.
    async fn exchange(&self, mut post: Post, credentials: &mut Credentials) -> Result<Response> {
        if let Some(auth) = &self.auth {
            auth.apply(&mut post).await?;
            credentials.add_sensitive(&post.headers);
            let response = self.client.post(post.clone()).await?;
            if response.status != StatusCode::UNAUTHORIZED || !auth.invalidate(&post).await {
                return Ok(response);
            }
            auth.apply(&mut post).await?;
        }
        credentials.add_sensitive(&post.headers);
        self.client.post(post).await
    }
}

/// The headers of a request, but for its signature and its secrets.
pub(crate) fn unsigned_headers(outgoing: &Outgoing<'_>) -> Result<HeaderMap> {
    let (event, mut headers) = (outgoing.event, HeaderMap::new());
    for (name, value) in event.forwarded_headers() {
        let mut value = HeaderValue::try_from(value)?;
        value.set_sensitive(name == AUTHORIZATION);
        headers.insert(HeaderName::try_from(name)?, value);
    }
    let agent = outgoing.reshaped.and_then(|reshaped| reshaped.user_agent.as_ref());
    headers.insert(USER_AGENT, agent.map_or(Ok(OUR_AGENT), HeaderValue::try_from)?);
    headers.insert(CONTENT_LENGTH, outgoing.body.len().into());
    headers.insert("webhook-retry-count", outgoing.retry_count.into());
    headers.insert("webhook-max-retries", outgoing.max_retries.into());
    for (name, value) in [
        ("landfall-source", Some(&*event.source)),
        ("landfall-event-id", Some(&*event.id)),
        ("landfall-event-type", Some(&*event.event_type)),
        ("landfall-occurred-at", event.occurred_at.as_deref()),
        ("landfall-sequence", event.sequence.as_deref()),
        ("landfall-origin", event.origin.map(Origin::name)),
        ("landfall-repeats", event.repeats.as_deref()),
        ("landfall-stale", outgoing.stale.then_some("true")),
    ] {
        if let Some(value) = value {
            headers.insert(name, header_text(value.as_bytes()).try_into()?);
        }
    }
    if let Some(query) = &event.query {
        headers.insert("landfall-query", query.try_into()?);
    }
    Ok(headers)
}

fn signed(outgoing: &Outgoing<'_>, config: &HttpConfig, signing: &[Secret]) -> Result<Post> {
    let (mut headers, body) = (unsigned_headers(outgoing)?, outgoing.body.clone());
    let mut signed =
        Request { headers: HeaderMap::new(), ..Request::post(body.clone(), outgoing.clock.now().timestamp()) };
    // Destinations are promised v1, so a private key must not switch the scheme.
    let (scheme, mut shared) = (catalog::standard_webhooks(), signing.to_vec());
    shared.retain(|secret| scheme.public_key(secret).is_none());
    let signing = scheme.sign(&shared, &outgoing.webhook_id, &mut signed);
    signing.context("cannot sign: the signing secret must be whsec_ and then base64")?;
    headers.extend(signed.headers);
    let answer_limit = if config.commit.is_some() { MAX_ANSWER } else { LONGEST_RESPONSE };
    let url = outgoing.url().unwrap_or(&config.url).clone();
    Ok(Post { url, allow_private: config.allow_private, headers, body, answer_limit })
}

/// The start and the end of what was `read`, without the `credentials`.
fn both_ends(read: &Start, credentials: &Credentials) -> String {
    let bytes = &read.bytes[..];
    match bytes.len().checked_sub(2 * RESPONSE_END) {
        None => credentials.redact(bytes),
        // Where the reading stopped, a secret may be cut short and would not be known.
        Some(_) if !read.is_whole => credentials.redact(&bytes[..RESPONSE_END]) + "\n(the rest was not read)",
        Some(gap) => {
            [&bytes[..RESPONSE_END], &bytes[RESPONSE_END + gap..]].map(|end| credentials.redact(end)).join("\n")
        }
    }
}

/// Only a 2xx is a success.
fn report(status: StatusCode, headers: &HeaderMap, response: &str, now: Time) -> Report {
    let error = match status {
        _ if status.is_success() => None,
        _ if status.is_redirection() => Some(format!("HTTP {}: redirects are not followed", status.as_u16())),
        _ => Some(format!("HTTP {}", status.as_u16())),
    };
    let response =
        Some(if error.is_some() { excerpt(response) } else { snippet(response) }).filter(|it| !it.is_empty());
    Report {
        outcome: Outcome { status: Some(status.as_u16()), error, response, ..Outcome::default() },
        retry_after: headers.get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?, now)),
        cause: Cause::Destination,
    }
}

/// Reads one `Name: value` line of a destination's extra headers. The error does not quote it.
pub fn extra_header(line: &Secret) -> Result<(HeaderName, HeaderValue)> {
    let parts = line.expose().split_once(':');
    let header = parts.and_then(|(name, value)| Some((name.trim().parse().ok()?, value.trim().parse().ok()?)));
    let (name, mut value): (HeaderName, HeaderValue) =
        header.context("each line must be a header, as in Name: value")?;
    if ["webhook-", "landfall-", "content-", "transfer-"].iter().any(|ours| name.as_str().starts_with(ours)) {
        bail!("Landfall sets {name} itself; remove that line");
    }
    value.set_sensitive(true);
    Ok((name, value))
}

/// The request for a program that is shown an event and is none of its destinations.
pub fn copy(record: &Record, body: &Bytes, url: &Url, signing: Vec<Secret>, now: Time) -> Result<Post> {
    let config = HttpConfig::forwarding(url.as_str()).map_err(anyhow::Error::msg)?;
    // No destination can have this name, so the id is no delivery's.
    let destination = Destination { retry: Vec::new(), ..Destination::new("_copy", SinkConfig::Http(config.clone())) };
    signed(&Outgoing::unsent(record, body, &destination, String::new(), &now), &config, &signing)
}
