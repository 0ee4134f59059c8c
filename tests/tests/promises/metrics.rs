//! What the alarms are told.

use std::time::Duration;

use landfall_config::SecretName;
use landfall_core::metric::Metric::*;
use landfall_gateway::ops::Replay;
use landfall_providers::{Request, Secret};
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Fate, Fault};
use landfall_tests::{HOUR, MINUTE};
use tokio::time::{sleep, timeout};

use crate::rig::{Rig, http};

/// The answer, and then Answered, Verified, SignatureFailed and SignedRefused, with `-` for no reading.
async fn measured(rig: &Rig, source: &str, request: &Request) -> String {
    let answer = rig.receive(source, request).await;
    let values = rig.world.take_readings([Answered, Verified, SignatureFailed, SignedRefused]);
    format!("{answer} {}", values.map(|values| values.first().map_or("-".into(), f64::to_string)).concat())
}

#[tokio::test(start_paused = true)]
async fn a_providers_refused_request_raises_an_alarm_and_a_scanners_does_not() {
    let rig = Rig::new("max_body = 100");
    let signed = |source, body: &str| rig.request(source, body.to_owned());
    let unsigned = |body: &str| Request::post(body.to_owned(), rig.gateway.now().timestamp());
    let (large, mut stale) = ("x".repeat(101), signed("cleff", "{}"));
    stale.received += HOUR;
    let forged = Request { body: "[]".into(), ..signed("cleff", "{}") };
    let probe = Request { method: http::Method::PUT, ..unsigned("") };
    rig.world.state().secrets.insert(SecretName::Source("cleversearch".into()), Secret::new(""));
    for (source, request, expected) in [
        ("cleff", signed("cleff", "{}"), "200 accepted 11--"),
        ("cleff", probe, "405 method_not_allowed ----"),
        ("cleff", unsigned("{}"), "401 signature_missing --1-"),
        ("cleff", forged, "401 signature_mismatch -01-"),
        ("cleff", stale, "401 signature_stale -011"),
        ("cleanedweb", signed("cleanedweb", "{}"), "422 contract_violation -1-1"),
        ("properly", signed("properly", &large), "413 body_too_large -1-1"),
        ("properly", unsigned(&large), "413 body_too_large ----"),
        ("cleversearch", signed("cleversearch", "{}"), "503 secret_unset 00-1"),
        ("cleversearch", unsigned("{}"), "503 secret_unset ----"),
    ] {
        assert_eq!(measured(&rig, source, &request).await, expected);
    }
    rig.fail(usize::MAX, Fault::Refused, |_| true);
    assert_eq!(measured(&rig, "cleff", &signed("cleff", "[1]")).await, "503 store_unavailable 01-1");
}

#[tokio::test(start_paused = true)]
async fn one_bad_signature_in_a_hundred_is_exactly_on_budget() {
    let rig = Rig::new("");
    for _ in 0..99 {
        rig.post("cleff", "{}").await;
    }
    rig.receive("cleff", &Request::post("{}", rig.gateway.now().timestamp())).await;
    let [values] = rig.world.take_readings([SignatureFailuresOverBudget]);
    assert!(values.len() == 100 && values.iter().sum::<f64>().abs() < 1e-9, "{values:?}");
}

#[tokio::test(start_paused = true)]
async fn attempts_and_failures_are_counted_and_a_replay_has_no_latency() {
    let rig = Rig::new(&http("app", "retry = ['100s']"));
    let of_deliveries = || rig.world.take_readings([AttemptSucceeded, FailedDeliveries, DeliveryLatency]);
    rig.world.on_send(|sent| {
        Reaction::status(if sent.event_id == "late" && sent.header("webhook-retry-count") == Some("1") {
            200
        } else {
            500
        })
    });
    rig.accept("late").await;
    rig.run_for(5 * MINUTE).await;
    let [attempts, failures, latency] = of_deliveries();
    assert_eq!((attempts, failures), (vec![0.0, 1.0], vec![]));
    assert!(matches!(latency[..], [70.0..130.0]), "{latency:?}");

    rig.accept("lost").await;
    rig.run_for(5 * MINUTE).await;
    assert_eq!(of_deliveries(), [vec![0.0, 0.0], vec![1.0], vec![]]);
    rig.world.on_send(|_| Reaction::status(200));
    rig.gateway.replay(rig.record("lost").await, &Replay::default()).await.unwrap();
    rig.run_for(MINUTE).await;
    assert_eq!(of_deliveries(), [vec![1.0], vec![], vec![]]);
}

async fn heartbeat(rig: &Rig) -> (Duration, f64) {
    assert!(rig.gateway.sweeper.run().await.errors.is_empty());
    let [age, stopped, swept] = rig.world.take_readings([OldestPendingAge, DestinationsNeedingAttention, Swept]);
    assert_eq!(swept, [1.0]);
    (MINUTE * (age[0] / 60.0).round() as u32, stopped[0])
}

#[tokio::test(start_paused = true)]
async fn the_oldest_pending_delivery_is_found_past_failed_events_which_are_read_only_once() {
    let rig = Rig::new(&(http("app", "retry = []") + &http("other", "retry = ['1d']")));
    rig.world.on_send(|sent| {
        Reaction::status(if sent.destination == "app" || sent.event_id == "stuck" { 500 } else { 200 })
    });
    for id in ["failed_1", "failed_2", "failed_3"] {
        rig.accept(id).await;
    }
    rig.run_for(HOUR).await;
    assert_eq!(heartbeat(&rig).await, (Duration::ZERO, 0.0));
    let reads = || rig.count_calls(|call| call.operation == "GetItem");
    let (before, _, idle) = (reads(), heartbeat(&rig).await, reads());
    // The heartbeat three times, the migration, the walk through the bodies, and two destinations.
    assert_eq!(idle - before, 7);

    // It has failed at one destination and waits for the other.
    rig.accept("stuck").await;
    for hours in 1..=2 {
        rig.run_for(HOUR).await;
        assert_eq!(heartbeat(&rig).await, (HOUR * hours, 0.0));
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_no_sweep_has_touched_is_pending_too() {
    for attempts in 0..=1 {
        let rig = Rig::new(&http("app", ""));
        rig.world.on_send(|_| Reaction::status(500));
        rig.accept("evt_1").await;
        if attempts > 0 {
            rig.process_for(MINUTE / 60).await;
        }
        tokio::time::sleep(HOUR).await;
        for _ in 0..2 {
            assert_eq!((heartbeat(&rig).await.0, rig.sent().len()), (HOUR, attempts));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stopped_or_removed_destination_needs_attention_and_a_failed_sweep_says_so() {
    let rig = Rig::new(&http("app", ""));
    rig.world.on_send(|_| Reaction::status(410));
    rig.accept("held").await;
    rig.run_for(5 * MINUTE).await;
    assert_eq!(heartbeat(&rig).await, (5 * MINUTE, 1.0));
    assert_eq!(heartbeat(&rig.redeploy("")).await, (5 * MINUTE, 1.0));
    rig.fail(usize::MAX, Fault::Refused, |_| true);
    rig.gateway.sweeper.run().await;
    assert_eq!(rig.world.take_readings([Swept, OldestPendingAge]), [vec![0.0], vec![]]);
}

#[tokio::test(start_paused = true)]
async fn a_calm_stack_is_looked_at_every_fifth_minute_and_soon_writes_only_its_heartbeat() {
    let rig = Rig::new(&http("app", "retry = ['1d']"));
    let minutes = async |count| {
        let before = rig.count_calls(|call| call.operation == "ListObjectsV2" && call.request == "spill/");
        for _ in 0..count {
            rig.process_for(MINUTE).await;
            rig.gateway.sweeper.run().await;
        }
        let looks = rig.count_calls(|call| call.operation == "ListObjectsV2" && call.request == "spill/") - before;
        let [ages, swept] = rig.world.take_readings([OldestPendingAge, Swept]);
        assert_eq!(swept, vec![1.0; count]);
        (looks, ages)
    };
    assert_eq!(minutes(20).await, (4, vec![0.0; 4]));
    assert_eq!(minutes(20).await, (4, vec![]));

    rig.world.on_send(|_| Reaction::status(500));
    rig.accept("stuck").await;
    assert!(minutes(5).await.1.last().is_some_and(|age| *age >= 240.0));
    assert_eq!(minutes(5).await.0, 5);
}

#[tokio::test(start_paused = true)]
async fn no_light_run_reports_a_sweep_while_the_full_ones_die() {
    let rig = Rig::new("");
    rig.gateway.sweeper.run().await;
    rig.world.on_call(|call| {
        let hangs = call.operation == "ListObjectsV2" && call.request == "spill/";
        Fate { before: if hangs { HOUR } else { Duration::ZERO }, ..Fate::default() }
    });
    for _ in 0..15 {
        sleep(MINUTE / 10).await;
        _ = tokio::join!(timeout(MINUTE * 9 / 10, rig.gateway.sweeper.run()), sleep(MINUTE * 9 / 10));
    }
    // The first run, and the four light ones after it.
    assert_eq!(rig.world.take_readings([Swept])[0].len(), 5);
}
