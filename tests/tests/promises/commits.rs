//! `commit = true`: an answer's writes commit with the delivery, or nothing does.

use landfall_core::delivery::State;
use landfall_gateway::ops::Replay;
use landfall_tests::attempts::Reaction;
use landfall_tests::{MINUTE, SECOND, books};
use serde_json::{Value, json};

use crate::rig::{Rig, http};

const FUNCTION: &str = "[destinations.books]\ntype = 'lambda'\nfunction = 'books'\ncommit = true\n";

fn both(more: &str) -> [Rig; 2] {
    [http("books", "commit = true"), FUNCTION.into()].map(|config| Rig::new(&(config + more)))
}

fn key(pk: &str) -> Value {
    json!({"pk": {"S": pk}, "sk": {"S": "-"}})
}

async fn items(rig: &Rig, pk: &str) -> Value {
    let mut items = Vec::new();
    let keep = |item| {
        items.push(item);
        Ok(())
    };
    rig.inspector.store.read_partition(pk, keep).await.unwrap();
    json!(items)
}

/// Has the destination answer one event so, and gives the attempt's error.
async fn answered(rig: &Rig, id: &str, reaction: Reaction) -> Option<String> {
    rig.world.on_send(move |_| reaction.clone());
    rig.accept(id).await;
    rig.process_for(MINUTE).await;
    let delivery = rig.delivery(id, "books").await;
    let error = delivery.attempts[0].outcome.error.clone();
    assert_eq!(delivery.state == State::Delivered, error.is_none());
    error
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_write_and_of_value_commits() {
    let mut item = key("app#a");
    let values = json!({
        "n": {"N": "12345678901234567890.1"}, "b": {"B": "AP8="}, "t": {"BOOL": true}, "z": {"NULL": true},
        "m": {"M": {"expires": {"L": [{"S": ""}]}}}, "ss": {"SS": ["a"]}, "ns": {"NS": ["1"]}, "bs": {"BS": ["AA=="]},
    });
    item.as_object_mut().unwrap().extend(values.as_object().unwrap().clone());
    let update = json!({
        "Key": key("app#b"), "UpdateExpression": "ADD #expires :shard",
        "ExpressionAttributeNames": {"#expires": "total"}, "ExpressionAttributeValues": {":shard": {"N": "2"}},
    });
    let first = json!({"writes": [{"Put": {"Item": item}}, {"Put": {"Item": key("app#c")}}]});
    let check = json!({"Key": key("app#a"), "ConditionExpression": "attribute_exists(n)"});
    let second = json!({"writes": [{"ConditionCheck": check}, {"Update": update}, {"Delete": {"Key": key("app#c")}}]});
    for rig in both("retry = []") {
        for (id, answer) in [("evt_1", &first), ("evt_2", &second)] {
            assert_eq!(answered(&rig, id, Reaction::status(200).body(answer)).await, None);
        }
        assert_eq!((items(&rig, "app#a").await, items(&rig, "app#c").await), (json!([item]), json!([])));
        assert_eq!(items(&rig, "app#b").await[0]["total"], json!({"N": "2"}));
        for (index, empty) in ["", " \r\n", "null", "{}", r#"{"writes": []}"#].into_iter().enumerate() {
            assert_eq!(answered(&rig, &format!("empty_{index}"), Reaction::status(200).body(empty)).await, None);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn anything_else_is_a_failed_attempt_and_nothing_is_written() {
    let good = json!({"Put": {"Item": key("app#good")}});
    let after_good = |write: Value| json!({"writes": [good, write]}).to_string();
    let update = |expression| json!({"Update": {"Key": key("app#a"), "UpdateExpression": expression, "ExpressionAttributeNames": {"#e": "expires"}}});
    let cases = [
        ("OK".into(), "must be empty or"),
        (json!([[good]]).to_string(), "must be empty or"),
        (json!({"write": [good]}).to_string(), "unknown field `write`"),
        (json!({"writes": vec![&good; 99]}).to_string(), "98 fit"),
        (after_good(json!({"Put": {"Item": key("health#books")}})), "write 2: in Landfall's table, pk must"),
        (after_good(json!({"Delete": {"Key": {"pk": {"N": "1"}}}})), "pk must"),
        (after_good(json!({"Delete": {"TableName": "landfall", "Key": key("event#cleff#1")}})), "pk must"),
        (after_good(json!({"Put": {"TableName": "other", "Item": key("app#a")}})), "not in the destination's tables"),
        (
            after_good(json!({"Put": {"Item": {"pk": {"S": "app#a"}, "sk": {"S": "-"}, "shard": {"N": "1"}}}})),
            "shard is Landfall's",
        ),
        (after_good(update("SET a=:a,#e=:b")), "expires is Landfall's"),
        (after_good(json!({"Put": {"Item": {"pk": "app#a"}}})), "malformed"),
        (after_good(json!({"Put": {"Item": key("app#a"), "ConditionExpresion": "a"}})), "unknown field"),
        (after_good(json!({"Put": {"Item": key("app#a")}, "Delete": {"Key": key("app#b")}})), "exactly one of"),
        (after_good(json!({"Put": {"Key": key("app#a")}})), "Put takes Item"),
        (
            after_good(json!({"ConditionCheck": {"Key": key("app#a"), "ConditionExpression": "attribute_exists(pk)"}})),
            "refused write 2",
        ),
        (after_good(json!({"Put": {"TableName": "absent", "Item": key("a")}})), "DynamoDB refused"),
    ];
    for rig in both("retry = []\ntables = ['landfall', 'absent']") {
        for (index, (answer, said)) in cases.iter().enumerate() {
            let error = answered(&rig, &format!("evt_{index}"), Reaction::status(200).body(answer)).await.unwrap();
            assert!(error.contains(said), "{answer}: {error}");
            rig.gateway.ops.resume("books").await.unwrap();
        }
        let whole = Reaction::status(200).body(json!({"writes": [good]}));
        for (id, reaction) in [
            ("cut", Reaction { is_cut_off: true, ..whole.clone() }),
            ("late", Reaction { body_delay: 20 * SECOND, ..whole.clone() }),
            ("refused", Reaction { status: Some(500), ..whole.clone() }),
        ] {
            assert!(answered(&rig, id, reaction).await.is_some(), "{id}");
        }
        assert_eq!(items(&rig, "app#good").await, json!([]));
    }
}

#[tokio::test(start_paused = true)]
async fn without_commit_an_answers_writes_are_only_text() {
    let rig = Rig::new(&http("books", ""));
    let answer = json!({"writes": [{"Put": {"Item": key("app#a")}}]});
    assert_eq!(
        (answered(&rig, "evt_1", Reaction::status(200).body(answer)).await, items(&rig, "app#a").await),
        (None, json!([]))
    );
}

#[tokio::test(start_paused = true)]
async fn a_function_error_inside_a_200_is_a_failed_attempt() {
    let error = json!({"errorType": "KeyError", "errorMessage": "'amount'"});
    let reaction = Reaction::status(200).header("x-amz-function-error", "Unhandled").body(error);
    let rig = Rig::new(&format!("{}retry = []", FUNCTION.replace("true", "false")));
    assert_eq!(answered(&rig, "evt_1", reaction).await.unwrap(), "the function failed: KeyError: 'amount'");
}

#[tokio::test(start_paused = true)]
async fn a_forced_replay_commits_again_only_if_it_names_the_destination() {
    for rig in both("") {
        rig.world.on_send(|sent| Reaction::status(200).body(books::answer(sent)));
        rig.accept("evt_1").await;
        rig.process_for(SECOND).await;
        for (destination, count) in [(None, 1), (Some(books::NAME.into()), 2)] {
            rig.gateway
                .replay(rig.record("evt_1").await, &Replay { force: true, destination, ..Replay::default() })
                .await
                .unwrap();
            rig.process_for(SECOND).await;
            assert_eq!(books::read(&rig.inspector).await.0, count);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_writes_for_a_destinations_test_are_not_committed() {
    for rig in both("") {
        rig.world.on_send(|_| Reaction::status(200).body(json!({"writes": [{"Put": {"Item": key("app#a")}}]})));
        rig.gateway.queue.send(&rig.gateway.ops.probe("books").await.unwrap()).await.unwrap();
        rig.process_for(SECOND).await;
        assert_eq!((rig.sent().len(), items(&rig, "app#a").await), (1, json!([])));
    }
}
