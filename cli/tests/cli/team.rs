//! On call: finding a customer's events, seeing why a destination fails, jobs, and who did what.

use serde_json::json;

use crate::output::assert_fits;
use crate::project::{Project, wait_for};
use crate::receiver::Receiver;

#[test]
fn an_id_a_webhook_id_a_key_and_an_entity_each_find_their_events_across_sources() {
    let receiver = Receiver::answering(Some(200));
    let stripe = "[sources.stripe]\nprovider = 'stripe'\nkeys.customer = 'data.object.customer'";
    let project = Project::delivering_to(&receiver.url, stripe);
    project.set_for_source("keys.customer = 'customer'");
    let _dev = project.dev("");
    for (id, customer) in [("evt_1", "cus_F1"), ("evt_2", "cus_F10")] {
        let (time, data) = ("2026-05-26T12:00:00Z", json!({"payout_id": format!("po_{id}")}));
        project.receive(&json!({"id": id, "customer": customer, "occurred_at": time, "sequence": 1, "data": data}));
    }
    let charge =
        json!({"id": "evt_3", "created": 1_798_370_499, "data": {"object": {"id": "ch_1", "customer": "cus_F1"}}});
    project.write("body", charge.to_string());
    project.ok("send stripe --body body");
    project.wait_for_events(3, "delivered");

    for command in ["events list --key customer=cus_F1", "events find cus_F1", "events find customer=cus_F1"] {
        assert_eq!(project.ids(command), ["evt_1", "evt_3"], "{command}");
    }
    let webhook_id = project.json("events show evt_2")[0]["deliveries"][0]["webhook_id"].as_str().unwrap().to_owned();
    for text in ["evt_2", "po_evt_2", &webhook_id] {
        assert_eq!(project.ids(&format!("events find {text}")), ["evt_2"], "{text}");
    }
    assert_eq!(project.ids("events list --entity po_evt_1"), ["evt_1"]);
    assert_eq!(project.ids("replay --key customer=cus_F1 --source stripe --force --dry-run"), ["evt_3"]);
    assert!(project.ok("events show evt_3").contains("2026-12-27T11:21:39"));
}

#[test]
fn failures_are_grouped_by_cause_and_the_last_keeps_both_ends_of_its_response() {
    let receiver = Receiver::answering(Some(500));
    let (first, last) = ("Traceback (most recent call last):\n", "  File \"/srv/hooks.py\"\nKeyError: 'amount'");
    receiver.answer_with(format!("{first}{}{last}", "  File \"/srv/framework.py\"\n".repeat(2000)));
    let project = Project::delivering_to(&receiver.url, "retry = []");
    let _dev = project.dev("");
    for id in ["a", "b"] {
        project.receive(&json!({"id": id}));
    }
    project.wait_for_events(2, "failed");
    receiver.answer(404);
    project.receive(&json!({"id": "c"}));
    project.wait_for_events(3, "failed");

    let response = project.json("events show a")[0]["deliveries"][0]["attempts"][0]["response"].take();
    assert!(response.as_str().is_some_and(|text| text.starts_with(first) && text.ends_with(last)), "{response}");
    let shown = project.json("destinations show app").remove(0);
    assert_fits("DestinationDetails", &shown);
    assert_eq!([&shown["failed"], &shown["causes"][0]["count"], &shown["causes"][1]["count"]], [3, 2, 1]);
    let of_cause =
        |number: usize| format!("--destination app --cause {}", shown["causes"][number]["id"].as_str().unwrap());
    receiver.answer(200);
    assert_eq!(project.ids(&format!("replay {} --yes", of_cause(0))), ["a", "b"]);
    assert_eq!(project.ids(&format!("events dismiss {} --yes", of_cause(1))), ["c"]);
    project.wait_for_events(2, "delivered");
}

#[test]
fn a_detached_job_is_carried_out_by_dev_or_cancelled_and_each_change_is_in_the_audit_log() {
    let receiver = Receiver::answering(Some(200));
    let project = Project::delivering_to(&receiver.url, "");
    project.set_for_source("keys.customer = 'customer'");
    let dev = project.dev("");
    project.receive(&json!({"id": "a", "customer": "cus_private"}));
    project.wait_for_events(1, "delivered");
    drop(dev);
    let [cancelled, kept] = ["--new-id", "--key customer=cus_private"]
        .map(|more| project.ids(&format!("replay --force --yes --detach {more}")).remove(0));
    assert_eq!(project.json(&format!("jobs cancel {cancelled}"))[0]["state"], "cancelled");
    assert!(project.error(&format!("jobs wait {cancelled}")).contains("cancelled"));

    let _dev = project.dev("");
    wait_for("the job's end", || (project.json(&format!("jobs show {kept}"))[0]["state"] == "done").then_some(()));
    assert_eq!(project.ids(&format!("jobs wait {kept}")), ["a"]);
    project.wait_for_events(1, "delivered");
    let ids = receiver.headers("webhook-id");
    assert!(ids.len() == 2 && ids[0] == ids[1], "{ids:?}");
    assert_fits("JobRow", &project.json("jobs list")[0]);

    for command in
        ["destinations pause app", "destinations resume app", "replay --force --dry-run", "events erase cleff a --yes"]
    {
        project.ok(command);
    }
    let rows = project.json("audit --since 1h");
    assert_fits("AuditRow", &rows[0]);
    let actions: Vec<_> = rows.iter().rev().map(|row| row["action"].as_str().unwrap()).collect();
    assert_eq!(actions, ["replay", "replay", "cancel", "pause", "resume", "erase"]);
    assert_eq!([&rows[0]["target"], &rows[0]["via"]], ["cleff a", "command"]);
    assert!(!(project.ok("audit") + &project.ok("jobs list")).contains("cus_private"));
}
