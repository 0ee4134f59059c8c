//! An operator's ordinary commands do no harm, in whichever order they come.

use std::sync::{Arc, Mutex};

use futures_util::TryStreamExt;
use landfall_core::delivery::State;
use landfall_gateway::ops::{Direction, Filter, LeftOut, Replay};
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::Fate;
use landfall_tests::ledger::Ledger;
use landfall_tests::sender::payout_event;
use landfall_tests::{DAY, SECOND};
use tokio::time::Instant;

use crate::rig::{Rig, http};

const LEDGER: &str = "[destinations.ledger]\ntype = 'handler'\nhandler = 'ledger'\n";

async fn deliver(rig: &Rig, id: &str, payout: &str, second: u8, status: u16) {
    rig.world.on_send(move |_| Reaction::status(status));
    rig.accept_json(payout_event(id, payout, (second, 0))).await;
    rig.process_for(2 * SECOND).await;
    rig.world.on_send(|_| Reaction::status(200));
}

/// Replays by filter, and gives the ids of what it started.
async fn replay_all(rig: &Rig, replay: Replay) -> Vec<String> {
    let replay = Replay { counted_at: Some(rig.gateway.now()), ..replay };
    let started = rig.gateway.ops.replay_all(rig.gateway.ops.replay_choices(Filter::default(), &replay), &replay);
    let started: Vec<_> = started.try_collect().await.unwrap();
    rig.process_for(2 * SECOND).await;
    started.into_iter().filter(|choice| !choice.destinations.is_empty()).map(|choice| choice.record.event.id).collect()
}

fn to(destination: &str) -> Replay {
    Replay { destination: Some(destination.into()), ..Replay::default() }
}

#[tokio::test(start_paused = true)]
async fn a_payment_goes_before_its_refund_whether_the_resume_or_the_replay_comes_first() {
    for (retry, resumes_first) in [("[]", true), ("[]", false), ("['5h']", true)] {
        let rig = Rig::new(&http("app", &format!("retry = {retry}\nstale = 'skip'")));
        deliver(&rig, "payment", "po_1", 1, 500).await;
        deliver(&rig, "apart", "po_2", 1, 500).await;
        rig.gateway.ops.pause("app").await.unwrap();
        deliver(&rig, "refund", "po_1", 2, 200).await;
        rig.world.state().sent.clear();
        if resumes_first {
            let resumed = rig.gateway.ops.resume("app").await.unwrap();
            assert_eq!((resumed.released, resumed.restarted, resumed.failed), (1, 1, u64::from(retry == "[]")));
            rig.process_for(SECOND).await;
            assert_eq!(rig.sent_to("app"), ["payment", "refund"]);
        }
        replay_all(&rig, to("app")).await;
        rig.gateway.ops.resume("app").await.unwrap();
        rig.process_for(SECOND).await;
        let mut sent = rig.sent_to("app");
        assert_eq!(sent.extract_if(.., |id| id == "apart").count(), usize::from(retry == "[]"));
        assert_eq!(sent, ["payment", "refund"]);
    }
}

#[tokio::test(start_paused = true)]
async fn several_failures_of_one_entity_go_again_oldest_first() {
    for is_resumed in [true, false] {
        let rig = Rig::new(&http("app", "retry = []"));
        for second in [3, 1, 2, 0] {
            deliver(&rig, &second.to_string(), "po_1", second, 500).await;
        }
        if is_resumed {
            deliver(&rig, "4", "po_1", 4, 410).await;
        }
        rig.world.state().sent.clear();
        rig.gateway.ops.resume("app").await.unwrap();
        replay_all(&rig, Replay::default()).await;
        let expected = if is_resumed { &["0*", "1*", "2*", "3*", "4"][..] } else { &["0*", "1*", "2*", "3"] };
        assert_eq!(rig.sent_to("app"), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_given_up_comes_back_only_by_name() {
    let rig = Rig::new(&http("app", "retry = []"));
    deliver(&rig, "early", "po_0", 0, 500).await;
    deliver(&rig, "poison", "po_1", 1, 410).await;
    deliver(&rig, "behind", "po_1", 2, 200).await;
    assert!(rig.gateway.ops.give_up(&mut rig.record("poison").await, "app").await.unwrap());
    assert_eq!(rig.gateway.ops.resume("app").await.unwrap().restarted, 0);
    rig.process_for(SECOND).await;
    assert_eq!(replay_all(&rig, to("app")).await, ["early"]);
    assert_eq!(replay_all(&rig, Replay { force: true, ..to("app") }).await, ["early", "behind"]);
    assert_eq!(rig.gateway.replay(rig.record("poison").await, &to("app")).await.unwrap(), ["app"]);
}

#[tokio::test(start_paused = true)]
async fn a_dismissed_delivery_is_finished_lets_its_order_queue_go_on_and_expires() {
    let rig = Rig::new(&http("app", "retry = []"));
    deliver(&rig, "failed", "po_0", 0, 500).await;
    deliver(&rig, "held", "po_1", 1, 410).await;
    deliver(&rig, "behind", "po_1", 2, 200).await;
    let dismiss =
        async |id| rig.gateway.ops.dismiss(&mut rig.record(id).await, &Filter::default()).await.unwrap().len();
    assert_eq!([dismiss("failed").await, dismiss("held").await, dismiss("held").await], [1, 1, 0]);
    assert_eq!((rig.state("held").await, rig.inspector.ops.count_held("app").await.unwrap()), (State::Dismissed, 1));
    rig.gateway.ops.resume("app").await.unwrap();
    rig.process_for(SECOND).await;
    assert_eq!(replay_all(&rig, Replay { force: true, ..to("app") }).await, ["behind"]);
    assert_eq!(rig.gateway.replay(rig.record("failed").await, &Replay::default()).await.unwrap(), ["app"]);
    rig.process_for(SECOND).await;
    assert_eq!(rig.state("failed").await, State::Delivered);
    tokio::time::sleep(400 * DAY).await;
    assert!(rig.gateway.ops.find("cleff", "held").await.unwrap().is_none());
}

#[tokio::test(start_paused = true)]
async fn writes_commit_again_only_for_a_handler_that_is_named_and_forced() {
    let rig = Rig::new(&http("app", ""));
    deliver(&rig, "old", "po_1", 0, 200).await;
    let rig = rig.redeploy(&(http("app", "") + LEDGER));
    deliver(&rig, "new", "po_2", 0, 200).await;
    let commits = async || Ledger::lines(&rig.world).await.into_iter().map(|line| line.event_id).collect::<Vec<_>>();

    assert_eq!(replay_all(&rig, Replay { force: true, ..Replay::default() }).await, ["old", "new"]);
    assert_eq!(replay_all(&rig.redeploy(&http("app", "")), Replay { force: true, ..Replay::default() }).await.len(), 2);
    assert_eq!((commits().await, rig.inspector.ops.count_held("ledger").await.unwrap()), (vec!["new".to_owned()], 0));
    for expected in [&["old"][..], &[]] {
        assert_eq!(replay_all(&rig, Replay { missing: true, ..to("ledger") }).await, expected);
    }
    assert_eq!(commits().await, ["new", "old"]);
    replay_all(&rig, Replay { force: true, ..to("ledger") }).await;
    assert_eq!(commits().await.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_skipped_event_is_found_by_its_destination_and_sent_only_on_request() {
    let rig = Rig::new(&(http("skips", "stale = 'skip'") + &http("marks", "")));
    deliver(&rig, "new", "po_1", 2, 200).await;
    deliver(&rig, "old", "po_1", 1, 200).await;
    let filter = Filter { destination: Some("skips".into()), state: Some(State::Superseded), ..Filter::default() };
    assert_eq!(rig.listed(filter, Direction::OldestFirst).await, ["old"]);

    let force = Replay { force: true, ..to("skips") };
    let choice = rig.gateway.ops.replayable(rig.record("old").await, &force).await.unwrap();
    assert_eq!((choice.destinations.len(), choice.left_out), (0, vec![("skips".to_owned(), LeftOut::Stale)]));
    rig.gateway.replay(rig.record("old").await, &Replay { send_stale: true, ..force }).await.unwrap();
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("skips"), ["new", "old*"]);
}

#[tokio::test(start_paused = true)]
async fn a_fifo_queue_takes_a_retry_for_the_same_message_and_a_replay_for_another() {
    let url = "https://sqs.us-east-1.amazonaws.com/000000000000/jobs.fifo";
    let rig = Rig::new(&format!("[destinations.jobs]\ntype = 'sqs'\nqueue_url = '{url}'\nretry = ['3s']"));
    deliver(&rig, "evt_1", "po_1", 0, 500).await;
    rig.process_for(5 * SECOND).await;
    replay_all(&rig, Replay { force: true, ..Replay::default() }).await;
    let sent = rig.sent();
    let is_first =
        sent.iter().map(|one| (one.webhook_id == sent[0].webhook_id, one.deduplication_id == sent[0].deduplication_id));
    assert_eq!(is_first.collect::<Vec<_>>(), [(true, true), (true, true), (true, false)]);
}

#[tokio::test(start_paused = true)]
async fn each_way_to_recover_from_a_long_429_sends_what_waits() {
    for steps in [&["replay"][..], &["resume"], &["pause", "resume"], &["pause", "replay", "resume"]] {
        let rig = Rig::new(&http("app", ""));
        rig.world.on_send(|_| Reaction::status(429).header("retry-after", "3600"));
        rig.accept_json(payout_event("payment", "po_1", (1, 0))).await;
        rig.process_for(2 * SECOND).await;
        deliver(&rig, "refund", "po_1", 2, 200).await;
        deliver(&rig, "apart", "po_2", 2, 200).await;
        rig.world.state().sent.clear();
        for step in steps {
            match *step {
                "pause" => _ = rig.gateway.ops.pause("app").await.unwrap(),
                "resume" => _ = rig.gateway.ops.resume("app").await.unwrap(),
                _ => _ = replay_all(&rig, Replay { waiting: true, ..to("app") }).await,
            }
        }
        rig.process_for(2 * SECOND).await;
        let mut sent = rig.sent_to("app");
        assert_eq!(sent.extract_if(.., |id| id == "apart").count(), 1, "{steps:?}");
        assert_eq!(sent, ["payment", "refund"], "{steps:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_resume_says_when_what_it_restarts_is_stale() {
    let rig = Rig::new(&http("app", "retry = []"));
    deliver(&rig, "payment", "po_1", 1, 500).await;
    deliver(&rig, "refund", "po_1", 2, 410).await;
    let resumed = rig.gateway.ops.resume("app").await.unwrap();
    rig.process_for(SECOND).await;
    assert_eq!((resumed.restarted, resumed.stale), (1, 1));
    assert_eq!(rig.sent_to("app")[2..], ["payment*", "refund"]);
}

#[tokio::test(start_paused = true)]
async fn a_long_replay_leaves_no_call_half_made_while_it_starts_what_it_has_read() {
    let rig = Rig::new(&http("app", ""));
    for number in 0..100 {
        deliver(&rig, &format!("evt_{number}"), "po_1", 0, 200).await;
    }
    let (began, replay) = (Arc::new(Mutex::new(Instant::now())), Replay { force: true, ..Replay::default() });
    let last = began.clone();
    rig.world.on_call(move |_| {
        *last.lock().unwrap() = Instant::now();
        Fate { before: SECOND, ..Fate::default() }
    });
    let is_at_rest = rig
        .gateway
        .ops
        .replay_choices(Filter::default(), &replay)
        .map_ok(|_| began.lock().unwrap().elapsed() >= SECOND);
    assert_eq!(is_at_rest.try_collect::<Vec<_>>().await.unwrap(), [true; 100]);
}
