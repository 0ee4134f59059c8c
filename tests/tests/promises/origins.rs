//! A test is marked as one, and stands in no real event's way.

use landfall_core::delivery::State;
use landfall_core::record::Withheld;
use landfall_gateway::ingest::OwnTest;
use landfall_gateway::ops::Replay;
use landfall_providers::{Request, Secret, catalog};
use landfall_tests::sender::{SECRET, payout_event};
use landfall_tests::{MINUTE, SECOND};
use tokio::time::sleep;

use crate::rig::{Rig, http};

const LEDGER: &str = "[destinations.ledger]\ntype = 'handler'\nhandler = 'ledger'\n";

fn marked(source: &str, secret: &Secret, deliver: bool, mut request: Request) -> Request {
    OwnTest { deliver, is_sample: false, drill: None }
        .mark(catalog::find(source).unwrap(), secret, &mut request)
        .unwrap();
    request
}

fn own_test(rig: &Rig, deliver: bool, body: &str) -> Request {
    marked("cleff", &Secret::new(SECRET), deliver, rig.request("cleff", body.to_owned()))
}

/// Each event that `app` got, with its origin.
fn origins(rig: &Rig) -> Vec<String> {
    let to_app = rig.sent().into_iter().filter(|sent| sent.destination == "app");
    to_app.map(|sent| format!("{} {}", sent.event_id, sent.header("landfall-origin").unwrap_or("real"))).collect()
}

async fn receive(rig: &Rig, source: &str, request: &Request) -> String {
    let answer = rig.receive(source, request).await;
    rig.process_for(SECOND).await;
    answer
}

#[tokio::test(start_paused = true)]
async fn our_own_test_is_only_recorded_unless_it_is_to_be_delivered() {
    let rig = Rig::new(&format!("{}{LEDGER}", http("app", "")));
    for (id, deliver) in [("kept", false), ("sent", true)] {
        assert_eq!(
            receive(&rig, "cleff", &own_test(&rig, deliver, &format!(r#"{{"id":"{id}"}}"#))).await,
            "200 accepted"
        );
    }
    let kept = rig.record("kept").await;
    assert_eq!((kept.state(), &kept.withheld), (State::Ignored, &Some(Withheld::Test)));
    let catch_up = Replay { destination: Some("app".into()), force: true, ..Replay::default() };
    rig.gateway.replay(kept, &catch_up).await.unwrap();
    rig.run_for(5 * MINUTE).await;
    assert_eq!((origins(&rig), rig.sent_to("ledger")), (vec!["sent test".to_owned()], vec!["sent".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn every_provider_s_secret_can_mark_a_test_and_no_other_can() {
    for provider in catalog::all() {
        let (name, rig) = (provider.name, Rig::serving(provider.name, ""));
        let stored = rig.world.state().secrets.values().next().cloned();
        let other = provider.generate_secret(&[9; 32]).unwrap();
        for (secret, is_test) in [(stored.unwrap_or(Secret::new(SECRET)), true), (other, false)] {
            let request = marked(name, &secret, false, rig.sample(name, provider.sample_types()[0]));
            assert_eq!(rig.receive(name, &request).await, "200 accepted", "{name}");
            sleep(SECOND).await;
            let mut listing = rig.gateway.ops.list(Default::default(), landfall_gateway::ops::Direction::NewestFirst);
            assert_eq!(listing.next().await.unwrap().unwrap().event.is_test(), is_test, "{name}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_mark_that_is_copied_or_altered_makes_no_test() {
    let rig = Rig::new(&http("app", ""));
    let mark = own_test(&rig, false, r#"{"id":"altered"}"#).headers["landfall-test"].to_str().unwrap().to_owned();
    for (id, mark) in
        [("copied", mark.clone()), ("altered", mark.replace("record", "deliver")), ("guessed", "true".into())]
    {
        let mut request = rig.request("cleff", format!(r#"{{"id":"{id}"}}"#));
        request.headers.insert("landfall-test", mark.parse().unwrap());
        request.headers.insert("landfall-origin", "test".parse().unwrap());
        receive(&rig, "cleff", &request).await;
    }
    assert_eq!(origins(&rig), ["copied real", "altered real", "guessed real"]);
}

#[tokio::test(start_paused = true)]
async fn a_test_takes_neither_the_id_nor_the_position_of_a_real_event() {
    let rig = Rig::new(&http("app", "stale = 'skip'"));
    let event = |id, second| payout_event(id, "po_1", (second, 0)).to_string();
    for body in [event("evt_1", 1), event("evt_9", 59)] {
        receive(&rig, "cleff", &own_test(&rig, true, &body)).await;
    }
    for answer in ["200 accepted", "200 duplicate"] {
        assert_eq!(receive(&rig, "cleff", &rig.request("cleff", event("evt_1", 1))).await, answer);
    }
    assert_eq!(origins(&rig), ["evt_1 test", "evt_9 test", "evt_1 real"]);
    assert_ne!(rig.sent()[0].webhook_id, rig.sent()[2].webhook_id);
    assert!(!rig.record("evt_1").await.event.is_test());
}

#[tokio::test(start_paused = true)]
async fn a_test_that_is_older_than_a_real_event_is_stale() {
    let rig = Rig::new(&http("app", ""));
    let event = |id, second| payout_event(id, "po_1", (second, 0)).to_string();
    receive(&rig, "cleff", &rig.request("cleff", event("real", 5))).await;
    for body in [event("older", 4), event("newer", 6)] {
        receive(&rig, "cleff", &own_test(&rig, true, &body)).await;
    }
    assert_eq!(rig.sent().iter().map(|sent| sent.stale).collect::<Vec<_>>(), [false, true, false]);
}

#[tokio::test(start_paused = true)]
async fn a_flagged_test_reaches_a_handler_only_if_asked_and_a_flag_on_a_captured_request_hides_nothing() {
    for (setting, commits) in [("", 2), ("tests = true", 3)] {
        let rig = Rig::serving("shopify", &format!("{}{LEDGER}{setting}", http("app", "")));
        let send = async |id: &str, flag: &str| {
            let headers = [("x-shopify-webhook-id", id), ("x-shopify-topic", "orders/paid"), ("x-shopify-test", flag)];
            receive(&rig, "shopify", &rig.sign("shopify", rig.unsigned(format!(r#"{{"order":"{id}"}}"#), &headers)))
                .await
        };
        assert_eq!([send("w1", "true").await, send("w1", "false").await], ["200 accepted"; 2]);
        assert_eq!([send("w2", "false").await, send("w2", "true").await], ["200 accepted", "200 duplicate"]);
        assert_eq!(origins(&rig), ["w1 test", "w1 real", "w2 real"]);
        assert_eq!(rig.sent_to("ledger").len(), commits);
        // Nothing tells a flag that was added from one that was taken away, so the later of the two is marked.
        let marks = rig.sent().into_iter().filter(|sent| sent.destination == "app");
        let marks: Vec<_> = marks.map(|sent| sent.header("landfall-repeats").unwrap_or_default().to_owned()).collect();
        assert_eq!(marks, ["", "w1", ""]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_captured_request_that_is_made_a_ping_hides_nothing() {
    let rig = Rig::serving("github", &http("app", ""));
    for (kind, answer) in
        [("ping", "200 test"), ("push", "200 accepted"), ("push", "200 duplicate"), ("ping", "200 test")]
    {
        let request = rig.unsigned("{}", &[("x-github-delivery", "d1"), ("x-github-event", kind)]);
        assert_eq!(receive(&rig, "github", &rig.sign("github", request)).await, answer);
    }
    assert_eq!(origins(&rig), ["d1 real"]);
}

#[tokio::test(start_paused = true)]
async fn a_requested_test_is_known_though_it_comes_before_its_id_and_a_real_event_beside_it_goes_out() {
    for (deliver, expected) in [(false, &["whd_real real"][..]), (true, &["whd_real real", "whd_test test"])] {
        let rig = Rig::new(&http("app", ""));
        let send = async |id: &str| {
            let mut request = rig.unsigned(r#"{"eventName":"comment.new"}"#, &[]);
            catalog::find("properly").unwrap().sign(&[Secret::new(SECRET)], id, &mut request).unwrap();
            receive(&rig, "properly", &request).await
        };
        let provider = async {
            assert_eq!([send("whd_test").await, send("whd_real").await], ["200 accepted"; 2]);
            Ok("whd_test".to_owned())
        };
        rig.gateway
            .ops
            .request_test(&rig.gateway.config.sources["properly"], "comment.new", deliver, provider)
            .await
            .unwrap();
        rig.process_for(3 * SECOND).await;
        assert_eq!(send("whd_test").await, "200 duplicate");
        let mut origins = origins(&rig);
        origins.sort();
        assert_eq!(origins, expected);
    }
}
