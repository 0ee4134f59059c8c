//! A delivery fails only through its destination's own fault.

use landfall_core::delivery::State;
use landfall_gateway::ports::Clock;
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Fault, Service};
use landfall_tests::sender::{noise, payout_event};
use landfall_tests::{HOUR, MINUTE, SECOND};

use crate::rig::{Rig, http};

fn busy(status: u16, wait: &str) -> Reaction {
    Reaction::status(status).header("retry-after", wait)
}

#[tokio::test(start_paused = true)]
async fn a_short_retry_after_does_not_use_up_the_schedule() {
    for status in [429, 503] {
        let rig = Rig::new(&http("app", ""));
        rig.world.on_send(move |_| busy(status, "1"));
        rig.accept("evt_1").await;
        rig.process_for(10 * MINUTE).await;
        let delivery = rig.delivery("evt_1", "app").await;
        assert_eq!((delivery.state, delivery.tries), (State::Pending, if status == 429 { 0 } else { 3 }));
        assert!(rig.sent().len() < 30);
    }
}

#[tokio::test(start_paused = true)]
async fn a_429_slows_the_whole_destination_at_no_cost_in_attempts_or_order() {
    let rig = Rig::new(&(http("app", "retry = []") + &http("other", "")));
    let mut first = Some(busy(429, "60"));
    rig.world.on_send(move |sent| first.take_if(|_| sent.destination == "app").unwrap_or(Reaction::status(200)));
    let start = rig.world.now();
    for (second, (id, payout)) in (0..).zip([("old", "po_1"), ("new", "po_1"), ("apart", "po_2")]) {
        rig.accept_json(payout_event(id, payout, (second, 0))).await;
        rig.process_for(2 * SECOND).await;
    }
    assert_eq!(rig.inspector.ops.health("app").await.unwrap().slowed(rig.world.now()), Some(start + MINUTE));
    rig.process_for(53 * SECOND).await;
    assert_eq!((rig.sent_to("app").len(), rig.sent_to("other").len()), (1, 3));
    rig.process_for(3 * SECOND).await;
    let mut sent = rig.sent_to("app");
    assert_eq!(sent.extract_if(.., |id| id == "apart").count(), 1);
    assert_eq!(sent, ["old", "old", "new"]);
}

#[tokio::test(start_paused = true)]
async fn an_event_that_always_draws_a_429_starves_neither_its_destination_nor_its_entity() {
    let rig = Rig::new(&http("app", "retry = []"));
    rig.world.on_send(|sent| if sent.event_id == "stuck" { busy(429, "30") } else { Reaction::status(200) });
    for (second, (id, payout)) in (0..).zip([("stuck", "po_1"), ("behind", "po_1"), ("apart", "po_2")]) {
        rig.accept_json(payout_event(id, payout, (second, 0))).await;
        rig.process_for(2 * SECOND).await;
    }
    rig.process_for(HOUR / 2).await;
    assert_eq!([rig.state("behind").await, rig.state("apart").await], [State::Delivered; 2]);
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_the_bucket_or_the_secrets_uses_no_attempt() {
    for service in [Service::Bucket, Service::SecretStore] {
        let rig = Rig::new(&http("app", "retry = []"));
        let mut event = payout_event("evt_1", "po_1", (0, 0));
        event["memo"] = noise(8000).into();
        rig.accept_json(event).await;
        rig.world.on_call(move |call| (call.service == service).then_some(Fault::Refused));
        rig.process_for(MINUTE).await;
        let attempt = rig.delivery("evt_1", "app").await.attempts.remove(0);
        assert!(attempt.spared && attempt.outcome.error.unwrap().starts_with("not sent: cannot read the"));
        rig.world.heal();
        rig.process_for(MINUTE).await;
        assert_eq!((rig.state("evt_1").await, rig.sent().len()), (State::Delivered, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_uses_no_attempt_until_the_event_seems_to_be_its_cause() {
    for (crashes, state) in [(10, State::Delivered), (11, State::Failed)] {
        let rig = Rig::new(&http("app", "retry = []"));
        rig.world.on_send(|_| Reaction::status(200).after(2 * SECOND));
        rig.accept("evt_1").await;
        for _ in 0..crashes {
            while tokio::time::timeout(SECOND, rig.dispatcher().process(&rig.world.next_batch().await)).await.is_ok() {}
            tokio::time::sleep(3 * MINUTE).await;
            rig.gateway.sweeper.queue_overdue().await;
        }
        rig.process_for(MINUTE).await;
        assert_eq!((rig.state("evt_1").await, rig.inspector.ops.health("app").await.unwrap().failures), (state, 0));
    }
}

/// Runs one process with room for `attempts`, and gives the most that `destination` had at once.
async fn most_at_once(rig: &Rig, attempts: u32, destination: &str) -> usize {
    let processor = rig.dispatcher_with(attempts);
    let poll = async {
        loop {
            let (processor, batch) = (processor.clone(), rig.world.next_batch().await);
            tokio::spawn(async move { processor.process(&batch).await });
        }
    };
    _ = tokio::time::timeout(10 * MINUTE, poll).await;
    rig.sent().iter().filter(|sent| sent.destination == destination).map(|sent| sent.alongside.len() + 1).max().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_process_bounds_its_attempts_and_a_slow_destination_takes_only_its_share() {
    let rig = Rig::new(&(http("slow", "retry = []") + &http("well", "")));
    rig.world.on_send(|sent| Reaction::status(200).after(8 * SECOND * u32::from(sent.destination == "slow")));
    let start = rig.world.now();
    for number in 0..30 {
        rig.accept(&format!("evt_{number}")).await;
    }
    assert_eq!(most_at_once(&rig, 8, "slow").await, 4);
    assert_eq!((rig.sent_to("slow").len(), rig.sent_to("well").len()), (30, 30));
    assert!(rig.sent().iter().all(|sent| sent.destination == "slow" || sent.at < Some(start + SECOND)));
}

#[tokio::test(start_paused = true)]
async fn a_process_bounds_the_bytes_of_its_bodies() {
    let rig = Rig::new(&http("app", "retry = []"));
    rig.world.on_send(|_| Reaction::status(200).after(3 * SECOND));
    for number in 0..24 {
        let body = format!("{number}{}", "x".repeat((6 << 20) - 2));
        assert_eq!(rig.post("cleversearch", body).await, "200 accepted");
    }
    // Ten on each lane.
    assert_eq!(most_at_once(&rig, 500, "app").await, 20);
    assert_eq!(rig.sent().len(), 24);
}

#[tokio::test(start_paused = true)]
async fn a_table_that_is_down_at_the_commit_costs_a_handler_no_attempt() {
    let rig = Rig::new("[destinations.ledger]\ntype = 'handler'\nhandler = 'ledger'\nretry = []");
    rig.accept("evt_1").await;
    rig.fail(10, Fault::Refused, |call| call.operation == "TransactWriteItems");
    rig.run_for(5 * MINUTE).await;
    let delivery = rig.delivery("evt_1", "ledger").await;
    assert!(delivery.state == State::Delivered && delivery.attempts[0].spared, "{delivery:?}");
}
