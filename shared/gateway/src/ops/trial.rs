//! What a destination would make of an event. Nothing is stored or sent.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use landfall_config::sink::SinkConfig;
use landfall_config::{Destination, Source};
use landfall_core::record::{Body, Record};
use landfall_core::{Time, address};
use landfall_providers::{EventKind, Request};
use tokio::sync::OnceCell;

use super::Operations;
use crate::dispatch::plan::{Judgement, judge};
use crate::dispatch::preparation::{Prepared, transform};
use crate::ingest::describe::{admit, describe};
use crate::ordering::Placer;
use crate::scripts::Scripts;
use crate::sinks::{Envelope, Outgoing, http};
use crate::{redactor, secrets};

/// How a trial went.
pub struct Trial {
    /// How it ended.
    pub ending: Ending,
    /// Each path that the filter reads, with the start of the event's value there, if it has one.
    pub values: Vec<(String, Option<String>)>,
    /// What the transform logged.
    pub log: Vec<String>,
}

/// What would become of the event.
pub enum Ending {
    /// One of the filters does not let it through, for this reason.
    NoMatch(String),
    /// The filter gives no verdict, for this reason.
    FilterFailed(String),
    /// The transform sends nothing.
    Skipped(String),
    /// The attempt would fail like this before anything is sent.
    Failed(String),
    /// This would be sent.
    Sent(Preview),
}

/// What a destination would get, without signatures or secrets.
pub struct Preview {
    /// Where it would go.
    pub target: String,
    /// The headers, for an HTTP destination or a handler.
    pub headers: BTreeMap<String, String>,
    /// The body, or the envelope.
    pub body: Bytes,
}

impl Operations {
    /// The id that ingest gives the event in `body`, which is keyed if it is a hash of values that are redacted.
    pub async fn stored_id(&self, source: &Source, request: &Request, body: &Bytes) -> Result<String> {
        let identity = source.provider.identify(request, body);
        let mut event = describe(source, request, &identity, EventKind::Live, self.now());
        let key = redactor::key(&self.secrets, source, self.now()).await?;
        // What cannot be redacted is refused, and has only its own id.
        _ = redactor::redact(source, key.as_ref(), request, &mut event, body);
        Ok(event.id)
    }

    /// The events of an unsigned `request`, each with its body, as `source` would store them.
    pub fn unstored(&self, source: &Source, request: &Request) -> Result<Vec<(Record, Bytes)>> {
        let bodies = source.provider.events(request).ok_or_else(|| anyhow!("the batch has too many events"))?;
        let key = source.hash_key().map(|_| secrets::generate()).transpose()?;
        let record = |body: Bytes| {
            let kind = admit(source, request, &body).map_err(anyhow::Error::msg)?;
            let mut event = describe(source, request, &source.provider.identify(request, &body), kind, self.now());
            let stored = redactor::redact(source, key.as_ref(), request, &mut event, &body)?;
            event.order = Placer { source, hash_key: key.as_ref() }.keys(&self.config, &event, request, &body);
            if source.provider.is_test(request, &body) {
                event.mark_as_test(landfall_core::event::TestKind::Flagged);
            }
            Ok((Record::new(event, Body::Object("bodies/…".into()), Time::END, String::new()), stored))
        };
        bodies.into_iter().map(record).collect()
    }

    /// Puts an event to `destination`, whose filter and transform are among `scripts`.
    pub async fn trial(
        &self,
        scripts: &Scripts,
        destination: &Destination,
        record: &Record,
        body: &Bytes,
    ) -> Result<Trial> {
        let (event, filter) = (&record.event, scripts.filters.get(&destination.name));
        let values = filter.map(|filter| filter.values(event, body)).unwrap_or_default();
        // One that is held back is tried as it would go once it is let through.
        let (record, read) = (&Record { withheld: None, ..record.clone() }, OnceCell::from(body.clone()));
        let (ending, log) = match judge(&*self.blobs, scripts, record, destination, &read).await? {
            Judgement::Unwanted(reason) | Judgement::Missing(reason) => (Ending::NoMatch(reason), Vec::new()),
            Judgement::Undecided(reason) => (Ending::FilterFailed(reason), Vec::new()),
            Judgement::Wanted => {
                let (now, prepared) = (self.now(), transform(scripts, destination, event, body).await);
                let outgoing = Outgoing::unsent(record, body, destination, self.blobs.location(), &now);
                match prepared {
                    Prepared::AsReceived => (preview(&destination.sink, &outgoing), Vec::new()),
                    Prepared::Reshaped(reshaped, log) => {
                        (preview(&destination.sink, &outgoing.reshaped(&reshaped)), log)
                    }
                    Prepared::Ended(report) => {
                        let failed = Ending::Failed(report.outcome.error.unwrap_or_default());
                        (report.outcome.skipped.map_or(failed, Ending::Skipped), report.outcome.log)
                    }
                }
            }
        };
        Ok(Trial { ending, values, log })
    }
}

fn preview(sink: &SinkConfig, outgoing: &Outgoing<'_>) -> Ending {
    let (target, body) = (sink.target(), outgoing.body.clone());
    let preview = match sink {
        SinkConfig::Http(config) => http::unsigned_headers(outgoing).map(|headers| {
            let texts =
                headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap_or_default().into()));
            Preview {
                target: shown(&config.url, outgoing.url().unwrap_or(&config.url)),
                headers: texts.collect(),
                body,
            }
        }),
        SinkConfig::Handler(_) => Ok(Preview { target, headers: outgoing.event.headers.clone(), body }),
        _ => Envelope::of(outgoing).map(|envelope| Preview {
            target,
            headers: BTreeMap::new(),
            body: envelope.text.into(),
        }),
    };
    preview.map_or_else(|error| Ending::Failed(format!("{error:#}")), Ending::Sent)
}

/// What a transform has added to `base`, after `base` without what may be a token.
fn shown(base: &url::Url, url: &url::Url) -> String {
    let path = Some(url.path())
        .filter(|path| *path != base.path())
        .map(|path| &path[base.path().trim_end_matches('/').len()..]);
    let query = url.query().unwrap_or_default()[base.query().map_or(0, str::len)..].trim_start_matches('&');
    let mark = if query.is_empty() { "" } else { "?" };
    format!("{}{}{mark}{query}", address::redact(base), path.unwrap_or_default())
}
