//! The commands of a recovery: what they change, and what they say when they change nothing.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, wait_for};
use crate::receiver::Receiver;

fn ids(project: &Project, arguments: &str) -> Value {
    project.json(arguments).iter().map(|row| row["id"].clone()).collect()
}

#[test]
fn deliveries_are_listed_and_dismissed_by_destination_and_come_back_only_by_name() {
    let receiver = Receiver::answering(Some(500));
    let project = Project::delivering_to(
        &receiver.url,
        "retry = []\n[destinations.books]\ntype = 'handler'\nhandler = 'cleff-payouts'",
    );
    let _dev = project.dev("");
    for id in ["a", "b", "c"] {
        project.ok(&format!("send cleff --id {id}"));
    }
    project.wait_for_events(3, "failed");
    assert_eq!(ids(&project, "events export --destination books --state delivered"), json!(["a", "b", "c"]));
    assert_eq!(ids(&project, "events list --destination books --state failed"), json!([]));

    assert!(project.error("events dismiss cleff a --destination books").contains("the delivery to books is delivered"));
    assert_eq!(project.json("events dismiss cleff a")[0]["destinations"], json!(["app"]));
    assert!(
        project.error("events dismiss --state failed").contains("Dismiss 2 events, with 0 deliveries still pending?")
    );
    assert_eq!(project.run("events dismiss --yes", "").status.code(), Some(2));
    assert_eq!(ids(&project, "events dismiss --destination app --dry-run"), json!(["b", "c"]));
    assert_eq!(ids(&project, "events dismiss --source cleff --yes"), json!(["b", "c"]));
    assert!(project.notes("events dismiss --source cleff --yes").contains("Nothing was dismissed"));

    receiver.answer(200);
    let said = project.notes("replay --force --yes");
    assert!(said.contains("Replayed 0 events") && said.contains("3 deliveries to app: it was dismissed"), "{said}");
    assert!(said.contains("3 deliveries to books: its destination would commit its writes again"), "{said}");
    project.ok("replay cleff b");
    project.wait_for_events(1, "delivered");
    assert_eq!(ids(&project, "events list --state dismissed"), json!(["c", "a"]));
}

#[test]
fn a_command_that_changes_nothing_says_why() {
    let receiver = Receiver::answering(Some(200));
    let project = Project::delivering_to(&receiver.url, "events = ['payout.acknowledged']");
    let _dev = project.dev("");
    project.ok("send cleff payout.disbursed --id a");
    project.wait_for_events(1, "ignored");
    assert!(project.error("replay cleff a --destination app --force").contains("is not in [payout.acknowledged]"));
    assert!(project.notes("replay --state ignored --force --yes").contains("--destination NAME --missing"));
    assert!(project.notes("replay --yes").contains("No event that matches has a failed delivery"));
    assert!(project.ok("destinations resume app").contains("was active already"));
    project.ok("destinations pause app");
    assert!(project.ok("destinations pause app").contains("was already paused"));
}

#[test]
fn an_event_whose_body_is_lost_is_shown_and_exported_with_the_rest() {
    let project = Project::empty();
    let _dev = project.dev("");
    let noise: String = (0..8000_u64).map(|number| format!("{:x}", number.pow(3) % 65_521)).collect();
    project.write("large", json!({"id": "lost", "type": "other", "pad": noise}).to_string());
    project.ok("send cleversearch --body large");
    project.ok("send cleversearch --id whole");
    fs::remove_dir_all(project.path(".landfall/bodies")).unwrap();

    let exported = project.json("events export");
    assert!(
        exported[0]["body_error"].as_str().unwrap().starts_with("the body is lost") && exported[1]["body"].is_string()
    );
    assert!(project.ok("events show cleversearch lost").contains("cleversearch"));
    assert!(project.error("events show cleversearch lost --raw").contains("the body is lost"));
    assert_eq!(ids(&project, "events list --search whole"), json!(["whole"]));
    assert!(project.notes("events list --search whole").contains("cleversearch lost cannot be searched"));
}

#[cfg(unix)]
#[test]
fn a_backlog_stays_within_the_limit_on_open_files_and_uses_no_attempt() {
    let receiver = Receiver::answering(None);
    let project =
        Project::delivering_to(&receiver.url, "retry = []\ntimeout = '60s'\n[sources.mail]\nprovider = 'sendgrid'");
    let batch: Value = (0..150).map(|number| json!({"sg_event_id": format!("sg_{number}"), "event": "open"})).collect();
    project.write("batch", batch.to_string());
    let _dev = project.dev_under("-n 128");
    assert!((0..20).any(|_| project.run("send mail --body batch --json", "").status.success()));
    let deliveries = || project.json("events list").into_iter().map(|row| row["deliveries"][0].clone());
    wait_for("each to be sent or put off", || {
        deliveries().all(|one| one["in_line"] == true || one["attempts"][0].is_object()).then_some(())
    });
    assert!(deliveries().all(|one| one["state"] == "pending" && one["attempts"][0]["error"].is_null()));
    assert_eq!(receiver.bodies().len(), 128 / 4);
}
