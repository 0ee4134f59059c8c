//! Every part of an event reaches every kind of destination.

use landfall_gateway::ops::Replay;
use landfall_tests::SECOND;
use landfall_tests::sender::noise;
use serde_json::{Value, json};

use crate::rig::{Rig, http};

fn destinations() -> String {
    http("app", "")
        + "[destinations.jobs]\ntype = 'sqs'\nqueue_url = 'https://sqs.us-east-1.amazonaws.com/000000000000/jobs'"
}

fn envelope(rig: &Rig) -> Value {
    serde_json::from_slice(&rig.sent().into_iter().rfind(|sent| sent.destination == "jobs").unwrap().body).unwrap()
}

fn header(rig: &Rig, name: &str) -> Option<String> {
    rig.sent().into_iter().rfind(|sent| sent.destination == "app").unwrap().header(name).map(Into::into)
}

#[tokio::test(start_paused = true)]
async fn an_envelope_has_the_headers_that_a_service_gets_with_long_and_repeated_ones_whole() {
    let rig = Rig::serving("shopify", &format!("headers = ['x-shop', 'x-context', 'x-tag']\n{}", destinations()));
    let context = noise(3000);
    let headers =
        [("x-shop", "lamps"), ("x-context", &context), ("x-tag", "a"), ("x-tag", "b"), ("user-agent", "Shopify")];
    rig.receive("shopify", &rig.sign("shopify", rig.unsigned("{}", &headers))).await;
    rig.process_for(SECOND).await;
    let expected = json!({"content-type": "application/json", "x-shop": "lamps", "x-context": context, "x-tag": "a,b"});
    assert_eq!(envelope(&rig)["headers"], expected);
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(header(&rig, name).as_deref(), value.as_str());
    }
}

#[tokio::test(start_paused = true)]
async fn a_signed_query_goes_out_whole_and_again_in_a_replay_without_its_credentials() {
    let rig = Rig::serving("twilio", &destinations());
    let mut request = rig.unsigned("CallSid=CA1", &[("content-type", "application/x-www-form-urlencoded")]);
    let note = noise(3000);
    (request.url, request.query) =
        ("https://example.com/".into(), format!("city=K%C3%B6ln&note={note}&token=hunter2&who=é"));
    assert_eq!(rig.receive("twilio", &rig.sign("twilio", request)).await, "200 accepted");
    rig.process_for(SECOND).await;
    let record = rig.inspector.ops.find("twilio", &rig.sent()[0].event_id).await.unwrap().unwrap();
    rig.gateway.replay(record, &Replay { force: true, ..Replay::default() }).await.unwrap();
    rig.process_for(SECOND).await;

    let kept = format!("city=K%C3%B6ln&note={note}&who=%C3%A9");
    assert_eq!(rig.sent().len(), 4);
    assert_eq!((header(&rig, "landfall-query"), envelope(&rig)["query"].as_str()), (Some(kept.clone()), Some(&*kept)));
    assert_eq!(rig.count_calls(|call| call.request.contains("hunter2")), 0);
}

#[tokio::test(start_paused = true)]
async fn a_query_that_is_not_signed_is_not_kept_and_a_body_of_six_mebibytes_is() {
    let rig = Rig::serving("github", &destinations());
    let mut request = rig.sign("github", rig.unsigned(vec![b'a'; 6 << 20], &[]));
    request.query = "admin=true".into();
    assert_eq!(rig.receive("github", &request).await, "200 accepted");
    rig.process_for(SECOND).await;
    assert_eq!((header(&rig, "landfall-query"), &envelope(&rig)["query"]), (None, &Value::Null));
    assert_eq!(envelope(&rig)["body_pointer"]["size"], 6 << 20);
    assert!(rig.sent().iter().any(|sent| sent.body == request.body));
}

#[tokio::test(start_paused = true)]
async fn adyens_live_flag_and_any_header_that_is_not_ours_go_out() {
    let rig = Rig::serving("adyen", &format!("headers = ['webhook-account']\n{}", destinations()));
    let mut request = rig.sample("adyen", "AUTHORISATION");
    request.headers.insert("webhook-account", "lamps".parse().unwrap());
    rig.receive("adyen", &request).await;
    rig.process_for(SECOND).await;
    let live = serde_json::from_slice::<Value>(&request.body).unwrap()["live"].take();
    assert_eq!((live.is_string(), &envelope(&rig)["headers"]["adyen-live"]), (true, &live));
    assert_eq!(header(&rig, "webhook-account").as_deref(), Some("lamps"));
}
