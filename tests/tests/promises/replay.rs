//! A replay starts a new retry cycle for the deliveries that it names.

use landfall_core::delivery::State;
use landfall_gateway::ops::Replay;
use landfall_tests::MINUTE;
use landfall_tests::attempts::Reaction;

use crate::rig::{Rig, http};

async fn replay(rig: &Rig, replay: Replay) -> Vec<String> {
    let started = rig.gateway.replay(rig.record("evt_1").await, &replay).await.unwrap();
    rig.process_for(MINUTE).await;
    started
}

#[tokio::test(start_paused = true)]
async fn only_failed_deliveries_start_again_with_a_whole_schedule_and_the_same_id() {
    let rig = Rig::new(&(http("broken", "retry = ['1s']") + &http("well", "")));
    rig.world.on_send(|sent| Reaction::status(if sent.destination == "broken" { 500 } else { 200 }));
    rig.accept("evt_1").await;
    rig.process_for(MINUTE).await;
    assert_eq!(replay(&rig, Replay::default()).await, ["broken"]);
    rig.world.on_send(|_| Reaction::status(200));
    replay(&rig, Replay { new_id: true, ..Replay::default() }).await;

    let sent: Vec<_> = rig.sent().into_iter().filter(|sent| sent.destination == "broken").collect();
    assert_eq!(sent.iter().map(|sent| sent.header("webhook-retry-count").unwrap()).collect::<String>(), "01010");
    let has_first_id: Vec<_> = sent.iter().map(|one| one.webhook_id == sent[0].webhook_id).collect();
    assert_eq!(has_first_id, [true, true, true, true, false]);
    assert_eq!((rig.state("evt_1").await, rig.sent_to("well").len()), (State::Delivered, 1));
}

#[tokio::test(start_paused = true)]
async fn a_destination_added_later_gets_an_old_event_only_by_name_and_force() {
    let rig = Rig::new(&http("old", ""));
    rig.accept("evt_1").await;
    rig.process_for(MINUTE).await;
    let rig = rig.redeploy(&(http("old", "") + &http("new", "")));
    let to_new = Replay { destination: Some("new".into()), ..Replay::default() };
    assert_eq!(replay(&rig, to_new.clone()).await, [""; 0]);
    assert_eq!(replay(&rig, Replay { force: true, ..Replay::default() }).await, ["old"]);
    assert_eq!(replay(&rig, Replay { force: true, ..to_new }).await, ["new"]);
    assert_eq!((rig.sent_to("old").len(), rig.sent_to("new").len()), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_a_retry_or_for_a_rate_that_was_lifted_can_be_cut_short() {
    let rig = Rig::new(&(http("limited", "rate = '1/d'") + &http("retried", "retry = ['5h']")));
    rig.world.on_send(|sent| Reaction::status(if sent.destination == "retried" { 500 } else { 200 }));
    for id in ["evt_0", "evt_1"] {
        rig.accept(id).await;
        rig.process_for(MINUTE).await;
    }
    let waiting = Replay { waiting: true, ..Replay::default() };
    assert_eq!(
        rig.gateway.ops.replayable(rig.record("evt_1").await, &waiting).await.unwrap().destinations,
        ["retried"]
    );
    let rig = rig.redeploy(&(http("limited", "") + &http("retried", "retry = ['5h']")));
    assert_eq!(replay(&rig, Replay { force: true, ..Replay::default() }).await, [""; 0]);
    assert_eq!(replay(&rig, waiting.clone()).await, ["limited", "retried"]);
    assert_eq!(rig.sent_to("limited"), ["evt_0", "evt_1"]);
    let retried = rig.delivery("evt_1", "retried").await;
    assert_eq!((retried.state, retried.tries), (State::Failed, 2));
    assert_eq!(replay(&rig, waiting).await, [""; 0]);
}
