//! Handshakes and pings are answered and never delivered, and events get the answer that is demanded.

use http::Method;
use landfall_config::SecretName;
use landfall_gateway::ports::Clock;
use landfall_providers::{Request, Secret};
use landfall_tests::faults::{Fault, Service};
use landfall_tests::sender::{SECRET, signed};
use landfall_tests::{MINUTE, SECOND};

use crate::rig::{NO_SPILL, Rig, http};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

/// The status, the content type and the body.
async fn exchange(rig: &Rig, source: &str, request: &Request) -> (u16, String, String) {
    let answer = rig.answer(source, request).await;
    let content_type = answer.headers().get("content-type").map_or("", |value| value.to_str().unwrap()).into();
    (answer.status().as_u16(), content_type, answer.into_body())
}

fn unsigned(rig: &Rig, content_type: &'static str, body: &'static str) -> Request {
    let mut request = Request::post(body, rig.world.now().timestamp());
    request.headers.insert("content-type", content_type.parse().unwrap());
    request
}

#[tokio::test(start_paused = true)]
async fn a_signed_handshake_is_answered_only_once_it_verifies() {
    // Computed with Python's hmac.
    let zoom =
        r#"{"plainToken":"abc","encryptedToken":"61b57802ee357ca03ac176de1534db57858187a32d993978ea40e27100b5ad25"}"#;
    for (name, body, status, content_type, answer) in [
        ("slack", r#"{"type":"url_verification","challenge":"a\"<b>"}"#, 200, JSON, r#"{"challenge":"a\"<b>"}"#),
        ("zoom", r#"{"event":"endpoint.url_validation","payload":{"plainToken":"abc"}}"#, 200, JSON, zoom),
        ("twitch", r#"{"challenge":"a\"<b>"}"#, 200, "text/plain", "a\"<b>"),
        ("discord", r#"{"id":"1","type":1}"#, 200, JSON, r#"{"type":1}"#),
        ("discord", r#"{"type":0}"#, 204, "", ""),
        ("xero", r#"{"events":[],"entropy":"A"}"#, 200, "", ""),
    ] {
        let rig = Rig::serving(name, "");
        let genuine = rig.request(name, body);
        assert_eq!(exchange(&rig, name, &genuine).await, (status, content_type.into(), answer.into()));
        let altered = Request { body: format!("{body} ").into(), ..genuine };
        for forged in [altered, unsigned(&rig, JSON, body)] {
            let (status, _, text) = exchange(&rig, name, &forged).await;
            assert_eq!((status, text.contains("signature_")), (401, name != "xero"), "{name} {text}");
        }
        assert_eq!(rig.count_calls(|call| call.service != Service::SecretStore), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unsigned_probe_is_answered_with_no_call_at_all() {
    for (name, method, body) in [
        ("woocommerce", Method::POST, "webhook_id=7"),
        ("slack", Method::POST, "ssl_check=1&token=a"),
        ("intercom", Method::HEAD, ""),
    ] {
        let rig = Rig::serving(name, "");
        let probe = Request { method, ..unsigned(&rig, FORM, body) };
        assert_eq!(exchange(&rig, name, &probe).await, (200, "".into(), "".into()));
        assert_eq!(rig.count_calls(|_| true), 0);
        assert_eq!(rig.receive(name, &unsigned(&rig, FORM, "order=7")).await, "401 signature_missing");
    }
}

/// The proofs were computed with Python's `hmac`, from the specification's formula.
#[tokio::test(start_paused = true)]
async fn the_standard_challenge_is_answered_for_either_kind_of_key() {
    for (settings, secret, proof) in [
        ("", SECRET, "v1,4uVwdb6fFecV0GtAfK01q2V+MupoKeOqsb9C3Jv2GUI="),
        (
            "endpoint_id = 'ep_1'",
            "whpk_A6EHv/POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg=",
            "v2a,yOg57BEdPzF4fk4+4LzTEbVtmWN6ktSkRyzKBq0wSvs=",
        ),
    ] {
        let (name, rig) = ("standard-webhooks", Rig::serving("standard-webhooks", settings));
        rig.world.state().secrets.insert(SecretName::Source(name.into()), Secret::new(secret));
        let [bare, forged] =
            [unsigned(&rig, JSON, "{}"), signed(name, "whsec_Z3Vlc3M=", "{}", rig.world.now())].map(|mut request| {
                request.headers.insert("webhook-challenge", "YSBjaGFsbGVuZ2U=".parse().unwrap());
                request
            });
        assert_eq!(rig.answer(name, &bare).await.headers()["webhook-challenge-response"], proof);
        let refusal = rig.answer(name, &forged).await;
        assert_eq!((refusal.status().as_u16(), refusal.headers().get("webhook-challenge-response")), (401, None));
        assert_eq!(rig.count_calls(|call| call.service != Service::SecretStore), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn metas_get_needs_the_verify_token_which_signs_nothing() {
    let rig = Rig::serving("meta", "");
    let get = |query: &str| Request { method: Method::GET, query: query.into(), ..unsigned(&rig, JSON, "") };
    let subscribe = |token: &str| get(&format!("hub.mode=subscribe&hub.challenge=%3Cb%3E+1&hub.verify_token={token}"));
    let set = |token| rig.world.state().secrets.insert(SecretName::VerifyToken("meta".into()), Secret::new(token));
    set("");
    assert_eq!(rig.receive("meta", &subscribe("")).await, "503 secret_unset");
    set("a token");
    tokio::time::sleep(10 * SECOND).await;

    assert_eq!(exchange(&rig, "meta", &subscribe("a%20token")).await, (200, "text/plain".into(), "<b> 1".into()));
    for wrong in [subscribe(""), subscribe(SECRET), get("hub.mode=subscribe&hub.challenge=1")] {
        assert_eq!(rig.receive("meta", &wrong).await, "403 verify_token_mismatch");
    }
    assert_eq!(rig.receive("meta", &get("")).await, "405 method_not_allowed");
    assert_eq!(rig.receive("meta", &signed("meta", "a token", "{}", rig.world.now())).await, "401 signature_mismatch");
    assert_eq!(rig.count_calls(|call| call.service != Service::SecretStore), 0);
}

#[tokio::test(start_paused = true)]
async fn a_ping_is_never_delivered_even_where_the_type_is_read_elsewhere() {
    for (name, ping) in [
        ("github", "ping"),
        ("intercom", "ping"),
        ("pagerduty", "pagey.ping"),
        ("square", "webhooks.test_notification"),
    ] {
        let rig = Rig::serving(name, &format!("type = 'elsewhere'\n{}", http("app", "")));
        assert_eq!(rig.receive(name, &rig.sample(name, ping)).await, "200 test");
        rig.run_for(2 * MINUTE).await;
        assert_eq!(rig.sent(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_and_its_duplicate_get_the_answer_that_the_provider_demands() {
    for (name, event_type, status, content_type, answer) in [
        ("twilio", "message.received", 200, "text/xml", r#"<?xml version="1.0" encoding="UTF-8"?><Response/>"#),
        ("slack", "/order", 200, "", ""),
        ("slack", "block_actions", 200, "", ""),
        ("discord", "2", 200, JSON, r#"{"type":5}"#),
        ("discord", "3", 200, JSON, r#"{"type":6}"#),
        ("discord", "4", 200, JSON, r#"{"type":8,"data":{"choices":[]}}"#),
        ("discord", "5", 200, JSON, r#"{"type":5}"#),
        ("discord", "APPLICATION_AUTHORIZED", 204, "", ""),
        ("xero", "INVOICE.UPDATE", 200, "", ""),
    ] {
        let rig = Rig::serving(name, &http("app", ""));
        let request = rig.sample(name, event_type);
        for _ in 0..2 {
            assert_eq!(exchange(&rig, name, &request).await, (status, content_type.into(), answer.into()));
        }
        rig.process_for(SECOND).await;
        let [sent] = &rig.sent()[..] else { panic!("{name} {event_type} is not delivered once") };
        assert_eq!(sent.headers["landfall-event-type"], event_type);
        assert_eq!(sent.headers["content-type"], request.headers["content-type"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_mailgun_token_vouches_for_one_event_and_for_its_retries() {
    let rig = Rig::serving("mailgun", NO_SPILL);
    let genuine = rig.sample("mailgun", "delivered");
    rig.fail(usize::MAX, Fault::Refused, |call| call.request.contains("event#"));
    assert_eq!(rig.receive("mailgun", &genuine).await, "503 store_unavailable");
    rig.world.heal();

    tokio::time::sleep(8 * 60 * MINUTE).await;
    let retry = Request { received: rig.world.now().timestamp(), ..genuine };
    let forged =
        Request { body: str::from_utf8(&retry.body).unwrap().replace("evt_1", "evt_2").into(), ..retry.clone() };
    for (request, answer) in [(&forged, "401 signature_reused"), (&retry, "200 accepted"), (&retry, "200 duplicate")] {
        assert_eq!(rig.receive("mailgun", request).await, answer);
    }
    assert_eq!(rig.receive("mailgun", &rig.sign("mailgun", retry)).await, "200 duplicate");
}
