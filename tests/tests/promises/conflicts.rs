//! A request with a known id is a duplicate, another event, or a conflict that is kept.

use futures_util::future::join_all;
use landfall_core::Time;
use landfall_core::metric::Metric;
use landfall_core::record::Record;
use landfall_tests::faults::{Call, Fault, Service};
use landfall_tests::sender::noise;
use landfall_tests::{DAY, HOUR, MINUTE, SECOND};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::rig::{NO_SPILL, Rig, http};

fn transfer(state: &str) -> String {
    json!({"id": "evt_1", "type": "transfer", "state": state}).to_string()
}

fn alarms(rig: &Rig) -> usize {
    rig.world.state().readings().iter().filter(|(metric, _)| *metric == Metric::Conflicts).count()
}

fn bodies(rig: &Rig) -> Vec<String> {
    let mut bodies: Vec<_> = rig.sent().iter().map(|sent| String::from_utf8(sent.body.to_vec()).unwrap()).collect();
    bodies.sort();
    bodies
}

async fn waiting(rig: &Rig) -> Vec<Record> {
    rig.inspector.ops.waiting_conflicts(None, Time::EPOCH, 100).await.unwrap()
}

async fn promote(rig: &Rig) -> usize {
    let started = rig.gateway.ops.promote(rig.record("evt_1").await).await.unwrap();
    rig.process_for(SECOND).await;
    started.len()
}

#[tokio::test(start_paused = true)]
async fn a_retry_costs_one_put_and_is_no_conflict_though_the_provider_changes_its_time() {
    let rig = Rig::new(&http("app", ""));
    let event = |at: &str| json!({"id": "evt_1", "created_at": at}).to_string();
    assert_eq!(rig.post("cleff", event("10:00")).await, "200 accepted");
    for retry in [event("10:00"), event("10:05"), r#"{ "id": "evt_1", "created_at": "10:09" }"#.into()] {
        assert_eq!(rig.post("cleff", retry).await, "200 duplicate");
    }
    assert_eq!(rig.count_calls(|call| call.service == Service::Table), 4);
    assert_eq!((rig.record("evt_1").await.conflicts.count, alarms(&rig)), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_conflict_is_kept_counted_once_and_delivered_once_when_it_is_promoted() {
    let rig = Rig::new(&http("app", ""));
    rig.post("cleff", transfer("settled")).await;
    for _ in 0..2 {
        assert_eq!(rig.post("cleff", transfer("reversed")).await, "200 duplicate");
    }
    rig.run_for(5 * MINUTE).await;
    assert_eq!(bodies(&rig), [transfer("settled")]);
    assert_eq!(rig.stored_ids().await, ["evt_1"]);
    assert_eq!((rig.record("evt_1").await.conflicts.count, waiting(&rig).await.len(), alarms(&rig)), (1, 1, 1));

    assert_eq!([promote(&rig).await, promote(&rig).await], [1, 0]);
    assert_eq!(rig.post("cleff", transfer("reversed")).await, "200 duplicate");
    rig.run_for(5 * MINUTE).await;
    assert_eq!(bodies(&rig), [transfer("reversed"), transfer("settled")]);
    assert_ne!(rig.sent()[0].webhook_id, rig.sent()[1].webhook_id);
    assert_eq!(rig.stored_ids().await.len(), 2);
    assert_eq!((rig.record("evt_1").await.conflicts.count, waiting(&rig).await.len(), alarms(&rig)), (1, 0, 1));
}

#[tokio::test(start_paused = true)]
async fn of_racing_conflicts_five_are_kept_and_all_are_counted_and_promoting_makes_room() {
    let rig = Rig::new(&http("app", ""));
    rig.post("cleff", transfer("first")).await;
    let answers = join_all((0..8).map(|number| rig.post("cleff", transfer(&number.to_string())))).await;
    assert_eq!(answers, ["200 duplicate"; 8]);
    let conflicts = rig.record("evt_1").await.conflicts;
    assert_eq!((conflicts.count, conflicts.dropped(), waiting(&rig).await.len(), alarms(&rig)), (8, 3, 5, 8));

    // One may be promoted alone.
    assert_eq!(rig.gateway.ops.promote(waiting(&rig).await.remove(0)).await.unwrap().len(), 1);
    rig.post("cleff", transfer("later")).await;
    assert_eq!(promote(&rig).await, 5);
    assert_eq!(rig.sent().len(), 7);
    assert!(bodies(&rig).contains(&transfer("later")));
}

#[tokio::test(start_paused = true)]
async fn a_conflict_is_answered_only_once_it_is_durable_whichever_write_fails() {
    let counts: fn(&Call) -> bool = |call| call.request.contains("rev = ");
    let parks: fn(&Call) -> bool = |call| call.request.contains("withheld");
    for (picks, fault) in
        [counts, parks].into_iter().flat_map(|picks| [(picks, Fault::Refused), (picks, Fault::ReplyLost)])
    {
        let rig = Rig::new(&http("app", NO_SPILL));
        rig.post("cleff", transfer("settled")).await;
        rig.fail(usize::MAX, fault, picks);
        assert_eq!(rig.post("cleff", transfer("reversed")).await, "503 store_unavailable");
        rig.world.heal();
        assert_eq!(rig.post("cleff", transfer("reversed")).await, "200 duplicate");
        assert_eq!((rig.record("evt_1").await.conflicts.count, promote(&rig).await), (1, 1), "{fault:?}");
        assert!(alarms(&rig) > 0, "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn large_bodies_are_compared_and_a_conflict_keeps_its_body_and_its_event_for_its_own_retention() {
    let rig = Rig::new(&http("app", ""));
    let large =
        |at: u8, state: &str| json!({"id": "evt_1", "created_at": at, "state": state, "memo": noise(8000)}).to_string();
    let reads = || rig.count_calls(|call| call.operation == "GetObject");
    for _ in 0..2 {
        rig.post("cleff", large(1, "settled")).await;
    }
    assert_eq!(reads(), 0);
    rig.post("cleff", large(2, "settled")).await;
    assert_eq!((reads(), alarms(&rig)), (1, 0));
    rig.process_for(SECOND).await;

    sleep(80 * DAY).await;
    rig.post("cleff", large(3, "reversed")).await;
    sleep(80 * DAY).await;
    assert!(rig.gateway.sweeper.sweep().await.errors.is_empty());
    assert_eq!(promote(&rig).await, 1);
    assert_eq!(rig.sent()[1].body, large(3, "reversed"));

    for wait in [80 * DAY, DAY] {
        sleep(wait).await;
        rig.gateway.sweeper.sweep().await;
    }
    assert!(rig.world.state().objects.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_request_whose_first_body_is_lost_is_kept() {
    for reported_as in [std::io::ErrorKind::NotFound, std::io::ErrorKind::PermissionDenied] {
        let rig = Rig::new(&http("app", ""));
        let large = |at: u8| json!({"id": "evt_1", "created_at": at, "memo": noise(8000)}).to_string();
        rig.post("cleff", large(1)).await;
        rig.world.state().objects.clear();
        rig.world.state().missing_object = reported_as;
        assert_eq!(rig.post("cleff", large(2)).await, "200 duplicate");
        assert_eq!(waiting(&rig).await.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn another_type_under_an_id_in_a_header_is_a_conflict_and_with_no_id_another_event() {
    for (id, answer, conflicts) in [("id = 'header:X-Id'", "200 duplicate", 1), ("", "200 accepted", 0)] {
        let source = "[sources.acme]\nprovider = 'custom'\ntype = 'header:X-Event'\n\
                      signature = { algorithm = 'token', header = 'X-Token' }";
        let rig = Rig::new(&format!("{source}\n{id}"));
        let send = async |kind, query: &str| {
            let headers = [("x-token", landfall_tests::sender::SECRET), ("x-id", "7"), ("x-event", kind)];
            let mut request = rig.unsigned(r#"{"user":7}"#, &headers);
            request.query = query.into();
            rig.receive("acme", &request).await
        };
        assert_eq!(send("user.suspended", "job=1").await, "200 accepted");
        assert_eq!([send("user.deleted", "job=1").await, send("user.suspended", "job=2").await], [answer; 2]);
        assert_eq!([send("user.deleted", "job=1").await, send("user.suspended", "job=2").await], ["200 duplicate"; 2]);
        assert_eq!(waiting(&rig).await.len(), 2 * conflicts);
    }
}

#[tokio::test(start_paused = true)]
async fn events_that_share_a_delivery_id_each_go_out_once_even_as_the_first_expires() {
    let rig = Rig::serving("github", &format!("retention = '4d'\n{}", http("app", "")));
    let send = async |installation: u8| {
        let body = json!({"installation": {"id": installation}}).to_string();
        let request = rig.sign("github", rig.unsigned(body, &[("x-github-event", "push"), ("x-github-delivery", "d")]));
        let answer: Value = serde_json::from_str(rig.answer("github", &request).await.body()).unwrap();
        rig.process_for(SECOND).await;
        (answer["status"].as_str().unwrap().to_owned(), answer["id"].as_str().unwrap().to_owned())
    };
    assert_eq!(send(1).await, ("accepted".into(), "d".into()));
    sleep(4 * DAY - HOUR).await;
    let (status, id) = send(2).await;
    assert!(status == "accepted" && id.starts_with("d~"), "{status} {id}");
    sleep(2 * DAY).await;
    assert_eq!(send(2).await, ("duplicate".into(), id.clone()));
    assert_eq!(rig.sent_to("app"), ["d", &id]);
    assert_eq!(alarms(&rig), 0);
}

#[tokio::test(start_paused = true)]
async fn adyen_items_that_differ_in_an_account_or_an_amount_are_events_and_a_later_date_is_a_retry() {
    let rig = Rig::serving("adyen", &http("app", ""));
    for (account, amount, day) in
        [("North", 1000, 1), ("South", 1000, 1), ("North", 1000, 2), ("North", 400, 3), ("South", 1000, 4)]
    {
        let item = json!({
            "pspReference": "P1", "eventCode": "CHARGEBACK", "success": "true", "merchantAccountCode": account,
            "amount": {"value": amount, "currency": "EUR"}, "eventDate": day, "additionalData": {"hmacSignature": ""},
        });
        rig.post("adyen", json!({"notificationItems": [{"NotificationRequestItem": item}]}).to_string()).await;
    }
    rig.process_for(SECOND).await;
    assert_eq!((rig.sent().len(), alarms(&rig)), (3, 0));
    assert!(rig.sent().iter().all(|sent| sent.header("landfall-repeats").is_none()));
}
