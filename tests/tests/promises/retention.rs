//! Finished events expire. Pending and failed ones do not, and nor do their bodies.

use landfall_gateway::ops::Replay;
use landfall_tests::attempts::Reaction;
use landfall_tests::sender::noise;
use landfall_tests::{DAY, MINUTE, SECOND};
use serde_json::json;
use tokio::time::sleep;

use crate::rig::{Rig, http};

fn large(id: &str) -> String {
    json!({"id": id, "memo": noise(8000)}).to_string()
}

#[tokio::test(start_paused = true)]
async fn an_id_is_a_duplicate_for_the_whole_retention_and_new_after_it() {
    let rig = Rig::new(&http("app", ""));
    for (wait, answer) in [(SECOND, "200 accepted"), (90 * DAY - MINUTE, "200 duplicate"), (MINUTE, "200 accepted")] {
        sleep(wait).await;
        assert_eq!(rig.post("cleff", r#"{"id":"evt_1"}"#).await, answer);
        rig.process_for(2 * SECOND).await;
    }
}

#[tokio::test(start_paused = true)]
async fn pending_and_failed_events_outlive_the_retention_with_their_bodies() {
    let rig = Rig::new(&http("app", "retry = []"));
    for (id, status) in [("delivered", 200), ("failed", 500), ("held", 410)] {
        rig.world.on_send(move |_| Reaction::status(status));
        rig.post("cleff", large(id)).await;
        rig.process_for(SECOND).await;
    }
    sleep(400 * DAY).await;
    assert!(rig.gateway.sweeper.sweep().await.errors.is_empty());
    assert_eq!(rig.stored_ids().await, ["failed", "held"]);
    assert_eq!(rig.world.state().objects.len(), 2);
    assert_eq!(rig.post("cleff", large("failed")).await, "200 duplicate");

    rig.world.on_send(|_| Reaction::status(200));
    rig.gateway.ops.resume("app").await.unwrap();
    rig.gateway.replay(rig.record("failed").await, &Replay::default()).await.unwrap();
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent().len(), 5);
    assert!(rig.sent().iter().all(|sent| sent.body == large(&sent.event_id)));

    sleep(2 * DAY).await;
    rig.gateway.sweeper.sweep().await;
    // What the duplicate uploaded is left, until its own retention ends.
    assert_eq!((rig.stored_ids().await.len(), rig.world.state().objects.len()), (0, 1));
}
