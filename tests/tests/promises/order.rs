//! Never backwards, and a stuck event holds up no other.

use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue;
use landfall_core::EventKey;
use landfall_core::delivery::State;
use landfall_gateway::ops::Replay;
use landfall_providers::{Secret, catalog};
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Fault, Service};
use landfall_tests::sender::{SECRET, payout_event};
use landfall_tests::{HOUR, MINUTE, SECOND};
use serde_json::json;

use crate::rig::{Rig, http};

async fn deliver(rig: &Rig, id: &str, payout: &str, position: (u8, u8)) {
    rig.accept_json(payout_event(id, payout, position)).await;
    rig.process_for(SECOND).await;
}

#[tokio::test(start_paused = true)]
async fn an_older_event_is_marked_or_skipped_and_an_equal_one_is_neither() {
    let rig = Rig::new(&(http("marks", "") + &http("skips", "stale = 'skip'")));
    deliver(&rig, "first", "po_1", (5, 10)).await;
    deliver(&rig, "earlier", "po_1", (4, 99)).await;
    deliver(&rig, "lower", "po_1", (5, 9)).await;
    deliver(&rig, "equal", "po_1", (5, 10)).await;
    deliver(&rig, "other", "po_2", (0, 0)).await;
    assert_eq!(rig.sent_to("marks"), ["first", "earlier*", "lower*", "equal", "other"]);
    assert_eq!(rig.sent_to("skips"), ["first", "equal", "other"]);
    assert_eq!(rig.delivery("lower", "skips").await.state, State::Superseded);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_timed_out_counts_as_sent() {
    let rig = Rig::new(&http("app", "retry = []\ntimeout = '100ms'"));
    rig.world.on_send(|sent| Reaction::status(200).after(HOUR * u32::from(sent.event_id == "new")));
    deliver(&rig, "new", "po_1", (2, 0)).await;
    deliver(&rig, "old", "po_1", (1, 0)).await;
    assert_eq!(rig.state("new").await, State::Failed);
    assert_eq!(rig.sent_to("app"), ["new", "old*"]);
}

#[tokio::test(start_paused = true)]
async fn one_that_waits_for_a_retry_blocks_nothing_and_comes_back_stale() {
    let rig = Rig::new(&http("app", "retry = ['5m']"));
    let mut reactions = [Reaction::status(500)].into_iter();
    rig.world.on_send(move |_| reactions.next().unwrap_or(Reaction::status(200)));
    deliver(&rig, "old", "po_1", (1, 0)).await;
    deliver(&rig, "new", "po_1", (2, 0)).await;
    assert_eq!(rig.state("new").await, State::Delivered);
    rig.process_for(10 * MINUTE).await;

    let force = Replay { force: true, ..Replay::default() };
    rig.gateway.replay(rig.record("old").await, &force).await.unwrap();
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("app"), ["old", "new", "old*", "old*"]);
}

#[tokio::test(start_paused = true)]
async fn deliveries_for_one_entity_never_overlap() {
    let rig = Rig::new(&http("app", ""));
    rig.world.on_send(|_| Reaction::status(200).after(SECOND / 2));
    for number in 0..25 {
        rig.accept_json(payout_event(&format!("evt_{number}"), "po_1", (number, 0))).await;
    }
    rig.process_for(10 * MINUTE).await;
    let sent = rig.sent();
    assert_eq!((sent.len(), sent.iter().map(|sent| sent.alongside.len()).max()), (25, Some(0)));
}

#[tokio::test(start_paused = true)]
async fn any_source_can_have_an_order_and_times_compare_as_instants() {
    let rig = Rig::new(&format!("order = {{ entity = 'results.0.id', by = ['createdAt'] }}\n{}", http("app", "")));
    let times = ["2026-05-01T12:00:00Z", "2026-05-01T13:00:00+02:00", "2026-05-01T12:00:00.5Z"];
    for (id, time) in ["a", "b", "c"].into_iter().zip(times) {
        let mut request = rig.request("properly", json!({"createdAt": time, "results": [{"id": 7}]}).to_string());
        request.headers.clear();
        catalog::find("properly").unwrap().sign(&[Secret::new(SECRET)], id, &mut request).unwrap();
        rig.receive("properly", &request).await;
        rig.process_for(SECOND).await;
    }
    assert_eq!(rig.sent_to("app"), ["a", "b*", "c"]);
}

/// Sends five payouts' events in order, `gap` apart, while the stack runs for `span`.
async fn send_in_order(rig: &Rig, gap: Duration, span: Duration) {
    let send = async {
        for (step, payout) in (0..6).flat_map(|step| (0..5).map(move |payout| (step, payout))) {
            rig.accept_json(payout_event(&format!("{payout}.{step}"), &format!("po_{payout}"), (step, 0))).await;
            tokio::time::sleep(gap).await;
        }
    };
    tokio::join!(send, rig.process_for(span));
}

fn assert_all_sent_in_order(rig: &Rig, case: &str) {
    for payout in 0..5 {
        let mut sent = rig.sent_to("app");
        sent.retain(|id| id.starts_with(&format!("{payout}.")));
        assert_eq!(sent, (0..6).map(|step| format!("{payout}.{step}")).collect::<Vec<_>>(), "{case}");
    }
}

const LIMITS: [&str; 4] = ["", "rate = '30/m'", "max_in_flight = 2", "rate = '2/s'\nmax_in_flight = 1"];

#[tokio::test(start_paused = true)]
async fn events_that_came_in_order_stay_in_order_behind_a_slow_or_limited_destination() {
    for (limit, (gap, answer)) in
        LIMITS.into_iter().flat_map(|limit| [(0, 600), (10, 1200), (300, 3000)].map(|pace| (limit, pace)))
    {
        let rig = Rig::new(&http("app", limit));
        rig.world.on_send(move |_| Reaction::status(200).after(Duration::from_millis(answer)));
        send_in_order(&rig, Duration::from_millis(gap), HOUR).await;
        assert_all_sent_in_order(&rig, &format!("{limit:?}, {gap} ms apart, answered in {answer} ms"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_resume_releases_each_entitys_events_oldest_first() {
    for limit in LIMITS {
        let rig = Rig::new(&http("app", &format!("stale = 'skip'\n{limit}")));
        rig.gateway.ops.pause("app").await.unwrap();
        send_in_order(&rig, SECOND, MINUTE).await;
        assert_eq!(rig.gateway.ops.resume("app").await.unwrap().released, 30);
        rig.process_for(HOUR).await;
        assert_all_sent_in_order(&rig, limit);
    }
}

#[tokio::test(start_paused = true)]
async fn the_order_queue_moves_on_when_the_first_fails_and_when_a_call_is_lost() {
    let rig = Rig::new(&http("app", "retry = ['5h']"));
    rig.world.on_send(|sent| Reaction::status(if sent.event_id == "a" { 500 } else { 200 }).after(SECOND));
    for (step, id) in (0..).zip(["a", "b", "c"]) {
        rig.accept_json(payout_event(id, "po_1", (step, 0))).await;
    }
    rig.fail(1, Fault::Refused, |call| call.service == Service::Queue);
    rig.process_for(30 * SECOND).await;
    assert_eq!(rig.sent_to("app"), ["a"]);
    rig.run_for(2 * MINUTE).await;
    assert_eq!(rig.sent_to("app"), ["a", "b", "c"]);
}

/// Kills the processor that takes the queue's messages in the middle of an attempt, and lets its lease run out.
async fn crash(rig: &Rig) {
    let processor = rig.redeploy(&http("app", "")).dispatcher();
    while tokio::time::timeout(SECOND, processor.process(&rig.world.next_batch().await)).await.is_ok() {}
    tokio::time::sleep(MINUTE).await;
}

#[tokio::test(start_paused = true)]
async fn an_event_cut_off_by_a_crash_keeps_its_place_but_only_once() {
    for (crashes, expected) in [(1, &["old", "old", "new"][..]), (2, &["old", "old", "new", "old*"])] {
        let rig = Rig::new(&http("app", ""));
        rig.world.on_send(|_| Reaction::status(200).after(3 * SECOND / 2));
        rig.accept_json(payout_event("old", "po_1", (1, 0))).await;
        for _ in 0..crashes {
            rig.gateway.sweeper.sweep().await;
            crash(&rig).await;
        }
        rig.accept_json(payout_event("new", "po_1", (2, 0))).await;
        rig.run_for(5 * MINUTE).await;
        assert_eq!(rig.sent_to("app"), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn nobody_waits_for_an_event_that_was_deleted_by_hand() {
    let rig = Rig::new(&http("app", ""));
    rig.gateway.ops.pause("app").await.unwrap();
    deliver(&rig, "old", "po_1", (1, 0)).await;
    let (store, text) = (&rig.inspector.store, |text: &str| AttributeValue::S(text.into()));
    let delete = store.client().delete_item().table_name(store.table()).key("sk", text("-"));
    delete.key("pk", text(EventKey::new("cleff", "old").as_str())).send().await.unwrap();
    rig.gateway.ops.resume("app").await.unwrap();
    deliver(&rig, "new", "po_1", (2, 0)).await;
    assert_eq!(rig.sent_to("app"), ["new"]);
}
