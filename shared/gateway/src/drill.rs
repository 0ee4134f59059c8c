//! A drill's events. They come to a real source as signed tests, take the path of any event, and end at a destination
//! of their own. No listing has them, and no metric of deliveries counts them.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use async_trait::async_trait;
use bytes::Bytes;
use landfall_config::Source;
use landfall_core::delivery::Lane;
use landfall_core::event::{Event, TestKind};
use landfall_core::label::digest;
use landfall_core::order::{OrderKey, OrderKeys};
use landfall_core::record::Withheld;
use landfall_core::report::SLOW_ATTEMPT;
use landfall_core::{EventKey, Time};
use landfall_providers::Position;
use serde::{Deserialize, Serialize};

use crate::dedup::Arrival;
use crate::sinks::{Outgoing, Receipt, Sink};

const TYPE: &str = "landfall.drill";
const FAILING_TYPE: &str = "landfall.drill.fails_once";

/// What a drill says of one of its events, under the source's secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DrillEvent {
    /// Tells the drill from others.
    pub run: u32,
    /// Tells the event from the drill's others.
    pub number: u8,
    /// What is special about it.
    pub kind: Kind,
}

/// What a drill's event is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Nothing goes wrong.
    Plain,
    /// It has this position, at the drill's own entity.
    Ordered(u8),
    /// Its first attempt is slow and fails, so that its retry takes the slow lane.
    FailsOnce,
    /// Ingest sends no message for it.
    LosesMessage,
    /// Ingest does not try the table.
    Spills,
}

impl DrillEvent {
    /// The id that it is stored under, whatever its body says.
    pub fn id(self) -> String {
        format!("drill_{:08x}_{}", self.run, self.number)
    }

    /// The key of its record.
    pub fn key(self, source: &str) -> EventKey {
        EventKey::new(source, &self.id())
    }

    /// What the drill's destination answers to `body`, which shows that it got those bytes.
    pub fn receipt(body: &[u8]) -> String {
        digest(&[body])
    }

    /// The whole `body` is one event, so that a drill is the same for every provider.
    pub(crate) fn arrival(self, source: &Source, body: Bytes, now: Time) -> Arrival {
        let event_type = if self.kind == Kind::FailsOnce { FAILING_TYPE } else { TYPE };
        let mut event = Event::new(&source.name, source.provider.name, self.id(), event_type.into(), now);
        event.mark_as_test(TestKind::Sent);
        if let Kind::Ordered(position) = self.kind {
            let key =
                OrderKey { entity: format!("{:08x}", self.run), position: Position::numbered(position), written: None };
            event.order = OrderKeys::new(Ok(key), true);
        }
        Arrival { withheld: Some(Withheld::Drill), is_sample: true, ..Arrival::new(event, body) }
    }
}

/// The drill's destination. It sends nothing anywhere.
pub(crate) struct DrillSink;

#[async_trait]
impl Sink for DrillSink {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        if outgoing.event.event_type == FAILING_TYPE && outgoing.retry_count == 0 {
            tokio::time::sleep(SLOW_ATTEMPT + Duration::from_millis(10)).await;
            bail!("the drill fails this attempt");
        }
        let mut receipt = Receipt::default();
        receipt.report.outcome.response = Some(DrillEvent::receipt(outgoing.body));
        Ok(receipt)
    }
}

/// What a drill asks of a stack's account. A `function` is given by its name in the plan.
#[async_trait]
pub trait Account: Send + Sync {
    /// The actions that the policy called `policy` allows the function's role, on whatever resource.
    async fn allowed_actions(&self, function: &str, policy: &str) -> Result<BTreeSet<String>>;
    /// The state of the trigger by which `lane` invokes the function, such as `Enabled`, if there is one.
    async fn trigger(&self, function: &str, lane: Lane) -> Result<Option<String>>;
    /// The lines of the function's log since `since` that have an error.
    async fn errors(&self, function: &str, since: Time) -> Result<Vec<String>>;
    /// The names of the stack's alarms that notify its topic.
    async fn wired_alarms(&self) -> Result<BTreeSet<String>>;
    /// Fires an alarm of the drill's own, and says whether a subscriber of the topic hears it.
    async fn sound_alarm(&self, run: u32) -> Result<bool>;
    /// Removes whatever that has made.
    async fn clean_up(&self) -> Result<()>;
}
