//! A captured request that is sent again does not pass for a new event.

use landfall_core::delivery::State;
use landfall_core::record::Withheld;
use landfall_tests::faults::{Call, Fault, Service};
use landfall_tests::{DAY, MINUTE, SECOND};
use serde_json::Value;
use tokio::time::sleep;

use crate::rig::{Rig, http};

const QUEUE: &str =
    "[destinations.jobs]\ntype = 'sqs'\nqueue_url = 'https://sqs.us-east-1.amazonaws.com/000000000000/jobs'\n";

async fn github(rig: &Rig, id: &str, kind: &str) -> String {
    let request = rig.unsigned(r#"{"ref":"release"}"#, &[("x-github-delivery", id), ("x-github-event", kind)]);
    rig.receive("github", &rig.sign("github", request)).await
}

fn repeats(rig: &Rig) -> Vec<Option<String>> {
    let to_app = rig.sent().into_iter().filter(|sent| sent.destination == "app");
    to_app.map(|sent| sent.header("landfall-repeats").map(Into::into)).collect()
}

#[tokio::test(start_paused = true)]
async fn later_events_with_the_same_signed_bytes_name_the_first_for_ever_and_no_sender_waits_for_that() {
    let rig = Rig::serving("github", &format!("{}{QUEUE}", http("app", "")));
    for (id, kind, wait) in [("d1", "create", SECOND), ("d2", "delete", 400 * DAY), ("d3", "delete", SECOND)] {
        let before = rig.count_calls(|call| call.service == Service::Table);
        assert_eq!(github(&rig, id, kind).await, "200 accepted");
        assert_eq!(rig.count_calls(|call| call.service == Service::Table), before + 1);
        rig.process_for(SECOND).await;
        sleep(wait).await;
    }
    assert_eq!(repeats(&rig), [None, Some("d1".into()), Some("d1".into())]);
    let envelopes = rig.sent().into_iter().filter(|sent| sent.destination == "jobs");
    let marks: Vec<_> =
        envelopes.map(|sent| serde_json::from_slice::<Value>(&sent.body).unwrap()["repeats"].take()).collect();
    assert_eq!(marks, [Value::Null, "d1".into(), "d1".into()]);
}

#[tokio::test(start_paused = true)]
async fn of_events_that_race_through_failures_exactly_one_is_unmarked() {
    let sights: fn(&Call) -> bool = |call| call.request.contains("signed#");
    let marks: fn(&Call) -> bool = |call| call.request.contains("repeats");
    for (picks, fault) in
        [sights, marks].into_iter().flat_map(|picks| [(picks, Fault::Refused), (picks, Fault::ReplyLost)])
    {
        let rig = Rig::serving("github", &http("app", ""));
        for id in ["d1", "d2", "d3"] {
            github(&rig, id, "create").await;
        }
        rig.fail(7, fault, picks);
        rig.run_for(30 * MINUTE).await;
        let first = rig.sent().into_iter().find(|sent| sent.header("landfall-repeats").is_none()).unwrap().event_id;
        let mut marks = repeats(&rig);
        marks.sort();
        assert_eq!(marks, [None, Some(first.clone()), Some(first)], "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_signed_id_outlives_its_record_and_the_owner_can_still_deliver_what_comes_with_it() {
    let rig = Rig::new(&http("app", ""));
    for attempt in [1, 2] {
        rig.post("cleversearch", format!(r#"{{"id":"e1","attempt":{attempt}}}"#)).await;
        rig.run_for(5 * MINUTE).await;
        sleep(200 * DAY * (2 - attempt)).await;
    }
    let record = rig.inspector.ops.find("cleversearch", "e1").await.unwrap().unwrap();
    assert!(matches!(record.withheld, Some(Withheld::Known { .. })));
    assert_eq!((record.state(), rig.sent().len()), (State::Ignored, 1));

    rig.gateway.ops.promote(record).await.unwrap();
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("app"), ["e1", "e1"]);
}

#[tokio::test(start_paused = true)]
async fn the_very_same_request_is_not_delivered_again_after_the_retention_where_the_id_is_unsigned() {
    let rig = Rig::serving("github", &http("app", ""));
    for _ in 0..2 {
        github(&rig, "d1", "create").await;
        rig.process_for(SECOND).await;
        sleep(200 * DAY).await;
    }
    assert_eq!(rig.sent_to("app"), ["d1"]);
}

#[tokio::test(start_paused = true)]
async fn a_source_that_signs_its_id_and_a_time_pays_nothing() {
    let rig = Rig::new(&http("app", ""));
    rig.accept("evt_1").await;
    rig.process_for(SECOND).await;
    assert_eq!((rig.sent().len(), rig.count_calls(|call| call.request.contains("signed"))), (1, 0));
}
