//! Answered means stored, one event has one record, and strangers store nothing.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use http::Method;
use landfall_core::delivery::State;
use landfall_gateway::ports::Clock;
use landfall_tests::faults::{Fate, Fault, Service};
use landfall_tests::sender::{SECRET, noise, payout_event, signed};
use landfall_tests::{MINUTE, SECOND};
use serde_json::json;

use crate::rig::{NO_SPILL, Rig, http};

fn event(id: &str) -> String {
    payout_event(id, "po_1", (0, 0)).to_string()
}

#[tokio::test(start_paused = true)]
async fn thirty_two_racing_duplicates_give_one_record_and_one_delivery() {
    let rig = Rig::new(&http("app", ""));
    let copy = |number: u8| rig.post("cleff", json!({"id": "evt_1", "try": number}).to_string());
    let answers = join_all((0..32).map(copy)).await;
    let winner = answers.iter().position(|answer| answer == "200 accepted").unwrap();
    assert_eq!(answers.iter().filter(|answer| *answer == "200 duplicate").count(), 31);

    rig.run_for(5 * MINUTE).await;
    assert_eq!(rig.stored_ids().await, ["evt_1"]);
    assert_eq!(rig.sent_to("app"), ["evt_1"]);
    assert_eq!(rig.sent()[0].body, json!({"id": "evt_1", "try": winner}).to_string());
}

#[tokio::test(start_paused = true)]
async fn a_failed_or_skipped_queue_send_still_ends_in_delivery() {
    let rig = Rig::new(&http("app", ""));
    rig.fail(1, Fault::Refused, |call| call.service == Service::Queue);
    rig.accept("failed").await;
    // The function dies between its answer and the send.
    assert_eq!(rig.gateway.ingest.receive("cleff", &rig.request("cleff", event("skipped"))).await.wakeups.len(), 1);
    rig.process_for(MINUTE).await;
    assert_eq!(rig.sent(), []);

    rig.run_for(2 * MINUTE).await;
    assert_eq!([rig.state("failed").await, rig.state("skipped").await], [State::Delivered; 2]);
    assert_eq!(rig.sent().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_put_whose_reply_was_lost_is_not_taken_for_a_duplicate() {
    let rig = Rig::new(&http("app", ""));
    rig.fail(1, Fault::ReplyLost, |call| call.operation == "PutItem");
    assert_eq!(rig.post("cleff", event("evt_1")).await, "200 accepted");
    assert_eq!(rig.count_calls(|call| call.operation == "PutItem"), 2);
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("app"), ["evt_1"]);
}

#[tokio::test(start_paused = true)]
async fn with_the_store_down_the_answer_is_503_and_the_retry_is_new() {
    let rig = Rig::new(NO_SPILL);
    rig.fail(usize::MAX, Fault::Refused, |call| call.service == Service::Table);
    let response = rig.gateway.ingest.receive("cleff", &rig.request("cleff", event("evt_1"))).await.response;
    assert_eq!(response.status(), 503);
    assert_eq!(response.headers()["retry-after"], "10");
    assert_eq!(response.headers()["content-type"], "application/problem+json");

    rig.fail(usize::MAX, Fault::Refused, |call| call.service == Service::Bucket);
    let large = json!({"id": "evt_1", "memo": noise(8000)}).to_string();
    assert_eq!(rig.post("cleff", large.clone()).await, "503 store_unavailable");
    rig.world.heal();
    assert_eq!(rig.post("cleff", large).await, "200 accepted");
}

#[tokio::test(start_paused = true)]
async fn a_refused_request_stores_nothing_and_claims_no_id() {
    let rig = Rig::new("max_body = 100");
    let (now, genuine) = (rig.world.now(), rig.request("cleff", event("evt_1")));
    let (mut unsigned, mut malformed, mut stale, mut get) = (
        genuine.clone(),
        genuine.clone(),
        signed("cleff", SECRET, event("evt_1"), now - 301 * SECOND),
        genuine.clone(),
    );
    unsigned.headers.clear();
    malformed.headers.insert("x-cleff-signature", "v1".parse().unwrap());
    stale.received = now.timestamp();
    get.method = Method::GET;
    let old_version = json!({"id": "evt_1", "schema_version": "property-event-v0"}).to_string();
    for (source, request, answer) in [
        ("cleff", signed("cleff", "whsec_guess", event("evt_1"), now), "401 signature_mismatch"),
        ("cleff", unsigned, "401 signature_missing"),
        ("cleff", malformed, "401 signature_malformed"),
        ("cleff", stale, "401 signature_stale"),
        ("nobody", genuine.clone(), "404 unknown_source"),
        ("cleff", get, "405 method_not_allowed"),
        ("properly", rig.request("properly", noise(101)), "413 body_too_large"),
        ("cleanedweb", rig.request("cleanedweb", old_version), "422 contract_violation"),
    ] {
        assert_eq!(rig.receive(source, &request).await, answer);
    }
    assert_eq!(rig.count_calls(|call| call.service != Service::SecretStore), 0);
    assert_eq!(rig.receive("cleff", &genuine).await, "200 accepted");
    assert_eq!(rig.post("properly", noise(100)).await, "200 accepted");
}

#[tokio::test(start_paused = true)]
async fn a_connection_test_is_recorded_and_never_delivered() {
    let rig = Rig::new(&http("app", ""));
    let test = json!({"id": "evt_1", "type": "webhook.test"}).to_string();
    assert_eq!(rig.post("cleanedweb", test).await, "200 test");
    rig.run_for(3 * MINUTE).await;
    assert_eq!(rig.inspector.ops.find("cleanedweb", "evt_1").await.unwrap().unwrap().state(), State::Ignored);
    assert_eq!(rig.sent(), []);
}

#[tokio::test(start_paused = true)]
async fn each_source_has_its_own_ids_and_properly_keeps_them_in_a_header() {
    let rig = Rig::new("");
    for source in ["cleff", "cleversearch"] {
        assert_eq!(rig.post(source, event("whd_1")).await, "200 accepted");
    }
    assert_eq!(rig.post("properly", r#"{"id":"a"}"#).await, "200 accepted");
    assert_eq!(rig.post("properly", r#"{"id":"b"}"#).await, "200 duplicate");
}

#[tokio::test(start_paused = true)]
async fn different_ids_never_collide_however_odd() {
    let rig = Rig::new(&http("app", ""));
    let long = "x".repeat(300_000);
    let texts = ["a", "A", "a ", "a#b", "../a", "é\r\n\0", "e\u{301}\r\n\0", &format!("{long}1"), &format!("{long}2")];
    let raw = ["9007199254740992", "9007199254740993", "1e400", "2e400", r#""\ud800""#, r#""\ud801""#];
    let ids: Vec<_> = texts.iter().map(|text| json!(text).to_string()).chain(raw.map(Into::into)).collect();
    for answer in ["200 accepted", "200 duplicate"] {
        for id in &ids {
            assert_eq!(rig.post("cleversearch", format!(r#"{{"id":{id},"type":{id}}}"#)).await, answer, "{id:.40}");
        }
    }
    rig.process_for(MINUTE).await;
    let sent = rig.sent();
    assert_eq!(sent.iter().map(|sent| &sent.webhook_id).collect::<BTreeSet<_>>().len(), ids.len());
    assert_eq!(sent.iter().map(|sent| &sent.event_id).collect::<BTreeSet<_>>().len(), ids.len());
}

#[tokio::test(start_paused = true)]
async fn an_odd_body_that_is_signed_is_stored_and_forwarded_intact() {
    let rig = Rig::new(&http("app", ""));
    let deep = format!(r#"{{"data":{}{},"id":"deep"}}"#, "[".repeat(200_000), "]".repeat(200_000));
    let largest = vec![7; 4 * 1024 * 1024];
    let bodies = [vec![], vec![0xff, 0, 0xfe], b"a=1&b=2".to_vec(), br#"{"id":null}"#.to_vec(), deep.into(), largest];
    for body in &bodies {
        assert_eq!(rig.post("cleff", body.clone()).await, "200 accepted");
        assert_eq!(rig.post("cleff", body.clone()).await, "200 duplicate");
        rig.process_for(SECOND).await;
        assert!(rig.sent().last().unwrap().body == *body);
    }
    let ids = rig.sent_to("app");
    assert_eq!(ids[0], "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    assert_eq!(ids[4], "deep");
}

#[tokio::test(start_paused = true)]
async fn calls_that_are_slow_together_are_answered_with_503_before_the_provider_gives_up() {
    let rig = Rig::new("");
    rig.world.on_call(|_| Fate { before: 5 * SECOND, ..Default::default() });
    let start = tokio::time::Instant::now();
    assert_eq!(rig.post("cleff", r#"{"id": "evt_1"}"#).await, "503 store_unavailable");
    assert_eq!(start.elapsed().as_secs(), 8);
}
