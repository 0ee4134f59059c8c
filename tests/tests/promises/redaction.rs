//! A redacted value is stored nowhere, and events are still told apart by it.

use landfall_config::SecretName;
use landfall_core::record::Record;
use landfall_gateway::ops::{Direction, Filter};
use landfall_providers::Secret;
use landfall_tests::SECOND;
use landfall_tests::sender::{noise, payout_event};
use serde_json::json;

use crate::rig::{Rig, http};

const VALUE: &str = "ann@example.com";

fn redacting(provider: &str, paths: &str) -> Rig {
    Rig::serving(provider, &format!("redact = {paths}\n{}", http("app", "")))
}

async fn records(rig: &Rig) -> Vec<Record> {
    let mut listing = rig.inspector.ops.list(Filter::default(), Direction::OldestFirst);
    let mut all = Vec::new();
    while let Some(record) = listing.next().await.unwrap() {
        all.extend(rig.inspector.ops.conflicts_of(&record).await.unwrap());
        all.push(record);
    }
    all
}

/// Everything that has gone to AWS or to a destination, with the inline bodies inflated.
async fn everything(rig: &Rig) -> String {
    let mut all: Vec<_> = rig.sent().into_iter().map(|sent| format!("{sent:?}")).collect();
    for record in records(rig).await {
        all.push(String::from_utf8_lossy(&rig.inspector.ops.body(&record.body).await.unwrap()).into());
    }
    let state = rig.world.state();
    all.extend(state.objects.values().map(|object| String::from_utf8_lossy(object).into()));
    all.extend(state.calls.iter().map(|call| call.request.clone()));
    all.concat()
}

#[tokio::test(start_paused = true)]
async fn it_is_in_no_item_object_or_delivery_and_a_request_that_differs_only_there_is_a_conflict() {
    let rig = redacting("cleff", "['data.email', 'data.payout_id']");
    let event = |id: &str, email: &str, second| {
        let mut event = payout_event(id, VALUE, (second, 0));
        (event["data"]["email"], event["memo"]) = (email.into(), noise(if id == "large" { 9000 } else { 0 }).into());
        event.to_string()
    };
    for (id, second) in [("large", 2), ("small", 1)] {
        assert_eq!(rig.post("cleff", event(id, VALUE, second)).await, "200 accepted");
        for (email, conflicts) in [(VALUE, 0), ("bob@example.com", 1), ("bob@example.com", 1)] {
            assert_eq!(rig.post("cleff", event(id, email, second)).await, "200 duplicate");
            assert_eq!(rig.record(id).await.conflicts.count, conflicts);
        }
        rig.process_for(SECOND).await;
    }
    assert_eq!(rig.sent_to("app"), ["large", "small*"]);
    assert_eq!(rig.sent()[1].body, event("small", VALUE, 1).replace(VALUE, "[redacted]"));
    let all = everything(&rig).await;
    assert!(!all.contains(VALUE) && !all.contains("bob@") && all.contains("ben_1"));
}

#[tokio::test(start_paused = true)]
async fn no_stored_hash_can_be_worked_out_without_the_key() {
    let stored = async |provider: &str, paths: &str, key: &str, body: &str| {
        let rig = redacting(provider, paths);
        rig.world.state().secrets.insert(SecretName::HashKey(provider.into()), Secret::new(key));
        let mut request = rig.unsigned(body.to_owned(), &[("x-github-event", "push"), ("x-github-delivery", "1")]);
        request = rig.sign(provider, request);
        assert_eq!(rig.receive(provider, &request).await, "200 accepted");
        records(&rig).await.remove(0)
    };
    let (payout, plain) = (payout_event("evt_1", VALUE, (0, 0)).to_string(), json!({"email": VALUE}).to_string());
    let mut hashes = Vec::new();
    for key in ["one", "other"] {
        let ordered = stored("cleff", "['data.payout_id']", key, &payout).await.event;
        let (signed, fingerprints) =
            (stored("github", "['email']", key, &plain).await.signed.unwrap(), ordered.redacted.unwrap());
        let id = stored("cleversearch", "['email']", key, &plain).await.event.id;
        hashes.push([
            ordered.order.of_source().unwrap().entity.clone(),
            fingerprints.content.digest(),
            signed.identity,
            signed.bytes.unwrap(),
            id,
        ]);
    }
    assert!(hashes[0].iter().zip(&hashes[1]).all(|(one, other)| one != other), "{hashes:?}");
}

#[tokio::test(start_paused = true)]
async fn events_with_no_id_that_differ_only_in_a_redacted_value_are_each_delivered_once() {
    let rig = redacting("cleversearch", "['email']");
    for (email, answer) in [(VALUE, "200 accepted"), ("bob@example.com", "200 accepted"), (VALUE, "200 duplicate")] {
        assert_eq!(rig.post("cleversearch", json!({"email": email}).to_string()).await, answer);
    }
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_retry_is_still_a_duplicate_when_redact_is_added_and_is_never_delivered_twice_when_it_is_removed() {
    let (plain, body) = (Rig::new(""), |id| json!({"id": id, "email": VALUE}).to_string());
    let with_redact = plain.redeploy("[sources.stripe]\nprovider = 'stripe'\nredact = ['email']");
    let without = plain.redeploy("[sources.stripe]\nprovider = 'stripe'");
    for (id, first, second, conflicts) in [("added", &without, &with_redact, 0), ("removed", &with_redact, &without, 1)]
    {
        assert_eq!(
            [first.post("stripe", body(id)).await, second.post("stripe", body(id)).await],
            ["200 accepted", "200 duplicate"]
        );
        assert_eq!(second.inspector.ops.find("stripe", id).await.unwrap().unwrap().conflicts.count, conflicts);
    }
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_redacted_is_refused_and_not_stored() {
    let rig = redacting("cleversearch", "['email']");
    assert_eq!(rig.post("cleversearch", format!("<email>{VALUE}</email>")).await, "422 contract_violation");
    let keyless = redacting("cleversearch", "['email']");
    keyless.world.state().secrets.insert(SecretName::HashKey("cleversearch".into()), Secret::new(""));
    assert_eq!(keyless.post("cleversearch", json!({"email": VALUE}).to_string()).await, "503 secret_unavailable");
    assert_eq!((rig.stored_ids().await.len(), keyless.stored_ids().await.len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_schemas_refusal_names_no_key_inside_a_redacted_value() {
    let (rig, schema) =
        (Rig::new(""), json!({"properties": {"people": {"additionalProperties": {"type": "integer"}}}}));
    rig.world.state().files.insert("schema.json".into(), schema.to_string());
    let rig = rig.redeploy("[sources.stripe]\nprovider = 'stripe'\nredact = ['people']\nschema = 'schema.json'");
    let answer =
        rig.answer("stripe", &rig.request("stripe", json!({"id": "1", "people": {VALUE: "x"}}).to_string())).await;
    assert!(answer.body().contains(r#"at \"/people\""#), "{}", answer.body());
}

#[tokio::test(start_paused = true)]
async fn a_stored_query_loses_the_value_too() {
    let rig = redacting("twilio", "['Email']");
    let mut request =
        rig.unsigned("MessageSid=SM1".to_owned(), &[("content-type", "application/x-www-form-urlencoded")]);
    request.query = "Email=ann&Shop=1".into();
    let request = rig.sign("twilio", request);
    for answer in ["200 accepted", "200 duplicate"] {
        assert_eq!(rig.receive("twilio", &request).await, answer);
    }
    let [record] = &records(&rig).await[..] else { panic!("the retry is a conflict") };
    assert_eq!(record.event.query.as_deref(), Some("Email=%5Bredacted%5D&Shop=1"));
}
