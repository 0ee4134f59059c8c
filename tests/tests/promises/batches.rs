//! Each element of a batch is an event of its own.

use std::time::Duration;

use landfall_providers::MAX_BATCH;
use landfall_tests::faults::{Fate, Fault, Service};
use landfall_tests::sender::noise;
use landfall_tests::{MINUTE, SECOND};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::rig::{NO_SPILL, Rig, http};

fn batch(ids: impl IntoIterator<Item = usize>) -> String {
    let events: Vec<_> = ids.into_iter().map(|id| format!(r#"{{"event": "open","sg_event_id":"{id}"}}"#)).collect();
    format!("[{}]\r\n", events.join(",\r\n"))
}

#[tokio::test(start_paused = true)]
async fn elements_keep_their_own_bytes_and_are_deduplicated_singly() {
    let rig = Rig::serving("sendgrid", &http("app", ""));
    let large = json!({"sg_event_id": "large", "reason": noise(8000)}).to_string();
    let odd = r#"{ "sg_event_id" : "odd", "n": 1.10, "text": "\u00e9],\ud800" }"#;
    assert_eq!(rig.post("sendgrid", format!("[\r\n{odd} ,{large}]")).await, "200 accepted");
    rig.process_for(SECOND).await;
    let mut bodies: Vec<_> = rig.sent().into_iter().map(|sent| sent.body).collect();
    bodies.sort();
    assert_eq!(bodies, [odd, &large]);

    assert_eq!(rig.post("sendgrid", batch([1, 2])).await, "200 accepted");
    let answer = rig.answer("sendgrid", &rig.request("sendgrid", batch([2, 3, 3, 1]))).await;
    let counts = json!({"status": "accepted", "id": "2", "accepted": 1, "duplicate": 3});
    assert_eq!(serde_json::from_str::<Value>(answer.body()).unwrap(), counts);
    assert_eq!(rig.post("sendgrid", batch([3, 1])).await, "200 duplicate");
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent().len(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_is_stored_in_part_gets_503_and_its_retry_adds_the_rest() {
    let rig = Rig::serving("sendgrid", &http("app", NO_SPILL));
    rig.fail(usize::MAX, Fault::Refused, |call| {
        call.operation == "PutItem" && call.request.contains(r#"\"id\":\"70\""#)
    });
    assert_eq!(rig.post("sendgrid", batch(0..100)).await, "503 store_unavailable");
    rig.world.heal();
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("app").iter().find(|id| *id == "70"), None);

    assert_eq!(rig.post("sendgrid", batch(0..100)).await, "200 accepted");
    rig.run_for(2 * MINUTE).await;
    let mut ids: Vec<usize> = rig.sent_to("app").iter().map(|id| id.parse().unwrap()).collect();
    ids.sort();
    assert_eq!(ids, Vec::from_iter(0..100));
}

/// The clock is virtual, so this counts round trips and not speed.
#[tokio::test(start_paused = true)]
async fn a_thousand_events_are_all_stored_before_the_answer_in_twenty_round_trips() {
    let rig = Rig::serving("sendgrid", "");
    let trip = Duration::from_millis(100);
    rig.world.on_call(move |call| Fate { before: trip * u32::from(call.service == Service::Table), ..Fate::default() });
    let start = Instant::now();
    let answer = rig.gateway.ingest.receive("sendgrid", &rig.request("sendgrid", batch(0..1000))).await;
    assert_eq!((answer.response.status().as_u16(), answer.wakeups.len(), start.elapsed()), (200, 1000, 20 * trip));
    rig.world.heal();
    assert_eq!(rig.stored_ids().await.len(), 1000);
}

#[tokio::test(start_paused = true)]
async fn a_signed_body_that_is_no_batch_is_kept_whole_and_a_huge_batch_is_refused() {
    let rig = Rig::serving("hubspot", &http("app", ""));
    assert_eq!(rig.post("hubspot", format!("[{}1]", "1,".repeat(MAX_BATCH))).await, "413 batch_too_large");
    assert_eq!(rig.post("hubspot", "[]").await, "200 test");
    assert_eq!(rig.count_calls(|call| call.service == Service::Table), 0);
    for body in [r#"{"eventId":1}"#, r#"[{"eventId":1},{"eventId":"#, r#"[{"eventId":1}][{"eventId":2}]"#] {
        assert_eq!(rig.post("hubspot", body).await, "200 accepted");
        rig.process_for(SECOND).await;
        assert_eq!(rig.sent().last().unwrap().body, body);
    }
}

#[tokio::test(start_paused = true)]
async fn one_forged_adyen_item_keeps_its_whole_batch_out() {
    let rig = Rig::serving("adyen", "");
    let item =
        |psp| json!({"NotificationRequestItem": {"pspReference": psp, "eventCode": "REFUND", "success": "true"}});
    let genuine = rig.request("adyen", json!({"notificationItems": [item("A"), item("B")]}).to_string());
    let mut forged = genuine.clone();
    forged.body = str::from_utf8(&genuine.body).unwrap().replace("\"B\"", "\"C\"").into();
    assert_eq!(rig.receive("adyen", &forged).await, "401 signature_mismatch");
    assert_eq!(rig.stored_ids().await, [""; 0]);

    assert_eq!(rig.answer("adyen", &genuine).await.body(), "[accepted]");
    let mut ids = rig.stored_ids().await;
    ids.sort();
    assert_eq!(ids, ["REFUND:A:true", "REFUND:B:true"]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_outlasts_every_deadline_is_whole_after_some_retries() {
    let rig = Rig::serving("sendgrid", NO_SPILL);
    rig.world
        .on_call(|call| Fate { before: 3 * SECOND * u32::from(call.service == Service::Table), ..Fate::default() });
    for _ in 0..8 {
        assert_eq!(rig.post("sendgrid", batch(0..150)).await, "503 store_unavailable");
    }
    rig.world.heal();
    assert_eq!(rig.stored_ids().await.len(), 150);
}
