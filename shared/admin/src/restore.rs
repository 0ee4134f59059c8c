//! Taking the lines of an export back, as this release or the first one wrote them.

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::future::join_all;
use jiff::Timestamp;
use landfall_config::check_name;
use landfall_core::EventKey;
use landfall_core::delivery::{Attempt, Delivery, Outcome, State};
use landfall_core::event::{Event, Origin};
use landfall_core::report::{excerpt, snippet};
use landfall_gateway::ops::{Exported, Imported, Internals};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Result, Session};

/// How many of a delivery's replays with a new id an import can follow.
const MOST_NEW_IDS: u32 = 1000;

#[derive(Deserialize)]
struct Line {
    source: String,
    provider: String,
    id: String,
    #[serde(rename = "type")]
    event_type: String,
    received_at: Timestamp,
    occurred_at: Option<String>,
    sequence: Option<String>,
    origin: Option<Origin>,
    repeats: Option<String>,
    #[serde(default)]
    id_missing: bool,
    #[serde(default)]
    keys: BTreeMap<String, String>,
    state: State,
    #[serde(default)]
    reasons: Vec<ReasonLine>,
    deliveries: Vec<DeliveryLine>,
    headers: Option<BTreeMap<String, String>>,
    query: Option<String>,
    body: Option<String>,
    body_base64: Option<String>,
    body_error: Option<String>,
    #[serde(default)]
    internal: Internals,
    #[serde(default)]
    conflicting: Vec<Line>,
}

#[derive(Deserialize)]
struct ReasonLine {
    destination: String,
    reason: String,
}

#[derive(Deserialize)]
struct DeliveryLine {
    destination: String,
    state: State,
    #[serde(default)]
    given_up: bool,
    webhook_id: String,
    attempts: Vec<AttemptLine>,
}

#[derive(Deserialize)]
struct AttemptLine {
    at: Timestamp,
    stale: bool,
    #[serde(default)]
    spared: bool,
    #[serde(flatten)]
    outcome: Outcome,
}

/// What became of a line, as `events import` gives it.
#[derive(Serialize, JsonSchema)]
pub struct ImportRow {
    /// Its number, from 1.
    pub line: usize,
    /// Its event's source, if it could be read.
    pub source: Option<String>,
    /// Its event's id.
    pub id: Option<String>,
    /// What was done.
    pub result: ImportResult,
    /// Why it was refused.
    pub error: Option<String>,
}

/// What was done with an exported event.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImportResult {
    /// It is stored.
    New,
    /// The table had it, and keeps what it had.
    Duplicate,
    /// The table has other content under its id, and keeps it as a conflict.
    Conflict,
    /// It had been erased, and the table's copy now is too.
    Erased,
    /// It is not stored.
    Refused,
}

/// Stores each of `lines`, which come with their numbers. A dry run only says whether the table has its id.
///
/// If any is `erased`, [`finish`] must follow.
pub async fn import(session: &Session, lines: &[(usize, Vec<u8>)], dry_run: bool) -> Result<Vec<ImportRow>> {
    session.require_operator()?;
    let rows = join_all(lines.iter().map(async |(number, text)| {
        let line = parse(text);
        let (source, id) = line.as_ref().ok().map(|line| (line.source.clone(), line.id.clone())).unzip();
        let (result, error) = match async { store(session, line?, dry_run).await }.await {
            Ok(result) => (result, None),
            Err(error) => (ImportResult::Refused, Some(format!("{error:#}"))),
        };
        ImportRow { line: *number, source, id, result, error }
    }));
    let rows = rows.await;
    let erased = rows.iter().filter(|row| row.result == ImportResult::Erased && !dry_run);
    session.ops.remove_copies(erased.filter_map(|row| row.source.clone().zip(row.id.clone())).collect()).await?;
    Ok(rows)
}

/// Completes the erasures that an import has brought.
pub async fn finish(session: &Session) -> Result<()> {
    Ok(session.ops.compact().await?)
}

fn parse(text: &[u8]) -> anyhow::Result<Line> {
    serde_json::from_slice(text).context("it is not a line of events export")
}

async fn store(session: &Session, mut line: Line, dry_run: bool) -> anyhow::Result<ImportResult> {
    let source = session.source(&line.source)?;
    if source.provider.name != line.provider {
        bail!("it is from {}, and the source {} is now {}'s", line.provider, source.name, source.provider.name);
    }
    let (conflicts, exported) = (std::mem::take(&mut line.conflicting), line.into_exported()?);
    if dry_run {
        return Ok(match session.ops.find(&source.name, &exported.event.id).await? {
            None => ImportResult::New,
            Some(known) if exported.internals.is_erased() && !known.event.is_erased() => ImportResult::Erased,
            Some(_) => ImportResult::Duplicate,
        });
    }
    let imported = session.ops.import(source, exported).await?;
    for conflict in conflicts {
        session.ops.import(source, conflict.into_exported()?).await.context("one of its conflicts is not stored")?;
    }
    Ok(match imported {
        Imported::New => ImportResult::New,
        Imported::Known => ImportResult::Duplicate,
        Imported::Conflict => ImportResult::Conflict,
        Imported::Erased => ImportResult::Erased,
    })
}

impl Line {
    fn into_exported(self) -> anyhow::Result<Exported> {
        let body = match (self.body, self.body_base64, self.body_error) {
            _ if self.internal.is_removed() => Vec::new(),
            (Some(text), ..) => text.into(),
            (_, Some(encoded), _) => BASE64_STANDARD.decode(encoded).context("its body_base64 is damaged")?,
            (.., Some(why)) => bail!("it was exported without its body: {why}"),
            _ => bail!("it has no body; write the file with events export, and not with events list"),
        };
        let key = EventKey::new(&self.source, &self.id);
        let is_planned = self.state != State::Pending || !self.deliveries.is_empty();
        let deliveries =
            self.deliveries.into_iter().map(|line| line.into_delivery(&key)).collect::<anyhow::Result<_>>()?;
        let event = Event {
            occurred_at: self.occurred_at,
            sequence: self.sequence,
            headers: self.headers.unwrap_or_default(),
            query: self.query,
            id_missing: self.id_missing,
            repeats: self.repeats,
            origin: self.origin,
            keys: self.keys,
            ..Event::new(&self.source, &self.provider, self.id, self.event_type, self.received_at.into())
        };
        let reasons = self.reasons.into_iter().map(|it| (it.destination, it.reason)).collect();
        let deliveries = is_planned.then_some(deliveries);
        Ok(Exported { event, body: body.into(), deliveries, reasons, internals: self.internal })
    }
}

impl DeliveryLine {
    fn into_delivery(self, key: &EventKey) -> anyhow::Result<(String, Delivery)> {
        let Self { destination, state, given_up, webhook_id, attempts } = self;
        check_name(&destination).map_err(anyhow::Error::msg)?;
        let generation = (0..MOST_NEW_IDS).find(|n| key.webhook_id(&destination, *n) == webhook_id).unwrap_or(0);
        let attempt = |AttemptLine { at, stale, spared, mut outcome }| {
            outcome.error = outcome.error.as_deref().map(snippet);
            outcome.response = outcome.response.as_deref().map(excerpt);
            Attempt { at: at.into(), stale, spared, outcome }
        };
        // One that was under way has no end to tell of. A pending delivery starts its schedule anew.
        let attempts = attempts.into_iter().map(attempt).filter(|it| it.outcome != Outcome::default()).collect();
        Ok((destination, Delivery { state, given_up, generation, attempts, ..Delivery::default() }))
    }
}
