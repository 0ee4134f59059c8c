//! A busy entity's order queue moves at once and at a fixed cost for each event, and many destinations share one record.

use std::time::Duration;

use landfall_core::delivery::{Lane, State};
use landfall_gateway::ports::Clock;
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Call, Fate, Fault, Service};
use landfall_tests::sender::payout_event;
use landfall_tests::{MINUTE, SECOND};
use serde_json::Value;
use tokio::time::sleep;

use crate::rig::{Rig, http};

fn ids(length: usize) -> Vec<String> {
    (0..length).map(|number| format!("evt_{number}")).collect()
}

async fn accept_in_order(rig: &Rig, length: usize) {
    for (number, id) in ids(length).iter().enumerate() {
        rig.accept_json(payout_event(id, "po_1", (0, number as u8))).await;
    }
}

fn messages(rig: &Rig) -> usize {
    rig.count_calls(|call| call.service == Service::Queue)
}

#[tokio::test(start_paused = true)]
async fn a_resume_sends_a_message_only_for_the_front_and_costs_the_same_for_each_event() {
    let mut costs = Vec::new();
    for length in [10, 100] {
        let rig = Rig::new(&http("app", ""));
        rig.gateway.ops.pause("app").await.unwrap();
        accept_in_order(&rig, length).await;
        rig.process_for(SECOND).await;
        rig.world.state().calls.clear();
        assert_eq!(rig.gateway.ops.resume("app").await.unwrap().released, length as u64);
        assert_eq!(messages(&rig), 1);
        rig.process_for(SECOND).await;
        assert_eq!(rig.sent_to("app"), ids(length));
        costs.push(rig.count_calls(|call| call.request.contains("event#") || call.request.contains("order#")));
    }
    assert!(costs[1] <= 11 * costs[0], "{costs:?}");
}

#[tokio::test(start_paused = true)]
async fn the_front_goes_while_a_resume_is_still_releasing_the_rest() {
    let rig = Rig::new(&http("app", ""));
    rig.gateway.ops.pause("app").await.unwrap();
    accept_in_order(&rig, 20).await;
    rig.process_for(SECOND).await;
    // Only the command lists hold entries, and it gets to all but one shard's very late.
    let first =
        format!("\"held#{}\"", u8::from_str_radix(&rig.record("evt_7").await.key.hash()[..2], 16).unwrap() % 32);
    let resume = async {
        sleep(SECOND / 2).await;
        let is_late = move |call: &Call| {
            call.operation == "Query" && call.request.contains("held#") && !call.request.contains(&first)
        };
        rig.world.on_call(move |call| Fate { before: MINUTE * is_late(call).into(), ..Fate::default() });
        rig.process_for(5 * SECOND).await;
        assert_eq!(rig.sent_to("app"), ids(20));
    };
    assert_eq!(tokio::join!(rig.gateway.ops.resume("app"), resume).0.unwrap().released, 20);
}

#[tokio::test(start_paused = true)]
async fn after_a_restart_or_a_lost_message_only_the_front_is_queued() {
    for is_restart in [true, false] {
        let rig = Rig::new(&http("app", ""));
        rig.gateway.ops.pause("app").await.unwrap();
        accept_in_order(&rig, 30).await;
        rig.process_for(SECOND).await;
        rig.fail(1, Fault::Refused, |call| call.service == Service::Queue);
        rig.gateway.ops.resume("app").await.unwrap();
        let sweep = match is_restart {
            true => rig.gateway.sweeper.recover().await,
            false => {
                async {
                    sleep(2 * MINUTE).await;
                    rig.gateway.sweeper.sweep().await
                }
                .await
            }
        };
        assert_eq!((sweep.queued, sweep.errors.len()), (1, 0));
        rig.process_for(SECOND).await;
        assert_eq!(rig.sent_to("app"), ids(30));
    }
}

#[tokio::test(start_paused = true)]
async fn an_order_queue_does_not_wait_for_the_slow_lane() {
    let rig = Rig::new(&http("app", ""));
    rig.world.on_send(|_| Reaction::status(200).after(SECOND / 10));
    rig.gateway.ops.pause("app").await.unwrap();
    accept_in_order(&rig, 40).await;
    rig.process_for(SECOND).await;
    rig.gateway.ops.resume("app").await.unwrap();
    let processor = rig.dispatcher();
    let fast_lane_only = async {
        loop {
            let mut batch = rig.world.next_batch().await;
            batch.retain(|message| message.lane == Lane::Fast);
            processor.process(&batch).await;
        }
    };
    _ = tokio::time::timeout(5 * SECOND, fast_lane_only).await;
    assert_eq!(rig.sent_to("app"), ids(40));
}

#[tokio::test(start_paused = true)]
async fn a_burst_drains_at_its_destinations_own_pace() {
    let rig = Rig::new(&http("app", ""));
    rig.world.on_send(|_| Reaction::status(200).after(SECOND / 10));
    accept_in_order(&rig, 60).await;
    rig.process_for(7 * SECOND).await;
    assert_eq!(rig.sent().len(), 60);
    // Beside each event's own, one for each second that the order queue has run.
    assert!(messages(&rig) <= 60 + 7, "{}", messages(&rig));
}

#[tokio::test(start_paused = true)]
async fn the_sweeper_holds_an_order_queue_once_its_destination_is_paused() {
    let rig = Rig::new(&http("app", ""));
    rig.world.on_send(|_| Reaction::status(200).after(5 * SECOND));
    accept_in_order(&rig, 5).await;
    rig.process_for(SECOND).await;
    rig.gateway.ops.pause("app").await.unwrap();
    rig.run_for(3 * MINUTE).await;
    assert_eq!((rig.sent().len(), rig.inspector.ops.count_held("app").await.unwrap()), (1, 4));
}

#[tokio::test(start_paused = true)]
async fn an_order_entry_that_is_seen_before_its_record_is_kept() {
    let rig = Rig::new(&http("app", ""));
    rig.world.on_send(|sent| Reaction::status(200).after(SECOND * u32::from(sent.event_id == "first")));
    let accept = async |id, second| {
        rig.accept_json(payout_event(id, "po_1", (second, 0))).await;
        rig.process_for(SECOND / 10).await;
    };
    accept("first", 1).await;
    // The one in flight ends, and looks for the next, between the order entry and the record of "second".
    rig.fail(1, Fault::OneByOne(2 * SECOND), |call| call.operation == "TransactWriteItems");
    accept("second", 2).await;
    sleep(SECOND).await;
    accept("third", 3).await;
    rig.process_for(10 * SECOND).await;
    assert_eq!(rig.sent_to("app"), ["first", "second", "third"]);
}

#[tokio::test(start_paused = true)]
async fn a_hold_entry_that_is_seen_before_its_record_is_kept() {
    let rig = Rig::new(&http("app", ""));
    rig.gateway.ops.pause("app").await.unwrap();
    rig.accept("evt_1").await;
    rig.fail(1, Fault::OneByOne(5 * SECOND), |call| call.operation == "TransactWriteItems");
    let (processor, batch) = (rig.dispatcher(), rig.world.next_batch().await);
    // The worker dies in its commit, so it does not see the resume.
    assert!(tokio::time::timeout(SECOND, processor.process(&batch)).await.is_err());
    rig.gateway.ops.resume("app").await.unwrap();
    rig.run_for(2 * MINUTE).await;
    assert_eq!(rig.state("evt_1").await, State::Delivered);
}

#[tokio::test(start_paused = true)]
async fn a_slot_is_freed_though_its_delete_meets_a_transaction() {
    let rig = Rig::new(&http("app", "max_in_flight = 1"));
    rig.fail(3, Fault::Conflict, |call| call.operation == "DeleteItem");
    for id in ["a", "b"] {
        rig.accept(id).await;
        rig.process_for(SECOND).await;
    }
    assert_eq!(rig.sent_to("app"), ["a", "b"]);
}

fn twenty_destinations(retries: usize) -> Rig {
    let retry = format!("retry = {:?}", vec!["1s"; retries]);
    let rig = Rig::new(&(0..20).map(|number| http(&format!("d{number}"), &retry)).collect::<String>());
    rig.world.on_send(|_| Reaction { body: "\"".repeat(300), ..Reaction::status(500) });
    rig
}

#[tokio::test(start_paused = true)]
async fn twenty_destinations_lose_no_write_to_each_other_in_one_process_or_in_twenty() {
    for processes in [1, 20] {
        let rig = twenty_destinations(2);
        rig.accept("evt_1").await;
        let slow = Duration::from_millis(40);
        rig.world
            .on_call(move |call| Fate { before: slow * u32::from(call.service == Service::Table), ..Fate::default() });
        let processors: Vec<_> = (0..processes).map(|_| rig.dispatcher()).collect();
        let (mut running, start) = (tokio::task::JoinSet::new(), rig.world.now());
        let poll = async {
            for processor in processors.iter().cycle() {
                for (message, next) in rig.world.next_batch().await.into_iter().zip(processors.iter().cycle()) {
                    let processor = if running.len() % 2 == 0 { processor.clone() } else { next.clone() };
                    running.spawn(async move { processor.process(&[message]).await.remove(0) });
                }
            }
        };
        _ = tokio::time::timeout(MINUTE, poll).await;
        assert!(running.join_all().await.iter().all(Result::is_ok));
        let record = rig.record("evt_1").await;
        assert!(record.deliveries.values().all(|one| (one.state, one.attempts.len()) == (State::Failed, 3)));
        assert!(rig.sent().len() == 60 && rig.sent()[59].at < Some(start + 30 * SECOND));
        // Ingest's put, and a claim and a result for each attempt, unless they share a write.
        let puts = rig.count_calls(|call| call.operation == "PutItem" && call.request.contains("\"receipt\""));
        assert!(if processes == 1 { puts < 121 } else { puts > 85 }, "{puts} puts in {processes} processes");
    }
}

#[tokio::test(start_paused = true)]
async fn the_sweeper_sends_one_message_for_each_overdue_delivery_however_often_its_write_is_beaten() {
    let rig = twenty_destinations(1);
    rig.accept("evt_1").await;
    rig.fail(20, Fault::Refused, |call| call.service == Service::Queue);
    rig.process_for(5 * MINUTE).await;
    let messages = || rig.count_calls(|call| call.service == Service::Queue);
    let before = messages();
    rig.fail(3, Fault::Conflict, |call| call.operation == "PutItem" && call.request.contains("\"receipt\""));
    let sweep = rig.gateway.sweeper.sweep().await;
    assert_eq!((sweep.queued, messages() - before, sweep.errors.len()), (20, 20, 0));
}

#[tokio::test(start_paused = true)]
async fn twenty_full_logs_fit_the_item_beside_the_longest_labels() {
    let rig = twenty_destinations(11);
    let (mut event, long) = (payout_event("evt_1", "po_1", (0, 0)), Value::from("\u{1}".repeat(4000)));
    for field in ["type", "occurred_at", "sequence"] {
        event[field] = long.clone();
    }
    rig.accept_json(event).await;
    rig.process_for(MINUTE).await;
    let record = rig.record("evt_1").await;
    assert_eq!((record.state(), rig.sent().len()), (State::Failed, 240));
    assert!(record.deliveries.values().all(|delivery| (8..12).contains(&delivery.attempts.len())));
    assert!(serde_json::to_string(&record.deliveries).unwrap().len() < 132 * 1024);
}
