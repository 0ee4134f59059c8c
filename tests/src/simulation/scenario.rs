//! What a seed chooses before its run begins.

use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use fastrand::Rng;
use landfall_config::{Destination, OrderChoice};

use super::releases::{Earlier, Release};
use crate::sender::{noise, payout_event};
use crate::{books, skipper};

/// The destinations that every deployment has. Some also have `extra`.
pub(super) const LASTING: [&str; 4] = ["app", books::NAME, "ledger", "queue"];
/// Events come in bursts this far apart, so that they meet.
pub(super) const BURST_GAP: Duration = Duration::from_secs(70);

#[derive(Clone)]
pub(super) struct Event {
    pub id: String,
    /// Named after its provider. Only `cleff` has an order of its own.
    pub source: &'static str,
    pub payout: u8,
    pub position: (u8, u8),
    pub first_sent: Duration,
    /// Whether destinations refuse it until the end.
    pub is_poison: bool,
    /// Whether the operator may force a replay of it.
    pub may_be_forced: bool,
    /// How many characters of its body do not deflate. Each of the sizes is stored in its own way.
    bulk: usize,
}

pub(super) struct Scenario {
    pub events: Vec<Event>,
    /// What the operator deploys in turn. The first has every destination, and is also the last.
    pub configs: [String; 3],
    /// The share of calls that fail, in thousandths.
    pub fault_rate: u32,
    /// Whether the storm goes on for longer than the retention.
    pub outlasts_retention: bool,
    /// Whether the stack has a spill.
    pub spills: bool,
    /// When, from the start, every call to the table fails.
    pub outage: Range<Duration>,
    pub earlier: Option<Earlier>,
}

impl Event {
    /// As with Cleff, each try has other bytes.
    pub fn body(&self, try_number: usize) -> Bytes {
        let mut body = payout_event(&self.id, &format!("po_{}", self.payout), self.position);
        body["try"] = try_number.into();
        body["memo"] = noise(self.bulk).into();
        body.to_string().into()
    }

    pub fn shares_entity(&self, other: &Self, at: &Destination) -> bool {
        let is_ordered = self.source == "cleff" || matches!(at.order, OrderChoice::Own(_));
        is_ordered && (self.source, self.payout) == (other.source, other.payout)
    }

    pub fn is_older_than(&self, other: &Self, at: &Destination) -> bool {
        self.shares_entity(other, at) && self.position < other.position
    }
}

impl Scenario {
    /// With an `earlier` release, the destinations have only the settings that it knows.
    pub fn new(rng: &mut Rng, earlier: Option<Release>) -> Self {
        let event = |number| Event {
            id: format!("evt_{number}"),
            source: if rng.u8(..3) == 0 { "cleversearch" } else { "cleff" },
            payout: rng.u8(..2),
            position: (rng.u8(..3), rng.u8(..2)),
            first_sent: BURST_GAP * rng.u32(..3) + Duration::from_millis(rng.u64(..300)),
            is_poison: rng.u8(..8) == 0,
            may_be_forced: rng.u8(..3) == 0,
            bulk: rng.choice([0, 400, 400, 8000]).unwrap(),
        };
        let events = (0..6).map(event).collect();
        let lasting =
            ["app", books::NAME, "ledger", "queue", "extra"].map(|name| lasting_settings(name, earlier.is_some(), rng));
        let (spills, outage_start) =
            (rng.u8(..4) > 0, BURST_GAP * rng.u32(..3) + Duration::from_millis(rng.u64(..200)));
        let outage = outage_start..outage_start + Duration::from_secs(rng.choice([0, 0, 2, 75]).unwrap());
        let mut config = |has_extra: bool| {
            let source =
                |name| format!("[sources.{name}]\nprovider = '{name}'\nretention = '1d'\nretries_change = ['try']\n");
            let mut text = source("cleff") + &source("cleversearch");
            text += &format!("[stack]\nspill = {spills}\n");
            for settings in &lasting[..LASTING.len() + usize::from(has_extra)] {
                let retry = rng.choice(["[]", "['0s', '3s']", "['5s', '1m', '20m']", "['1s', '3h']"]).unwrap();
                text += &format!("{settings}retry = {retry}\ntimeout = '{}s'\n", rng.choice([1, 10, 40]).unwrap());
            }
            text
        };
        let configs = [true, false, true].map(&mut config);
        Self {
            events,
            configs,
            fault_rate: rng.choice([10, 50, 120, 250]).unwrap(),
            spills,
            outage,
            earlier: earlier.map(|release| Earlier::new(release, rng)),
            outlasts_retention: rng.u8(..3) == 0,
        }
    }

    pub fn event(&self, id: &str) -> Option<&Event> {
        self.events.iter().find(|event| event.id == id)
    }
}

fn lasting_settings(name: &str, is_mixed: bool, rng: &mut Rng) -> String {
    let http = format!("type = 'http'\nurl = 'https://{name}.example.com/'");
    let target = match name {
        "ledger" => "type = 'handler'\nhandler = 'ledger'".into(),
        "queue" if rng.bool() => "type = 'eventbridge'\nbus = 'bus'".into(),
        "queue" => "type = 'sqs'\nqueue_url = 'https://sqs.us-east-1.amazonaws.com/000000000000/queue'".into(),
        _ if is_mixed => http,
        books::NAME if rng.bool() => format!("type = 'lambda'\nfunction = '{name}'\ncommit = true"),
        books::NAME => format!("{http}\ncommit = true"),
        // The filter holds for every event, and has its body read as it is planned.
        "extra" => format!("{http}\nfilter = 'body.try >= 0'\ntransform = '{}'", skipper::PATH),
        _ => http,
    };
    // The books are to count every event.
    let stale = if name != books::NAME && rng.bool() { "skip" } else { "deliver" };
    let limit = rng.choice(["", "", "", "rate = '20/m'", "max_in_flight = 1", "max_in_flight = 2"]).unwrap();
    let common = format!("[destinations.{name}]\n{target}\nstale = '{stale}'\n{limit}\n");
    if is_mixed {
        return common;
    }
    let (in_order, settle) = (rng.u8(..5) < 2, rng.choice([0, 0, 0, 2, 80]).unwrap());
    // The same entities and positions under other keys, and for both sources. An event that came while a destination
    // was not deployed has no such key, and is not compared with those that have.
    let order = if rng.u8(..4) == 0 && LASTING.contains(&name) {
        "order = { entity = 'json:data.payout_id', by = ['occurred_at', 'sequence'] }"
    } else {
        ""
    };
    format!("{common}in_order = {in_order}\nsettle = '{settle}s'\n{order}\n")
}
