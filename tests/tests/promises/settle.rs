//! `settle` and `ties`: events that come shuffled go out sorted.

use std::time::Duration;

use landfall_core::metric::Metric;
use landfall_gateway::ports::Clock;
use landfall_tests::attempts::Reaction;
use landfall_tests::sender::payout_event;
use landfall_tests::{MINUTE, SECOND};
use serde_json::json;
use tokio::time::sleep;

use crate::rig::{Rig, http};

#[tokio::test(start_paused = true)]
async fn each_ordered_event_waits_from_its_own_receipt_and_then_for_the_older_ones() {
    for settle in [5, 900] {
        let rig = Rig::new(&(http("app", &format!("settle = '{settle}s'")) + &http("prompt", "")));
        let start = rig.world.now();
        let send = async {
            rig.accept_json(payout_event("new", "po_1", (2, 0))).await;
            rig.post("cleversearch", r#"{"id":"unordered"}"#).await;
            sleep(3 * SECOND).await;
            rig.accept_json(payout_event("old", "po_1", (1, 0))).await;
        };
        tokio::join!(send, rig.run_for(20 * MINUTE));
        assert_eq!(rig.sent_to("app"), ["unordered", "old", "new"]);
        assert!(rig.sent_to("prompt").ends_with(&["old*".into()]));
        let times = rig.sent().into_iter().filter(|sent| sent.destination == "app");
        let times: Vec<_> = times.map(|sent| sent.at.unwrap().since(start).as_secs()).collect();
        assert_eq!(times, [0, settle + 3, settle + 3]);
        let readings = rig.world.state().readings();
        assert!(readings.iter().all(|(metric, value)| *metric != Metric::DeliveryLatency || *value < 4.0));
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_comes_too_late_is_marked_and_without_in_order_a_retry_blocks_nothing() {
    let rig = Rig::new(&http("app", "settle = '5s'\nretry = ['1m']"));
    let mut reactions = [Reaction::status(500)].into_iter();
    rig.world.on_send(move |_| reactions.next().unwrap_or(Reaction::status(200)));
    rig.accept_json(payout_event("c", "po_1", (3, 0))).await;
    rig.accept_json(payout_event("b", "po_1", (2, 0))).await;
    rig.process_for(10 * SECOND).await;
    rig.accept_json(payout_event("a", "po_1", (1, 0))).await;
    rig.process_for(2 * MINUTE).await;
    assert_eq!(rig.sent_to("app"), ["b", "c", "a*", "b*"]);
}

async fn post_stripe(rig: &Rig, id: &str, event_type: &str, object: &str, second: i64) {
    let created = rig.world.now().timestamp().as_second() / 3600 * 3600 + second;
    let body = json!({"id": id, "type": event_type, "created": created, "data": {"object": {"id": object}}});
    assert_eq!(rig.post("stripe", body.to_string()).await, "200 accepted");
}

#[tokio::test(start_paused = true)]
async fn at_one_position_listed_types_go_first_and_the_rest_as_they_came() {
    let order = "order = { entity = 'data.object.id', by = ['created'], ties = ['*.created', 'a.paid'] }";
    let rig = Rig::serving("stripe", &format!("{order}\n{}", http("app", "settle = '5s'")));
    let unlisted = ["z.1", "y.2", "x.3", "w.4", "v.5", "u.6"];
    for event_type in unlisted.into_iter().chain(["a.paid", "a.created"]) {
        post_stripe(&rig, event_type, event_type, "in_1", 0).await;
        sleep(Duration::from_millis(10)).await;
    }
    rig.process_for(10 * SECOND).await;
    post_stripe(&rig, "late", "b.created", "in_1", 0).await;
    post_stripe(&rig, "equal", "b.other", "in_1", 0).await;
    rig.process_for(10 * SECOND).await;
    assert_eq!(rig.sent_to("app"), [&["a.created", "a.paid"], &unlisted[..], &["late*", "equal"]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_stripe_subscription_arrives_in_its_true_order_however_it_is_shuffled() {
    const LIFE: [(&str, &str, i64); 11] = [
        ("sub", "customer.subscription.created", 0),
        ("in", "invoice.created", 0),
        ("in", "invoice.finalized", 0),
        ("pi", "payment_intent.created", 0),
        ("pi", "payment_intent.succeeded", 0),
        ("in", "invoice.paid", 0),
        ("in", "invoice.payment_succeeded", 0),
        ("sub", "customer.subscription.updated", 0),
        ("sub", "customer.subscription.updated", 1),
        ("sub", "customer.subscription.updated", 2),
        ("sub", "customer.subscription.deleted", 2),
    ];
    let rig =
        Rig::serving("stripe", &http("app", &format!("in_order = true\nsettle = '5s'\nretry = {:?}", ["40s"; 20])));
    let (mut rng, mut fate) = (fastrand::Rng::with_seed(1), fastrand::Rng::with_seed(2));
    rig.world.on_send(move |_| Reaction::status(if fate.u8(..5) == 0 { 500 } else { 200 }).after(SECOND / 10));
    let send = async {
        for shuffle in 0..20 {
            let mut steps: Vec<_> = LIFE.into_iter().enumerate().collect();
            rng.shuffle(&mut steps);
            for (step, (object, event_type, second)) in steps {
                let object = format!("{object}_{shuffle}");
                post_stripe(&rig, &format!("{object}.{step}"), event_type, &object, second).await;
                sleep(Duration::from_millis(rng.u64(..450))).await;
            }
        }
    };
    tokio::join!(send, rig.run_for(15 * MINUTE));
    assert!(rig.sent().iter().all(|sent| !sent.stale) && rig.sent().len() > 240);
    for (shuffle, object) in (0..20).flat_map(|shuffle| ["sub", "in", "pi"].map(|object| (shuffle, object))) {
        let (name, mut sent) = (format!("{object}_{shuffle}."), rig.sent_to("app"));
        sent.retain(|id| id.starts_with(&name));
        sent.dedup();
        let life = LIFE.iter().enumerate().filter(|(_, step)| step.0 == object);
        assert_eq!(sent, life.map(|(step, _)| format!("{name}{step}")).collect::<Vec<_>>());
    }
}
