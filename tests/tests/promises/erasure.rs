//! An erased event leaves nothing of its contents, stops its deliveries, and is still a duplicate.

use landfall_core::delivery::State;
use landfall_gateway::jobs::{JobState, Task};
use landfall_gateway::ops::{Filter, Replay};
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Fault, Service};
use landfall_tests::sender::{noise, payout_event};
use landfall_tests::{DAY, MINUTE, SECOND};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::rig::{Rig, customers_event, http};

const MARKER: &str = "cus_marker";
const KEYS: &str = "keys.customer = 'customer'\n";

fn marked(id: &str, padding: usize) -> Value {
    let mut event = customers_event(id, MARKER);
    event["memo"] = noise(padding).into();
    event
}

async fn erase(rig: &Rig, id: &str) {
    rig.gateway.ops.erase(rig.record(id).await).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn nothing_of_it_is_left_in_any_state_and_a_retry_stores_nothing() {
    let picky = http("picky", "where = { customer = 'cus_other' }");
    for (status, retry, padding) in [(200, "[]", 0), (500, "[]", 8000), (500, "['1h']", 0), (410, "[]", 8000)] {
        let rig = Rig::serving("cleff", &format!("{KEYS}{}{picky}", http("app", &format!("retry = {retry}"))));
        rig.world.on_send(move |_| Reaction::status(status).body(format!("no such customer: {MARKER}")));
        let (event, mut other_content) = (marked("a", padding), marked("a", padding));
        other_content["type"] = "payout.reversed".into();
        rig.accept_json(event.clone()).await;
        rig.post("cleff", other_content.to_string()).await;
        rig.process_for(SECOND).await;
        assert_eq!(rig.record("a").await.conflicts.count, 1);
        assert!(rig.places_of(MARKER).await.len() >= 2);

        erase(&rig, "a").await;
        assert_eq!(rig.places_of(MARKER).await, [""; 0], "after a {status}");
        for retry in [event, other_content] {
            sleep(DAY).await;
            assert_eq!(rig.post("cleff", retry.to_string()).await, "200 duplicate");
        }
        let force = Replay { force: true, ..Replay::default() };
        assert_eq!(rig.gateway.replay(rig.record("a").await, &force).await.unwrap(), [""; 0]);
        rig.gateway.ops.resume("app").await.unwrap();
        rig.run_for(5 * MINUTE).await;
        assert_eq!((rig.state("a").await, rig.sent().len()), (State::Erased, 1));
        assert_eq!([rig.places_of(MARKER).await, rig.of_customer(MARKER).await], [[""; 0]; 2]);
        assert_eq!(rig.gateway.ops.count_held("app").await.unwrap(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn the_body_of_a_try_on_an_earlier_day_goes_too() {
    // The sender retries after a 503, or the spill waits.
    for spills in [false, true] {
        let rig = Rig::serving("cleff", &format!("[stack]\nspill = {spills}"));
        rig.fail(usize::MAX, Fault::Refused, |call| call.service == Service::Table);
        rig.post("cleff", marked("a", 8000).to_string()).await;
        sleep(DAY).await;
        rig.fail(usize::MAX, Fault::Refused, |call| {
            call.operation == "DeleteObject" && call.request.contains("bodies/")
        });
        if !spills {
            rig.accept_json(marked("a", 8000)).await;
        }
        rig.run_for(MINUTE).await;
        assert_eq!(rig.places_of(MARKER).await.len(), 2);
        rig.world.heal();
        erase(&rig, "a").await;
        assert_eq!(rig.places_of(MARKER).await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn its_copy_under_an_id_that_was_taken_goes_and_the_other_event_keeps_its_body() {
    let rig = Rig::serving("github", "");
    rig.fail(usize::MAX, Fault::Refused, |call| call.operation == "DeleteObject");
    for (installation, customer) in [(1, "cus_other"), (2, MARKER)] {
        let body = json!({"installation": {"id": installation}, "customer": customer, "memo": noise(8000)});
        let headers = [("x-github-event", "push"), ("x-github-delivery", "d")];
        let request = rig.sign("github", rig.unsigned(body.to_string(), &headers));
        assert_eq!(rig.receive("github", &request).await, "200 accepted");
    }
    assert_eq!(rig.places_of(MARKER).await.len(), 2);
    rig.world.heal();
    let record = async |id: &str| rig.gateway.ops.find("github", id).await.unwrap().unwrap();
    let ids = rig.stored_ids().await;
    rig.gateway.ops.erase(record(ids.iter().find(|id| *id != "d").unwrap()).await).await.unwrap();
    assert_eq!(rig.places_of(MARKER).await, [""; 0]);
    rig.gateway.ops.body(&record("d").await.body).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_attempt_that_was_under_way_brings_nothing_back() {
    let rig = Rig::serving("cleff", &http("app", "retry = ['1s']"));
    rig.world.on_send(|_| Reaction::status(500).body(MARKER.to_owned()).after(5 * SECOND));
    rig.accept_json(marked("a", 0)).await;
    let erasing = async {
        sleep(2 * SECOND).await;
        erase(&rig, "a").await;
    };
    tokio::join!(rig.run_for(10 * MINUTE), erasing);
    assert_eq!((rig.places_of(MARKER).await, rig.sent().len()), (vec![], 1));
}

#[tokio::test(start_paused = true)]
async fn the_event_behind_an_erased_one_gets_its_turn() {
    let rig = Rig::serving("cleff", &http("app", "in_order = true\nretry = []"));
    rig.world.on_send(|sent| Reaction::status(if sent.event_id == "front" { 500 } else { 200 }));
    for (id, second) in [("front", 1), ("behind", 2)] {
        rig.accept_json(payout_event(id, "po_1", (second, 0))).await;
    }
    rig.run_for(10 * MINUTE).await;
    assert_eq!(rig.sent_to("app"), ["front"]);
    erase(&rig, "front").await;
    rig.process_for(MINUTE).await;
    assert_eq!(rig.sent_to("app"), ["front", "behind"]);
}

#[tokio::test(start_paused = true)]
async fn a_job_erases_one_customer_with_what_is_not_yet_indexed_and_outlasts_a_refused_delete() {
    let rig = Rig::serving("cleff", &format!("{KEYS}{}", http("app", "")));
    rig.accept_json(marked("delivered", 8000)).await;
    rig.accept_json(customers_event("other", "cus_other")).await;
    rig.process_for(SECOND).await;
    // Its message is lost, so nothing has looked at it since ingest.
    rig.gateway.ingest.receive("cleff", &rig.request("cleff", marked("fresh", 0).to_string())).await;
    rig.fail(1, Fault::Refused, |call| call.operation == "DeleteObject");
    let job = rig.start(Task::Erase, rig.gateway.of_customer(MARKER).await).await;
    rig.run_for(10 * MINUTE).await;

    let job = rig.job(&job).await;
    assert_eq!((job.state, job.tally.events, rig.places_of(MARKER).await), (JobState::Done, 2, vec![]));
    assert_eq!((rig.state("other").await, rig.sent().len()), (State::Delivered, 2));
}

#[tokio::test(start_paused = true)]
async fn an_erasure_by_a_text_does_not_keep_that_text_in_its_job() {
    let rig = Rig::serving("cleff", &http("app", ""));
    rig.accept_json(marked("a", 0)).await;
    rig.start(Task::Erase, Filter { text: Some(MARKER.into()), ..Filter::default() }).await;
    rig.process_for(MINUTE).await;
    assert_eq!((rig.state("a").await, rig.places_of(MARKER).await), (State::Erased, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_body_goes_before_its_id_but_only_once_its_event_is_finished() {
    let rig = Rig::serving("cleff", &format!("retention = {{ bodies = '1h' }}\n{}", http("app", "retry = []")));
    rig.world.on_send(|sent| Reaction::status(if sent.event_id == "failed" { 500 } else { 200 }));
    for (id, padding) in [("small", 0), ("large", 8000), ("failed", 8000)] {
        rig.accept_json(marked(id, padding)).await;
    }
    rig.run_for(59 * MINUTE).await;
    assert_eq!(rig.places_of(MARKER).await.len(), 3);
    rig.run_for(8 * MINUTE).await;
    assert_eq!((rig.places_of(MARKER).await.len(), rig.state("large").await), (1, State::Delivered));
    assert_eq!(rig.post("cleff", marked("large", 8000).to_string()).await, "200 duplicate");

    rig.world.on_send(|_| Reaction::status(200));
    rig.gateway.replay(rig.record("failed").await, &Replay::default()).await.unwrap();
    rig.run_for(8 * MINUTE).await;
    assert_eq!((rig.places_of(MARKER).await, rig.state("failed").await), (vec![], State::Delivered));
}
