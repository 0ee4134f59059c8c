//! The stored format. A release must keep reading every version that an earlier one wrote.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue;
use landfall_core::delivery::State;
use landfall_core::event::{Absence, Event};
use landfall_core::label::shorten;
use landfall_core::record::{Body, Conflicts, Deliveries, FIRST_GRACE, Record, Signed, Withheld};
use landfall_core::{EventKey, SHARDS, Time};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::port::{Item, Key};
use super::unknown::Unknown;

/// What the first release reads. An item is in it wherever it can be, so that a rollback still reads that item.
const FIRST_FORMAT: i64 = 1;
const SECOND_FORMAT: i64 = 2;
const THIRD_FORMAT: i64 = 3;
const FOURTH_FORMAT: i64 = 4;
const FIFTH_FORMAT: i64 = 5;
pub(crate) const SIXTH_FORMAT: i64 = 6;
/// This build refuses an item of any later one.
pub(crate) const LATEST_FORMAT: i64 = SIXTH_FORMAT;
/// Those that this build writes beside a `doc`. Any other is kept as it is.
const ATTRIBUTES: &[&str] = &[
    "pk", "sk", "v", "rev", "doc", "receipt", "shard", "body", "object", "due", "received", "type", "open", "expires",
];
/// The partitions of the index by receipt that hold conflicts, which no listing of events reads.
pub(crate) const CONFLICT_SHARDS: Range<u8> = SHARDS..SHARDS + 8;
/// An event that finishes after its retention stays this long, so that its end can be seen.
const AFTERLIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// How much of the type the listing index holds.
pub(crate) const INDEXED_TYPE: usize = 200;
/// The sort key of an item that is alone in its partition.
pub(super) const ONLY: &str = "-";

/// The part of a record that no condition or index reads.
#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    event: Cow<'a, Event>,
    keep_until: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unplanned: Option<Time>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    deliveries: Cow<'a, Deliveries>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    reasons: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Conflicts::is_empty")]
    conflicts: Cow<'a, Conflicts>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    withheld: Option<Withheld>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    signed: Option<Signed>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    entered: Vec<String>,
}

pub(super) fn text(value: &str) -> AttributeValue {
    AttributeValue::S(value.into())
}

pub(super) fn number(value: impl Into<i64>) -> AttributeValue {
    AttributeValue::N(value.into().to_string())
}

pub(super) fn key(partition: &str, sort: &str) -> Key {
    Key { pk: partition.into(), sk: sort.into() }
}

pub(super) fn read_text<'a>(item: &'a Item, name: &str) -> Result<&'a str> {
    item.get(name).and_then(|value| Some(value.as_s().ok()?.as_str())).with_context(|| format!("an item has no {name}"))
}

pub(super) fn read_number(item: &Item, name: &str) -> Result<i64> {
    item.get(name).and_then(|value| value.as_n().ok()?.parse().ok()).with_context(|| format!("an item has no {name}"))
}

pub(super) fn read_event_key(text: &str) -> Result<EventKey> {
    EventKey::try_from(text.to_owned()).map_err(anyhow::Error::msg)
}

/// An item with what every item has: its key, its format and its revision.
pub(super) fn versioned(partition: &str, sort: &str, revision: &str) -> Item {
    versioned_at(key(partition, sort), revision)
}

pub(super) fn versioned_at(Key { pk, sk }: Key, revision: &str) -> Item {
    let mut item = Item::with_capacity(ATTRIBUTES.len());
    let [pk, sk] = [pk, sk].map(AttributeValue::S);
    item.extend(
        [("pk", pk), ("sk", sk), ("v", number(FIRST_FORMAT)), ("rev", text(revision))]
            .map(|(name, it)| (name.into(), it)),
    );
    item
}

pub(super) fn with_contents(
    partition: &str,
    revision: &str,
    contents: &impl Serialize,
    unknown: &Unknown,
) -> Result<Item> {
    let ((json, others), mut item) = (unknown.restore(contents)?, versioned(partition, ONLY, revision));
    item.extend(others);
    item.insert("doc".into(), AttributeValue::S(json));
    Ok(item)
}

pub(super) fn is_later(item: &Item) -> bool {
    read_number(item, "v").is_ok_and(|format| format > LATEST_FORMAT)
}

pub(super) fn read_contents<T: Serialize + DeserializeOwned>(item: &Item) -> Result<(T, Unknown)> {
    let (format, partition) = (read_number(item, "v")?, read_text(item, "pk")?);
    ensure!(!is_later(item), "{partition} is in format {format}, which a newer Landfall wrote; upgrade this one");
    let json = read_text(item, "doc")?;
    let contents = serde_json::from_str(json).with_context(|| format!("{partition} is damaged"))?;
    let unknown = Unknown::of(item, ATTRIBUTES, json, &contents)?;
    Ok((contents, unknown))
}

pub(super) fn expiry(at: Time) -> (String, AttributeValue) {
    ("expires".into(), number(at.0 / 1000 + 1))
}

pub(super) fn has_expired(item: &Item, now: Time) -> bool {
    read_number(item, "expires").is_ok_and(|expires| expires <= now.0 / 1000)
}

/// An earlier build must refuse a record that it would deliver or rewrite wrongly.
fn format(record: &Record) -> i64 {
    let event = &record.event;
    let is_marked = event.query.is_some() || event.repeats.is_some() || event.is_test();
    let is_dismissed = record.deliveries.values().any(|delivery| delivery.state == State::Dismissed);
    let is_scripted = record.deliveries.values().any(|one| one.undecided || one.state == State::Skipped);
    let is_strict = record.deliveries.values().any(|one| one.in_order || one.parked.is_some() || one.awaited);
    if record.withheld == Some(Withheld::Drill) {
        SIXTH_FORMAT
    } else if event.keyed_by.is_some() || event.removed.is_some() {
        FIFTH_FORMAT
    } else if is_strict || !record.entered.is_empty() || !event.order.by_destination.is_empty() {
        FOURTH_FORMAT
    } else if is_scripted || event.redacted.is_some() {
        THIRD_FORMAT
    } else if is_marked || is_dismissed || record.withheld.is_some() || record.conflicts.count > 0 {
        SECOND_FORMAT
    } else {
        FIRST_FORMAT
    }
}

pub(super) fn encode(record: &Record, now: Time) -> Result<Item> {
    // A replay may since have given such a destination a delivery.
    let reasons = record.reasons.iter().filter(|(name, _)| !record.deliveries.contains_key(*name));
    let contents = Contents {
        event: Cow::Borrowed(&record.event),
        keep_until: record.keep_until,
        unplanned: record.unplanned,
        deliveries: Cow::Borrowed(&record.deliveries),
        reasons: reasons.map(|(name, reason)| (name.clone(), reason.clone())).collect(),
        conflicts: Cow::Borrowed(&record.conflicts),
        withheld: record.withheld.clone(),
        signed: record.signed.clone(),
        entered: record.entered.clone(),
    };
    let mut item = with_contents(record.key.as_str(), &record.revision, &contents, &Unknown::of_record(record))?;
    let mut set = |name: &str, value| item.insert(name.into(), value);
    set("receipt", text(&record.receipt));
    set("v", number(format(record)));
    let shard = record.key.shard();
    let conflict_shard = CONFLICT_SHARDS.start + shard % (CONFLICT_SHARDS.end - CONFLICT_SHARDS.start);
    set("shard", number(if record.is_conflict() { conflict_shard } else { shard }));
    match &record.body {
        Body::Inline(deflated) => set("body", AttributeValue::B(Blob::new(deflated.clone()))),
        Body::Object(key) => set("object", text(key)),
        Body::Absent(Absence::Hidden) => bail!("a record that was read without its contents cannot be stored"),
        Body::Absent(_) => None,
    };

    let (state, due, received) = (record.state(), record.due(), record.event.received_at);
    let is_unfinished = matches!(state, State::Pending | State::Failed) && !record.event.is_probe();
    if let Some(due) = due {
        set("due", number(due.0));
    }
    let is_listed = match record.withheld {
        Some(Withheld::Alias { .. } | Withheld::Drill) => false,
        Some(Withheld::Conflict { .. }) => record.is_conflict(),
        _ => !record.event.is_probe(),
    };
    if is_listed {
        set("received", number(received.0));
        set("type", text(shorten(&record.event.event_type, INDEXED_TYPE)));
    }
    // Until its due time first moves, an event is found by that, which spares most events this index.
    if is_unfinished && (state == State::Failed || due != Some(received + FIRST_GRACE)) {
        set("open", number(received.0));
    }
    if !is_unfinished && record.deliveries.values().all(|delivery| delivery.hand_over_at.is_none()) {
        set("expires", number(record.keep_until.max(now + AFTERLIFE).0 / 1000 + 1));
    }
    Ok(item)
}

pub(super) fn decode(item: &Item) -> Result<Record> {
    let (contents, unknown) = read_contents::<Contents<'_>>(item)?;
    let body = match (&contents.event.removed, item.get("body")) {
        (Some(removal), _) => Body::Absent(removal.why),
        (None, Some(AttributeValue::B(deflated))) => Body::Inline(deflated.as_ref().into()),
        _ => Body::Object(read_text(item, "object")?.into()),
    };
    Ok(Record {
        key: read_event_key(read_text(item, "pk")?)?,
        event: contents.event.into_owned(),
        body,
        keep_until: contents.keep_until,
        deliveries: contents.deliveries.into_owned(),
        conflicts: contents.conflicts.into_owned(),
        withheld: contents.withheld,
        signed: contents.signed,
        entered: contents.entered,
        reasons: contents.reasons,
        unplanned: contents.unplanned,
        receipt: read_text(item, "receipt")?.into(),
        revision: read_text(item, "rev")?.into(),
        unknown: unknown.into_opaque(),
    })
}
