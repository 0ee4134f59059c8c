//! A new event's first attempts have one small lease, so that its body is written twice and not three times.

use futures_util::future::join_all;
use landfall_core::delivery::State;
use landfall_tests::attempts::Reaction;
use landfall_tests::sender::usual_event;
use landfall_tests::{MINUTE, SECOND};
use tokio::time::timeout;

use crate::rig::{Rig, http};

fn writes_of_the_body(rig: &Rig) -> usize {
    rig.count_calls(|call| call.operation == "PutItem" && call.request.contains(r#""body":"#))
}

#[tokio::test(start_paused = true)]
async fn copies_of_a_message_at_several_processors_make_one_attempt_and_one_more_write_of_the_body() {
    let rig = Rig::new(&http("app", ""));
    rig.world.on_send(|_| Reaction::status(200).after(SECOND / 10));
    rig.accept_json(usual_event("evt_1")).await;
    let (batch, processors) = (rig.world.next_batch().await, [(); 3].map(|()| rig.dispatcher()));
    join_all(processors.iter().map(|processor| processor.process(&batch))).await;
    rig.run_for(10 * MINUTE).await;
    let delivery = rig.delivery("evt_1", "app").await;
    assert_eq!((delivery.state, delivery.attempts.len(), rig.sent().len()), (State::Delivered, 1, 1));
    assert_eq!(writes_of_the_body(&rig), 2);
}

#[tokio::test(start_paused = true)]
async fn a_first_attempt_whose_worker_dies_is_on_record_and_is_made_again_once_its_lease_has_ended() {
    let rig = Rig::new(&http("app", "retry = []"));
    rig.world.on_send(|_| Reaction::status(200).after(SECOND));
    rig.accept_json(usual_event("evt_1")).await;
    let batch = rig.world.next_batch().await;
    assert!(timeout(SECOND / 2, rig.dispatcher().process(&batch)).await.is_err());
    rig.dispatcher().process(&batch).await;
    rig.process_for(44 * SECOND).await;
    assert_eq!(rig.sent().len(), 1);

    // With no sweeper.
    rig.process_for(10 * SECOND).await;
    let delivery = rig.delivery("evt_1", "app").await;
    assert_eq!((delivery.state, delivery.interruptions, rig.sent().len()), (State::Delivered, 1, 2));
    assert!(delivery.attempts[0].outcome.error.as_ref().is_some_and(|error| error.starts_with("interrupted")));
}

#[tokio::test(start_paused = true)]
async fn a_first_attempt_that_takes_long_shows_in_its_record() {
    let rig = Rig::new(&http("app", ""));
    rig.world.on_send(|_| Reaction::status(200).after(10 * SECOND));
    rig.accept_json(usual_event("evt_1")).await;
    rig.process_for(3 * SECOND).await;
    assert!(rig.delivery("evt_1", "app").await.lease.is_some());
    rig.process_for(MINUTE).await;
    assert_eq!((rig.state("evt_1").await, rig.sent().len()), (State::Delivered, 1));
}
