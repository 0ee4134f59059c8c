//! The key of every item that is no record. `docs/reference/storage.md` describes them.

use anyhow::{Context, Result};
use landfall_core::order::OrderKey;
use landfall_core::record::Record;
use landfall_core::{EventKey, Time};
use landfall_providers::Position;

use super::items::key;
use super::port::Key;

/// A hold entry takes two write units, and a partition 1,000 a second.
pub(crate) const HOLD_SHARDS: u8 = 32;

/// Names a [`Document`](super::Document).
#[derive(Clone, Copy)]
pub enum DocumentKey<'a> {
    /// A destination's health.
    Health(&'a str),
    /// The newest position of an entity that a destination has been sent.
    Watermark(&'a str, &'a OrderKey),
    /// The sweeper's latest run.
    Heartbeat,
    /// How far the sweeper has come in deleting bodies.
    BodyWalk,
    /// How far the sweeper has come in removing the bodies that are kept for less time than their ids.
    BodyRetention,
    /// The keys that all of a source's events are known to be indexed by.
    Indexed(&'a str),
    /// Which signing secret each destination had.
    SigningSecrets,
    /// The tests that a source's provider has been asked for.
    RequestedTests(&'a str),
    /// A source's subscription at its provider.
    Subscription(&'a str),
    /// A source's unfinished backfill.
    Backfill(&'a str),
    /// How far a source has been reconciled.
    Reconcile(&'a str),
    /// Who is draining a source's spill, and how far they have come.
    Drain(&'a str),
}

impl DocumentKey<'_> {
    pub(super) fn partition(self) -> String {
        match self {
            Self::Health(destination) => format!("health#{destination}"),
            Self::Watermark(destination, order_key) => order_partition(destination, order_key),
            Self::Heartbeat => "sweeper#pulse".into(),
            Self::BodyWalk => "sweeper#bodies".into(),
            Self::BodyRetention => "sweeper#retention".into(),
            Self::Indexed(source) => format!("indexed#{source}"),
            Self::SigningSecrets => "signing#secrets".into(),
            Self::RequestedTests(source) => format!("tests#{source}"),
            Self::Subscription(source) => format!("subscription#{source}"),
            Self::Backfill(source) => format!("backfill#{source}"),
            Self::Reconcile(source) => format!("reconcile#{source}"),
            Self::Drain(source) => format!("drain#{source}"),
        }
    }
}

/// Names a value that goes to whoever claims it first.
#[derive(Clone, Copy)]
pub(crate) enum Claim<'a> {
    /// A one-time token at one source.
    Nonce { source: &'a str, digest: &'a str },
    /// The same, among all the sources that have one secret.
    SharedNonce { digest: &'a str },
    /// The content of an event that can come both as a webhook and from a feed.
    Twin { source: &'a str, digest: &'a str },
    /// The first attempts at a new record's deliveries.
    FirstRound(&'a Record),
}

impl Claim<'_> {
    pub(super) fn partition(self) -> String {
        match self {
            Self::Nonce { source, digest } => format!("nonce#{source}#{digest}"),
            Self::SharedNonce { digest } => format!("nonce##{digest}"),
            Self::Twin { source, digest } => format!("twin#{source}#{digest}"),
            // The receipt tells it from an earlier record of the same event.
            Self::FirstRound(record) => format!("first#{}#{}", record.key.hash(), record.receipt),
        }
    }
}

pub(super) fn hold_partition(shard: u8) -> String {
    format!("held#{shard}")
}

pub(super) fn hold_sort_key(destination: &str, event: &EventKey) -> String {
    format!("{destination}#{}", event.as_str())
}

pub(super) fn hold_entry(destination: &str, event: &EventKey) -> Key {
    key(&hold_partition(event.shard() % HOLD_SHARDS), &hold_sort_key(destination, event))
}

/// Holds an entity's watermark, and after it the entries of its order queue.
pub(super) fn order_partition(destination: &str, order_key: &OrderKey) -> String {
    format!("order#{destination}#{}", order_key.entity)
}

/// Sorts just before the order entries at `position`, and after those before it.
pub(super) fn order_bound(position: &Position) -> String {
    format!("at#{}", position.sort_text())
}

/// At one position, entries sort by their receipt. The first release's lack that, and are deleted when they are met.
pub(super) fn order_sort_key(position: &Position, received: Time, event: &EventKey) -> String {
    format!("{}{:013}#{}", order_bound(position), received.0, event.as_str())
}

pub(super) fn order_entry(destination: &str, record: &Record) -> Result<Key> {
    let order_key = record.event.order.at(destination).context("an event with no order has no order entry")?;
    let sort = order_sort_key(&order_key.position, record.event.received_at, &record.key);
    Ok(key(&order_partition(destination, order_key), &sort))
}

/// One partition is enough, since only the sweeper parks.
pub(super) const PARK_PARTITION: &str = "parked";

pub(super) fn park_entry(destination: &str, since: Time, event: &EventKey) -> Key {
    key(PARK_PARTITION, &format!("{destination}#{:013}#{}", since.0, event.as_str()))
}

pub(super) fn lookup_partition(term: &str) -> String {
    format!("lookup#{term}")
}

/// Sorts as the time does, and before every longer key that starts with it.
pub(super) fn time_key(time: Time) -> String {
    format!("{:015}", time.0.clamp(0, Time::END.0))
}

pub(super) fn lookup_entry(term: &str, record: &Record) -> Key {
    key(&lookup_partition(term), &format!("{}#{}", time_key(record.event.received_at), record.key.as_str()))
}

/// People make few changes, and start few jobs, so one partition is enough for each of these.
pub(super) const AUDIT_PARTITION: &str = "audit";
pub(super) const JOB_PARTITION: &str = "jobs";
pub(super) const OPEN_JOB_PARTITION: &str = "jobs#open";
/// Only the sweeper writes here.
pub(super) const RETAINED_PARTITION: &str = "retained";

pub(super) fn job_page(job: &str, number: u32) -> Key {
    key(&format!("job#{job}"), &format!("{number:08}"))
}

pub(super) fn rate_schedule(destination: &str) -> String {
    format!("pace#{destination}")
}

pub(super) fn flight_slot(destination: &str, slot: u32) -> String {
    format!("flight#{destination}#{slot}")
}

/// Tests have sightings of their own.
pub(super) fn sighting(source: &str, is_test: bool, digest: &str) -> String {
    format!("signed#{source}#{}{digest}", if is_test { "test#" } else { "" })
}
