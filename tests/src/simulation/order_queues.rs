//! An entity's order queue: no delivery loses its place, and it moves.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use landfall_core::EventKey;
use landfall_core::delivery::State;
use landfall_gateway::ops::Filter;
use landfall_gateway::ports::Clock;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::Run;
use super::scenario::LASTING;
use crate::attempts::Reaction;
use crate::sender::{SECRET, noise, payout_event, signed};
use crate::{MINUTE, SECOND};

const QUEUE_LENGTH: u8 = 12;
/// Calls to AWS for each event of an order queue, from its release to its end, behind any of the scenarios' limits.
const CALLS_EACH: usize = 40;

impl Run {
    /// Looks often, since a delivery that has lost its order entry is still sent in the end, though out of order.
    pub(super) async fn watch_entries(self: Arc<Self>) {
        let mut seen = 0;
        while self.notes().is_stormy {
            sleep(2 * SECOND).await;
            let (calls, is_settled) = {
                let state = self.world.state();
                (state.calls.len(), state.locked.is_empty())
            };
            let has_transacted = |world: &crate::world::World| {
                world.state().calls[seen..].iter().any(|call| call.operation == "TransactWriteItems")
            };
            if is_settled && has_transacted(&self.world) {
                seen = calls;
                self.report(self.check_places());
                self.records().await.iter().flatten().for_each(|record| self.note_cycles(record));
            }
        }
    }

    /// Every queued delivery has its order entry, and every held one its hold entry.
    fn check_places(&self) -> Result<()> {
        let scan = json!({"TableName": self.inspector.store.table()}).to_string();
        let table: Value = serde_json::from_str(&self.world.table.answer("Scan", scan.as_bytes()).body)?;
        let items = table["Items"].as_array().unwrap();
        let text = |item: &Value, name: &str| item[name]["S"].as_str().unwrap_or_default().to_owned();
        let order_entries: BTreeSet<_> = items.iter().map(|item| (text(item, "pk"), text(item, "event"))).collect();
        let hold_entries: BTreeSet<_> = items.iter().map(|item| text(item, "sk")).collect();
        for item in items.iter().filter(|item| text(item, "pk").starts_with("event#")) {
            let (key, record) =
                (text(item, "pk"), serde_json::from_str::<Value>(&text(item, "doc")).unwrap_or_default());
            let event = &record["event"];
            for (name, delivery) in record["deliveries"].as_object().into_iter().flatten() {
                let entity = event["places"].get(name).map_or(&event["place"], |own| &own["Ok"])["entity"].as_str();
                let has_place = delivery["in_line"] == true || delivery["in_order"] == true;
                let queue = entity.filter(|_| has_place).map(|entity| format!("order#{name}#{entity}"));
                let has_order_entry = queue.is_none_or(|queue| order_entries.contains(&(queue, key.clone())));
                ensure!(has_order_entry, "promise 5: {key} is queued at {name} with no order entry");
                let has_hold_entry = delivery["held"] != true || hold_entries.contains(&format!("{name}#{key}"));
                ensure!(has_hold_entry, "promise 2: {key} is held at {name} with no hold entry");
            }
        }
        Ok(())
    }

    /// In the calm, and with no sweeper: a held order queue's front goes at once, and the rest in order at a fixed cost each.
    /// One of them has lost its body, and fails. Only under `in_order` does that stop the others, until it is dismissed.
    pub(super) async fn check_an_order_queue_moves(&self) -> Result<()> {
        let (gateway, name) = (self.deployed(), self.rng().choice(LASTING).unwrap());
        self.world.on_send(|_| Reaction::status(200));
        gateway.ops.pause(name).await?;
        let ids: Vec<_> = (0..QUEUE_LENGTH).map(|number| format!("queued_{number}")).collect();
        let lost = self.rng().choice(&ids[1..]).unwrap().clone();
        let mut arrivals: Vec<_> = (0..QUEUE_LENGTH).zip(&ids).collect();
        self.rng().shuffle(&mut arrivals);
        for (second, id) in arrivals {
            let mut event = payout_event(id, "po_line", (second, 0));
            event["memo"] = noise(if *id == lost { 8000 } else { 0 }).into();
            let request = signed("cleff", SECRET, event.to_string(), self.world.now());
            gateway.ingest.enqueue(&gateway.ingest.receive("cleff", &request).await.wakeups).await;
        }
        sleep(5 * MINUTE).await;

        let hash = EventKey::new("cleff", &lost).hash().to_owned();
        self.world.state().objects.retain(|key, _| !key.contains(&hash));
        gateway.ops.resume(name).await?;
        let (resumed, calls) = (self.world.now(), self.world.state().calls.len());
        let spacing = gateway.config.destinations[name].rate.map_or(Duration::ZERO, |rate| rate.interval);
        sleep((spacing + 2 * SECOND) * QUEUE_LENGTH.into()).await;
        let ending = self.inspector.ops.find("cleff", &lost).await?.map(|record| record.deliveries[name].state);
        ensure!(ending == Some(State::Failed), "promise 2: with its body lost, a delivery is {ending:?}");
        if gateway.config.destinations[name].in_order {
            let last =
                self.world.state().sent.iter().rfind(|sent| sent.destination == name).map(|it| it.event_id.clone());
            let before = ids.iter().take_while(|id| **id != lost).last();
            ensure!(last.as_ref() == before, "promise 5: {last:?} reached {name} while {lost} was failed");
            let mut record = self.inspector.ops.find("cleff", &lost).await?.context("it has expired")?;
            gateway.ops.dismiss(&mut record, &Filter { destination: Some(name.into()), ..Filter::default() }).await?;
            sleep((spacing + 2 * SECOND) * QUEUE_LENGTH.into()).await;
        }
        let state = self.world.state();
        let sent: Vec<_> =
            state.sent.iter().filter(|sent| sent.destination == name && ids.contains(&sent.event_id)).collect();
        let went: Vec<_> = sent.iter().map(|sent| sent.event_id.clone()).collect();
        ensure!(
            went.iter().eq(ids.iter().filter(|id| **id != lost)),
            "promise 2: of an order queue at {name}, {went:?} went out"
        );
        ensure!(
            sent[0].at <= Some(resumed + 2 * SECOND),
            "promise 2: the front of an order queue at {name} was kept waiting"
        );
        let each = (state.calls.len() - calls) / ids.len();
        ensure!(each <= CALLS_EACH, "promise 2: an order queue at {name} took {each} calls for each event");
        drop(state);
        self.count("order queues drained");
        Ok(())
    }
}
