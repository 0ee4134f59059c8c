//! Sending a drill's event, and waiting for its delivery.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use landfall_config::DRILL;
use landfall_core::delivery::{Attempt, State};
use landfall_core::record::Record;
use landfall_gateway::drill::{DrillEvent, Kind};

use super::{Drill, Miss};
use crate::samples::{Recipient, Sample, Sending};

const POLL: Duration = Duration::from_millis(200);

/// An event that has been answered with success.
#[derive(Clone)]
pub(super) struct Sent {
    pub event: DrillEvent,
    /// What the destination answers if it gets the same bytes.
    receipt: String,
    /// The `landfall-status` of each copy.
    pub statuses: Vec<String>,
    /// How long its answers took.
    pub took: Duration,
}

/// How an event is sent. The default is once, to the source's usual URL, at its sample's size.
#[derive(Default)]
pub(super) struct Options {
    pub url: Option<String>,
    pub size: usize,
    pub more_copies: usize,
}

/// An event that has reached the drill's destination.
pub(super) struct Delivered {
    pub record: Record,
    pub attempts: Vec<Attempt>,
    /// From its answer to its last attempt, by the stack's own clocks.
    pub took: Duration,
}

impl Drill<'_> {
    pub(super) async fn send(&self, kind: Kind) -> Result<Sent, Miss> {
        self.send_with(kind, Options::default()).await
    }

    pub(super) async fn send_with(
        &self,
        kind: Kind,
        Options { url, size, more_copies }: Options,
    ) -> Result<Sent, Miss> {
        let (event, to) = (self.next_event(kind), url.map_or(Recipient::Source, Recipient::Url));
        let sending = Sending::prepare(self.session, self.source, &Sample::default(), &to).await;
        let sending = sending.map_err(anyhow::Error::from)?.for_drill(event, size);
        let ((request, _), start) = (sending.sign().await?, Instant::now());
        let answers = try_join_all((0..=more_copies).map(|_| sending.exchange(&request))).await?;
        let (took, mut statuses) = (start.elapsed(), Vec::new());
        for (status, outcome, text) in answers {
            match outcome.filter(|_| status.is_success()) {
                Some(outcome) => statuses.push(outcome),
                None => return Err(self.why_refused(status, &text).await),
            }
        }
        Ok(Sent { event, receipt: DrillEvent::receipt(&request.body), statuses, took })
    }

    /// Waits until `limit` after now for the event to be delivered, with its own bytes.
    pub(super) async fn delivery(&self, sent: &Sent, limit: Duration) -> Result<Delivered, Miss> {
        let (key, end) = (sent.event.key(&self.source.name), Instant::now() + limit);
        let record = loop {
            match self.session.store.load(&key).await? {
                Some(record) if record.state() == State::Delivered => break record,
                Some(record) if record.state() == State::Failed => {
                    return Err(self.why_late(sent, Some(record), limit).await);
                }
                found if Instant::now() >= end => return Err(self.why_late(sent, found, limit).await),
                _ => tokio::time::sleep(POLL).await,
            }
        };
        let attempts = record.deliveries.get(DRILL).map(|delivery| delivery.attempts.clone()).unwrap_or_default();
        let last = attempts.last().filter(|last| last.outcome.response.as_ref() == Some(&sent.receipt));
        let Some(last) = last else { return Err(Miss::broken("the destination got other bytes than were sent")) };
        let took = last.at.since(record.event.spilled_at.unwrap_or(record.event.received_at));
        if record.event.spilled_at.is_some() && sent.event.kind != Kind::Spills {
            return Err(self
                .with_logs("ingest could not store it in the table, and spilled it".into(), &[self.ingest()])
                .await);
        }
        Ok(Delivered { record, attempts, took })
    }
}
