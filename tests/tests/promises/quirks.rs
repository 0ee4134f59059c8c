//! What particular providers need of ingest.

use landfall_gateway::ops::Backfilled;
use landfall_gateway::ports::Clock;
use landfall_gateway::twins::SETTLED;
use landfall_providers::{Request, Secret, catalog};
use landfall_tests::faults::{Fate, Fault, Service};
use landfall_tests::sender::SECRET;
use landfall_tests::{MINUTE, SECOND};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::rig::{NO_SPILL, Rig, http};

fn edited(request: &Request, from: &str, to: &str) -> Request {
    Request { body: str::from_utf8(&request.body).unwrap().replace(from, to).into(), ..request.clone() }
}

fn sample(rig: &Rig, provider: &str) -> Request {
    rig.sample(provider, catalog::find(provider).unwrap().sample_types()[0])
}

#[tokio::test(start_paused = true)]
async fn a_503_asks_for_a_wait_only_where_that_cannot_shorten_the_retries() {
    for (provider, settings, expected) in [
        ("cleanedweb", "", None),
        ("svix", "", None),
        ("zendesk", "", Some("30")),
        ("cleanedweb", "retry_after = '1h'", Some("3600")),
        ("zendesk", "retry_after = false", None),
    ] {
        let rig = Rig::serving(provider, &format!("{settings}{NO_SPILL}"));
        rig.fail(usize::MAX, Fault::Refused, |call| call.service == Service::Table);
        let response = rig.answer(provider, &sample(&rig, provider)).await;
        assert_eq!(response.status(), 503);
        assert_eq!(response.headers().get("retry-after").map(|wait| wait.to_str().unwrap()), expected, "{provider}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_provider_is_answered_before_its_own_deadline() {
    for (provider, settings, seconds) in [("slack", "", 3), ("discord", "", 3), ("stripe", "deadline = '2s'", 2)] {
        let rig = Rig::serving(provider, settings);
        rig.world.on_call(|_| Fate { before: 20 * SECOND, ..Default::default() });
        let start = Instant::now();
        assert_eq!(rig.answer(provider, &sample(&rig, provider)).await.status(), 503);
        assert!(start.elapsed() < seconds * SECOND, "{provider}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_last_retry_that_keeps_its_first_time_is_taken_once() {
    for (provider, minutes) in [("linear", 421), ("zoom", 85), ("discord", 10)] {
        let rig = Rig::serving(provider, "");
        let first = sample(&rig, provider);
        sleep(minutes * MINUTE).await;
        let mut retry = Request { received: rig.world.now().timestamp(), ..first };
        assert_eq!(rig.receive(provider, &retry).await, "200 accepted", "{provider}");
        retry.headers.insert("linear-delivery", "another".parse().unwrap());
        assert_eq!(rig.receive(provider, &retry).await, "200 duplicate", "{provider}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_behind_another_update_reaches_its_route_once() {
    let rig = Rig::serving("meta", &http("app", "events = ['messages']"));
    let message = json!({"id": "1", "changes": [{"field": "messages", "value": {"messages": [{"id": "m"}]}}]});
    let other = json!({"id": "1", "changes": [{"field": "account_update", "value": {}}]});
    let body = |entries| json!({"object": "whatsapp_business_account", "entry": entries}).to_string();
    assert_eq!(rig.post("meta", body(json!([other, message]))).await, "200 accepted");
    assert_eq!(rig.post("meta", body(json!([message]))).await, "200 duplicate");
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent().iter().map(|sent| &sent.body).collect::<Vec<_>>(), [&body(json!([message]))]);
}

#[tokio::test(start_paused = true)]
async fn a_mailgun_token_vouches_for_one_event_at_all_sources() {
    let rig = Rig::serving("mailgun", "[sources.second]\nprovider = 'mailgun'");
    let genuine = sample(&rig, "mailgun");
    assert_eq!(rig.receive("mailgun", &genuine).await, "200 accepted");
    for made_up in [edited(&genuine, "evt_1", "evt_2"), edited(&genuine, "delivered", "complained")] {
        assert_eq!(rig.receive("second", &made_up).await, "401 signature_reused");
    }
    assert_eq!(rig.receive("second", &genuine).await, "200 accepted");
}

#[tokio::test(start_paused = true)]
async fn a_token_vouches_for_no_other_event_with_the_same_id() {
    for (provider, event_type, from, to) in [
        ("plivo-messaging", "message.received", "Where", "What"),
        ("moov", "event.test", "event.test", "transfer.updated"),
    ] {
        let rig = Rig::serving(provider, "");
        let genuine = rig.sample(provider, event_type);
        assert!(rig.receive(provider, &genuine).await.starts_with("200"));
        assert_eq!(rig.receive(provider, &edited(&genuine, from, to)).await, "401 signature_reused", "{provider}");
        assert!(rig.receive(provider, &genuine).await.starts_with("200"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_token_is_remembered_for_as_long_as_its_signature_holds() {
    for (provider, answer) in [("plivo-messaging", "200 accepted"), ("mailgun", "503 store_unavailable")] {
        let rig = Rig::serving(provider, "");
        rig.fail(usize::MAX, Fault::Refused, |call| {
            call.request.contains("nonce#") && call.request.contains("expires")
        });
        assert_eq!(rig.receive(provider, &sample(&rig, provider)).await, answer);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_as_large_as_lambda_takes_is_stored() {
    let rig = Rig::serving("github", "");
    assert_eq!(rig.post("github", vec![b'a'; 6 << 20]).await, "200 accepted");
}

/// One of Properly's events, in its feed or as a webhook.
fn properly(rig: &Rig, id: &str, created_at: &str) -> Request {
    let mut body = json!({"eventName": "comment.new", "apiRequestId": "r", "createdAt": created_at, "results": [1]});
    body[if id.starts_with("evt_") { "id" } else { "notifiedAt" }] = id.into();
    let mut request = Request::post(body.to_string(), rig.world.now().timestamp());
    catalog::find("properly").unwrap().sign(&[Secret::new(SECRET)], id, &mut request).unwrap();
    request
}

#[tokio::test(start_paused = true)]
async fn a_backfill_and_a_late_webhook_store_one_event_in_either_order() {
    for is_backfill_first in [true, false] {
        let rig = Rig::new("");
        let (source, at) = (&rig.gateway.config.sources["properly"], rig.world.now().to_string());
        let backfill = async || {
            let fetched = properly(&rig, "evt_1", &at);
            let twin = rig.gateway.ops.under_first_id(source, &fetched).await.unwrap();
            rig.gateway.ops.backfill(source, &twin.unwrap_or(fetched), false).await.unwrap()
        };
        sleep(30 * MINUTE).await;
        if is_backfill_first {
            assert_eq!(backfill().await, Backfilled::New("evt_1".into()));
        }
        let answer = rig.receive("properly", &properly(&rig, "whd_1", &at)).await;
        assert_eq!(answer, if is_backfill_first { "200 duplicate" } else { "200 accepted" });
        assert_eq!(backfill().await, Backfilled::Known);
        sleep(MINUTE).await;
        assert_eq!(rig.stored_ids().await.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn redaction_does_not_make_two_events_look_like_one_to_a_backfill() {
    let rig = Rig::serving("properly", "redact = ['results', 'createdAt']");
    let (ops, source, at) = (&rig.gateway.ops, &rig.gateway.config.sources["properly"], rig.world.now().to_string());
    assert_eq!(rig.receive("properly", &properly(&rig, "whd_1", &at)).await, "200 accepted");
    sleep(30 * MINUTE).await;
    assert_eq!(rig.receive("properly", &properly(&rig, "whd_2", &at)).await, "200 accepted");
    let same = properly(&rig, "evt_1", &at);
    for (fetched, found) in [(edited(&same, "[1]", "[2]"), 0), (same, 1)] {
        assert_eq!(ops.prompt_webhooks(source, &fetched.body).await.unwrap().len(), found);
        assert_eq!(ops.under_first_id(source, &fetched).await.unwrap().iter().len(), found);
    }
}

#[tokio::test(start_paused = true)]
async fn a_prompt_webhook_costs_one_write_and_a_backfill_finds_it() {
    let rig = Rig::new("");
    let (source, at) = (&rig.gateway.config.sources["properly"], rig.world.now().to_string());
    assert_eq!(rig.receive("properly", &properly(&rig, "whd_1", &at)).await, "200 accepted");
    assert_eq!(rig.count_calls(|call| call.service == Service::Table), 1);
    sleep(SETTLED).await;
    let fetched = properly(&rig, "evt_1", &at);
    assert_eq!(rig.gateway.ops.prompt_webhooks(source, &fetched.body).await.unwrap(), ["whd_1"]);
    assert!(rig.gateway.ops.prompt_webhooks(source, &edited(&fetched, "[1]", "[2]").body).await.unwrap().is_empty());

    for other in ["whd_2", "whd_3"] {
        assert_eq!(rig.receive("properly", &properly(&rig, other, &at)).await, "200 accepted");
    }
}
