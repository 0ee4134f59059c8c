//! Failed attempts, and destinations that are slow or limited.

use std::collections::BTreeSet;

use landfall_core::delivery::State;
use landfall_gateway::ports::Clock;
use landfall_tests::attempts::Reaction;
use landfall_tests::{HOUR, MINUTE, SECOND};

use crate::rig::{Rig, http};

/// The seconds from each attempt to the next.
fn gaps(rig: &Rig) -> Vec<f64> {
    rig.sent().windows(2).map(|pair| pair[1].at.unwrap().since(pair[0].at.unwrap()).as_secs_f64()).collect()
}

#[tokio::test(start_paused = true)]
async fn attempts_follow_the_schedule_under_one_id_and_each_is_logged() {
    let rig = Rig::new(&http("app", "retry = ['5s', '5m', '20m']"));
    rig.world.on_send(|_| Reaction { body: "no\nroom".into(), ..Reaction::status(500) });
    rig.accept("evt_1").await;
    rig.run_for(30 * MINUTE).await;

    let (sent, delivery) = (rig.sent(), rig.delivery("evt_1", "app").await);
    assert_eq!(sent.iter().map(|sent| sent.header("webhook-retry-count").unwrap()).collect::<String>(), "0123");
    assert_eq!(sent.iter().map(|sent| &sent.webhook_id).collect::<BTreeSet<_>>().len(), 1);
    for (gap, wait) in gaps(&rig).into_iter().zip([5.0, 300.0, 1200.0]) {
        assert!((wait..=wait * 1.1 + 0.01).contains(&gap), "{gap} s in place of {wait} s");
    }
    assert_eq!((delivery.state, delivery.attempts.len()), (State::Failed, 4));
    let (last, outcome) = (&delivery.attempts[3], &delivery.attempts[3].outcome);
    assert_eq!((Some(last.at), outcome.status, outcome.duration_ms), (sent[3].at, Some(500), Some(0)));
    assert_eq!((outcome.error.as_deref(), outcome.response.as_deref()), (Some("HTTP 500"), Some("no\nroom")));
}

#[tokio::test(start_paused = true)]
async fn retry_after_lengthens_the_next_wait() {
    let rig = Rig::new(&http("app", "retry = ['1s', '1s']"));
    let mut waits = ["7", "Mon, 01 Jun 2026 00:02:00 GMT"].into_iter();
    rig.world.on_send(move |_| match waits.next() {
        Some(wait) => Reaction::status(503).header("retry-after", wait),
        None => Reaction::status(204),
    });
    rig.accept("evt_1").await;
    rig.process_for(HOUR).await;
    assert_eq!((gaps(&rig), rig.state("evt_1").await), (vec![7.0, 113.0], State::Delivered));
}

#[tokio::test(start_paused = true)]
async fn by_default_a_destination_has_the_15_seconds_of_standard_webhooks() {
    let rig = Rig::new(&http("app", ""));
    rig.world.on_send(|_| Reaction::status(200).after(14 * SECOND));
    rig.accept("evt_1").await;
    rig.run_for(2 * MINUTE).await;
    assert_eq!((rig.sent_to("app").len(), rig.state("evt_1").await), (1, State::Delivered));
}

#[tokio::test(start_paused = true)]
async fn a_redirect_a_timeout_and_a_reset_are_failures() {
    let rig = Rig::new(&http("app", "retry = ['1s', '1s']\ntimeout = '3s'"));
    let mut reactions = [Reaction::status(307), Reaction::status(200).after(4 * SECOND)].into_iter();
    rig.world.on_send(move |_| reactions.next().unwrap_or_default());
    rig.accept("evt_1").await;
    rig.process_for(MINUTE).await;
    let delivery = rig.delivery("evt_1", "app").await;
    let errors: Vec<_> = delivery.attempts.into_iter().filter_map(|attempt| attempt.outcome.error).collect();
    assert_eq!(errors, ["HTTP 307: redirects are not followed", "timed out after 3s", "connection reset"]);
    assert_eq!(delivery.state, State::Failed);
}

#[tokio::test(start_paused = true)]
async fn a_destination_that_hangs_delays_no_other() {
    let rig = Rig::new(&(http("dead", "") + &http("well", "")));
    rig.world.on_send(|sent| Reaction::status(200).after(HOUR * u32::from(sent.destination == "dead")));
    let start = rig.world.now();
    for id in ["a", "b", "c"] {
        rig.accept(id).await;
    }
    rig.process_for(MINUTE).await;
    let times: Vec<_> = rig.sent().into_iter().filter(|sent| sent.destination == "well").map(|sent| sent.at).collect();
    assert_eq!(times, [Some(start); 3]);
    let record = rig.record("a").await;
    let states = record.deliveries.values().map(|delivery| delivery.state);
    assert_eq!(states.collect::<Vec<_>>(), [State::Pending, State::Delivered]);
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_spaces_attempts_and_uses_none_up() {
    let rig = Rig::new(&http("app", "rate = '30/m'\nretry = []"));
    for number in 0..25 {
        rig.accept(&format!("evt_{number}")).await;
    }
    rig.process_for(2 * MINUTE).await;
    assert_eq!(gaps(&rig), [2.0; 24]);
}

#[tokio::test(start_paused = true)]
async fn a_cap_on_deliveries_in_flight_holds_across_processes() {
    let rig = Rig::new(&http("app", "max_in_flight = 3\nretry = []"));
    rig.world.on_send(|_| Reaction::status(200).after(SECOND));
    for number in 0..25 {
        rig.accept(&format!("evt_{number}")).await;
    }
    rig.process_for(10 * MINUTE).await;
    let sent = rig.sent();
    assert_eq!((sent.len(), sent.iter().map(|sent| sent.alongside.len() + 1).max()), (25, Some(3)));
}
