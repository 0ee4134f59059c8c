//! A handler's writes commit exactly once.

use std::collections::BTreeMap;

use landfall_core::delivery::State;
use landfall_gateway::ops::Replay;
use landfall_handlers::payouts;
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Fate, Fault};
use landfall_tests::ledger::Ledger;
use landfall_tests::sender::payout_event;
use landfall_tests::{MINUTE, SECOND};
use serde_json::{Value, json};

use crate::rig::Rig;

const LEDGER: &str = "[destinations.ledger]\ntype = 'handler'\nhandler = 'ledger'\nretry = ['10s']";
const PAYOUTS: &str = "[destinations.payouts]\ntype = 'handler'\nhandler = 'cleff-payouts'\nretry = []";

async fn commits(rig: &Rig) -> Vec<String> {
    Ledger::lines(&rig.world).await.into_iter().map(|line| line.event_id).collect()
}

async fn payout(rig: &Rig, id: &str) -> BTreeMap<String, String> {
    let (store, mut fields) = (&rig.inspector.store, BTreeMap::new());
    let keep = |payout: payouts::Payout| {
        fields.extend(payout.fields().map(|(name, value)| (name.into(), value.into())));
        Ok(())
    };
    payouts::read(store.client(), store.table(), Some(id), keep).await.unwrap();
    fields
}

#[tokio::test(start_paused = true)]
async fn a_commit_whose_replies_are_lost_is_not_repeated() {
    let rig = Rig::new(LEDGER);
    rig.fail(usize::MAX, Fault::ReplyLost, |call| call.operation == "TransactWriteItems");
    rig.accept("evt_1").await;
    rig.run_for(4 * MINUTE).await;
    assert_eq!((commits(&rig).await, rig.state("evt_1").await), (vec!["evt_1".into()], State::Delivered));
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_outlives_its_lease_cannot_commit() {
    let rig = Rig::new(LEDGER);
    let mut stall = Some(5 * MINUTE);
    rig.world.on_call(move |call| Fate {
        before: stall.take_if(|_| call.operation == "TransactWriteItems").unwrap_or_default(),
        ..Fate::default()
    });
    // With no order, the lease alone stands between the two workers.
    rig.post("cleversearch", r#"{"id":"evt_1"}"#).await;
    rig.run_for(7 * MINUTE).await;
    assert_eq!(rig.sent_to("ledger"), ["evt_1", "evt_1"]);
    assert_eq!(commits(&rig).await, ["evt_1"]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_or_an_error_is_a_failed_attempt_and_spares_the_batch() {
    let rig = Rig::new(LEDGER);
    rig.world.on_send(|sent| match &*sent.event_id {
        "panics" => Reaction::default(),
        "errs" => Reaction::status(500),
        _ => Reaction::status(200),
    });
    for id in ["panics", "works", "errs"] {
        rig.accept(id).await;
    }
    rig.process_for(SECOND).await;
    assert_eq!(commits(&rig).await, ["works"]);
    for (id, error) in [("panics", "the handler panicked: out of ink"), ("errs", "the ledger is closed")] {
        assert_eq!(rig.delivery(id, "ledger").await.attempts[0].outcome.error.as_deref(), Some(error));
    }
}

#[tokio::test(start_paused = true)]
async fn a_replay_commits_again_only_if_forced() {
    let rig = Rig::new(LEDGER);
    rig.accept("evt_1").await;
    rig.process_for(SECOND).await;
    for (force, times) in [(false, 1), (true, 2)] {
        rig.gateway
            .replay(
                rig.record("evt_1").await,
                &Replay { force, destination: Some(Ledger::NAME.into()), ..Replay::default() },
            )
            .await
            .unwrap();
        rig.process_for(SECOND).await;
        assert_eq!(commits(&rig).await.len(), times);
    }
}

fn lifecycle(payout: &str) -> [Value; 4] {
    let steps = [
        ("disbursement_submitted", (1, 0), json!({"status": "disbursement_submitted", "external_ref": "INV-1"})),
        ("estimated_arrival_at", (2, 0), json!({"expected_delivery_date": "2026-06-03"})),
        ("disbursed", (3, 9), json!({"status": "disbursed", "rail_ref": "ACH-1"})),
        ("acknowledged", (3, 10), json!({"rail_ref": null, "amount": "12345678901234567.10"})),
    ];
    steps.map(|(step, position, data)| {
        let mut event = payout_event(&format!("{payout}_{step}"), payout, position);
        event["type"] = format!("payout.{step}").into();
        event["data"].as_object_mut().unwrap().extend(data.as_object().unwrap().clone());
        event
    })
}

#[tokio::test(start_paused = true)]
async fn every_order_of_arrival_gives_the_same_payout() {
    let rig = Rig::new(PAYOUTS);
    let expected = json!({
        "amount": "12345678901234567.10",
        "beneficiary_id": "ben_1",
        "currency": "USD",
        "expected_delivery_date": "2026-06-03",
        "external_ref": "INV-1",
        "last_event": "payout.acknowledged",
        "rail_ref": "ACH-1",
        "status": "disbursed",
        "updated_at": "2026-05-31T12:00:03.000Z",
    });
    for permutation in 0..24 {
        let id = format!("po_{permutation}");
        let mut events = lifecycle(&id).to_vec();
        for index in [permutation / 6, permutation / 2 % 3, permutation % 2, 0] {
            rig.accept_json(events.remove(index)).await;
            rig.process_for(SECOND).await;
        }
        assert_eq!(json!(payout(&rig, &id).await), expected, "{id}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_api_version_fails_the_attempt() {
    let rig = Rig::new(PAYOUTS);
    let mut event = payout_event("evt_1", "po_1", (0, 0));
    event["api_version"] = "2030-01-01".into();
    rig.accept_json(event).await;
    rig.process_for(SECOND).await;
    let delivery = rig.delivery("evt_1", "payouts").await;
    assert!(delivery.attempts[0].outcome.error.as_ref().unwrap().starts_with("unknown api_version \"2030-01-01\""));
    assert_eq!((delivery.state, payout(&rig, "po_1").await.len()), (State::Failed, 0));
}
