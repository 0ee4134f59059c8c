//! Secrets are cached, read again on a mismatch, and never stored with an event.

use landfall_config::SecretName;
use landfall_gateway::ports::Clock;
use landfall_providers::Secret;
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Call, Fate, Fault, Service};
use landfall_tests::sender::{SECRET, signed};
use landfall_tests::{MINUTE, SECOND};
use tokio::time::{Instant, sleep};

use crate::rig::Rig;

fn set(rig: &Rig, text: &str) {
    rig.world.state().secrets.insert(SecretName::Source("cleff".into()), Secret::new(text));
}

async fn status(rig: &Rig, secret: &str) -> String {
    let answer = rig.receive("cleff", &signed("cleff", secret, "{}", rig.world.now())).await;
    if answer.starts_with("200") { "200".into() } else { answer }
}

fn reads(rig: &Rig) -> usize {
    rig.count_calls(|call| call.service == Service::SecretStore)
}

#[tokio::test(start_paused = true)]
async fn after_a_warm_up_an_answer_takes_one_call_and_nothing_else_is_stored() {
    let rig = Rig::new("");
    rig.gateway.ingest.warm_up("cleff").await;
    assert_eq!((reads(&rig), rig.count_calls(|call| call.request.contains("event#cleff#"))), (1, 1));
    rig.world.state().calls.clear();
    let answer = rig.gateway.ingest.receive("cleff", &rig.request("cleff", "{}")).await;
    assert_eq!((answer.response.status().as_u16(), rig.count_calls(|_| true)), (200, 1));
    let table = rig.inspector.store.client().scan().table_name(rig.inspector.store.table());
    assert_eq!(table.send().await.unwrap().count, 1);
}

#[tokio::test(start_paused = true)]
async fn a_warm_up_that_stalls_costs_a_second_and_no_request() {
    let (rig, start) = (Rig::new(""), Instant::now());
    rig.world.on_call(|_: &Call| Fate { before: MINUTE, ..Fate::default() });
    rig.gateway.ingest.warm_up("cleff").await;
    assert_eq!(start.elapsed(), SECOND);
    rig.world.heal();
    assert_eq!(status(&rig, SECRET).await, "200");
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_trusted_for_five_minutes() {
    let rig = Rig::new("");
    assert_eq!(status(&rig, SECRET).await, "200");
    set(&rig, "whsec_new");
    sleep(299 * SECOND).await;
    assert_eq!((status(&rig, SECRET).await, reads(&rig)), ("200".into(), 1));
    sleep(SECOND).await;
    assert_eq!(status(&rig, SECRET).await, "401 signature_mismatch");
}

#[tokio::test(start_paused = true)]
async fn a_rotation_with_no_overlap_is_noticed_and_strangers_cause_one_read_in_five_seconds() {
    let rig = Rig::new("");
    status(&rig, SECRET).await;
    set(&rig, "whsec_one\r\n whsec_two \r\n");
    assert_eq!([status(&rig, "whsec_two").await, status(&rig, "whsec_one").await], ["200", "200"]);
    for _ in 0..100 {
        sleep(SECOND / 10).await;
        assert_eq!(status(&rig, "whsec_guess").await, "401 signature_mismatch");
    }
    assert_eq!(reads(&rig), 4);
}

#[tokio::test(start_paused = true)]
async fn with_the_vault_down_the_old_secret_serves_and_a_mismatch_is_503() {
    let rig = Rig::new("");
    status(&rig, SECRET).await;
    rig.fail(usize::MAX, Fault::Refused, |call| call.service == Service::SecretStore);
    sleep(60 * MINUTE).await;
    assert_eq!(status(&rig, SECRET).await, "200");
    assert_eq!(status(&rig, "whsec_rotated").await, "503 secret_unavailable");
    assert_eq!(status(&rig.redeploy(""), SECRET).await, "503 secret_unavailable");
}

#[tokio::test(start_paused = true)]
async fn an_unset_secret_is_503_until_it_is_set() {
    let rig = Rig::new("");
    set(&rig, " \n");
    assert_eq!(status(&rig, SECRET).await, "503 secret_unset");
    set(&rig, SECRET);
    sleep(5 * SECOND).await;
    assert_eq!(status(&rig, SECRET).await, "200");
}

#[tokio::test(start_paused = true)]
async fn no_secret_reaches_a_record_even_if_a_destination_echoes_it() {
    let url = "url = 'https://app.example.com/hooks?token=url-token'";
    let rig = Rig::new(&format!("[destinations.app]\ntype = 'http'\n{url}\nsecret_headers = true"));
    let headers = Secret::new("Authorization: Bearer header-token");
    rig.world.state().secrets.insert(SecretName::Headers("app".into()), headers);
    rig.world.on_send(|_| Reaction { body: format!("bad: url-token header-token {SECRET}"), ..Reaction::status(400) });
    let mut request = rig.request("cleff", r#"{"id":"evt_1"}"#);
    request.headers.insert("authorization", "provider-token".parse().unwrap());
    rig.receive("cleff", &request).await;
    rig.process_for(SECOND).await;

    assert_eq!(rig.sent()[0].header("authorization"), Some("Bearer header-token"));
    let record = format!("{:?}", rig.record("evt_1").await);
    assert!(record.contains("bad: [redacted] [redacted] whsec_[redacted]"), "{record}");
    assert!(!record.contains("-token") && !record.contains("x-cleff-signature"), "{record}");
}
