//! A retry of an event that the first release stored is still a duplicate.
//!
//! The folder `80f1a4b` has requests that it was sent, without their signatures, and its table afterwards.

use aws_sdk_dynamodb::types::AttributeValue;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use landfall_core::Time;
use landfall_gateway::heartbeat::Stage;
use landfall_gateway::ports::Clock;
use landfall_tests::faults::Fault;
use landfall_tests::{DAY, HOUR, MINUTE, SECOND};
use serde_json::Value;
use tokio::time::sleep;

use crate::rig::{Rig, http};

/// Just after the last event.
const UPGRADE: Time = Time(1_798_544_116_000);

fn lines(text: &str) -> impl Iterator<Item = Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap())
}

async fn upgraded() -> Rig {
    let source = |name| format!("[sources.{name}]\nprovider = '{name}'\n");
    let rig = Rig::new(&(["linear", "meta", "twilio", "twitch", "github"].map(source).concat() + &http("app", "")));
    sleep(UPGRADE.since(rig.world.now())).await;
    rig
}

async fn restore(rig: &Rig, picks: impl Fn(&str) -> bool) {
    let attribute = |value: &Value| match ["S", "N", "B"].map(|kind| value[kind].as_str()) {
        [Some(text), ..] => AttributeValue::S(text.into()),
        [_, Some(number), _] => AttributeValue::N(number.into()),
        [.., bytes] => AttributeValue::B(BASE64_STANDARD.decode(bytes.unwrap()).unwrap().into()),
    };
    let store = &rig.inspector.store;
    for item in lines(include_str!("80f1a4b/items.jsonl")).filter(|item| picks(item["pk"]["S"].as_str().unwrap())) {
        let item = item.as_object().unwrap().iter().map(|(name, value)| (name.clone(), attribute(value))).collect();
        store.client().put_item().table_name(store.table()).set_item(Some(item)).send().await.unwrap();
    }
}

/// Sends every request again, and gives the answers.
async fn retry(rig: &Rig) -> Vec<String> {
    let mut answers = Vec::new();
    for sent in lines(include_str!("80f1a4b/requests.jsonl")) {
        let [source, query, body] = ["source", "query", "body"].map(|name| sent[name].as_str().unwrap());
        let headers = sent["headers"].as_object().unwrap().iter();
        let headers: Vec<_> = headers.map(|(name, value)| (name.as_str(), value.as_str().unwrap())).collect();
        let mut request = rig.unsigned(body.to_owned(), &headers);
        (request.url, request.query) = ("https://example.com/".into(), query.into());
        answers.push(rig.receive(source, &rig.sign(source, request)).await);
    }
    answers
}

async fn stage(rig: &Rig) -> Option<Stage> {
    rig.inspector.ops.heartbeat().await.unwrap().migration.unwrap().stage()
}

async fn sweep(rig: &Rig) {
    let sweep = rig.gateway.sweeper.run().await;
    assert!(sweep.errors.is_empty(), "{:?}", sweep.errors);
}

#[tokio::test(start_paused = true)]
async fn after_one_sweep_every_retry_is_a_duplicate_and_no_alias_shows_as_an_event() {
    let rig = upgraded().await;
    restore(&rig, |_| true).await;
    sweep(&rig).await;
    assert_eq!(retry(&rig).await, ["200 duplicate"; 6]);
    rig.run_for(10 * MINUTE).await;
    assert_eq!((rig.sent().len(), rig.stored_ids().await.len()), (0, 6));
    assert!(rig.inspector.ops.waiting_conflicts(None, Time::EPOCH, 1).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_comes_before_the_first_sweep_is_withheld_and_a_new_event_only_waits_for_it() {
    let rig = upgraded().await;
    restore(&rig, |_| true).await;
    assert_eq!(retry(&rig).await[..4], ["200 accepted"; 4]);
    rig.post("linear", r#"{"type":"Issue","webhookTimestamp":0}"#).await;
    rig.process_for(50 * SECOND).await;
    sweep(&rig).await;
    rig.process_for(15 * SECOND).await;
    assert_eq!(
        rig.sent().iter().map(|sent| sent.header("landfall-event-type").unwrap()).collect::<Vec<_>>(),
        ["Issue"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_new_event_goes_out_though_the_migration_never_runs() {
    let rig = upgraded().await;
    restore(&rig, |_| true).await;
    rig.post("linear", r#"{"type":"Issue","webhookTimestamp":0}"#).await;
    rig.process_for(6 * MINUTE).await;
    assert_eq!(rig.sent().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn it_goes_on_after_failures_and_deadlines_and_then_costs_one_read() {
    let rig = upgraded().await;
    restore(&rig, |_| true).await;
    rig.gateway.sweeper.migrate(rig.world.now()).await.unwrap();
    assert_eq!(stage(&rig).await, Some(Stage::Ids));
    for fault in [Fault::Refused, Fault::ReplyLost] {
        rig.fail(usize::MAX, fault, |call| call.request.contains("wamid.B") || call.request.contains("signed#github"));
        assert!(rig.gateway.sweeper.migrate(Time::END).await.is_err());
        assert_eq!(stage(&rig).await, Some(Stage::Ids));
    }
    rig.world.heal();
    sweep(&rig).await;
    assert_eq!(stage(&rig).await, Some(Stage::Deploy));
    assert_eq!(retry(&rig).await, ["200 duplicate"; 6]);

    sleep(HOUR).await;
    sweep(&rig).await;
    let calls = rig.count_calls(|_| true);
    rig.gateway.sweeper.migrate(Time::END).await.unwrap();
    assert_eq!((stage(&rig).await, rig.count_calls(|_| true)), (None, calls + 1));
}

#[tokio::test(start_paused = true)]
async fn what_old_functions_store_during_the_deploy_or_after_a_rollback_is_covered() {
    for is_rollback in [false, true] {
        let rig = upgraded().await;
        sweep(&rig).await;
        if is_rollback {
            sleep(HOUR).await;
            sweep(&rig).await;
        }
        restore(&rig, |key| is_rollback || key.starts_with("event#")).await;
        sweep(&rig).await;
        assert_eq!(retry(&rig).await, ["200 duplicate"; 6]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_stored_events_sign_is_remembered() {
    let rig = upgraded().await;
    restore(&rig, |_| true).await;
    sleep(30 * DAY).await;
    sweep(&rig).await;
    sleep(200 * DAY).await;
    rig.post("cleversearch", r#"{"id":"c1","type":"analysis.completed"}"#).await;
    let headers = [("x-github-event", "delete"), ("x-github-delivery", "g2")];
    rig.receive("github", &rig.sign("github", rig.unsigned(r#"{"ref":"release","ref_type":"branch"}"#, &headers)))
        .await;
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("app"), ["g2"]);
    assert_eq!(rig.sent()[0].header("landfall-repeats"), Some("g1"));
}
