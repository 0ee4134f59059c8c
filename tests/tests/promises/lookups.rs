//! Events are found by a key, an entity or a `webhook-id`, at a cost that does not grow with the table.

use landfall_core::lookup::Field;
use landfall_gateway::jobs::Task;
use landfall_gateway::ops::Filter;
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Fault, Service};
use landfall_tests::{DAY, MINUTE, SECOND};
use tokio::time::sleep;

use crate::rig::{Rig, customers_event, http};

const KEYS: &str = "keys.customer = 'customer'\n";

async fn accept(rig: &Rig, events: &[(&str, &str)]) {
    for (id, customer) in events {
        rig.accept_json(customers_event(id, customer)).await;
        sleep(SECOND).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_finds_only_its_whole_value_and_ingest_still_writes_once() {
    let rig = Rig::serving("cleff", &format!("{KEYS}{}", http("app", "")));
    let long = "x".repeat(5000);
    accept(&rig, &[("a", "cus_1"), ("b", "cus_10"), ("c", "cus_1"), ("d", &long)]).await;
    assert_eq!(rig.count_calls(|call| call.service == Service::Table), 4);
    rig.process_for(SECOND).await;
    assert_eq!(rig.of_customer("cus_1").await, ["a", "c"]);
    assert_eq!(rig.of_customer(&long).await, ["d"]);
    assert_eq!(rig.of_customer("cus_").await, [""; 0]);

    let webhook_id = rig.sent().into_iter().find(|sent| sent.event_id == "b").unwrap().webhook_id.unwrap();
    for (field, value) in [(Field::Entity, "po_b"), (Field::Indexed, &webhook_id), (Field::WebhookId, &webhook_id)] {
        assert_eq!(rig.gateway.ids(rig.gateway.having(field, value).await).await.unwrap(), ["b"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_look_up_makes_the_same_calls_however_many_other_events_there_are() {
    let (rig, mut costs) = (Rig::serving("cleff", &format!("{KEYS}{}", http("app", ""))), Vec::new());
    accept(&rig, &[("a", "cus_1")]).await;
    for others in [0..1, 1..300] {
        for number in others {
            accept(&rig, &[(&number.to_string(), "cus_2")]).await;
        }
        rig.process_for(MINUTE).await;
        rig.world.state().calls.clear();
        assert_eq!(rig.of_customer("cus_1").await, ["a"]);
        costs.push(rig.world.state().calls.iter().map(|call| call.request.len()).collect::<Vec<_>>());
    }
    assert_eq!(costs[0], costs[1]);
    assert_eq!(rig.of_customer("cus_2").await.len(), 300);
}

#[tokio::test(start_paused = true)]
async fn a_source_without_keys_writes_no_entry() {
    let rig = Rig::serving("cleff", &http("app", ""));
    accept(&rig, &[("a", "cus_1")]).await;
    rig.process_for(SECOND).await;
    assert_eq!((rig.sent().len(), rig.count_calls(|call| call.request.contains("lookup#"))), (1, 0));
    assert_eq!(rig.gateway.ids(rig.gateway.having(Field::Entity, "po_a").await).await.unwrap(), ["a"]);
}

#[tokio::test(start_paused = true)]
async fn an_event_whose_entries_were_refused_is_still_found_in_the_end() {
    let rig = Rig::serving("cleff", &format!("{KEYS}{}", http("app", "")));
    rig.fail(30, Fault::Refused, |call| call.operation == "PutItem" && call.request.contains("lookup#"));
    accept(&rig, &[("a", "cus_1")]).await;
    rig.run_for(30 * MINUTE).await;
    assert_eq!((rig.of_customer("cus_1").await, rig.sent_to("app")), (vec!["a".into()], vec!["a".into()]));
}

#[tokio::test(start_paused = true)]
async fn a_failed_event_is_found_after_its_entries_have_expired() {
    let rig = Rig::serving("cleff", &format!("{KEYS}{}", http("app", "retry = []")));
    rig.world.on_send(|_| Reaction::status(500));
    accept(&rig, &[("a", "cus_1")]).await;
    rig.process_for(SECOND).await;
    sleep(400 * DAY).await;
    let store = &rig.inspector.store;
    let items = store.client().scan().table_name(store.table()).send().await.unwrap().items.unwrap();
    for item in items.iter().filter(|item| item.contains_key("expires")) {
        let delete = store.client().delete_item().table_name(store.table());
        delete.key("pk", item["pk"].clone()).key("sk", item["sk"].clone()).send().await.unwrap();
    }
    assert_eq!(rig.places_of("lookup#").await, [""; 0]);
    assert_eq!(rig.of_customer("cus_1").await, ["a"]);
}

#[tokio::test(start_paused = true)]
async fn an_indexing_finds_the_events_from_before_a_key_and_sends_nothing() {
    let rig = Rig::serving("cleff", &http("app", ""));
    accept(&rig, &[("a", "cus_1"), ("b", "cus_2")]).await;
    rig.process_for(SECOND).await;
    let rig = rig.redeploy_serving("cleff", &format!("{KEYS}{}", http("app", "")));
    let is_indexed = async || rig.gateway.ops.is_indexed(&rig.gateway.config.sources["cleff"]).await.unwrap();
    accept(&rig, &[("c", "cus_1")]).await;
    rig.process_for(SECOND).await;
    assert_eq!((rig.of_customer("cus_1").await, is_indexed().await), (vec!["c".into()], false));

    let job = rig.start(Task::Index, Filter::default()).await;
    rig.process_for(MINUTE).await;
    assert_eq!(rig.of_customer("cus_1").await, ["a", "c"]);
    assert_eq!((rig.job(&job).await.tally.events, is_indexed().await, rig.sent().len()), (2, true, 3));
}

#[tokio::test(start_paused = true)]
async fn a_redacted_key_is_found_by_its_value_which_is_stored_nowhere() {
    let rig = Rig::serving("cleff", &format!("{KEYS}redact = ['customer']\n{}", http("app", "")));
    accept(&rig, &[("a", "cus_private"), ("b", "cus_other")]).await;
    rig.process_for(SECOND).await;
    assert_eq!(rig.of_customer("cus_private").await, ["a"]);
    assert_eq!(rig.places_of("cus_private").await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn keys_that_were_taken_away_and_put_back_need_an_indexing() {
    let mut rig = Rig::serving("cleff", "");
    for (id, keys, expected) in [("a", KEYS, true), ("b", "", true), ("c", KEYS, false)] {
        rig = rig.redeploy_serving("cleff", keys);
        accept(&rig, &[(id, "cus_1")]).await;
        rig.process_for(SECOND).await;
        rig.gateway.sweeper.run().await;
        assert_eq!(rig.gateway.ops.is_indexed(&rig.gateway.config.sources["cleff"]).await.unwrap(), expected);
    }
    rig.start(Task::Index, Filter::default()).await;
    rig.process_for(MINUTE).await;
    assert_eq!(rig.of_customer("cus_1").await, ["a", "b", "c"]);
}

#[tokio::test(start_paused = true)]
async fn an_indexing_reaches_a_waiting_conflict_and_the_entity_of_an_event_with_no_body() {
    let rig = Rig::serving("cleff", "retention = { bodies = '1m' }");
    accept(&rig, &[("a", "cus_1")]).await;
    rig.post("cleff", customers_event("a", "cus_2").to_string()).await;
    rig.run_for(3 * MINUTE).await;
    assert!(rig.record("a").await.event.removed.is_some());
    let rig = rig.redeploy_serving("cleff", KEYS);
    rig.start(Task::Index, Filter::default()).await;
    rig.process_for(MINUTE).await;
    assert_eq!(rig.gateway.ids(rig.gateway.having(Field::Entity, "po_a").await).await.unwrap(), ["a"]);
    rig.start(Task::Erase, rig.gateway.of_customer("cus_2").await).await;
    rig.process_for(MINUTE).await;
    assert_eq!(rig.places_of("cus_2").await, [""; 0]);
}
