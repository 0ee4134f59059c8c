//! `events import` takes an export back, and loses nothing of it.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, wait_for};
use crate::receiver::Receiver;

fn twin_of(project: &Project) -> Project {
    let twin = Project::empty();
    twin.write("landfall.toml", project.read("landfall.toml"));
    twin
}

#[test]
fn every_kind_of_event_comes_back_as_it_was_and_only_pending_ones_go_out() {
    let receiver = Receiver::answering(Some(200));
    let old = Project::delivering_to(&receiver.url, "retry = []\nevents = ['paid']");
    old.set_for_source("keys.customer = 'customer'");
    let (dev, event) = (old.dev(""), |id: &str, kind: &str| json!({"id": id, "type": kind, "customer": "cus_1"}));
    for (id, kind) in [("delivered", "paid"), ("delivered", "refunded"), ("ignored", "other"), ("erased", "paid")] {
        old.receive(&event(id, kind));
    }
    old.wait_for_events(2, "delivered");
    old.ok("events erase cleff erased --yes");
    receiver.answer(500);
    old.receive(&event("failed", "paid"));
    old.wait_for_events(1, "failed");
    old.ok("destinations pause app");
    old.receive(&event("held", "paid"));
    drop(dev);

    let (new, export) = (twin_of(&old), old.ok("events export"));
    // As an editor on Windows saves it.
    new.write("export.jsonl", format!("\u{feff}{}\r\n", export.replace('\n', "\r\n")));
    let results = |command: &str| new.json(command).iter().map(|row| row["result"].clone()).collect::<Vec<_>>();
    assert_eq!(results("events import export.jsonl --dry-run"), ["new"; 5]);
    assert_eq!(results("events import export.jsonl"), ["new"; 5]);
    assert_eq!(results("events import export.jsonl"), ["duplicate"; 5]);
    let finished = |project: &Project| project.json("events export").into_iter().filter(|row| row["id"] != "held");
    assert_eq!(finished(&new).collect::<Vec<_>>(), finished(&old).collect::<Vec<_>>());
    assert_eq!(new.ids("events list --key customer=cus_1"), ["delivered", "failed", "held", "ignored"]);

    receiver.answer(200);
    let (before, _dev) = (receiver.bodies().len(), new.dev(""));
    new.wait_for_events(2, "delivered");
    assert_eq!(receiver.headers("landfall-event-id")[before..], ["held"]);
    assert_eq!(["failed", "erased"].map(|id| new.receive(&event(id, "paid"))), ["duplicate"; 2]);
}

#[test]
fn an_erasure_in_the_export_reaches_a_table_that_was_restored_from_before_it() {
    let project = Project::delivering_to("http://127.0.0.1:9/", "retry = []");
    let (dev, restored) = (project.dev(""), twin_of(&project));
    project.receive(&json!({"id": "a"}));
    project.wait_for_events(1, "failed");
    drop(dev);
    let import = || restored.run("events import --json", &project.ok("events export")).stdout;
    import();
    project.ok("events erase cleff a --yes");
    assert_eq!(serde_json::from_slice::<Value>(&import()).unwrap()["result"], "erased");
    assert_eq!(restored.ids("events list --state erased"), ["a"]);
}

#[test]
fn the_first_releases_export_is_taken_and_a_bad_line_stops_no_other() {
    let read = |name| fs::read_to_string(format!("tests/releases/80f1a4b/{name}")).unwrap();
    let (project, export) = (Project::empty(), read("export.jsonl"));
    project.write("landfall.toml", read("landfall.toml"));
    project.write("export.jsonl", format!("{{\"id\": 1\n{export}"));
    let error = project.error("events import export.jsonl");
    assert!(error.contains("line 1 is not stored") && error.contains("1 line was not stored"), "{error}");

    let stored = wait_for("the events", || Some(project.json("events export")));
    assert_eq!(stored.len(), export.lines().count());
    for old in export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let new = stored.iter().find(|row| [&row["source"], &row["id"]] == [&old["source"], &old["id"]]).unwrap();
        for field in ["state", "received_at", "headers", "body", "body_base64"] {
            assert_eq!(new[field], old[field], "the {field} of {}", old["id"]);
        }
        assert_eq!(new["deliveries"][0]["webhook_id"], old["deliveries"][0]["webhook_id"]);
    }
}

/// A line of an export, for an event that was received long ago and has had one attempt.
fn line(id: &str, state: &str, body: Value) -> Value {
    let time = jiff::Timestamp::now() - std::time::Duration::from_hours(5 * 24);
    let attempt = json!({"at": time, "stale": false, "status": 200});
    let delivery = json!({"destination": "app", "state": state, "webhook_id": "", "attempts": [attempt]});
    json!({
        "source": "cleff", "provider": "cleff", "id": id, "type": "unknown", "received_at": time, "state": state,
        "deliveries": [delivery], "body": body.to_string(),
    })
}

fn import(project: &Project, line: &Value) -> Value {
    serde_json::from_slice::<Value>(&project.run("events import --json", &line.to_string()).stdout).unwrap()["result"]
        .take()
}

#[test]
fn an_imported_event_that_was_sent_makes_an_older_one_stale() {
    let receiver = Receiver::answering(Some(200));
    let project = Project::delivering_to(&receiver.url, "");
    project.set_for_source("order = { entity = 'customer', by = ['step'] }");
    for (id, state, step) in [("new", "delivered", 2), ("old", "failed", 1)] {
        import(&project, &line(id, state, json!({"id": id, "customer": "cus_1", "step": step})));
    }
    let _dev = project.dev("");
    project.ok("replay cleff old");
    project.wait_for_events(2, "delivered");
    assert_eq!(receiver.headers("landfall-stale"), ["true"]);
}

#[test]
fn an_erased_event_takes_no_other_with_its_id_along() {
    let old = Project::delivering_to("http://127.0.0.1:9/", "");
    old.set_for_source("distinct = ['account']");
    let new = twin_of(&old);
    let mut test = line("b", "delivered", json!({"id": "b"}));
    test["origin"] = "test".into();
    for (project, account, other) in [(&old, 1, test), (&new, 2, line("b", "failed", json!({"id": "b"})))] {
        import(project, &line("a", "failed", json!({"id": "a", "account": account})));
        import(project, &other);
    }
    old.ok("events erase --source cleff --yes");
    let results = ["a", "b"].map(|id| import(&new, &old.json(&format!("events show {id}"))[0]));
    assert_eq!((results, new.ids("events list --state failed").len()), ([json!("refused"), json!("duplicate")], 2));
}

#[test]
fn an_export_since_a_time_has_a_conflict_with_an_earlier_event() {
    let project = Project::delivering_to("http://127.0.0.1:9/", "");
    for id in ["a", "b"] {
        import(&project, &line(id, "delivered", json!({"id": id, "amount": 1})));
    }
    let _dev = project.dev("");
    project.receive(&json!({"id": "a", "amount": 2}));
    let exported = project.json("events export --since 1h");
    assert!(exported.len() == 1 && exported[0]["conflicting"][0]["body"].as_str().unwrap().contains(":2"));
}

#[test]
fn todays_redaction_and_retention_apply_to_what_is_imported() {
    let old = Project::delivering_to("http://127.0.0.1:9/", "");
    let new = twin_of(&old);
    old.set_for_source("redact = ['email']");
    new.set_for_source("redact = ['email', 'phone']\nretention = { bodies = '1m' }");
    import(&old, &line("a", "failed", json!({"id": "a", "email": "billing@example.com", "phone": "555-0100"})));
    let exported = old.json("events export").remove(0);
    assert!(exported.to_string().contains("555-0100"));
    import(&new, &exported);
    assert!(!new.ok("events export").contains("555-0100"));
    // Once the first has lost its body, the sweeper is past the time of the second.
    let _dev = new.dev("");
    for id in ["b", "c"] {
        import(&new, &line(id, "delivered", json!({"id": id})));
        wait_for("the body's end", || new.json(&format!("events show {id}"))[0].get("body_error").cloned());
    }
}
