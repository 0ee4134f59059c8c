//! The POST that an HTTP destination gets, and what its answer means.

use landfall_core::delivery::Outcome;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use http::header::{CONTENT_LENGTH, RETRY_AFTER, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use landfall_config::SecretName;
use landfall_config::sink::{HttpConfig, SinkSettings};
use landfall_core::Time;
use landfall_core::delivery::Delivery;
use landfall_core::event::Origin;
use landfall_core::label::header_text;
use landfall_core::record::Record;
use landfall_core::report::{Cause, Report, retry_after, snippet};
use landfall_providers::{Request, Secret, catalog};
use url::Url;

use super::{NotSent, Outgoing, Receipt, Sink};
use crate::Services;
use crate::ports::{Http, Post};
use crate::redaction::Credentials;
use crate::secrets::Secrets;

/// How long the start of a response is waited for, once its status is known.
const SNIPPET_WAIT: Duration = Duration::from_secs(1);

pub(super) struct HttpSink {
    config: HttpConfig,
    secrets: Arc<Secrets>,
    client: Arc<dyn Http>,
}

#[async_trait]
impl Sink for HttpSink {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        let endpoint = self.endpoint(outgoing.destination, outgoing.clock.now()).await.context(NotSent)?;
        let post = endpoint.post(outgoing).context(NotSent)?;
        let response = outgoing.within_timeout(self.client.post(post)).await?;
        let start = tokio::time::timeout(SNIPPET_WAIT, response.start).await.unwrap_or_default();
        if matches!(response.status.as_u16(), 401 | 403) {
            // The secrets may have changed since they were cached. A failure here is logged.
            for name in self.config.secrets(outgoing.destination) {
                _ = self.secrets.reread(&name, outgoing.clock.now()).await;
            }
        }
        let report = report(response.status, &response.headers, &endpoint.redact(&start), outgoing.clock.now());
        Ok(Receipt { report, writes: Vec::new() })
    }
}

impl HttpSink {
    pub fn new(config: &HttpConfig, services: &Services, client: Arc<dyn Http>) -> Self {
        Self { config: config.clone(), secrets: services.secrets.clone(), client }
    }

    async fn endpoint(&self, name: &str, now: Time) -> Result<Endpoint<'_>> {
        let signing = self.secrets.get(&SecretName::Signing(name.into()), now).await?;
        let mut extra = HeaderMap::new();
        if self.config.secret_headers {
            let lines = self.secrets.get(&SecretName::Headers(name.into()), now).await?;
            ensure!(!lines.is_empty(), "its extra headers are not set; the command `destinations headers` sets them");
            extra = lines.iter().map(extra_header).collect::<Result<_>>().context("its extra headers are wrong")?;
        }
        Ok(Endpoint { url: &self.config.url, allow_private: self.config.allow_private, signing, extra })
    }
}

/// A URL with its secrets.
struct Endpoint<'a> {
    url: &'a Url,
    allow_private: bool,
    signing: Vec<Secret>,
    extra: HeaderMap,
}

impl Endpoint<'_> {
    fn post(&self, outgoing: &Outgoing<'_>) -> Result<Post> {
        let (event, body, now) = (outgoing.event, outgoing.body.clone(), outgoing.clock.now());
        let mut headers = HeaderMap::new();
        for (name, value) in event.forwarded_headers() {
            headers.insert(HeaderName::try_from(name)?, value.try_into()?);
        }
        headers.insert(USER_AGENT, HeaderValue::from_static(concat!("Landfall/", env!("CARGO_PKG_VERSION"))));
        headers.insert(CONTENT_LENGTH, body.len().into());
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
        let mut signed = Request { headers: HeaderMap::new(), ..Request::post(body.clone(), now.timestamp()) };
        // Destinations are promised v1, so a private key must not switch the scheme.
        let (scheme, mut shared) = (catalog::standard_webhooks(), self.signing.clone());
        shared.retain(|secret| scheme.public_key(secret).is_none());
        let signing = scheme.sign(&shared, &outgoing.webhook_id, &mut signed);
        signing.context("cannot sign: the signing secret must be whsec_ and then base64")?;
        headers.extend(signed.headers);
        headers.extend(self.extra.clone());
        Ok(Post { url: self.url.clone(), allow_private: self.allow_private, headers, body })
    }

    /// `response` as text, without the credentials that a server may echo.
    fn redact(&self, response: &[u8]) -> String {
        let mut credentials = Credentials::default();
        credentials.add_url(self.url);
        self.signing.iter().for_each(|secret| credentials.add_key(secret.expose()));
        self.extra.iter().for_each(|(name, value)| credentials.add_header(name, value));
        credentials.redact(response)
    }
}

/// Only a 2xx is a success.
fn report(status: StatusCode, headers: &HeaderMap, response: &str, now: Time) -> Report {
    let error = match status {
        _ if status.is_success() => None,
        _ if status.is_redirection() => Some(format!("HTTP {}: redirects are not followed", status.as_u16())),
        _ => Some(format!("HTTP {}", status.as_u16())),
    };
    let response = Some(snippet(response)).filter(|snippet| !snippet.is_empty());
    Report {
        outcome: Outcome { duration_ms: None, status: Some(status.as_u16()), error, response },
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
    // No destination can have this name, so the id is no delivery's.
    let destination = "_copy";
    let outgoing = Outgoing {
        event: &record.event,
        body,
        object: None,
        destination,
        webhook_id: Delivery::default().webhook_id(&record.key, destination),
        cycle: 0,
        retry_count: 0,
        max_retries: 0,
        stale: false,
        timeout: Duration::ZERO,
        lease_end: Time::END,
        clock: &now,
    };
    Endpoint { url, allow_private: true, signing, extra: HeaderMap::new() }.post(&outgoing)
}
