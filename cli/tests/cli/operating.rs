//! `landfall events`, `replay` and `destinations`.

use serde_json::{Value, json};

use crate::project::{Project, wait_for};
use crate::receiver::Receiver;

fn ids(rows: &[Value]) -> Vec<&str> {
    rows.iter().map(|row| row["id"].as_str().unwrap()).collect()
}

#[test]
fn failed_events_are_listed_exported_and_replayed_once_confirmed() {
    let receiver = Receiver::answering(Some(500));
    let project = Project::delivering_to(&receiver.url, "retry = []");
    let _dev = project.dev("");
    project.ok("send cleff --id a");
    project.ok("send cleff payout.acknowledged --id b");
    project.wait_for_events(2, "failed");
    assert_eq!(ids(&project.json("events list --since 1h")), ["b", "a"]);
    assert_eq!(ids(&project.json("events list --type payout.disbursed")), ["a"]);
    let exported = project.json("events export");
    assert_eq!(receiver.bodies()[0], exported[0]["body"].as_str().unwrap());
    assert_eq!(exported[1]["deliveries"][0]["attempts"][0]["status"], 500);

    receiver.answer(200);
    assert_eq!(ids(&project.json("replay --dry-run")), ["a", "b"]);
    assert!(project.error("replay").contains("Replay 2 events?"));
    assert_eq!(project.json("events list --state failed").len(), 2);
    assert!(project.run("replay --source cleff", "y\n").status.success());
    project.wait_for_events(2, "delivered");
    assert!(project.error("replay cleff a").contains("--force"));
    assert!(project.error("replay cleff nothing").contains("landfall events list"));
}

#[test]
fn a_paused_destination_takes_a_test_and_gets_its_events_on_resume() {
    let receiver = Receiver::answering(Some(200));
    let project = Project::delivering_to(&receiver.url, "");
    project.ok("destinations pause app");
    let _dev = project.dev("");
    project.ok("send cleff");
    let status = || project.json("destinations list").pop().map(|row| json!([row["state"], row["held"]]));
    wait_for("the hold", || status().filter(|status| *status == json!(["paused", 1])));
    project.ok("destinations test app");
    project.ok("destinations resume app");
    project.wait_for_events(1, "delivered");
    assert_eq!(receiver.headers("landfall-event-type"), ["landfall.test", "payout.disbursed"]);

    receiver.answer(500);
    assert!(project.error("destinations test app").contains("the test failed"));
}

#[test]
fn a_rotation_adds_a_signature_and_extra_headers_come_from_a_secret() {
    let receiver = Receiver::answering(Some(200));
    let project = Project::delivering_to(&receiver.url, "secret_headers = true");
    assert!(project.run("destinations headers app", "X-Api-Key: key-1\r\n").status.success());
    let old = project.ok("destinations secret app");
    project.ok("destinations rotate app");
    let new = project.ok("destinations secret app");
    assert!(new.starts_with("whsec_") && new != old);
    project.ok("destinations test app");
    assert_eq!(receiver.headers("webhook-signature")[0].split(' ').count(), 2);
    assert_eq!(receiver.headers("x-api-key"), ["key-1"]);
}

#[test]
fn a_delivery_that_waits_can_be_hurried_or_given_up() {
    let receiver = Receiver::answering(Some(500));
    let project = Project::delivering_to(&receiver.url, "retry = ['5h']");
    let _dev = project.dev("");
    project.ok("send cleff --id a");
    project.ok("send cleff --id b");
    assert!(project.error("replay cleff a").contains("--waiting"));
    project.ok("events fail cleff a --destination app");
    assert!(project.error("events fail cleff a --destination app").contains("the delivery to app is given up"));

    receiver.answer(200);
    assert_eq!(ids(&project.json("replay --waiting --yes")), ["b"]);
    wait_for("the retry", || project.json("events list --state delivered").pop());
    assert_eq!(ids(&project.json("events list --state failed")), ["a"]);
}

#[test]
fn a_paused_destination_still_shows_its_429_and_doctor_does_not_take_that_for_a_new_secret() {
    let receiver = Receiver::answering(Some(429));
    let project = Project::delivering_to(&receiver.url, "");
    let _dev = project.dev("");
    project.run("send cleff", "");
    wait_for("a 429", || project.json("destinations list")[0]["reason"].as_str().map(drop));
    project.ok("destinations pause app");
    let row = project.json("destinations list").remove(0);
    // The next attempt is 5 seconds on, and a slow machine may get here later.
    assert_eq!(row["reason"].as_str().is_some_and(|reason| reason.contains("429")), row["slowed_until"].is_string());
    assert!(String::from_utf8_lossy(&project.run("doctor", "").stdout).contains("it is paused, and"));
}

#[test]
fn a_limit_holds_before_at_and_after_an_event_whose_body_is_an_object() {
    let receiver = Receiver::answering(Some(200));
    let project = Project::delivering_to(&receiver.url, "");
    let _dev = project.dev("");
    let all = ["a", "b", "large", "c", "d"];
    for id in all {
        let memo = "\u{9b}".repeat(if id == "large" { 40_000 } else { 1 });
        assert_eq!(project.receive(&json!({"id": id, "type": "payout.noted", "memo": memo})), "accepted");
    }
    for limit in 1..=all.len() {
        assert_eq!(ids(&project.json(&format!("events export --limit {limit}"))), all[..limit]);
        assert_eq!(project.json(&format!("events list --limit {limit}")).len(), limit);
    }
    assert!(!project.ok("events export").contains('\u{9b}'));
}
