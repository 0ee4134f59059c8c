//! Destinations that are stopped, paused or removed keep their events.

use landfall_core::delivery::{Lane, State};
use landfall_core::health::HealthState;
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::Fault;
use landfall_tests::sender::payout_event;
use landfall_tests::{MINUTE, SECOND};

use crate::rig::{Rig, http};

async fn condition(rig: &Rig) -> HealthState {
    rig.inspector.ops.health("app").await.unwrap().state
}

async fn deliver(rig: &Rig, id: &str, status: u16) {
    rig.world.on_send(move |_| Reaction::status(status));
    rig.accept(id).await;
    rig.process_for(2 * SECOND).await;
}

async fn test(rig: &Rig, status: u16) {
    rig.world.on_send(move |_| Reaction::status(status));
    rig.gateway.queue.send(&rig.gateway.ops.probe("app").await.unwrap()).await.unwrap();
    rig.process_for(2 * SECOND).await;
}

#[tokio::test(start_paused = true)]
async fn a_410_holds_its_own_event_and_later_ones_at_no_cost_until_a_resume() {
    let rig = Rig::new(&http("app", "retry = []"));
    deliver(&rig, "first", 410).await;
    deliver(&rig, "second", 200).await;
    assert_eq!(condition(&rig).await, HealthState::NeedsAttention);
    assert_eq!([rig.state("first").await, rig.state("second").await], [State::Pending; 2]);

    rig.world.state().calls.clear();
    rig.run_for(5 * MINUTE).await;
    assert_eq!(rig.count_calls(|call| call.request.contains("event#")), 0);
    assert_eq!(rig.sent_to("app"), ["first"]);

    assert_eq!(rig.gateway.ops.resume("app").await.unwrap().released, 2);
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
    assert_eq!((condition(&rig).await, rig.sent().len()), (HealthState::Active, 22));
    deliver(&rig, "tenth", 500).await;
    test(&rig, 200).await;
    assert_eq!((condition(&rig).await, rig.sent().len()), (HealthState::NeedsAttention, 24));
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
    rig.gateway.ops.pause("app").await.unwrap();
    for number in 0..12 {
        deliver(&rig, &format!("evt_{number}"), 200).await;
    }
    assert_eq!((rig.inspector.ops.count_held("app").await.unwrap(), rig.sent().len()), (12, 0));
    rig.fail(usize::MAX, Fault::Refused, |call| call.operation == "TransactWriteItems");
    assert!(rig.gateway.ops.resume("app").await.is_err());
    rig.world.heal();
    rig.run_for(2 * MINUTE).await;
    assert_eq!((rig.inspector.ops.count_held("app").await.unwrap(), rig.sent().len()), (0, 12));
}

#[tokio::test(start_paused = true)]
async fn work_for_a_removed_destination_is_held_reported_and_sent_when_it_returns() {
    let rig = Rig::new(&http("app", ""));
    deliver(&rig, "evt_1", 500).await;
    rig.world.on_send(|_| Reaction::status(200));
    let without = rig.redeploy("");
    without.process_for(MINUTE).await;
    assert_eq!(without.gateway.sweeper.sweep().await.removed, ["app"]);
    assert_eq!(rig.state("evt_1").await, State::Pending);
    rig.run_for(2 * MINUTE).await;
    assert_eq!(rig.state("evt_1").await, State::Delivered);
}

#[tokio::test(start_paused = true)]
async fn giving_up_on_an_event_that_always_draws_a_410_lets_the_rest_through() {
    let rig = Rig::new(&http("app", ""));
    rig.world.on_send(|sent| Reaction::status(if sent.event_id == "old" { 410 } else { 200 }));
    for (step, id) in (0..).zip(["old", "new"]) {
        rig.accept_json(payout_event(id, "po_1", (step, 0))).await;
        rig.process_for(2 * SECOND).await;
    }
    assert_eq!(rig.inspector.ops.health("app").await.unwrap().reason.unwrap(), "it answered 410 Gone to cleff old");
    assert!(rig.gateway.ops.give_up(&mut rig.record("old").await, "app").await.unwrap());
    assert_eq!(rig.inspector.ops.count_held("app").await.unwrap(), 1);
    rig.gateway.ops.resume("app").await.unwrap();
    rig.process_for(SECOND).await;
    assert_eq!([rig.state("old").await, rig.state("new").await], [State::Failed, State::Delivered]);
    assert!(!rig.gateway.ops.give_up(&mut rig.record("new").await, "app").await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_released_backlog_keeps_off_the_queue_of_new_events() {
    let rig = Rig::new(&http("app", ""));
    for number in 0..15 {
        deliver(&rig, &format!("evt_{number}"), 410).await;
    }
    rig.gateway.ops.resume("app").await.unwrap();
    let mut lanes = Vec::new();
    while lanes.len() < 15 {
        lanes.extend(rig.world.next_batch().await.iter().map(|message| message.lane));
    }
    // All but the fronts of the first ten order queues.
    assert_eq!(lanes.iter().filter(|lane| **lane == Lane::Slow).count(), 5);
}

#[tokio::test(start_paused = true)]
async fn giving_up_makes_the_next_of_its_entity_due_even_with_no_message() {
    let rig = Rig::new(&http("app", ""));
    rig.world.on_send(|_| Reaction::status(410).after(SECOND));
    for (step, id) in (0..).zip(["old", "new"]) {
        rig.accept_json(payout_event(id, "po_1", (step, 0))).await;
    }
    rig.process_for(5 * SECOND).await;
    rig.gateway.ops.give_up(&mut rig.record("old").await, "app").await.unwrap();
    assert_eq!(rig.record("new").await.due(), Some(rig.gateway.now()));
}
