//! The handlers for CleanedWeb, CleverSearch and Properly, under repeats and in any order.

use landfall_core::delivery::State;
use landfall_gateway::ops::{Direction, Filter};
use landfall_gateway::store::Store;
use landfall_handlers::{accounts, activity, analyses};
use landfall_providers::{Request, Secret, catalog};
use landfall_tests::sender::SECRET;
use landfall_tests::{MINUTE, SECOND};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tokio::runtime::Builder;

use crate::rig::Rig;

/// Has `check` look at the table after `events` have come in some orders, at once or one by one.
fn in_any_order(source: &str, handler: &str, events: &[Value], check: impl AsyncFn(&Store)) {
    let config =
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(6) };
    let orders = Just(events.iter().enumerate().collect::<Vec<_>>()).prop_shuffle();
    proptest!(config, |(events in orders, one_by_one: bool)| {
        let runtime = Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
        runtime.block_on(async { check(&handled(source, handler, &events, one_by_one).await.inspector.store).await });
    });
}

/// Two destinations run the handler, so each event is repeated.
async fn handled(source: &str, handler: &str, events: &[(usize, &Value)], one_by_one: bool) -> Rig {
    let destination = |name| format!("[destinations.{name}]\ntype = 'handler'\nhandler = '{handler}'\n");
    let rig = Rig::new(&["first", "again"].map(destination).concat());
    for (index, event) in events {
        let mut request = Request::post(event.to_string(), rig.gateway.now().timestamp());
        catalog::find(source).unwrap().sign(&[Secret::new(SECRET)], &format!("whd_{index}"), &mut request).unwrap();
        assert_eq!(rig.receive(source, &request).await, "200 accepted");
        if one_by_one {
            rig.process_for(SECOND).await;
        }
    }
    // Another provider's event is none of its business.
    rig.accept("evt_cleff").await;
    rig.process_for(MINUTE).await;
    let delivered = Filter { state: Some(State::Delivered), ..Filter::default() };
    assert_eq!(rig.listed(delivered, Direction::OldestFirst).await.len(), events.len() + 1);
    rig
}

#[test]
fn an_analysis_has_its_newest_state_and_url() {
    let event = |id, kind, at, data| json!({"id": id, "type": kind, "created_at": at, "data": data});
    let events = [
        event("1", "analysis.completed", "2026-02-22T12:00:00+02:00", json!({"analysis_id": "a", "url": "old"})),
        event("2", "analysis.completed", "2026-02-22T10:00:00.5Z", json!({"analysis_id": "a", "url": "new"})),
        event("3", "injection.ready", "2026-02-22T11:00:00Z", json!({"analysis_id": "a"})),
        event("4", "analysis.completed", "2026-02-22T09:00:00Z", json!({"analysis_id": "b"})),
        event("5", "sitemap.processed", "2026-02-22T13:00:00Z", json!(null)),
    ];
    in_any_order("cleversearch", analyses::NAME, &events, async |store| {
        let all = analyses::read(store.client(), store.table()).await.unwrap();
        let all: Vec<_> = all.iter().map(|it| (&*it.analysis_id, &*it.state, it.url.as_deref())).collect();
        assert_eq!(all, [("a", "injection.ready", Some("new")), ("b", "analysis.completed", None)]);
    });
}

#[test]
fn an_account_has_its_latest_event_of_each_kind() {
    let event = |account: Option<&str>, name, minute: u8| json!({"targetAccountId": account, "eventName": name, "createdAt": format!("2026-05-16T10:{minute:02}:00Z")});
    let events = [
        event(Some("a"), "comment.new", 9),
        event(Some("a"), "comment.new", 10),
        event(Some("a"), "comment.new", 10),
        event(Some("a"), "property.create", 1),
        event(None, "comment.new", 2),
    ];
    in_any_order("properly", accounts::NAME, &events, async |store| {
        let all = accounts::read(store.client(), store.table()).await.unwrap();
        let ids: Vec<_> = all.iter().map(|latest| &*latest.event_id).collect();
        assert_eq!(ids, ["whd_4", "whd_2", "whd_3"]);
    });
}

#[test]
fn activity_counts_each_event_once() {
    let event = |id, kind, data| json!({"id": id, "type": kind, "schema_version": "property-event-v1", "data": data});
    let events = [
        event("1", "property.updated", json!({"record_count": 2, "units": 5})),
        event("2", "property.updated", json!({"record_count": 1})),
        event("3", "property.removed", json!(null)),
    ];
    in_any_order("cleanedweb", activity::NAME, &events, async |store| {
        let totals = activity::read(store.client(), store.table()).await.unwrap();
        let totals: Vec<_> = totals.iter().map(|it| (&*it.event_type, it.events, it.records, it.units)).collect();
        assert_eq!(totals, [("property.removed", 1, 0, 0), ("property.updated", 2, 3, 5)]);
    });
}
