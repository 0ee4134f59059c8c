//! A partition takes 1,000 writes and 3,000 reads a second, so no key may get a call for each event.

use std::collections::BTreeSet;

use landfall_core::delivery::{Lane, State};
use landfall_gateway::ports::{Clock, Message};
use landfall_gateway::processor::Processor;
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Call, Fault};
use landfall_tests::sender::payout_event;
use landfall_tests::{MINUTE, SECOND};
use serde_json::Value;

use crate::rig::{Rig, http};

/// Accepts ten events and has `processor` take them together. The calls before that are forgotten.
async fn process_a_batch(rig: &Rig, processor: &Processor, name: &str) {
    let mut batch = Vec::new();
    for id in (0..10).map(|number| format!("{name}_{number}")) {
        let answer = rig
            .gateway
            .ingest
            .receive("cleff", &rig.request("cleff", payout_event(&id, &id, (0, 0)).to_string()))
            .await;
        batch.extend(answer.wakeups.into_iter().map(|wakeup| wakeup.message));
    }
    rig.world.state().calls.clear();
    assert_eq!(processor.process(&batch).await.iter().flatten().count(), 10);
}

fn calls_to(rig: &Rig, key: &str) -> usize {
    rig.count_calls(|call| call.request.contains(key))
}

/// The writes to `by-due` for the only event: one to enter or leave, and two to move.
fn due_writes(rig: &Rig) -> usize {
    let due = |call: &Call| {
        let item = serde_json::from_str::<Value>(&call.request).ok()?["Item"].take();
        item["pk"]["S"].as_str()?.starts_with("event#").then(|| item["due"].clone())
    };
    let dues: Vec<_> = [Value::Null].into_iter().chain(rig.world.state().calls.iter().filter_map(due)).collect();
    dues.windows(2).filter(|pair| pair[0] != pair[1]).flatten().filter(|due| !due.is_null()).count()
}

#[tokio::test(start_paused = true)]
async fn an_event_writes_the_due_index_twice_and_five_times_in_an_outages_first_twenty_minutes() {
    let (answers, fails) = (Reaction::status(200), Reaction::status(500));
    let hangs = fails.clone().after(MINUTE);
    for (reaction, attempts, writes) in [(answers, 1, 2), (fails, 3, 5), (hangs, 3, 5)] {
        let rig = Rig::new(&http("app", ""));
        rig.world.on_send(move |_| reaction.clone());
        rig.accept("evt_1").await;
        rig.run_for(20 * MINUTE).await;
        assert_eq!((rig.sent().len(), due_writes(&rig)), (attempts, writes));
    }
}

#[tokio::test(start_paused = true)]
async fn events_spread_over_64_shards() {
    let rig = Rig::new("");
    for number in 0..500 {
        rig.accept(&format!("evt_{number}")).await;
    }
    let shard =
        |call: &Call| serde_json::from_str::<Value>(&call.request).ok()?["Item"]["shard"]["N"].as_str()?.parse().ok();
    assert_eq!(rig.world.state().calls.iter().filter_map(shard).collect::<BTreeSet<u8>>(), (0..64).collect());
}

#[tokio::test(start_paused = true)]
async fn a_batch_reads_health_once_whether_or_not_its_destination_is_paused() {
    let rig = Rig::new(&http("app", ""));
    for (name, held) in [("sent", 0), ("held", 10)] {
        process_a_batch(&rig, &rig.dispatcher(), name).await;
        assert_eq!((calls_to(&rig, "health#app"), rig.inspector.ops.count_held("app").await.unwrap()), (1, held));
        rig.gateway.ops.pause("app").await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_of_health_is_not_remembered() {
    let (rig, is_read) = (Rig::new(&http("app", "")), |call: &Call| call.request.contains("health#app"));
    rig.accept("evt_1").await;
    let (processor, batch) = (rig.dispatcher(), rig.world.next_batch().await);
    rig.fail(usize::MAX, Fault::Refused, is_read);
    assert!(processor.process(&batch).await[0].is_err());
    rig.world.heal();
    assert!(processor.process(&batch).await[0].is_ok());
    assert_eq!(rig.state("evt_1").await, State::Delivered);
}

#[tokio::test(start_paused = true)]
async fn a_resume_releases_what_a_worker_holds_before_it_learns_of_it() {
    let rig = Rig::new(&http("app", ""));
    rig.gateway.ops.pause("app").await.unwrap();
    let processor = rig.dispatcher();
    let hold = async |id| {
        rig.accept(id).await;
        processor.process(&rig.world.next_batch().await).await;
        assert!(rig.delivery(id, "app").await.held);
    };
    hold("before").await;
    let (released, ()) = tokio::join!(rig.gateway.ops.resume("app"), async {
        tokio::time::sleep(SECOND / 2).await;
        hold("after").await;
    });
    assert_eq!(released.unwrap().released, 2);
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_batch_reserves_its_rate_slots_together_and_each_has_its_own() {
    let rig = Rig::new(&http("app", "rate = '1/m'"));
    // The first finds no schedule to join, and starts one.
    for (name, writes) in [("first", 2), ("second", 1)] {
        process_a_batch(&rig, &rig.dispatcher(), name).await;
        assert_eq!(calls_to(&rig, "pace#app"), writes);
    }
    for minutes in 1..=20 {
        assert_eq!(rig.sent().len(), minutes);
        rig.run_for(MINUTE + SECOND).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_schedule_is_left_to_the_slow_lane_whose_processors_reserve_500_times_a_second_at_most() {
    let rig = Rig::new(&(http("app", "rate = '1/m'") + "[stack]\nprocessor_concurrency = 1000"));
    let processor = rig.dispatcher();
    // The 102nd batch is the first after one that found a thousand slots ahead of it.
    for number in 1..=102 {
        process_a_batch(&rig, &processor, &number.to_string()).await;
        assert_eq!(calls_to(&rig, "pace#app") > 0, number < 102, "batch {number}");
    }
    // Each of the 500 takes a second over a reservation.
    let (event, began) = (rig.record("102_0").await.key, rig.world.now());
    let message = Message { event, destination: Some("app".into()), lane: Lane::Slow };
    assert!(processor.process(&[message]).await[0].is_ok());
    assert_eq!((calls_to(&rig, "pace#app"), rig.world.now().since(began).as_secs()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn once_a_destination_is_found_full_the_fast_lane_leaves_its_slots_alone() {
    let rig = Rig::new(&http("app", "max_in_flight = 1"));
    rig.world.on_send(|_| Reaction::status(200).after(9 * SECOND));
    let (busy, other) = (rig.dispatcher(), rig.dispatcher());
    rig.accept("in flight").await;
    let batch = rig.world.next_batch().await;
    tokio::spawn(async move { busy.process(&batch).await });
    tokio::time::sleep(SECOND).await;

    for is_first in [true, false] {
        process_a_batch(&rig, &other, &is_first.to_string()).await;
        assert_eq!(calls_to(&rig, "flight#app") > 0, is_first);
    }
}
