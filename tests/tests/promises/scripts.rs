//! Filters and transforms in the gateway: what each ending does to a delivery, and to the others.

use landfall_core::delivery::State;
use landfall_gateway::ops::{Direction, Filter, Replay};
use landfall_tests::sender::{SECRET, noise, payout_event};
use landfall_tests::{MINUTE, SECOND};
use serde_json::{Value, json};

use crate::forwarding::{QUEUE, verifies};
use crate::rig::{Rig, http};

/// A deployment whose `t.js` exports the function `code`.
fn deployed(world: &Rig, code: &str, config: &str) -> Rig {
    world.world.state().files.insert("t.js".into(), format!("export default {code}"));
    world.redeploy(config)
}

fn transforming(code: &str, more: &str) -> Rig {
    deployed(&Rig::new(""), code, &http("app", &format!("transform = 't.js'\n{more}")))
}

async fn error(rig: &Rig, id: &str, destination: &str) -> String {
    rig.delivery(id, destination).await.attempts.last().unwrap().outcome.error.clone().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_filter_must_hold_beside_the_others_and_a_missing_field_is_always_told() {
    let filtered = |name, filter| http(name, &format!("events = ['payout.*']\nfilter = \"{filter}\""));
    let all = [
        filtered("yes", "body.data.currency == 'USD'"),
        filtered("no", "body.sequence > 5"),
        filtered("lost", "body.data.fee > 5"),
    ];
    let rig = Rig::new(&all.concat());
    rig.accept("evt_1").await;
    rig.post("cleversearch", r#"{"id":"evt_2","data":{"currency":"USD"}}"#).await;
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent().iter().map(|sent| &*sent.destination).collect::<Vec<_>>(), ["yes"]);
    let record = rig.record("evt_1").await;
    assert_eq!(Vec::from_iter(record.why_not_sent()), [("lost", "the filter reads body.data.fee, which is missing")]);
}

#[tokio::test(start_paused = true)]
async fn a_filters_error_fails_only_that_delivery_and_a_replay_asks_todays_filter() {
    let with = |filter| http("app", &format!("filter = \"{filter}\"")) + &http("other", "");
    let rig = Rig::new(&with("body.data.amount > 5"));
    for id in (0..12).map(|n| format!("evt_{n}")) {
        rig.accept(&id).await;
    }
    rig.process_for(MINUTE).await;
    assert_eq!(error(&rig, "evt_0", "app").await, "the filter failed: > does not apply to string and int");
    assert_eq!((rig.sent_to("app").len(), rig.sent_to("other").len()), (0, 12));
    assert_eq!(
        rig.listed(Filter { state: Some(State::Failed), ..Filter::default() }, Direction::OldestFirst).await.len(),
        12
    );
    assert!(rig.gateway.ops.health("app").await.unwrap().is_active());

    let mended = rig.redeploy(&with("double(body.data.amount) > 5.0 && event.id == 'evt_0'"));
    for id in ["evt_0", "evt_1"] {
        mended.gateway.replay(mended.record(id).await, &Replay::default()).await.unwrap();
    }
    mended.process_for(MINUTE).await;
    assert_eq!(
        (mended.sent_to("app"), mended.delivery("evt_1", "app").await.state),
        (vec!["evt_0".into()], State::Skipped)
    );
}

#[tokio::test(start_paused = true)]
async fn what_a_transform_returns_is_signed_and_what_is_stored_stays() {
    let code = "(r) => { console.log('saw', r.event.id); return { body: { text: r.event.type }, headers: { 'user-agent': 'mine' }, path: 'a b/c', query: '?n=1' } }";
    let rig = deployed(&Rig::new(""), code, &http("app", "transform = 't.js'").replace(".com/", ".com/in?key=1"));
    rig.accept("evt_1").await;
    rig.process_for(SECOND).await;
    let (sent, record) = (&rig.sent()[0], rig.record("evt_1").await);
    assert!(verifies(sent, SECRET));
    assert_eq!(
        (&*sent.url, &sent.body[..]),
        ("https://app.example.com/in/a%20b/c?key=1&n=1", &br#"{"text":"payout.acknowledged"}"#[..])
    );
    assert_eq!((sent.header("user-agent"), sent.header("landfall-event-id")), (Some("mine"), Some("evt_1")));
    assert_eq!(record.deliveries["app"].attempts[0].outcome.log, ["saw evt_1"]);
    assert_eq!(rig.gateway.ops.body(&record.body).await.unwrap(), payout_event("evt_1", "evt_1", (0, 0)).to_string());
}

#[tokio::test(start_paused = true)]
async fn a_transform_cannot_forge_a_header_inject_one_or_leave_the_url() {
    let rig = transforming("(r) => ({ ...r, ...r.body.returns })", "retry = []");
    let cases = [
        (json!({"headers": {"Webhook-Signature": "v1,a"}}), "only Landfall sets"),
        (json!({"headers": {"webhook-id": "msg_1"}}), "only Landfall sets"),
        (json!({"headers": {"landfall-stale": "true"}}), "only Landfall sets"),
        (json!({"headers": {"svix-id": "a"}}), "only Landfall sets"),
        (json!({"headers": {"Host": "other.example.com"}}), "only Landfall sets"),
        (json!({"headers": {"transfer-encoding": "chunked"}}), "only Landfall sets"),
        (json!({"headers": {"a": "b\r\nlandfall-origin: test"}}), "a line break"),
        (json!({"headers": {"a: b\r\nc": "d"}}), "no header's name"),
        (json!({"headers": {"a": "b".repeat(20_000)}}), "16 KiB of headers"),
        (json!({"path": "https://other.example.com/"}), "leads out"),
        (json!({"path": "//other.example.com/"}), "leads out"),
        (json!({"path": "a/../../admin"}), "leads out"),
        (json!({"path": "%2e%2E%2Fadmin"}), "leads out"),
        (json!({"path": "a\\..\\.."}), "leads out"),
        (json!({"query": "a=1 HTTP/1.1\r\nb: c"}), "control character"),
        (json!({"path": "a".repeat(9000)}), "8 KiB of path"),
    ];
    for (index, (returns, said)) in cases.iter().enumerate() {
        let mut event = payout_event(&format!("evt_{index}"), &format!("po_{index}"), (0, 0));
        event["returns"] = returns.clone();
        rig.accept_json(event).await;
        rig.process_for(SECOND).await;
        let error = error(&rig, &format!("evt_{index}"), "app").await;
        assert!(error.starts_with("t.js ") && error.contains(said), "{returns}: {error}");
    }
    assert!(rig.sent().is_empty());

    let mut event = payout_event("evt_at", "po_at", (0, 0));
    event["returns"] = json!({"path": "@other.example.com?a#b"});
    rig.accept_json(event).await;
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent()[0].url, "https://app.example.com/@other.example.com%3Fa%23b");
}

#[tokio::test(start_paused = true)]
async fn one_that_runs_away_fails_its_own_attempt_and_its_retry_runs_todays_code() {
    let code = "(r) => {\n const all = [], again = () => again();\n if (r.event.id == 'loops') for (;;);\n if (r.event.id == 'recurses') again();\n\
                while (r.event.id == 'allocates') all.push(new ArrayBuffer(1e6));\n return r.event.id == 'babbles' ? 42 : r }";
    let (rig, bad) = (transforming(code, &http("other", "")), ["loops", "recurses", "allocates", "babbles"]);
    for id in ["first"].iter().chain(&bad).chain(&["last"]) {
        rig.accept(id).await;
    }
    tokio::time::sleep(SECOND).await;
    assert!(rig.dispatcher().process(&rig.world.next_batch().await).await.iter().all(Result::is_ok));
    let mut sent = rig.sent_to("app");
    sent.sort();
    assert_eq!((sent, rig.sent_to("other").len()), (vec!["first".into(), "last".into()], 6));
    for (id, start) in
        bad.into_iter().zip(["t.js:3: it ran", "t.js:2: RangeError", "t.js:5: it needs", "t.js returned number"])
    {
        assert!(error(&rig, id, "app").await.starts_with(start), "{}", error(&rig, id, "app").await);
    }
    let mended = deployed(&rig, "(r) => r", &http("app", "transform = 't.js'"));
    mended.process_for(MINUTE).await;
    assert_eq!(
        mended
            .listed(Filter { state: Some(State::Delivered), ..Filter::default() }, Direction::OldestFirst)
            .await
            .len(),
        6
    );
}

#[tokio::test(start_paused = true)]
async fn a_skipped_event_is_ignored_with_its_reason_and_makes_no_older_one_stale() {
    let rig = transforming("(r) => (r.event.id == 'newer' ? null : r)", "stale = 'skip'");
    for (id, second) in [("newer", 2), ("older", 1)] {
        rig.accept_json(payout_event(id, "po_1", (second, 0))).await;
        rig.process_for(SECOND).await;
    }
    let record = rig.record("newer").await;
    assert_eq!((record.state(), record.deliveries["app"].state), (State::Ignored, State::Skipped));
    assert_eq!(
        (record.why_ignored(), rig.sent_to("app")),
        (vec!["app: t.js returned null".into()], vec!["older".into()])
    );
    assert_eq!(
        rig.listed(Filter { state: Some(State::Skipped), ..Filter::default() }, Direction::OldestFirst).await,
        ["newer"]
    );
}

#[tokio::test(start_paused = true)]
async fn an_envelope_has_the_transformed_body_and_never_points_to_the_stored_one() {
    let code = "(r) => ({ ...r, body: r.event.id == 'cut' ? { id: r.body.id } : { ...r.body, more: 1 } })";
    let rig = deployed(&Rig::new(""), code, &format!("{QUEUE}\ntransform = 't.js'"));
    for id in ["cut", "whole"] {
        let mut event = payout_event(id, id, (0, 0));
        event["memo"] = noise(300_000).into();
        rig.accept_json(event).await;
    }
    rig.process_for(SECOND).await;
    let [sent] = &rig.sent()[..] else { panic!("{:?}", rig.sent_to("queue")) };
    assert_eq!(serde_json::from_slice::<Value>(&sent.body).unwrap()["body"], r#"{"id":"cut"}"#);
    assert_eq!(
        error(&rig, "whole", "queue").await,
        "its transform returned too much: the envelope is larger than 255 KiB"
    );
}

#[tokio::test(start_paused = true)]
async fn a_result_that_fits_no_envelope_never_stops_the_destination() {
    let code = "(r) => (r.event.id == 'small' ? r : { body: 'x'.repeat(300000) })";
    let rig = deployed(&Rig::new(""), code, &format!("{QUEUE}\ntransform = 't.js'\nretry = []"));
    for id in (0..12).map(|n| n.to_string()).chain(["small".into()]) {
        rig.accept(&id).await;
        rig.process_for(MINUTE).await;
    }
    assert_eq!((rig.state("11").await, rig.state("small").await), (State::Failed, State::Delivered));
}
