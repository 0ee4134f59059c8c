//! Trying a destination's filters and transform on an event. Nothing is stored or sent.

use std::collections::BTreeMap;

use bytes::Bytes;
use landfall_config::{Config, Destination, Source, unknown};
use landfall_core::record::Record;
use landfall_gateway::ops::{Ending, Preview, Trial};
use landfall_gateway::scripts::Scripts;
use schemars::JsonSchema;
use serde::Serialize;

use crate::samples::{Sample, draft};
use crate::views::{Content, EventContents};
use crate::{Error, Result, Session, events};

/// What a destination would make of an event, as `try` gives it.
#[derive(Serialize, JsonSchema)]
pub struct TrialRow {
    /// The destination's name.
    pub destination: String,
    /// The event, as filters and transforms get it.
    pub input: EventContents,
    /// Whether the filters let it through.
    pub matches: bool,
    /// What would become of it.
    pub verdict: Verdict,
    /// Why it would not be sent.
    pub reason: Option<String>,
    /// What the `filter` reads of it.
    pub values: Vec<ValueRow>,
    /// What the transform logged.
    pub log: Vec<String>,
    /// What would be sent, without signatures or secrets.
    pub output: Option<Output>,
}

/// What would become of an event at a destination.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It would be sent.
    Sent,
    /// A filter does not let it through.
    Ignored,
    /// The transform sends nothing.
    Skipped,
    /// The filter or the transform fails.
    Failed,
}

/// A value that a filter reads.
#[derive(Serialize, JsonSchema)]
pub struct ValueRow {
    /// Its path, as in `body.amount`.
    pub path: String,
    /// The start of its JSON, unless it is missing.
    pub value: Option<String>,
}

/// What a destination would get.
#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// Where it would go, without what may be a token.
    pub target: String,
    /// The headers, unless it gets an envelope.
    pub headers: BTreeMap<String, String>,
    /// The body, or the envelope.
    #[serde(flatten)]
    pub content: Content,
}

impl Verdict {
    /// As a sentence.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Sent => "The filters match, and it would be sent",
            Self::Ignored => "The filters do not match",
            Self::Skipped => "The filters match, and the transform skips it",
            Self::Failed => "It would fail",
        }
    }
}

/// Tries one destination of a configuration, which need not be the one that the session runs.
pub struct Trier<'a> {
    session: &'a Session,
    config: &'a Config,
    destination: &'a Destination,
    scripts: std::sync::Arc<Scripts>,
}

impl<'a> Trier<'a> {
    /// Fails if `config` has no destination called `name`.
    pub fn new(session: &'a Session, config: &'a Config, name: &str) -> Result<Self> {
        let destination = find("destination", &config.destinations, name)?;
        Ok(Self { session, config, destination, scripts: landfall_script::load(config) })
    }

    /// Tries a stored event.
    pub async fn stored(&self, record: &Record) -> Result<TrialRow> {
        self.run(record, events::required_body(self.session, record).await?).await
    }

    /// Tries each event of `sample`, as the source called `name` would store it.
    pub async fn sample(&self, name: &str, sample: &Sample) -> Result<Vec<TrialRow>> {
        let source: &Source = find("source", &self.config.sources, name)?;
        let request = draft(self.session, &source.provider, &source.provider.sample_id(1), sample)?;
        let events = self.session.ops.unstored(source, &request);
        let mut rows = Vec::new();
        for (record, body) in events.map_err(|error| Error::Refused(format!("{name} would refuse it: {error}")))? {
            rows.push(self.run(&record, body).await?);
        }
        Ok(rows)
    }

    async fn run(&self, record: &Record, body: Bytes) -> Result<TrialRow> {
        let Trial { ending, values, log } =
            self.session.ops.trial(&self.scripts, self.destination, record, &body).await?;
        let matches = !matches!(ending, Ending::NoMatch(_) | Ending::FilterFailed(_));
        let (verdict, reason, output) = match ending {
            Ending::NoMatch(reason) => (Verdict::Ignored, Some(reason), None),
            Ending::Skipped(reason) => (Verdict::Skipped, Some(reason), None),
            Ending::FilterFailed(reason) | Ending::Failed(reason) => (Verdict::Failed, Some(reason), None),
            Ending::Sent(Preview { target, headers, body }) => {
                (Verdict::Sent, None, Some(Output { target, headers, content: Content::of(&body) }))
            }
        };
        let values = values.into_iter().map(|(path, value)| ValueRow { path, value }).collect();
        let (destination, input) = (self.destination.name.clone(), EventContents::of(record, &Ok(body)));
        Ok(TrialRow { destination, input, matches, verdict, reason, values, log, output })
    }
}

fn find<'a, T>(what: &str, enabled: &'a BTreeMap<String, T>, name: &str) -> Result<&'a T> {
    enabled.get(name).ok_or_else(|| Error::NotFound(unknown(what, name, enabled.keys().map(String::as_str))))
}
