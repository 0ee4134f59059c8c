//! Never backwards, and a stuck event holds up no other.

use landfall_gateway::Clock;
use landfall_gateway::operations::Replay;
use landfall_gateway::record::State;
use landfall_providers::{Secret, catalog};
use landfall_tests::destinations::Reaction;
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
        let scheme = &catalog::find("properly").unwrap().scheme;
        request.headers = scheme.sign(&[Secret::new(SECRET)], id, rig.world.now().timestamp(), &request.body).unwrap();
        rig.receive("properly", &request).await;
        rig.process_for(SECOND).await;
    }
    assert_eq!(rig.sent_to("app"), ["a", "b*", "c"]);
}
