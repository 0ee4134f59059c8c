//! One bad record stops no other.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use landfall_core::delivery::State;
use landfall_core::{EventKey, Time};
use landfall_gateway::ops::{Direction, Filter, Replay};
use landfall_handlers::payouts;
use landfall_tests::attempts::Reaction;
use landfall_tests::sender::{SECRET, noise, payout_event};
use landfall_tests::{MINUTE, SECOND};
use serde_json::{Value, json};

use crate::rig::{Rig, http};

fn text(value: &str) -> AttributeValue {
    AttributeValue::S(value.into())
}

async fn read(rig: &Rig, partition: &str) -> (HashMap<String, AttributeValue>, Value) {
    let store = &rig.inspector.store;
    let get = store.client().get_item().table_name(store.table()).key("pk", text(partition)).key("sk", text("-"));
    let item = get.send().await.unwrap().item.unwrap();
    let contents = serde_json::from_str(item["doc"].as_s().unwrap()).unwrap();
    (item, contents)
}

/// Changes an item behind the gateway's back.
async fn tamper(rig: &Rig, partition: &str, edit: impl FnOnce(&mut HashMap<String, AttributeValue>, &mut Value)) {
    let (mut item, mut contents) = read(rig, partition).await;
    edit(&mut item, &mut contents);
    item.insert("doc".into(), text(&contents.to_string()));
    let store = &rig.inspector.store;
    store.client().put_item().table_name(store.table()).set_item(Some(item)).send().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_event_whose_body_is_lost_fails_at_once_and_a_search_goes_past_it() {
    let rig = Rig::new(&(http("app", "") + &http("filtered", "where = { data.currency = 'USD' }")));
    let mut event = payout_event("lost", "po_1", (0, 0));
    event["memo"] = noise(8000).into();
    rig.accept_json(event).await;
    rig.world.state().objects.clear();
    rig.accept_json(payout_event("whole", "po_1", (1, 0))).await;
    rig.process_for(SECOND).await;

    for name in ["app", "filtered"] {
        let delivery = rig.delivery("lost", name).await;
        let error = delivery.attempts[0].outcome.error.clone().unwrap();
        assert!(delivery.state == State::Failed && error.contains("the body is lost"), "{error}");
        assert_eq!(
            (rig.sent_to(name), rig.inspector.ops.health(name).await.unwrap().failures),
            (vec!["whole".into()], 0)
        );
    }
    let page =
        rig.gateway.ops.page(Filter { text: Some("usd".into()), ..Filter::default() }, 10, MINUTE).await.unwrap();
    assert_eq!((page.records.len(), page.unreadable.len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_body_that_is_cut_short_is_never_sent() {
    let rig = Rig::new(&http("app", ""));
    rig.accept_json(serde_json::json!({"id": "evt_1", "memo": noise(8000)})).await;
    rig.world.state().objects.values_mut().for_each(|body| body.truncate(100));
    rig.process_for(SECOND).await;
    assert_eq!((rig.state("evt_1").await, rig.sent().len()), (State::Failed, 0));
}

#[tokio::test(start_paused = true)]
async fn a_record_that_cannot_be_read_is_reported_and_holds_up_no_listing_order_queue_or_resume() {
    let rig = Rig::new(&http("app", ""));
    rig.gateway.ops.pause("app").await.unwrap();
    for (second, id) in (0..).zip(["damaged", "later format", "whole"]) {
        rig.accept_json(payout_event(id, "po_1", (second, 0))).await;
    }
    rig.process_for(SECOND).await;
    tamper(&rig, EventKey::new("cleff", "damaged").as_str(), |_, contents| contents["event"] = 7.into()).await;
    let later = |item: &mut HashMap<_, _>, _: &mut Value| _ = item.insert("v".into(), AttributeValue::N("99".into()));
    tamper(&rig, EventKey::new("cleff", "later format").as_str(), later).await;

    assert_eq!(rig.listed(Filter::default(), Direction::OldestFirst).await, ["whole"]);
    assert_eq!(rig.gateway.ops.page(Filter::default(), 10, MINUTE).await.unwrap().unreadable.len(), 2);
    assert_eq!(rig.gateway.ops.resume("app").await.unwrap().released, 1);
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("app"), ["whole"]);
    assert_eq!(rig.gateway.sweeper.run().await.errors.len(), 2);
    assert!(rig.gateway.ops.heartbeat().await.unwrap().at.is_some());
}

#[tokio::test(start_paused = true)]
async fn a_damaged_conflict_hides_no_other() {
    let rig = Rig::new(&http("app", ""));
    for state in 0..3 {
        rig.post("cleff", json!({"id": "evt_1", "state": state}).to_string()).await;
    }
    let waiting = async || rig.gateway.ops.waiting_conflicts(None, Time::EPOCH, 10).await.unwrap();
    tamper(&rig, waiting().await[0].key.as_str(), |_, contents| *contents = Value::Null).await;
    let first = rig.record("evt_1").await;
    assert_eq!((waiting().await.len(), rig.gateway.ops.conflicts_of(&first).await.unwrap().len()), (1, 1));
    assert_eq!(rig.gateway.ops.promote(first).await.unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_damaged_health_stops_only_its_destination_and_other_damaged_items_start_anew() {
    let rig = Rig::new(&(http("app", "") + &http("other", "")));
    rig.gateway.ops.pause("other").await.unwrap();
    rig.accept_json(payout_event("first", "po_1", (0, 0))).await;
    rig.process_for(SECOND).await;
    rig.gateway.sweeper.run().await;
    let watermark = format!("order#app#{}", rig.record("first").await.event.order.of_source().unwrap().entity);
    for partition in ["health#other", "sweeper#pulse", &watermark] {
        tamper(&rig, partition, |_, contents| *contents = 7.into()).await;
    }
    rig.accept_json(payout_event("second", "po_1", (1, 0))).await;
    rig.process_for(SECOND).await;
    assert!(rig.gateway.sweeper.run().await.errors.is_empty());
    assert_eq!((rig.sent_to("app").len(), rig.sent_to("other").len()), (2, 0));
    assert!(rig.gateway.ops.health("other").await.unwrap().reason.unwrap().contains("damaged"));
    rig.gateway.ops.resume("other").await.unwrap();
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("other"), ["first", "second"]);
}

#[tokio::test(start_paused = true)]
async fn one_time_in_milliseconds_silences_no_entity() {
    let rig = Rig::new(&format!("order = {{ entity = 'of', by = ['created'] }}\n{}", http("app", "stale = 'skip'")));
    let now = rig.gateway.now().0 / 1000;
    for (number, created) in [now - 5, (now - 4) * 1000, now - 3, now - 6].into_iter().enumerate() {
        let mut request = rig.unsigned(json!({"of": 1, "created": created}).to_string(), &[]);
        let properly = landfall_providers::catalog::find("properly").unwrap();
        properly.sign(&[landfall_providers::Secret::new(SECRET)], &number.to_string(), &mut request).unwrap();
        rig.receive("properly", &request).await;
        rig.process_for(SECOND).await;
    }
    assert_eq!(rig.sent_to("app"), ["0", "1", "2"]);
}

#[tokio::test(start_paused = true)]
async fn a_far_future_time_does_not_freeze_a_payout() {
    let rig = Rig::new("[destinations.books]\ntype = 'handler'\nhandler = 'cleff-payouts'");
    for (id, time) in
        [("future", "2999-01-01T00:00:00Z".to_owned()), ("next", (rig.gateway.now() + SECOND).to_string())]
    {
        let mut event = payout_event(id, "po_1", (0, 0));
        (event["occurred_at"], event["data"]["status"]) = (time.into(), id.into());
        rig.accept_json(event).await;
        rig.process_for(SECOND).await;
    }
    let (store, mut statuses) = (&rig.inspector.store, Vec::new());
    let note = |payout: payouts::Payout| {
        statuses.extend(payout.fields().filter(|(name, _)| *name == "status").map(|(_, value)| value.to_owned()));
        Ok(())
    };
    payouts::read(store.client(), store.table(), None, note).await.unwrap();
    assert_eq!(statuses, ["next"]);
}

#[tokio::test(start_paused = true)]
async fn a_rewrite_keeps_what_a_newer_build_added() {
    let rig = Rig::new(&http("app", "retry = []"));
    rig.world.on_send(|_| Reaction::status(500));
    rig.accept("evt_1").await;
    rig.process_for(SECOND).await;
    let (key, places) = (
        EventKey::new("cleff", "evt_1"),
        ["", "/event", "/event/place", "/deliveries/app", "/deliveries/app/attempts/0"],
    );
    let add = |item: &mut HashMap<_, _>, contents: &mut Value| {
        item.insert("novel".into(), text("kept"));
        for place in places {
            if let Some(object) = contents.pointer_mut(place) {
                object["novel"] = json!({"at": place});
            }
        }
    };
    tamper(&rig, key.as_str(), add).await;
    tamper(&rig, "health#app", add).await;

    rig.world.on_send(|_| Reaction::status(200));
    rig.gateway.replay(rig.record("evt_1").await, &Replay::default()).await.unwrap();
    rig.process_for(SECOND).await;
    let ((item, record), (health_item, health)) = (read(&rig, key.as_str()).await, read(&rig, "health#app").await);
    assert_eq!((&record["deliveries"]["app"]["state"], &health["failures"]), (&json!("delivered"), &json!(0)));
    assert_eq!([&item["novel"], &health_item["novel"]], [&text("kept"); 2]);
    assert!(places.iter().all(|place| record.pointer(place).unwrap()["novel"]["at"] == *place), "{record}");
    assert!(health["novel"].is_object() && !item.contains_key("open"));
}

#[tokio::test(start_paused = true)]
async fn a_far_future_position_silences_no_entity_even_if_it_is_the_stored_watermark() {
    let rig = Rig::new(&http("app", "stale = 'skip'"));
    let deliver = async |id, second, time: Option<&str>| {
        let mut event = payout_event(id, "po_1", (second, 0));
        event["occurred_at"] = time.map_or(event["occurred_at"].take(), Into::into);
        rig.accept_json(event).await;
        rig.process_for(SECOND).await;
    };
    deliver("first", 1, None).await;
    deliver("future", 0, Some("2999-01-01T00:00:00Z")).await;
    deliver("second", 2, None).await;
    // As the first release left it: the year 2999 in seconds, after the count of its digits.
    let watermark = format!("order#app#{}", rig.record("first").await.event.order.of_source().unwrap().entity);
    tamper(&rig, &watermark, |_, watermark| watermark["position"] = json!(["1132472144000", "00"])).await;
    deliver("fourth", 4, None).await;
    deliver("third", 3, None).await;
    assert_eq!(rig.sent_to("app"), ["first", "future", "second", "fourth"]);
}
