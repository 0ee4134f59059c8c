//! What a `where` can test, and what an ignored event says.

use std::collections::BTreeMap;

use http::HeaderValue;
use landfall_core::delivery::State;
use landfall_core::record::Record;
use landfall_gateway::ops::{Direction, Filter};
use landfall_providers::{Draft, catalog};
use landfall_tests::{MINUTE, SECOND};

use crate::rig::{Rig, http};

async fn only_record(rig: &Rig) -> Record {
    rig.inspector.ops.list(Filter::default(), Direction::NewestFirst).next().await.unwrap().unwrap()
}

/// Why the sample is ignored under this `where`, if it is. Its query is `team=a b`.
async fn reason(provider: &str, event_type: &str, body: Option<&'static str>, test: &str) -> Option<String> {
    let rig =
        Rig::serving(provider, &format!("headers = ['x-shop']\n{}", http("app", &format!("where = {{ {test} }}"))));
    let draft = Draft { id: "evt_1", event_type, now: rig.gateway.now().timestamp(), body: body.map(Into::into) };
    let mut request = catalog::find(provider).unwrap().sample(&draft).unwrap();
    (request.url, request.query) = ("https://in.example.com/".into(), "team=a+b".into());
    request.headers.insert("x-shop", HeaderValue::from_bytes("Zoë's".as_bytes()).unwrap());
    assert_eq!(rig.receive(provider, &rig.sign(provider, request)).await, "200 accepted");
    rig.process_for(SECOND).await;
    let reason = only_record(&rig).await.reasons.remove("app");
    assert_eq!(rig.sent_to("app").len(), usize::from(reason.is_none()), "{test}");
    reason
}

#[tokio::test(start_paused = true)]
async fn a_where_reads_forms_headers_and_a_signed_query() {
    for (provider, event_type, key, value) in [
        ("twilio", "message.delivered", "MessageStatus", "delivered"),
        ("twilio", "message.delivered", "form:To", "+15550101"),
        ("twilio", "message.delivered", "query:team", "a b"),
        ("twilio", "message.delivered", "header:X-Shop", "Zoë's"),
        ("slack", "/order", "form:command", "/order"),
        ("slack", "block_actions", "form:payload.type", "block_actions"),
        ("slack", "block_actions", "payload.type", "block_actions"),
        ("shopify", "orders/paid", "header:shopify-shop-domain", "example.myshopify.com"),
        ("shopify", "orders/paid", "json:line_items.0.title", "Note*"),
    ] {
        assert_eq!(reason(provider, event_type, None, &format!("'{key}' = {value:?}")).await, None, "{key}");
        let other = reason(provider, event_type, None, &format!("'{key}' = 'other'")).await;
        assert_eq!(other, Some(format!("{key} is not in [\"other\"]")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_where_compares_numbers_by_value_and_a_plain_keys_text_exactly() {
    let body = r#"{"id":"1","n":100.0,"rate":0.50,"big":9007199254740993,"ok":"true","og:title":"a*","who":"abc"}"#;
    for (test, expected) in [
        ("n = 100, rate = 0.5, big = 9007199254740993, ok = 'true', 'og:title' = 'a*'", None),
        ("big = 9007199254740992", Some("big is not in [9007199254740992]")),
        ("ok = true", Some("ok is a string, so write its value in quotes")),
        ("who = 'a*'", Some("who is not in [\"a*\"]")),
        ("who = 'ABC'", Some("who differs from \"ABC\" in case")),
        ("Who = 'abc'", Some("Who is missing")),
    ] {
        assert_eq!(reason("cleversearch", "a", Some(body), test).await.as_deref(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_ignored_event_says_which_test_each_destination_failed() {
    let many: Vec<_> = (0..200).map(|n| format!("type.{n}")).collect();
    let destinations = [
        http("off", "enabled = false"),
        http("search", "sources = ['cleversearch']"),
        http("sent", "events = ['payout.sent', 'payout.dis*']"),
        http("euros", "where = { data.currency = 'EUR' }"),
        http("many", &format!("events = {many:?}")),
    ];
    let rig = Rig::new(&destinations.concat());
    rig.accept("evt_1").await;
    rig.process_for(SECOND).await;
    let mut record = rig.record("evt_1").await;
    assert_eq!(record.state(), State::Ignored);
    assert!(record.reasons.remove("many").is_some_and(|reason| reason.len() < 200 && reason.ends_with('…')));
    let expected = [
        ("euros", "data.currency is not in [\"EUR\"]"),
        ("off", "it is disabled"),
        ("search", "source cleff is not in [cleversearch]"),
        ("sent", "type payout.acknowledged is not in [payout.sent, payout.dis*]"),
    ];
    assert_eq!(record.reasons, BTreeMap::from(expected.map(|(name, reason)| (name.into(), reason.into()))));

    let rig = rig.redeploy(&(destinations.concat() + &http("all", "")));
    rig.accept("evt_2").await;
    rig.process_for(SECOND).await;
    assert_eq!((rig.state("evt_2").await, rig.record("evt_2").await.reasons.len()), (State::Delivered, 0));
}

#[tokio::test(start_paused = true)]
async fn disabling_strands_no_event() {
    let app = |settings| http("app", &format!("sources = ['properly']\n{settings}"));
    let rig = Rig::new(&app(""));
    rig.gateway.ops.pause("app").await.unwrap();
    assert_eq!(rig.post("properly", "{}").await, "200 accepted");
    rig.process_for(SECOND).await;

    let without_destination = rig.redeploy(&app("enabled = false"));
    without_destination.gateway.ops.resume("app").await.unwrap();
    without_destination.run_for(3 * MINUTE).await;
    assert!(only_record(&rig).await.deliveries["app"].held && rig.sent().is_empty());

    let without_source = rig.redeploy(&format!("enabled = false\n{}", app("")));
    without_source.run_for(3 * MINUTE).await;
    assert_eq!(only_record(&rig).await.state(), State::Delivered);
}
