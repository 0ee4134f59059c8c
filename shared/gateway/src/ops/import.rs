//! Storing an exported event again, with what had become of it, through the same deduplication as a request.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use landfall_config::Source;
use landfall_core::delivery::{Delivery, Lane, State};
use landfall_core::event::{Absence, Event, Fingerprints, Removal, TestKind};
use landfall_core::order::{OrderKey, OrderKeys};
use landfall_core::record::{Conflicts, Record, Signed, Withheld};
use serde::{Deserialize, Serialize};

use super::Operations;
use super::placing::stored_request;
use crate::dedup::{Arrival, History, Outcome};
use crate::ordering::Placer;
use crate::ports::Wakeup;
use crate::store::sightings::First;
use crate::{keys, redactor};

/// What an import needs of a record, and can find neither in its row nor in its body. Most events have none of it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Internals {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    ping: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    test_kind: Option<TestKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    query_digest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    redacted: Option<Fingerprints>,
    #[serde(skip_serializing_if = "Option::is_none")]
    removed: Option<Removal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    order: Option<OrderKeys>,
    #[serde(skip_serializing_if = "Option::is_none")]
    withheld: Option<Withheld>,
    #[serde(skip_serializing_if = "Conflicts::is_empty")]
    conflicts: Conflicts,
    /// The destinations whose filters have given no verdict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    undecided: Vec<String>,
}

impl Internals {
    /// Those of `record`, if it has any.
    pub fn of(Record { event, withheld, conflicts, deliveries, .. }: &Record) -> Option<Self> {
        let is_partial = event.redacted.is_some() || event.removed.is_some();
        let is_marked = event.test || event.test_kind.is_some() || event.query_digest.is_some();
        let undecided: Vec<_> =
            deliveries.iter().filter(|(_, one)| one.undecided).map(|(name, _)| name.clone()).collect();
        (is_partial || is_marked || withheld.is_some() || !conflicts.is_empty() || !undecided.is_empty()).then(|| {
            Self {
                ping: event.test,
                test_kind: event.test_kind,
                query_digest: event.query_digest.clone(),
                redacted: event.redacted.clone(),
                removed: event.removed.clone(),
                order: is_partial.then(|| event.order.clone()),
                withheld: withheld.clone(),
                conflicts: conflicts.clone(),
                undecided,
            }
        })
    }

    /// Whether the event was exported with no body, on purpose.
    pub fn is_removed(&self) -> bool {
        self.removed.is_some()
    }

    /// Whether it had been erased.
    pub fn is_erased(&self) -> bool {
        self.removed.as_ref().is_some_and(|removal| removal.why == Absence::Erased)
    }
}

/// An event as an export has it.
pub struct Exported {
    /// What its row says.
    pub event: Event,
    /// Its body.
    pub body: Bytes,
    /// Its deliveries, if its destinations had been chosen.
    pub deliveries: Option<BTreeMap<String, Delivery>>,
    /// Why destinations did not want it.
    pub reasons: BTreeMap<String, String>,
    /// The rest.
    pub internals: Internals,
}

/// What became of an exported event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Imported {
    /// It is stored.
    New,
    /// The table has it, and keeps what it has.
    Known,
    /// The table has other content under its id, and keeps it as a conflict.
    Conflict,
    /// It had been erased, and the table's copy now is too.
    Erased,
}

impl Operations {
    /// Stores `exported` unless `source` has it. Its pending deliveries go on, and nothing else is sent.
    pub async fn import(&self, source: &Source, exported: Exported) -> Result<Imported> {
        let Exported { mut event, mut body, deliveries, reasons, internals } = exported;
        let Internals { ping, test_kind, query_digest, redacted, removed, order, withheld, conflicts, undecided } =
            internals;
        (event.test, event.test_kind, event.query_digest) = (ping, test_kind, query_digest);
        (event.redacted, event.removed) = (redacted, removed);
        let (provider, request) = (&source.provider, stored_request(&event, body.clone()));
        let hash_key = redactor::key(&self.secrets, source, self.now()).await?;
        // The source may have begun to redact since, or to redact more.
        if event.removed.is_none() {
            let was = event.clone();
            body = redactor::redact(source, hash_key.as_ref(), &request, &mut event, &request.body)
                .map_err(|refusal| anyhow!("{refusal}"))?;
            // These were made of the whole body, which is what a retry is compared with.
            if was.redacted.is_some() {
                (event.redacted, event.id, event.query_digest) = (was.redacted, was.id, was.query_digest);
            }
        }
        let placer = Placer { source, hash_key: hash_key.as_ref() };
        event.order = order.unwrap_or_else(|| placer.keys(&self.config, &event, &request, &request.body));
        if event.is_test() {
            event.order.iter_mut().for_each(OrderKey::set_among_tests);
        }
        if !event.is_erased() {
            keys::read(source, hash_key.as_ref(), &mut event, &request, &request.body);
        }
        let vouching = provider.vouching(None, &request, &request.body);
        let is_whole = event.removed.is_none() && event.redacted.is_none();
        let signed = Signed::of(provider, vouching, &event, &request.body).filter(|it| is_whole && !it.has_time);

        let is_conflict = matches!(withheld, Some(Withheld::Conflict { .. }));
        let restart = |(name, one): (String, Delivery)| {
            let delivery = self.restart(&name, Delivery { undecided: undecided.contains(&name), ..one }, &event);
            (name, delivery)
        };
        let history = deliveries.filter(|_| !is_conflict).map(|deliveries| History {
            deliveries: deliveries.into_iter().map(restart).collect(),
            reasons,
            conflicts,
        });
        if let Some(Withheld::Conflict { with }) = &withheld {
            event.id.clone_from(with);
        }
        let (erased, withheld) = (event.is_erased().then(|| event.clone()), withheld.filter(|_| !is_conflict));
        let deliveries = history.iter().flat_map(|history| history.deliveries.iter());
        let sent = deliveries.filter(|(_, one)| !one.attempts.is_empty() && one.state != State::Skipped);
        let sent_to: Vec<_> = sent.map(|(name, _)| name.clone()).collect();
        let arrival = Arrival { signed: signed.clone(), withheld, hash_key, history, ..Arrival::new(event, body) };
        let stored = self.dedup.store_once(source, arrival).await?;
        let Some(record) = self.store.load(&stored.key).await? else { return Ok(Imported::Known) };
        // So that no older event of its entity can now pass for current.
        for destination in sent_to.iter().filter(|_| stored.outcome != Outcome::Conflict) {
            if let Some(mut watermark) = self.watermark(&record, destination).await? {
                watermark.advance().await?;
            }
        }
        if let Some(erased) = erased.filter(|_| !record.event.is_erased()) {
            if erased.is_test() && !record.event.is_test() {
                return Ok(Imported::Known);
            }
            ensure!(
                !self.is_distinct(&record, &erased).await?,
                "it was erased, and another event has its id here; if the table has it too, erase it by a filter"
            );
            return self.erase(record).await.map(|_| Imported::Erased);
        }
        // The sweeper has been past its time.
        if source.body_retention.is_some_and(|span| record.event.received_at + span <= self.now()) {
            self.store.retain(&record.key).await?;
        }
        // Also for one that is known, since an earlier import may have been cut short here.
        self.store.put_lookups(&record, &keys::terms(&record, &[])).await?;
        for (signed, digest) in signed.iter().flat_map(|signed| signed.digests().map(move |digest| (signed, digest))) {
            self.store.sight(&record, signed, digest, First::Received).await?;
        }
        if stored.outcome == Outcome::New && record.due().is_some() {
            let mut wakeup = Wakeup::now(stored.key);
            wakeup.message.lane = Lane::Slow;
            self.queue.enqueue(&wakeup).await;
        }
        Ok(match stored.outcome {
            Outcome::New => Imported::New,
            Outcome::Duplicate => Imported::Known,
            Outcome::Conflict => Imported::Conflict,
        })
    }

    /// Gives an unfinished delivery what an export leaves out: its due time, and its place in its order queue.
    fn restart(&self, destination: &str, mut delivery: Delivery, event: &Event) -> Delivery {
        let is_unfinished = matches!(delivery.state, State::Pending | State::Failed);
        let is_strict = self.driver.policy(destination).in_order && event.order.at(destination).is_some();
        delivery.in_order = is_unfinished && is_strict;
        if delivery.state == State::Pending {
            (delivery.sweep_at, delivery.queued, delivery.lane) = (Some(self.now()), true, Lane::Slow);
        }
        delivery
    }
}
