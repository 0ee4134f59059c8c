//! A job ends with nobody watching, takes each event once, can be cancelled, and keeps no new event waiting.

use std::collections::BTreeSet;
use std::time::Duration;

use landfall_core::delivery::{Lane, State};
use landfall_gateway::jobs::{JobState, Task};
use landfall_gateway::ops::{Filter, Replay};
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Fault, Service};
use landfall_tests::{MINUTE, SECOND};
use tokio::time::sleep;

use crate::rig::{Rig, http};

/// More than two batches of a dismissal.
const EVENTS: usize = 150;

fn forced() -> Task {
    Task::Replay(Replay { force: true, ..Replay::default() })
}

/// Some share their millisecond. With a paused destination they stay pending.
async fn with_events(count: usize, is_paused: bool) -> Rig {
    let rig = Rig::serving("cleff", &format!("order = false\n{}", http("app", "")));
    if is_paused {
        rig.gateway.ops.pause("app").await.unwrap();
    }
    for number in 0..count {
        rig.accept(&number.to_string()).await;
        sleep(Duration::from_millis(u64::from(number % 7 == 0))).await;
    }
    rig.process_for(MINUTE).await;
    rig
}

async fn count(rig: &Rig, state: State) -> usize {
    rig.inspector.ids(Filter { state: Some(state), ..Filter::default() }).await.unwrap().len()
}

#[tokio::test(start_paused = true)]
async fn a_replay_sends_each_event_once_at_whichever_call_its_turn_breaks_off() {
    for good_calls in (0..).step_by(3) {
        let (rig, mut calls) = (with_events(12, false).await, 0);
        let id = rig.start(forced(), Filter::default()).await;
        rig.world.next_batch().await;
        sleep(SECOND).await;
        rig.world.on_call(move |call| {
            // The index's shards are most of the calls, and all alike.
            calls += usize::from(!call.request.contains("IndexName"));
            (calls > good_calls).then_some(Fault::Refused)
        });
        _ = rig.gateway.jobs.advance(&id, MINUTE, usize::MAX).await;
        let was_done = rig.job(&id).await.state == JobState::Done;
        rig.world.heal();
        rig.run_for(5 * MINUTE).await;

        let job = rig.job(&id).await;
        let listed: BTreeSet<_> = rig.inspector.taken_by(&job).await.unwrap().into_iter().map(|it| it.id).collect();
        assert_eq!((job.state, job.tally.events, listed.len()), (JobState::Done, 12, 12), "after {good_calls} calls");
        let again = rig.sent_to("app").split_off(12);
        assert_eq!((again.len(), BTreeSet::from_iter(again)), (12, listed), "after {good_calls} calls");
        if was_done {
            return assert!(good_calls > 12);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_and_what_it_replays_stay_off_the_queue_of_new_events() {
    let rig = with_events(3, false).await;
    rig.start(forced(), Filter::default()).await;
    let mut messages = rig.world.next_batch().await;
    rig.dispatcher().process(&messages).await;
    sleep(SECOND).await;
    messages.extend(rig.world.next_batch().await);
    assert_eq!(messages.iter().map(|message| message.lane).collect::<Vec<_>>(), [Lane::Slow; 4]);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_job_keeps_what_it_has_done_and_does_no_more() {
    let rig = with_events(EVENTS, true).await;
    let id = rig.start(Task::Dismiss, Filter { state: Some(State::Pending), ..Filter::default() }).await;
    while rig.job(&id).await.tally.events == 0 {
        assert!(rig.gateway.jobs.advance(&id, Duration::ZERO, 1).await.unwrap());
    }
    rig.gateway.jobs.cancel(&id).await.unwrap();
    rig.run_for(5 * MINUTE).await;
    let (job, dismissed) = (rig.job(&id).await, count(&rig, State::Dismissed).await);
    assert_eq!((job.state, job.tally.events), (JobState::Cancelled, dismissed));
    assert!((1..EVENTS).contains(&dismissed) && count(&rig, State::Pending).await == EVENTS - dismissed);
    assert!(rig.gateway.jobs.open().await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_job_whose_message_is_lost_takes_what_there_was_at_its_start() {
    let rig = with_events(EVENTS, true).await;
    rig.fail(1, Fault::Refused, |call| call.service == Service::Queue);
    let id = rig.start(Task::Dismiss, Filter::default()).await;
    sleep(SECOND).await;
    rig.accept("later").await;
    rig.run_for(5 * MINUTE).await;
    assert_eq!((rig.job(&id).await.state, count(&rig, State::Dismissed).await), (JobState::Done, EVENTS));
    assert_eq!(rig.state("later").await, State::Pending);
}

#[tokio::test(start_paused = true)]
async fn a_job_that_gets_nowhere_fails_and_says_why() {
    let rig = with_events(3, false).await;
    rig.fail(usize::MAX, Fault::Denied, |call| call.operation == "BatchGetItem");
    let id = rig.start(forced(), Filter::default()).await;
    rig.run_for(40 * MINUTE).await;
    let job = rig.job(&id).await;
    assert!(job.state == JobState::Failed && job.error.as_ref().unwrap().contains("AccessDenied"), "{job:?}");
}

#[tokio::test(start_paused = true)]
async fn a_job_for_failed_events_leaves_one_that_fails_while_it_waits() {
    for (task, ending) in [(Task::Dismiss, State::Dismissed), (Task::Erase, State::Erased)] {
        let rig = Rig::serving("cleff", &http("app", "retry = ['10s']"));
        rig.world.on_send(|_| Reaction::status(500));
        for (id, time) in [("seen", MINUTE), ("unseen", SECOND)] {
            rig.accept(id).await;
            rig.process_for(time).await;
        }
        // Its message is lost, so it waits for the sweeper.
        rig.fail(1, Fault::Refused, |call| call.service == Service::Queue);
        let failed_by = Some(rig.gateway.now());
        rig.start(task, Filter { state: Some(State::Failed), failed_by, ..Filter::default() }).await;
        rig.run_for(5 * MINUTE).await;
        assert_eq!([rig.state("seen").await, rig.state("unseen").await], [ending, State::Failed]);
    }
}
