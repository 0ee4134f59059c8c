//! Which destinations get an event, and in what form.

use landfall_core::delivery::State;
use landfall_gateway::ports::Clock;
use landfall_providers::{Request, Secret, catalog};
use landfall_tests::attempts::Sent;
use landfall_tests::sender::{SECRET, noise, payout_event};
use landfall_tests::{DAY, MINUTE, SECOND};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::rig::{Rig, http};

pub const QUEUE: &str =
    "[destinations.queue]\ntype = 'sqs'\nqueue_url = 'https://sqs.us-east-1.amazonaws.com/000000000000/queue'";

pub fn verifies(sent: &Sent, secret: &str) -> bool {
    let request =
        Request { headers: sent.headers.clone(), ..Request::post(sent.body.clone(), sent.at.unwrap().timestamp()) };
    let mut scheme = catalog::standard_webhooks().clone();
    scheme.tolerance = Some(SECOND);
    scheme.verify(&[Secret::new(secret)], &request).is_ok()
}

#[tokio::test(start_paused = true)]
async fn a_post_has_the_documented_headers_and_none_of_the_providers_signatures() {
    let rig = Rig::new(&http("app", ""));
    rig.accept_json(payout_event("é 1", "po_1", (7, 3))).await;
    rig.process_for(SECOND).await;
    let sent = &rig.sent()[0];
    assert!(verifies(sent, SECRET));
    for (name, value) in [
        ("content-type", Some("application/json")),
        ("content-length", Some(&*sent.body.len().to_string())),
        ("webhook-retry-count", Some("0")),
        ("webhook-max-retries", Some("9")),
        ("landfall-source", Some("cleff")),
        ("landfall-event-id", Some("%C3%A9%201")),
        ("landfall-event-type", Some("payout.acknowledged")),
        ("landfall-occurred-at", Some("2026-05-31T12:00:07.000Z")),
        ("landfall-sequence", Some("3")),
        ("landfall-stale", None),
        ("x-cleff-signature", None),
    ] {
        assert_eq!(sent.header(name), value, "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_rotation_both_secrets_sign_for_a_day() {
    let rig = Rig::new(&http("app", ""));
    rig.gateway.ops.rotate_signing_secret("app").await.unwrap();
    let (rotated, new) = (rig.world.now(), rig.gateway.ops.signing_secret("app").await.unwrap());
    for (id, age, old_signs) in [("within", DAY - MINUTE, true), ("after", DAY, false)] {
        sleep((rotated + age).since(rig.world.now())).await;
        rig.accept(id).await;
        rig.process_for(SECOND).await;
        let sent = rig.sent().pop().unwrap();
        assert_eq!((verifies(&sent, new.expose()), verifies(&sent, SECRET)), (true, old_signs), "{id}");
    }
}

#[tokio::test(start_paused = true)]
async fn filters_choose_by_source_type_and_body() {
    let rig = Rig::new(
        &[
            http("source", "sources = ['cleversearch']"),
            http("exact", "events = ['payout.sent']"),
            http("prefix", "events = ['payout.*']"),
            http("body", "events = ['*']\nwhere = { data.currency = ['USD', 'CAD'], data.count = 2 }"),
        ]
        .concat(),
    );
    for (source, id, event_type, data) in [
        ("cleff", "a", "payout.sent", json!({"currency": "CAD", "count": 2})),
        ("cleff", "b", "payout.sent.again", json!({"currency": "USD", "count": 3})),
        ("cleversearch", "c", "payouts", json!({"currency": "EUR", "count": 2})),
        ("cleff", "d", "payout", json!(null)),
    ] {
        rig.post(source, json!({"id": id, "type": event_type, "data": data}).to_string()).await;
        rig.process_for(SECOND).await;
    }
    assert_eq!(["source", "exact", "prefix", "body"].map(|name| rig.sent_to(name).concat()), ["c", "a", "ab", "a"]);
    assert_eq!(rig.state("d").await, State::Ignored);
}

#[tokio::test(start_paused = true)]
async fn an_envelope_holds_the_body_as_text_as_base64_or_as_a_pointer() {
    let rig = Rig::new(QUEUE);
    let (text, large) = ("{\"id\":\"text\",\"type\":\"a\u{ffff}\", \"amount\": 1.10}", noise(300_000));
    for body in [text.into(), vec![0xff, 0], large.clone().into_bytes()] {
        rig.post("cleff", body).await;
        rig.process_for(SECOND).await;
    }
    let sent = rig.sent();
    assert!(!str::from_utf8(&sent[0].body).unwrap().contains('\u{ffff}'), "SQS refuses this character");
    let envelopes: Vec<Value> = sent.iter().map(|sent| serde_json::from_slice(&sent.body).unwrap()).collect();
    let expected = json!({
        "id": sent[0].webhook_id,
        "source": "cleff",
        "provider": "cleff",
        "event_id": "text",
        "type": "a\u{ffff}",
        "received_at": "2026-06-01T00:00:00.000Z",
        "occurred_at": null,
        "sequence": null,
        "origin": null,
        "repeats": null,
        "stale": false,
        "retry_count": 0,
        "content_type": "application/json",
        "headers": {"content-type": "application/json"},
        "query": null,
        "body": text,
    });
    assert_eq!(envelopes[0], expected);
    assert_eq!(envelopes[1]["body_base64"], "/wA=");
    let pointer = &envelopes[2]["body_pointer"];
    assert_eq!((&pointer["bucket"], &pointer["size"]), (&json!("bucket"), &json!(300_000)));
    assert!(rig.world.state().objects[pointer["key"].as_str().unwrap()] == large);
}
