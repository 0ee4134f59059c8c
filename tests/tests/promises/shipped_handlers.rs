//! The handlers for CleanedWeb, CleverSearch and Properly, under repeats and in any order.

use landfall_core::delivery::State;
use landfall_gateway::ops::{Direction, Filter};
use landfall_handlers::{accounts, activity, analyses};
use landfall_providers::{Request, Secret, catalog};
use landfall_tests::sender::SECRET;
use landfall_tests::{MINUTE, SECOND};
use serde_json::{Value, json};

use crate::rig::Rig;

/// Sends `events` in a seeded order, at once or one by one. Two destinations run the handler, so each is repeated.
async fn handled(source: &str, handler: &str, events: &[Value], seed: u64) -> Rig {
    let destination = |name| format!("[destinations.{name}]\ntype = 'handler'\nhandler = '{handler}'\n");
    let rig = Rig::new(&["first", "again"].map(destination).concat());
    let mut events: Vec<_> = events.iter().enumerate().collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut events);
    for (index, event) in &events {
        let mut request = Request::post(event.to_string(), rig.gateway.now().timestamp());
        catalog::find(source).unwrap().sign(&[Secret::new(SECRET)], &format!("whd_{index}"), &mut request).unwrap();
        assert_eq!(rig.receive(source, &request).await, "200 accepted");
        if seed.is_multiple_of(2) {
            rig.process_for(SECOND).await;
        }
    }
    // Another provider's event is none of its business.
    rig.accept("evt_cleff").await;
    rig.process_for(MINUTE).await;
    let delivered = Filter { state: Some(State::Delivered), ..Filter::default() };
    assert_eq!(rig.listed(delivered, Direction::OldestFirst).await.len(), events.len() + 1, "seed {seed}");
    rig
}

#[tokio::test(start_paused = true)]
async fn an_analysis_has_its_newest_state_and_url() {
    let event = |id, kind, at, data| json!({"id": id, "type": kind, "created_at": at, "data": data});
    let events = [
        event("1", "analysis.completed", "2026-02-22T12:00:00+02:00", json!({"analysis_id": "a", "url": "old"})),
        event("2", "analysis.completed", "2026-02-22T10:00:00.5Z", json!({"analysis_id": "a", "url": "new"})),
        event("3", "injection.ready", "2026-02-22T11:00:00Z", json!({"analysis_id": "a"})),
        event("4", "analysis.completed", "2026-02-22T09:00:00Z", json!({"analysis_id": "b"})),
        event("5", "sitemap.processed", "2026-02-22T13:00:00Z", json!(null)),
    ];
    for seed in 0..6 {
        let rig = handled("cleversearch", analyses::NAME, &events, seed).await;
        let all = analyses::read(rig.inspector.store.client(), rig.inspector.store.table()).await.unwrap();
        let all: Vec<_> = all.iter().map(|it| (&*it.analysis_id, &*it.state, it.url.as_deref())).collect();
        assert_eq!(all, [("a", "injection.ready", Some("new")), ("b", "analysis.completed", None)], "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_account_has_its_latest_event_of_each_kind() {
    let event = |account: Option<&str>, name, minute: u8| json!({"targetAccountId": account, "eventName": name, "createdAt": format!("2026-05-16T10:{minute:02}:00Z")});
    let events = [
        event(Some("a"), "comment.new", 9),
        event(Some("a"), "comment.new", 10),
        event(Some("a"), "comment.new", 10),
        event(Some("a"), "property.create", 1),
        event(None, "comment.new", 2),
    ];
    for seed in 0..6 {
        let rig = handled("properly", accounts::NAME, &events, seed).await;
        let all = accounts::read(rig.inspector.store.client(), rig.inspector.store.table()).await.unwrap();
        let ids: Vec<_> = all.iter().map(|latest| &*latest.event_id).collect();
        assert_eq!(ids, ["whd_4", "whd_2", "whd_3"], "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn activity_counts_each_event_once() {
    let event = |id, kind, data| json!({"id": id, "type": kind, "schema_version": "property-event-v1", "data": data});
    let events = [
        event("1", "property.updated", json!({"record_count": 2, "units": 5})),
        event("2", "property.updated", json!({"record_count": 1})),
        event("3", "property.removed", json!(null)),
    ];
    for seed in 0..2 {
        let rig = handled("cleanedweb", activity::NAME, &events, seed).await;
        let totals = activity::read(rig.inspector.store.client(), rig.inspector.store.table()).await.unwrap();
        let totals: Vec<_> = totals.iter().map(|it| (&*it.event_type, it.events, it.records, it.units)).collect();
        assert_eq!(totals, [("property.removed", 1, 0, 0), ("property.updated", 2, 3, 5)]);
    }
}
