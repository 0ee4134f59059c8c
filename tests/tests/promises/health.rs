//! Destinations that are stopped, paused or removed keep their events.

use landfall_gateway::Condition;
use landfall_gateway::record::State;
use landfall_tests::destinations::Reaction;
use landfall_tests::faults::Fault;
use landfall_tests::{MINUTE, SECOND};

use crate::rig::{Rig, http};

async fn condition(rig: &Rig) -> Condition {
    rig.inspector.health("app").await.unwrap().condition
}

async fn deliver(rig: &Rig, id: &str, status: u16) {
    rig.world.on_send(move |_| Reaction::status(status));
    rig.accept(id).await;
    rig.process_for(2 * SECOND).await;
}

async fn test(rig: &Rig, status: u16) {
    rig.world.on_send(move |_| Reaction::status(status));
    rig.gateway.announce(&rig.gateway.probe("app").await.unwrap()).await;
    rig.process_for(2 * SECOND).await;
}

#[tokio::test(start_paused = true)]
async fn a_410_holds_its_own_event_and_later_ones_at_no_cost_until_a_resume() {
    let rig = Rig::new(&http("app", "retry = []"));
    deliver(&rig, "first", 410).await;
    deliver(&rig, "second", 200).await;
    assert_eq!(condition(&rig).await, Condition::NeedsAttention);
    assert_eq!([rig.state("first").await, rig.state("second").await], [State::Pending; 2]);

    rig.world.state().calls.clear();
    rig.run_for(5 * MINUTE).await;
    assert_eq!(rig.count_calls(|call| call.request.contains("event#")), 0);
    assert_eq!(rig.sent_to("app"), ["first"]);

    assert_eq!(rig.gateway.resume("app").await.unwrap(), 2);
    rig.process_for(SECOND).await;
    assert_eq!([rig.state("first").await, rig.state("second").await], [State::Delivered; 2]);
}

#[tokio::test(start_paused = true)]
async fn ten_failures_in_a_row_stop_it_and_tests_count_neither_way() {
    let rig = Rig::new(&http("app", "retry = []"));
    for number in 0..19 {
        deliver(&rig, &format!("evt_{number}"), if number == 9 { 200 } else { 500 }).await;
    }
    for status in [500, 410, 200] {
        test(&rig, status).await;
    }
    assert_eq!((condition(&rig).await, rig.sent().len()), (Condition::Active, 22));
    deliver(&rig, "tenth", 500).await;
    test(&rig, 200).await;
    assert_eq!((condition(&rig).await, rig.sent().len()), (Condition::NeedsAttention, 24));
}

#[tokio::test(start_paused = true)]
async fn successes_do_not_write_health() {
    let rig = Rig::new(&http("app", ""));
    deliver(&rig, "evt_1", 200).await;
    assert_eq!(rig.state("evt_1").await, State::Delivered);
    assert_eq!(rig.count_calls(|call| call.request.contains("health#") && call.operation != "GetItem"), 0);
}

#[tokio::test(start_paused = true)]
async fn the_sweeper_finishes_a_resume_that_was_cut_short() {
    let rig = Rig::new(&http("app", ""));
    rig.gateway.pause("app").await.unwrap();
    for number in 0..12 {
        deliver(&rig, &format!("evt_{number}"), 200).await;
    }
    assert_eq!((rig.inspector.count_held("app").await.unwrap(), rig.sent().len()), (12, 0));
    rig.fail(usize::MAX, Fault::Refused, |call| call.operation == "TransactWriteItems");
    assert!(rig.gateway.resume("app").await.is_err());
    rig.world.heal();
    rig.run_for(2 * MINUTE).await;
    assert_eq!((rig.inspector.count_held("app").await.unwrap(), rig.sent().len()), (0, 12));
}

#[tokio::test(start_paused = true)]
async fn work_for_a_removed_destination_is_held_reported_and_sent_when_it_returns() {
    let rig = Rig::new(&http("app", ""));
    deliver(&rig, "evt_1", 500).await;
    rig.world.on_send(|_| Reaction::status(200));
    let without = rig.redeploy("");
    without.process_for(MINUTE).await;
    assert_eq!(without.gateway.sweep().await.removed, ["app"]);
    assert_eq!(rig.state("evt_1").await, State::Pending);
    rig.run_for(2 * MINUTE).await;
    assert_eq!(rig.state("evt_1").await, State::Delivered);
}
