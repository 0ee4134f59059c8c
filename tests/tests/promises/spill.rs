//! While the table does not take events, they go to the bucket and their senders get a 200.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use landfall_core::delivery::State;
use landfall_gateway::ports::Clock;
use landfall_tests::faults::{Call, Fate, Fault, Service};
use landfall_tests::sender::{noise, payout_event, usual_event};
use landfall_tests::{HOUR, MINUTE, SECOND};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use crate::rig::{Rig, http};

fn is_table(call: &Call) -> bool {
    call.service == Service::Table
}

fn spilled(rig: &Rig) -> Vec<String> {
    rig.world.state().objects.keys().filter(|key| key.starts_with("spill/")).cloned().collect()
}

/// One event each 100 ms for a minute, a tenth of them twice. Halfway the process dies, with whatever it was doing.
async fn send_through_an_outage(rig: &Rig) -> BTreeSet<String> {
    let (start, second) = (Instant::now(), rig.redeploy(&http("app", "")));
    let death = start + 30 * SECOND + SECOND / 20;
    let send = async |number: u32, delay: Duration| {
        sleep(SECOND / 10 * number + delay).await;
        let (id, sent) = (format!("evt_{number}"), Instant::now());
        let (rig, end) = if sent < death { (rig, death) } else { (&second, sent + HOUR) };
        let request = rig.request("cleff", usual_event(&id).to_string());
        let answer = tokio::time::timeout_at(end, rig.gateway.ingest.receive("cleff", &request)).await.ok()?;
        assert!(answer.response.status() == 200 && sent.elapsed() <= SECOND * 5 / 2, "{id}: {:?}", answer.response);
        _ = tokio::time::timeout_at(end, rig.gateway.ingest.enqueue(&answer.wakeups)).await;
        Some(id)
    };
    let copies = (0..600).map(|number| (number, Duration::ZERO)).chain((0..60).map(|number| (number * 10, 3 * SECOND)));
    join_all(copies.map(|(number, delay)| send(number, delay))).await.into_iter().flatten().collect()
}

#[tokio::test(start_paused = true)]
async fn with_the_table_down_for_a_minute_and_a_kill_every_request_gets_a_prompt_200_and_each_event_goes_out_once() {
    let hang = Fate { before: 20 * SECOND, ..Some(Fault::Refused).into() };
    let faults =
        [Fault::Refused, Fault::Throttled, Fault::LandsAfter(40 * SECOND)].map(|fault| Fate::from(Some(fault)));
    for mut fate in faults.into_iter().chain([hang]) {
        let rig = Rig::in_memory(&http("app", ""));
        let (world, end) = (rig.world.clone(), rig.world.now() + MINUTE);
        fate.after = SECOND / 100;
        rig.world.on_call(move |call| match call.service {
            Service::Table if world.now() < end => fate,
            Service::Table => Fate::default(),
            _ => Fate { before: SECOND / 20, ..Fate::default() },
        });
        let (answered, ()) = tokio::join!(send_through_an_outage(&rig), rig.run_for(8 * MINUTE));
        rig.world.heal();

        let sent = rig.sent_to("app");
        let distinct = BTreeSet::from_iter(sent.iter().cloned());
        assert!(
            answered.len() >= 588 && answered.is_subset(&distinct),
            "{fate:?}: {} of {}",
            sent.len(),
            answered.len()
        );
        assert_eq!((sent.len(), spilled(&rig)), (distinct.len(), Vec::new()), "{fate:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_failure_is_drained_by_its_own_message_and_a_well_table_costs_no_call_to_the_bucket() {
    let rig = Rig::new(&http("app", ""));
    rig.accept("before").await;
    assert_eq!(rig.count_calls(|call| call.service == Service::Bucket), 0);

    rig.fail(usize::MAX, Fault::Refused, is_table);
    let answered_at = rig.world.now();
    rig.accept("during").await;
    rig.process_for(20 * SECOND).await;
    rig.world.heal();
    rig.process_for(20 * SECOND).await;
    let record = rig.record("during").await;
    assert_eq!((record.state(), record.event.spilled_at), (State::Delivered, Some(answered_at)));
    assert!(record.event.received_at > answered_at + 20 * SECOND && spilled(&rig).is_empty());
}

#[tokio::test(start_paused = true)]
async fn spilled_events_keep_their_order_and_one_that_a_newer_has_passed_is_marked() {
    let rig = Rig::new(&http("app", "in_order = true"));
    rig.fail(usize::MAX, Fault::Refused, is_table);
    for (id, payout, second) in [("a1", "a", 1), ("a2", "a", 2), ("a3", "a", 3), ("b1", "b", 1)] {
        rig.accept_json(payout_event(id, payout, (second, 0))).await;
        sleep(SECOND / 100).await;
    }
    rig.world.heal();
    rig.accept_json(payout_event("b2", "b", (2, 0))).await;
    rig.run_for(MINUTE).await;
    let of = |entity| Vec::from_iter(rig.sent_to("app").into_iter().filter(|id| id.starts_with(entity)));
    assert_eq!([of("a"), of("b")], [vec!["a1", "a2", "a3"], vec!["b2", "b1*"]]);
}

#[tokio::test(start_paused = true)]
async fn it_is_503_if_the_bucket_fails_too_or_the_spill_is_off_or_a_token_must_be_checked() {
    let (both, off, mailgun) = (Rig::new(""), Rig::new("[stack]\nspill = false"), Rig::serving("mailgun", ""));
    both.fail(usize::MAX, Fault::Refused, |call| call.service != Service::SecretStore);
    off.fail(usize::MAX, Fault::Refused, is_table);
    mailgun.fail(usize::MAX, Fault::Refused, is_table);
    for rig in [&both, &off] {
        assert_eq!(rig.post("cleff", "{}").await, "503 store_unavailable");
    }
    assert_eq!(mailgun.receive("mailgun", &mailgun.sample("mailgun", "delivered")).await, "503 store_unavailable");
    assert!([both, off, mailgun].iter().all(|rig| spilled(rig).is_empty()));
}

#[tokio::test(start_paused = true)]
async fn what_is_left_of_a_batch_goes_into_one_object() {
    let (rig, mut puts) = (Rig::serving("sendgrid", &http("app", "")), 0);
    rig.world.on_call(move |call| {
        puts += usize::from(is_table(call));
        (is_table(call) && puts > 70).then_some(Fault::Refused)
    });
    let batch = Vec::from_iter((0..300).map(|number| json!({"sg_event_id": number.to_string(), "event": "open"})));
    let answer = rig.answer("sendgrid", &rig.request("sendgrid", json!(batch).to_string())).await;
    assert!(answer.body().contains(r#""accepted":300"#) && spilled(&rig).len() == 1, "{answer:?}");
    rig.world.heal();
    rig.run_for(MINUTE).await;
    assert_eq!((rig.sent().len(), BTreeSet::from_iter(rig.sent_to("app")).len()), (300, 300));
}

#[tokio::test(start_paused = true)]
async fn a_spilled_copy_is_redacted_and_is_a_duplicate_and_goes_when_its_event_is_erased() {
    let rig = Rig::serving("cleff", &format!("redact = ['card']\n{}", http("app", "")));
    let mut event = payout_event("evt_1", "po_1", (0, 0));
    (event["card"], event["memo"]) = ("4242424242".into(), noise(9000).into());
    rig.accept_json(event.clone()).await;
    for is_erased in [false, true] {
        rig.fail(usize::MAX, Fault::Refused, is_table);
        rig.accept_json(event.clone()).await;
        rig.world.heal();
        assert_eq!((spilled(&rig).len(), rig.places_of("4242424242").await), (1, Vec::new()));
        if is_erased {
            rig.gateway.ops.erase(rig.record("evt_1").await).await.unwrap();
            assert!(rig.world.state().objects.is_empty());
        }
        rig.run_for(MINUTE).await;
        assert_eq!((rig.record("evt_1").await.conflicts.count, rig.sent().len(), spilled(&rig).len()), (0, 1, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_damaged_object_and_a_removed_sources_stay_in_sight_and_hold_up_no_other() {
    let rig = Rig::new(&http("app", ""));
    rig.fail(usize::MAX, Fault::Refused, |call| is_table(call) || call.service == Service::Queue);
    for number in 0..6 {
        rig.accept(&format!("evt_{number}")).await;
        sleep(SECOND).await;
    }
    rig.world.heal();
    let keys = spilled(&rig);
    for key in &keys[..3] {
        rig.world.state().objects.insert(key.clone(), "{".into());
    }
    rig.world.state().objects.insert(keys[3].replace("/cleff/", "/gone/"), "{}".into());
    _ = timeout(10 * MINUTE, rig.run_for(HOUR)).await;
    assert_eq!(rig.sent_to("app"), ["evt_3", "evt_4", "evt_5"]);
    let waiting = rig.gateway.ops.spilled(100).await.unwrap();
    assert_eq!(Vec::from_iter(waiting.iter().map(|it| (&*it.source, it.events))), [("cleff", 3), ("gone", 1)]);
    assert!(rig.gateway.sweeper.sweep().await.longest_spilled > 10 * MINUTE);
}

#[tokio::test(start_paused = true)]
async fn a_drain_on_a_later_day_leaves_no_second_copy_of_a_body() {
    let event = |memo: &str| json!({"id": "evt_1", "type": "payout.paid", "memo": noise(9000) + memo});
    // It is new, a conflict, or a duplicate since ingest's own put has landed.
    for (has_first, fault, bodies) in
        [(false, Fault::Refused, 1), (true, Fault::Refused, 2), (false, Fault::ReplyLost, 1)]
    {
        let rig = Rig::new("");
        if has_first {
            rig.accept_json(event("first")).await;
        }
        rig.fail(usize::MAX, fault, is_table);
        rig.accept_json(event("")).await;
        rig.world.heal();
        assert_eq!(spilled(&rig).len(), 1);
        sleep(50 * HOUR).await;
        rig.run_for(MINUTE).await;
        let record = rig.record("evt_1").await;
        assert_eq!(rig.world.state().objects.len(), bodies);
        rig.gateway.ops.body(&record.body).await.unwrap();
        rig.gateway.ops.erase(record).await.unwrap();
        assert!(rig.world.state().objects.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn an_erasure_fails_while_its_source_is_gone_and_has_a_spill() {
    let rig = Rig::new("");
    rig.accept("evt_1").await;
    rig.fail(usize::MAX, Fault::Refused, is_table);
    rig.accept("evt_1").await;
    rig.world.heal();
    let without = rig.world.gateway("sources.other.provider = 'cleff'");
    let error = without.ops.erase(rig.record("evt_1").await).await.unwrap_err();
    assert!(format!("{error:#}").contains("cleff has spilled events"), "{error:#}");
    rig.gateway.ops.erase(rig.record("evt_1").await).await.unwrap();
    assert!(spilled(&rig).is_empty());
}
