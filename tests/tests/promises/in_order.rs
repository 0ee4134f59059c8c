//! `in_order`: an entity's later events wait behind one that has not gone through, at no cost, and then all go.

use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue;
use landfall_core::delivery::State;
use landfall_core::metric::Metric;
use landfall_gateway::ops::{Filter, Replay};
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Call, Fault, Service};
use landfall_tests::sender::{noise, payout_event};
use landfall_tests::{DAY, HOUR, MINUTE, SECOND};
use serde_json::json;

use crate::rig::{Rig, http};

const NO_RETRY: &str = "in_order = true\nretry = []";

fn refuse(rig: &Rig, id: &'static str) {
    rig.world.on_send(move |sent| Reaction::status(if sent.event_id == id { 500 } else { 200 }));
}

/// `a` has failed for good, and `b` and `c` are parked behind it.
async fn blocked(settings: &str) -> Rig {
    let rig = Rig::new(&http("app", settings));
    refuse(&rig, "a");
    for (step, id) in (0..).zip(["a", "b", "c"]) {
        rig.accept_json(payout_event(id, "po_1", (step, 0))).await;
    }
    rig.process_for(2 * MINUTE).await;
    rig.gateway.sweeper.queue_overdue().await;
    assert!(rig.delivery("c", "app").await.parked.is_some());
    rig.world.on_send(|_| Reaction::status(200));
    rig
}

async fn dismiss(rig: &Rig, id: &str) {
    rig.gateway.ops.dismiss(&mut rig.record(id).await, &Filter::default()).await.unwrap();
}

/// The order entries and the park entries.
async fn entries(rig: &Rig) -> usize {
    let store = &rig.inspector.store;
    let scan = store.client().scan().table_name(store.table()).filter_expression("sk <> :only");
    scan.expression_attribute_values(":only", AttributeValue::S("-".into())).send().await.unwrap().count as usize
}

#[tokio::test(start_paused = true)]
async fn later_events_wait_for_a_retry_and_other_entities_and_destinations_do_not() {
    let rig = Rig::new(&(http("app", "in_order = true\nretry = ['10m']") + &http("loose", "retry = ['10m']")));
    refuse(&rig, "payment");
    for (id, payout, step) in [("payment", "po_1", 1), ("refund", "po_1", 2), ("other", "po_2", 3)] {
        rig.accept_json(payout_event(id, payout, (step, 0))).await;
        rig.process_for(SECOND).await;
    }
    assert_eq!(rig.sent_to("app"), ["payment", "other"]);
    rig.world.on_send(|_| Reaction::status(200));
    rig.run_for(12 * MINUTE).await;
    assert_eq!(rig.sent_to("app"), ["payment", "other", "payment", "refund"]);
    assert_eq!(rig.sent_to("loose"), ["payment", "refund", "other", "payment*"]);
    assert_eq!((rig.delivery("refund", "app").await.attempts.len(), entries(&rig).await), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn waiting_costs_nothing_however_many_wait_and_outlasts_the_retention() {
    let mut costs = Vec::new();
    for entities in [1, 30] {
        let rig = Rig::new(&http("app", NO_RETRY));
        // Its successes keep the destination from being stopped.
        rig.world.on_send(|sent| Reaction::status(if sent.event_id.ends_with(".0") { 500 } else { 200 }));
        for entity in 0..entities {
            for step in 0..3 {
                rig.accept_json(payout_event(&format!("{entity}.{step}"), &format!("po_{entity}"), (step, 0))).await;
            }
            rig.process_for(SECOND).await;
            rig.accept(&format!("healthy_{entity}")).await;
            rig.process_for(SECOND).await;
        }
        rig.run_for(3 * MINUTE).await;
        rig.world.state().calls.clear();
        rig.run_for(20 * MINUTE).await;
        assert_eq!(rig.count_calls(|call| call.service == Service::Queue), 0);
        costs.push(rig.count_calls(|call| call.service == Service::Table));

        tokio::time::sleep(100 * DAY).await;
        dismiss(&rig, "0.0").await;
        rig.process_for(SECOND).await;
        assert_eq!(rig.sent_to("app")[2 * entities..], ["0.1", "0.2"]);
    }
    assert_eq!(costs[0], costs[1]);
}

#[tokio::test(start_paused = true)]
async fn the_queue_drains_with_no_sweeper_once_its_front_is_replayed_or_dismissed() {
    for (is_replayed, expected) in [(true, &["a", "a", "b", "c"][..]), (false, &["a", "b", "c"])] {
        let rig = blocked(NO_RETRY).await;
        match is_replayed {
            true => _ = rig.gateway.replay(rig.record("a").await, &Replay::default()).await.unwrap(),
            false => dismiss(&rig, "a").await,
        }
        rig.process_for(SECOND).await;
        assert_eq!(rig.sent_to("app"), expected);
        assert_eq!((rig.record("a").await.due(), rig.record("c").await.due(), entries(&rig).await), (None, None, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_command_that_has_no_queue_leaves_the_next_one_due_at_once() {
    let rig = blocked(NO_RETRY).await;
    rig.fail(1, Fault::Refused, |call| call.service == Service::Queue);
    dismiss(&rig, "a").await;
    assert_eq!(rig.gateway.sweeper.queue_overdue().await.queued, 1);
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("app"), ["a", "b", "c"]);
}

#[tokio::test(start_paused = true)]
async fn an_event_is_stored_while_a_deploy_denies_ingest_the_order_queues() {
    let rig = Rig::new(&http("app", NO_RETRY));
    refuse(&rig, "a");
    rig.fail(3, Fault::Denied, |call| call.request.contains("order#"));
    for (id, step, answer) in [("a", 1, "200 accepted"), ("a", 1, "200 duplicate"), ("b", 2, "200 accepted")] {
        assert_eq!(rig.post("cleff", payout_event(id, "po_1", (step, 0)).to_string()).await, answer);
    }
    rig.process_for(SECOND).await;
    assert_eq!((rig.sent_to("app"), entries(&rig).await), (vec!["a".into()], 2));
}

#[tokio::test(start_paused = true)]
async fn the_most_writes_that_a_destination_may_commit_still_fit() {
    let rig = Rig::new(&http("app", "in_order = true\ncommit = true"));
    let put = |n| json!({"Put": {"Item": {"pk": {"S": format!("app#{n}")}, "sk": {"S": "-"}}}});
    rig.world.on_send(move |_| Reaction::status(200).body(json!({"writes": Vec::from_iter((0..98).map(put))})));
    for (step, id) in (0..).zip(["a", "b"]) {
        rig.accept_json(payout_event(id, "po_1", (step, 0))).await;
    }
    rig.process_for(SECOND).await;
    assert_eq!(
        (rig.state("a").await, rig.state("b").await, entries(&rig).await),
        (State::Delivered, State::Delivered, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn giving_up_the_front_or_dismissing_another_lets_nothing_past() {
    let rig = blocked(NO_RETRY).await;
    rig.gateway.ops.give_up(&mut rig.record("a").await, "app").await.unwrap();
    dismiss(&rig, "b").await;
    rig.run_for(HOUR).await;
    assert_eq!(rig.sent_to("app"), ["a"]);
    dismiss(&rig, "a").await;
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("app"), ["a", "c"]);
}

#[tokio::test(start_paused = true)]
async fn the_queue_drains_whichever_call_is_the_last_that_works() {
    for survivors in 0.. {
        let rig = blocked(NO_RETRY).await;
        let (mut record, before) = (rig.record("a").await, rig.count_calls(|_| true));
        let mut calls = 0;
        rig.world.on_call(move |_: &Call| {
            calls += 1;
            (calls > survivors + 1).then_some(Fault::Refused)
        });
        _ = rig.gateway.ops.dismiss(&mut record, &Filter::default()).await;
        rig.process_for(SECOND).await;
        let was_whole = rig.count_calls(|_| true) - before <= survivors + 1;
        rig.world.heal();
        // A crash may leave both a lease to lapse and a handover to make.
        for _ in 0..2 {
            if entries(&rig).await > 0 {
                tokio::time::sleep(3 * MINUTE).await;
                rig.gateway.sweeper.queue_overdue().await;
                rig.process_for(SECOND).await;
            }
        }
        let mut sent = rig.sent_to("app");
        sent.dedup();
        assert_eq!((sent, entries(&rig).await), (["a", "b", "c"].map(String::from).into(), 0), "{survivors}");
        if was_whole {
            assert!(survivors > 20);
            break;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_older_event_whose_message_is_lost_is_still_waited_for() {
    let rig = Rig::new(&http("app", "in_order = true"));
    rig.fail(1, Fault::Refused, |call| call.service == Service::Queue);
    rig.accept_json(payout_event("old", "po_1", (1, 0))).await;
    rig.accept_json(payout_event("new", "po_1", (2, 0))).await;
    rig.process_for(20 * SECOND).await;
    assert!(rig.sent().is_empty());
    rig.run_for(2 * MINUTE).await;
    assert_eq!(rig.sent_to("app"), ["old", "new"]);
}

#[tokio::test(start_paused = true)]
async fn ingest_makes_one_call_and_a_transaction_only_for_an_event_that_needs_it() {
    let rig = Rig::new(&http("app", "in_order = true\nevents = ['payout.*']"));
    let mut other_type = payout_event("b", "po_1", (2, 0));
    other_type["type"] = "beneficiary.created".into();
    let event = payout_event("a", "po_1", (1, 0)).to_string();
    for (source, body, answer, call) in [
        ("cleff", event.clone(), "200 accepted", "TransactWriteItems"),
        ("cleff", event.clone(), "200 duplicate", "TransactWriteItems"),
        ("cleff", other_type.to_string(), "200 accepted", "PutItem"),
        ("cleversearch", event, "200 accepted", "PutItem"),
    ] {
        rig.world.state().calls.clear();
        assert_eq!(rig.post(source, body).await, answer);
        let calls = rig.world.state().calls.clone().into_iter().filter(|call| call.service == Service::Table);
        assert_eq!(calls.map(|call| call.operation).collect::<Vec<_>>(), [call]);
    }
    assert_eq!(entries(&rig).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_transaction_that_is_cancelled_or_whose_reply_is_lost_stores_the_event_once() {
    for fault in [Fault::Conflict, Fault::ReplyLost] {
        let rig = Rig::new(&http("app", "in_order = true"));
        rig.fail(2, fault, |call| call.operation == "TransactWriteItems");
        rig.accept("a").await;
        rig.process_for(SECOND).await;
        assert_eq!((rig.sent_to("app"), entries(&rig).await), (vec!["a".into()], 0));
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_the_destination_does_not_want_holds_up_nothing() {
    let rig =
        Rig::new(&(http("app", "in_order = true\nwhere = { id = ['b'] }") + &http("slow", "where = { id = ['a'] }")));
    rig.world.on_send(|sent| Reaction::status(200).after(10 * SECOND * u32::from(sent.destination == "slow")));
    rig.accept_json(payout_event("a", "po_1", (1, 0))).await;
    let late = rig.world.next_batch().await;
    rig.accept_json(payout_event("b", "po_1", (2, 0))).await;
    rig.process_for(SECOND).await;
    assert!(rig.sent().is_empty());
    _ = tokio::time::timeout(SECOND, rig.dispatcher().process(&late)).await;
    assert_eq!((rig.sent_to("app"), entries(&rig).await), (vec!["b".into()], 0));
}

#[tokio::test(start_paused = true)]
async fn a_late_event_goes_marked_and_holds_up_the_newer_ones_too() {
    let rig = Rig::new(&http("app", NO_RETRY));
    refuse(&rig, "late");
    for (id, step) in [("first", 5), ("late", 1), ("next", 6)] {
        rig.accept_json(payout_event(id, "po_1", (step, 0))).await;
        rig.process_for(SECOND).await;
    }
    assert_eq!(rig.sent_to("app"), ["first", "late*"]);
}

#[tokio::test(start_paused = true)]
async fn a_promoted_conflict_has_its_place_at_once() {
    let rig = Rig::new(&http("app", "in_order = true"));
    rig.accept_json(payout_event("a", "po_1", (1, 0))).await;
    assert_eq!(rig.post("cleff", payout_event("a", "po_1", (2, 0)).to_string()).await, "200 duplicate");
    rig.process_for(SECOND).await;
    rig.fail(1, Fault::Refused, |call| call.service == Service::Queue);
    let promoted = rig.gateway.ops.promote(rig.record("a").await).await.unwrap().remove(0).event.id;
    rig.accept_json(payout_event("c", "po_1", (3, 0))).await;
    rig.run_for(2 * MINUTE).await;
    assert_eq!(rig.sent_to("app"), ["a", &promoted, "c"]);
}

#[tokio::test(start_paused = true)]
async fn a_resume_restarts_a_failed_front_only_if_others_wait_behind_it() {
    let rig = Rig::new(&http("app", NO_RETRY));
    rig.world.on_send(|_| Reaction::status(500));
    rig.accept_json(payout_event("payment", "po_1", (1, 0))).await;
    rig.accept("alone").await;
    rig.process_for(SECOND).await;
    rig.gateway.ops.pause("app").await.unwrap();
    rig.accept_json(payout_event("refund", "po_1", (2, 0))).await;
    rig.process_for(SECOND).await;
    rig.world.on_send(|_| Reaction::status(200));
    let resumed = rig.gateway.ops.resume("app").await.unwrap();
    rig.process_for(SECOND).await;
    assert_eq!((resumed.restarted, resumed.failed), (1, 1));
    assert_eq!(rig.sent_to("app")[2..], ["payment", "refund"]);
}

#[tokio::test(start_paused = true)]
async fn dropping_in_order_lets_the_parked_ones_go_and_removing_the_destination_holds_them() {
    let rig = blocked(NO_RETRY).await.redeploy(&http("app", "retry = []"));
    rig.run_for(3 * MINUTE).await;
    assert_eq!(rig.sent_to("app"), ["a", "b", "c"]);
    assert_eq!((rig.state("a").await, entries(&rig).await), (State::Failed, 0));

    let rig = blocked(NO_RETRY).await.redeploy("");
    rig.run_for(3 * MINUTE).await;
    assert_eq!(rig.gateway.ops.count_held("app").await.unwrap(), 2);
    let rig = rig.redeploy(&http("app", NO_RETRY));
    rig.run_for(5 * MINUTE).await;
    assert_eq!(rig.sent_to("app"), ["a"]);
}

#[tokio::test(start_paused = true)]
async fn the_sweeper_measures_the_wait_only_where_in_order_is_used() {
    let measure = async |rig: &Rig| {
        rig.world.state().measurements.clear();
        rig.gateway.sweeper.run().await;
        rig.world.state().readings().iter().find(|(metric, _)| *metric == Metric::OldestBlockedAge).map(|it| it.1)
    };
    assert_eq!(measure(&Rig::new(&http("app", ""))).await, None);
    let rig = blocked(NO_RETRY).await;
    tokio::time::sleep(HOUR).await;
    assert!((3600.0..3780.0).contains(&measure(&rig).await.unwrap()));
    dismiss(&rig, "a").await;
    rig.process_for(SECOND).await;
    assert_eq!(measure(&rig).await, Some(0.0));
}

#[tokio::test(start_paused = true)]
async fn a_listing_shows_what_waits_and_behind_what() {
    let rig = blocked(NO_RETRY).await;
    refuse(&rig, "alone");
    rig.accept("alone").await;
    rig.accept_json(payout_event("between", "po_1", (1, 5))).await;
    rig.process_for(SECOND).await;
    let (found, is_whole) = rig.gateway.ops.waiting_entities(Filter::default(), 1, Duration::MAX).await.unwrap();
    let [entity] = &found[..] else { panic!("{} wait", found.len()) };
    assert!(is_whole && entity.is_blocked());
    assert_eq!((entity.entity(), &*entity.front.event.id), ("po_1", "a"));
    assert_eq!(entity.waiters.iter().map(|waiter| &*waiter.id).collect::<Vec<_>>(), ["b", "between", "c"]);
}

#[tokio::test(start_paused = true)]
async fn a_reset_wakes_those_whose_front_was_deleted_by_hand() {
    let rig = blocked(NO_RETRY).await;
    let (store, text) = (&rig.inspector.store, |text: &str| AttributeValue::S(text.into()));
    let delete = store.client().delete_item().table_name(store.table()).key("sk", text("-"));
    delete.key("pk", text(rig.record("a").await.key.as_str())).send().await.unwrap();
    rig.gateway.ops.reset_entity(&rig.gateway.config.sources["cleff"], "po_1", "app").await.unwrap();
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("app"), ["a", "b", "c"]);
}

#[tokio::test(start_paused = true)]
async fn an_event_from_before_in_order_was_deployed_enters_its_queue_with_its_first_attempt() {
    let before = Rig::new(&http("app", ""));
    let mut older = payout_event("older", "po_1", (0, 0));
    older["memo"] = noise(1500).into();
    before.accept_json(older).await;
    let rig = before.redeploy(&http("app", "in_order = true\nretry = ['1h']"));
    rig.world.on_send(|sent| Reaction::status(if sent.event_id == "older" { 500 } else { 200 }));
    rig.run_for(MINUTE).await;
    rig.accept_json(payout_event("newer", "po_1", (1, 0))).await;
    rig.run_for(5 * MINUTE).await;
    assert_eq!(rig.sent_to("app"), ["older"]);
}
