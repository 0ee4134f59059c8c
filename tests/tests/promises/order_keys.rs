//! Which order counts for a delivery: the provider's, the source's or the destination's own.

use landfall_core::delivery::State;
use landfall_core::record::Record;
use landfall_gateway::ops::{Direction, Filter, Replay};
use landfall_providers::NoPosition;
use landfall_tests::SECOND;
use landfall_tests::attempts::Reaction;
use serde_json::json;

use crate::rig::{Rig, http};

const BY_CUSTOMER: &str = "order = { entity = 'data.object.customer', by = ['created'] }";

async fn deliver(rig: &Rig, id: &str, object: &str, second: i64) {
    let object = json!({"id": object, "customer": "cus_1"});
    let body =
        json!({"id": id, "type": "charge.updated", "created": 1_780_000_000 + second, "data": {"object": object}});
    assert_eq!(rig.post("stripe", body.to_string()).await, "200 accepted");
    rig.process_for(SECOND).await;
}

async fn record(rig: &Rig, id: &str) -> Record {
    rig.inspector.ops.find("stripe", id).await.unwrap().unwrap()
}

async fn catch_up(rig: &Rig, id: &str) {
    let replay = Replay { destination: Some("ledger".into()), missing: true, ..Replay::default() };
    rig.gateway.replay(record(rig, id).await, &replay).await.unwrap();
}

fn redeploy(rig: &Rig, more: &str) -> Rig {
    rig.redeploy(&format!("[sources.stripe]\nprovider = 'stripe'\n{more}"))
}

#[tokio::test(start_paused = true)]
async fn a_default_order_marks_and_only_a_chosen_one_skips() {
    for (order, expected) in [
        ("", &["new", "old*"][..]),
        ("order = false", &["new", "old"]),
        ("order = true", &["new"]),
        ("order = { entity = 'data.object.id', by = ['created'] }", &["new"]),
    ] {
        let rig = Rig::serving("stripe", &format!("{order}\n{}", http("app", "stale = 'skip'")));
        deliver(&rig, "new", "ch_1", 2).await;
        deliver(&rig, "old", "ch_1", 1).await;
        assert_eq!(rig.sent_to("app"), expected, "{order}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_first_release_finds_no_place_to_skip_by_in_an_event_of_a_default_order() {
    let rig = Rig::serving("stripe", &http("app", "stale = 'skip'"));
    deliver(&rig, "a", "ch_1", 1).await;
    let calls = rig.world.state().calls.clone();
    let puts: Vec<_> = calls.iter().filter(|call| call.request.contains(r#"\"default_place\""#)).collect();
    assert!(puts.len() >= 3 && puts.iter().all(|put| put.request.contains(r#""v":{"N":"1"}"#)));
    assert!(!calls.iter().any(|call| call.request.contains(r#"\"place\""#)));
}

#[tokio::test(start_paused = true)]
async fn a_destinations_order_replaces_the_sources_or_turns_it_off() {
    let destinations = [("plain", ""), ("off", "order = false"), ("own", &format!("{BY_CUSTOMER}\nstale = 'skip'"))];
    let rig = Rig::serving("stripe", &destinations.map(|(name, settings)| http(name, settings)).concat());
    for (id, object, second) in [("a", "ch_1", 5), ("b", "ch_2", 4), ("c", "ch_1", 3)] {
        deliver(&rig, id, object, second).await;
    }
    assert_eq!(["plain", "off", "own"].map(|name| rig.sent_to(name).join(" ")), ["a b c*", "a b c", "a"]);

    let superseded = Filter { state: Some(State::Superseded), ..Filter::default() };
    assert_eq!(rig.listed(superseded, Direction::OldestFirst).await, ["b", "c"]);
    rig.gateway.replay(record(&rig, "b").await, &Replay { send_stale: true, ..Replay::default() }).await.unwrap();
    rig.process_for(SECOND).await;
    assert_eq!(["plain", "own"].map(|name| rig.sent_to(name).join(" ")), ["a b c*", "a b*"]);
}

#[tokio::test(start_paused = true)]
async fn a_destination_that_is_caught_up_gets_old_events_in_its_own_order() {
    for (before, own) in [("", BY_CUSTOMER), ("order = false", "")] {
        let rig = Rig::serving("stripe", before);
        let other = if own.is_empty() { "ch_1" } else { "ch_2" };
        deliver(&rig, "refund", other, 2).await;
        deliver(&rig, "payment", "ch_1", 1).await;
        let rig = redeploy(&rig, &http("ledger", &format!("in_order = true\nretry = []\n{own}")));
        rig.world.on_send(|_| Reaction::status(500));
        catch_up(&rig, "refund").await;
        catch_up(&rig, "payment").await;
        rig.process_for(SECOND).await;
        assert_eq!(rig.sent_to("ledger"), ["payment"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_catch_up_joins_no_entities_by_what_redaction_has_left_of_them() {
    let order = "order = { entity = '{type}:{data.object.id}', by = ['created'] }";
    for redact_later in ["redact = ['data.object.id']", ""] {
        let rig = Rig::serving("stripe", &format!("{order}\nredact = ['data.object.id']"));
        deliver(&rig, "new", "ch_1", 2).await;
        deliver(&rig, "old", "ch_2", 1).await;
        let rig = redeploy(&rig, &format!("{order}\n{redact_later}\n{}", http("ledger", "stale = 'skip'")));
        for id in ["new", "old"] {
            catch_up(&rig, id).await;
            rig.process_for(SECOND).await;
        }
        assert_eq!(rig.sent_to("ledger"), ["new", "old"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_entity_is_ordered_and_shown_by_its_hash() {
    let (rig, entity) = (Rig::serving("stripe", &http("app", "")), "\u{1}".repeat(5000));
    deliver(&rig, "new", &entity, 2).await;
    deliver(&rig, "old", &entity, 1).await;
    assert_eq!(rig.sent_to("app"), ["new", "old*"]);
    assert_eq!(record(&rig, "old").await.event.order.of_source().unwrap().entity_label().len(), 32);
}

#[tokio::test(start_paused = true)]
async fn after_a_reset_an_older_event_is_current_at_that_destination_alone() {
    let rig = Rig::serving("stripe", &(http("app", "") + &http("other", "")));
    deliver(&rig, "wrong", "ch_1", 9).await;
    let reset = async |entity| rig.gateway.ops.reset_entity(&rig.gateway.config.sources["stripe"], entity, "app").await;
    assert_eq!([reset("ch_2").await, reset("ch_1").await].map(|was| was.unwrap().is_some()), [false, true]);
    deliver(&rig, "b", "ch_1", 2).await;
    deliver(&rig, "a", "ch_1", 1).await;
    assert_eq!(["app", "other"].map(|name| rig.sent_to(name).join(" ")), ["wrong b a*", "wrong b* a*"]);
}

#[tokio::test(start_paused = true)]
async fn new_ties_keep_an_entitys_history_and_make_no_equal_event_stale() {
    let rig = Rig::serving(
        "stripe",
        &format!("{}, ties = ['*.created'] }}\n{}", BY_CUSTOMER.trim_end_matches('}'), http("app", "")),
    );
    deliver(&rig, "first", "ch_1", 5).await;
    let rig = redeploy(&rig, &format!("{BY_CUSTOMER}\n{}", http("app", "")));
    deliver(&rig, "equal", "ch_1", 5).await;
    deliver(&rig, "older", "ch_1", 4).await;
    assert_eq!(rig.sent_to("app"), ["first", "equal", "older*"]);
}

#[tokio::test(start_paused = true)]
async fn a_redacted_entity_is_stored_only_as_a_hash_by_which_it_can_be_reset() {
    let rig = Rig::serving("stripe", &format!("redact = ['data.object.customer']\n{}", http("app", BY_CUSTOMER)));
    deliver(&rig, "new", "ch_1", 2).await;
    assert!(!rig.world.state().calls.iter().any(|call| call.request.contains("cus_1")));
    let hash = record(&rig, "new").await.event.order.at("app").unwrap().entity_label().to_owned();
    for (entity, id) in [("cus_1", "b"), (&hash, "a")] {
        rig.gateway.ops.reset_entity(&rig.gateway.config.sources["stripe"], entity, "app").await.unwrap().unwrap();
        deliver(&rig, id, "ch_1", i64::from(id == "b")).await;
    }
    assert_eq!(rig.sent_to("app"), ["new", "b", "a"]);
}

#[tokio::test(start_paused = true)]
async fn an_event_says_why_it_has_no_position_and_is_delivered_all_the_same() {
    for (settings, body, why) in [
        ("", json!({"created": 1}), NoPosition::NoEntity),
        ("", json!({"data": {"object": {"id": "ch_1"}}}), NoPosition::NoValue),
        ("redact = ['created']", json!({"created": 1, "data": {"object": {"id": "ch_1"}}}), NoPosition::Redacted),
        ("order = false", json!({"created": 1, "data": {"object": {"id": "ch_1"}}}), NoPosition::NoOrder),
    ] {
        let (rig, mut body) =
            (Rig::serving("stripe", &format!("{settings}\n{}", http("app", "in_order = true"))), body);
        body["id"] = "a".into();
        rig.post("stripe", body.to_string()).await;
        rig.process_for(SECOND).await;
        assert_eq!((record(&rig, "a").await.event.order.of_source(), rig.sent().len()), (Err(why), 1));
    }
}
