//! An entity's order queue: no delivery loses its place, and it moves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use landfall_core::EventKey;
use landfall_core::delivery::State;
use landfall_gateway::ops::Filter;
use landfall_gateway::ports::Clock;
use landfall_gateway::store::port::Item;
use serde_json::Value;
use tokio::time::sleep;

use super::scenario::LASTING;
use super::{LULL, Run, STORM};
use crate::attempts::Reaction;
use crate::sender::{SECRET, noise, payout_event, signed};
use crate::{MINUTE, SECOND};

const QUEUE_LENGTH: u8 = 12;
/// Calls to AWS for each event of an order queue, from its release to its end, behind any of the scenarios' limits.
const CALLS_EACH: usize = 40;

const LOOK: Duration = Duration::from_secs(2);

/// An order entry by its partition and its event, or a hold entry by its sort key and nothing.
type Entry = (String, String);

fn text<'a>(item: &'a Item, name: &str) -> &'a str {
    item.get(name).and_then(|value| value.as_s().ok()).map_or("", |text| text)
}

/// The entries that the record in `item` must have.
fn entries_of(item: &Item) -> Vec<Entry> {
    let (key, record) = (text(item, "pk"), serde_json::from_str::<Value>(text(item, "doc")).unwrap_or_default());
    let (event, mut entries) = (&record["event"], Vec::new());
    for (name, delivery) in record["deliveries"].as_object().into_iter().flatten() {
        let entity = event["places"].get(name).map_or(&event["place"], |own| &own["Ok"])["entity"].as_str();
        let has_place = delivery["in_line"] == true || delivery["in_order"] == true;
        entries.extend(entity.filter(|_| has_place).map(|entity| (format!("order#{name}#{entity}"), key.into())));
        entries.extend((delivery["held"] == true).then(|| (format!("{name}#{key}"), String::new())));
    }
    entries
}

/// Every queued delivery has its order entry, and every held one its hold entry. `needs` keeps them by revision.
fn check_places(items: &mut dyn Iterator<Item = &Item>, needs: &mut BTreeMap<String, Vec<Entry>>) -> Result<()> {
    let (records, others): (Vec<_>, Vec<_>) = items.partition(|item| text(item, "pk").starts_with("event#"));
    let both = others.iter().flat_map(|item| [(text(item, "pk"), text(item, "event")), (text(item, "sk"), "")]);
    let present: BTreeSet<_> = both.collect();
    for record in records {
        for (place, event) in needs.entry(text(record, "rev").into()).or_insert_with(|| entries_of(record)).iter() {
            let promise = if event.is_empty() { 2 } else { 5 };
            ensure!(present.contains(&(place, event)), "promise {promise}: there is no entry at {place} {event}");
        }
    }
    Ok(())
}

impl Run {
    /// Looks often, since a delivery that has lost its order entry is still sent in the end, though out of order.
    pub(super) async fn watch_entries(self: Arc<Self>) {
        let (mut seen, mut needs, mut pause) = (0, BTreeMap::new(), LOOK);
        while self.notes().is_stormy {
            sleep(pause).await;
            let (calls, is_settled, has_transacted) = {
                let state = self.world.state();
                let has_transacted = state.calls[seen..].iter().any(|call| call.operation == "TransactWriteItems");
                (state.calls.len(), state.locked.is_empty(), has_transacted)
            };
            // Some storms last for days, with nothing in them.
            pause = if calls == seen && self.world.age() > STORM + LULL { 2 * pause } else { LOOK };
            if is_settled || !has_transacted {
                seen = calls;
            }
            if is_settled && has_transacted {
                // The first release deletes an order entry that it sees before its record.
                let was_torn = self.notes().tally.contains_key("transactions seen item by item");
                if self.scenario.earlier.is_none() || !was_torn {
                    self.report(self.world.with_items(|items| check_places(items, &mut needs)).await);
                }
                self.records().await.iter().flatten().for_each(|record| self.note_cycles(record));
            }
        }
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
