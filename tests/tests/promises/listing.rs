//! Listing merges the shards of an index, and never scans.

use landfall_core::delivery::State;
use landfall_gateway::ops::Direction::{NewestFirst, OldestFirst};
use landfall_gateway::ops::Filter;
use landfall_gateway::ports::Clock;
use landfall_tests::SECOND;
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::Fate;
use serde_json::json;
use tokio::time::sleep;

use crate::rig::{Rig, http};

#[tokio::test(start_paused = true)]
async fn each_filter_selects_its_events() {
    let rig = Rig::new(&(http("once", "events = ['a.*']\nretry = []") + &http("again", "events = ['b']")));
    rig.world.on_send(|sent| Reaction::status(if sent.event_id == "delivered" { 200 } else { 500 }));
    let start = rig.world.now();
    for (id, event_type) in [("delivered", "a.x"), ("failed", "a.y"), ("retrying", "b"), ("ignored", "c")] {
        rig.post("cleff", json!({"id": id, "type": event_type}).to_string()).await;
        rig.process_for(SECOND).await;
    }
    rig.post("cleversearch", r#"{"id":"new"}"#).await;

    let (any, state) = (Filter::default, |state| Filter { state: Some(state), ..Filter::default() });
    for (filter, ids) in [
        (any(), "new ignored retrying failed delivered"),
        (state(State::Pending), "new retrying"),
        (state(State::Failed), "failed"),
        (state(State::Delivered), "delivered"),
        (state(State::Ignored), "ignored"),
        (Filter { source: Some("cleversearch".into()), ..any() }, "new"),
        (Filter { event_type: "a.*".parse().ok(), ..any() }, "failed delivered"),
        (Filter { since: Some(start + SECOND), until: Some(start + 2 * SECOND), ..any() }, "retrying failed"),
    ] {
        assert_eq!(rig.listed(filter, NewestFirst).await.join(" "), ids);
    }
    assert_eq!(rig.count_calls(|call| call.operation == "Scan"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_long_listing_is_whole_and_in_order_and_its_start_reads_little() {
    let rig = Rig::new("");
    // More than the first page of every shard.
    let ids: Vec<_> = (0..700).map(|number| format!("evt_{number}")).collect();
    for id in &ids {
        rig.accept(id).await;
        sleep(SECOND).await;
    }
    rig.world.state().calls.clear();
    let newest = rig.gateway.ops.list(Filter::default(), NewestFirst).next().await.unwrap().unwrap();
    assert_eq!(newest.event.id, "evt_699");
    // A page of each shard, and one batch of records.
    assert!(rig.count_calls(|_| true) <= 64 + 25);
    assert_eq!(rig.listed(Filter::default(), OldestFirst).await, ids);
}

#[tokio::test(start_paused = true)]
async fn pages_that_end_by_size_or_by_time_give_each_match_once() {
    let rig = Rig::new("");
    let mut wanted = Vec::new();
    for number in 0..240 {
        let (id, word) = (format!("evt_{number}"), if number % 3 == 0 { "Nadél" } else { "hay" });
        rig.post("cleff", json!({"id": id, "memo": word}).to_string()).await;
        wanted.extend((word != "hay").then_some(id));
        // Seven at a time share a millisecond.
        sleep(SECOND * u32::from(number % 7 == 0)).await;
    }
    wanted.sort();
    rig.world.on_call(|_| Fate { before: SECOND, ..Fate::default() });
    for (size, time_limit) in [(5, 1000), (1000, 3)] {
        let (mut filter, mut found, mut pages) =
            (Filter { text: Some("NADÉL".into()), ..Filter::default() }, vec![], 0);
        while pages == 0 || filter.until.is_some() {
            let page = rig.gateway.ops.page(filter.clone(), size, time_limit * SECOND).await.unwrap();
            found.extend(page.records.into_iter().map(|record| record.event.id));
            (filter.until, pages) = (page.next, pages + 1);
            assert!(pages < 100, "it does not get on");
        }
        found.sort();
        assert!(found == wanted && pages > 3, "{pages} pages gave {found:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_lone_match_is_shown_though_the_search_for_more_runs_out_of_time() {
    let rig = Rig::new("");
    for number in 0..700 {
        rig.post("cleff", json!({"id": number}).to_string()).await;
        sleep(SECOND).await;
    }
    rig.post("cleversearch", r#"{"id":"lone"}"#).await;
    rig.world.on_call(|_| Fate { before: SECOND, ..Fate::default() });
    let filter = Filter { source: Some("cleversearch".into()), ..Filter::default() };
    let page = rig.gateway.ops.page(filter, 50, 5 * SECOND).await.unwrap();
    assert!(page.next.is_some() && page.records.len() == 1);
}

#[tokio::test(start_paused = true)]
async fn a_search_sees_through_the_escapes_of_json_and_forms() {
    let rig = Rig::new("");
    for body in [r#"{"name":"Jos\u00e9 a\/b"}"#, "name=Jos%C3%A9+a%2Fb", "Jose a/b"] {
        rig.post("cleff", body).await;
    }
    assert_eq!(rig.listed(Filter { text: Some("josé a/b".into()), ..Filter::default() }, OldestFirst).await.len(), 2);
}
