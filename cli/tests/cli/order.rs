//! Where an event's entity and position show, and the commands for entities that wait.

use serde_json::{Value, json};

use crate::output::assert_fits;
use crate::project::{Project, wait_for};
use crate::receiver::Receiver;

const START: u64 = 1_779_796_800;
const BY_CUSTOMER: &str = "order = { entity = 'data.object.customer', by = ['created'] }";

/// Stripe with its default order, GitHub with none, and an HTTP destination for each name with its settings.
fn project(url: &str, destinations: &[(&str, &str)]) -> Project {
    let mut config = "sources.stripe.provider = 'stripe'\nsources.github.provider = 'github'\n".to_owned();
    for (name, settings) in destinations {
        config += &format!("[destinations.{name}]\ntype = 'http'\nurl = '{url}'\nallow_private = true\n{settings}\n");
    }
    let project = Project::empty();
    project.write("landfall.toml", config);
    project
}

fn send_object(project: &Project, id: &str, object: &Value, second: u64) {
    let event = json!({"id": id, "type": "invoice.updated", "created": START + second, "data": {"object": object}});
    project.write("body", event.to_string());
    project.ok("send stripe --body body --json");
}

fn send(project: &Project, id: &str, invoice: &str, second: u64) {
    send_object(project, id, &json!({"id": invoice, "customer": "cus_1"}), second);
}

/// The same, and waits for each of its deliveries to end.
fn deliver(project: &Project, id: &str, invoice: &str, second: u64) {
    send(project, id, invoice, second);
    project.wait_for_events(0, "pending");
}

/// Leaves `later` waiting behind `front`, which has failed once, at each destination with `in_order`.
fn block(project: &Project, invoice: &str, [front, later]: [&str; 2]) {
    send(project, front, invoice, 0);
    wait_for("the failure", || {
        let row = project.json("events list").into_iter().find(|row| row["id"] == front)?;
        let deliveries = row["deliveries"].as_array()?;
        (!deliveries.is_empty() && deliveries.iter().all(|one| one["attempts"][0]["status"] == 500)).then_some(())
    });
    send(project, later, invoice, 1);
    wait_for("the wait", || project.json("entities list").iter().any(|row| row["entity"] == invoice).then_some(()));
}

/// Each attempt at `destination`, as whether it was marked stale.
fn marks(project: &Project, id: &str, destination: &str) -> Value {
    let event = project.json(&format!("events show stripe {id}")).remove(0);
    let delivery = event["deliveries"].as_array().unwrap().iter().find(|one| one["destination"] == destination);
    delivery.unwrap()["attempts"].as_array().unwrap().iter().map(|attempt| attempt["stale"].clone()).collect()
}

/// What `doctor` finds in `check`. It exits with 1 if there is any problem.
fn findings(project: &Project, check: &str) -> Vec<Value> {
    let output = String::from_utf8(project.run("doctor --json", "").stdout).unwrap();
    output
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|row| row["check"] == check)
        .collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[test]
fn check_says_how_each_route_is_ordered_and_which_settings_do_nothing() {
    let destinations = [
        ("ledger", "in_order = true\nsettle = '90s'"),
        ("mail", &format!("sources = ['stripe']\n{BY_CUSTOMER}")),
        ("off", "order = false\nin_order = true"),
    ];
    let project = project("http://127.0.0.1:1/", &destinations);
    let text = project.ok("check");
    assert_has(&text, "(github)\n  → ledger: every type\n  → off: every type\nsource stripe");
    assert_has(&text, "→ ledger: every type\n      strictly in order for each ");
    assert_has(&text, "entity of stripe's default order, after 1m 30s\n");
    assert_has(&text, "→ mail: every type\n      ordered for each data.object.customer\n  → off: every type\n\n");
    let warnings = project.notes("check");
    assert_has(&warnings, "destinations.ledger: it gets the events of github as they come");
    assert_has(&warnings, "destinations.off: in_order has no effect, since it has order = false");

    let rows = project.json("check");
    let row = |name| rows.iter().find(|row| row["name"] == name).unwrap();
    assert_eq!([&row("ledger")["in_order"], &row("ledger")["settle_seconds"]], [&json!(true), &json!(90.0)]);
    assert!(row("github")["order"].is_null() && row("stripe")["order"].is_string());
}

#[test]
fn an_event_shows_its_entity_and_position_under_each_order_or_why_it_has_none() {
    let receiver = Receiver::answering(Some(200));
    let project = project(&receiver.url, &[("app", ""), ("mail", BY_CUSTOMER), ("off", "order = false")]);
    let _dev = project.dev("");
    deliver(&project, "placed", "in_1", 0);
    let (text, position) = (project.ok("events show stripe placed"), START.to_string());
    assert_has(&text, &format!("\nentity    in_1\nposition  {position}\n"));
    assert_has(&text, &format!("\n  order: cus_1 at {position}\n"));
    assert_has(&text, "\n  order: no position, since its destination has order = false\n");

    let place = |row: &Value| json!([row["entity"], row["position"], row["no_position"]]);
    for row in [&project.json("events show stripe placed")[0], &project.json("events list")[0]] {
        assert_eq!(place(row), json!(["in_1", position, null]));
        let at_each: Value = row["deliveries"].as_array().unwrap().iter().map(place).collect();
        let off = json!([null, null, "its destination has order = false"]);
        assert_eq!(at_each, json!([["in_1", position, null], ["cus_1", position, null], off]));
    }

    send_object(&project, "balance", &json!({}), 0);
    project.ok("send github --id push");
    for (event, why) in
        [("stripe balance", "it lacks the order's entity"), ("github push", "its source had no order when it came")]
    {
        let show = format!("events show {event}");
        assert_has(&project.ok(&show), &format!("\nposition  none, since {why}\n"));
        assert_eq!(place(&project.json(&show)[0]), json!([null, null, why]));
    }
}

#[test]
fn entities_list_shows_what_waits_and_behind_what() {
    let receiver = Receiver::answering(Some(500));
    let destinations = [
        ("books", "in_order = true\nretry = []"),
        ("ledger", "in_order = true\nretry = ['1h']"),
        ("loose", "retry = []"),
    ];
    let project = project(&receiver.url, &destinations);
    let _dev = project.dev("");
    assert_has(&project.notes("entities list"), "No entity is waiting.");
    block(&project, "in_1", ["first", "third"]);
    send_object(&project, "last", &json!({"id": "in_1"}), 9);
    send_object(&project, "before-last", &json!({"id": "in_1"}), 5);
    let mut rows = wait_for("all three to wait at both", || {
        Some(project.json("entities list")).filter(|rows| rows.len() == 2 && rows.iter().all(|row| row["waiting"] == 3))
    });
    // Both have waited as long.
    rows.sort_by_key(|row| row["destination"].to_string());
    for (row, (destination, status)) in rows.iter().zip([("books", "failed"), ("ledger", "retrying")]) {
        assert_fits("EntityRow", row);
        assert_eq!([&row["destination"], &row["source"], &row["entity"]], [destination, "stripe", "in_1"]);
        assert_eq!(["id", "status", "error"].map(|key| &row["behind"][key]), ["first", status, "HTTP 500"]);
        let next: Vec<_> = row["next"].as_array().unwrap().iter().map(|waiter| &waiter["id"]).collect();
        assert_eq!(next, ["third", "before-last", "last"]);
    }

    let table = project.ok("entities list");
    let mut lines: Vec<_> = table.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect();
    lines[1..].sort();
    let [since, retry] = [&rows[0]["since"], &rows[1]["behind"]["next_at"]].map(|time| time.as_str().unwrap());
    let expected = [
        "DESTINATION SOURCE ENTITY WAITING SINCE BEHIND WHICH IS".to_owned(),
        format!("books stripe in_1 3 {since} first failed: HTTP 500"),
        format!("ledger stripe in_1 3 {since} first retrying: HTTP 500, next at {retry}"),
    ];
    assert_eq!(lines, expected);

    assert_eq!(project.json("entities list --destination ledger"), rows[1..]);
    assert_eq!(project.json("entities list --source stripe").len(), 2);
    assert!(project.json("entities list --source github").is_empty());
    assert_has(&project.error("entities list --destination leger"), "books, ledger, loose");
    assert_has(&project.error("entities list --source strip"), "github, stripe");
}

#[cfg(unix)]
#[test]
fn the_commands_that_entities_list_suggests_work_as_printed() {
    const FRONT: &str = r#"-it's "$1" \ *"#;
    for (retry, verb, expected) in [
        ("[]", "replay", &[FRONT, FRONT, "later"][..]),
        ("['1h']", "replay", &[FRONT, FRONT, "later"]),
        ("[]", "events dismiss", &[FRONT, "later"]),
        ("['1h']", "events dismiss", &[FRONT, "later"]),
    ] {
        let receiver = Receiver::answering(Some(500));
        let project = project(&receiver.url, &[("app", &format!("in_order = true\nretry = {retry}"))]);
        let _dev = project.dev("");
        block(&project, "in_1", [FRONT, "later"]);
        receiver.answer(200);

        let advice = project.notes("entities list");
        let line = advice[advice.find(&format!("landfall {verb}")).unwrap()..].lines().next().unwrap();
        let script = format!(r#"landfall() {{ "$0" "$@"; }}; {line}"#);
        let mut shell = std::process::Command::new("/bin/sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_landfall")]).current_dir(project.path("")).env_clear();
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");

        project.wait_for_events(0, "pending");
        assert_eq!(receiver.headers("landfall-event-id"), expected, "{line}");
        assert!(project.json("entities list").is_empty());
    }
}

#[test]
fn after_a_reset_an_older_event_is_not_stale_and_a_reset_of_nothing_says_why() {
    let receiver = Receiver::answering(Some(200));
    let project = project(&receiver.url, &[("app", ""), ("books", ""), ("off", "order = false")]);
    let _dev = project.dev("");
    deliver(&project, "wrong-clock", "in_1", 100);

    assert_has(&project.ok("entities reset stripe in_1 --destination app"), "app takes the next event of in_1 as");
    deliver(&project, "older", "in_1", 1);
    assert_eq!(["app", "books"].map(|to| marks(&project, "older", to)), [json!([false]), json!([true])]);

    let rows = project.json("entities reset stripe in_1");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["destination"])), ["app", "books"]);
    for (row, second) in rows.iter().zip([1, 100]) {
        assert_fits("ResetRow", row);
        assert_has(row["position"].as_str().unwrap(), &(START + second).to_string());
    }

    for (arguments, why) in [
        ("stripe in_1", r#"no position of stripe's "in_1" is kept for any destination"#),
        ("stripe in_2 --destination app", r#"no position of stripe's "in_2" is kept for app"#),
        ("stripe in_1 --destination off", "stripe has no order at off"),
        ("github in_1", "github has no order at any destination"),
        ("stripe in_1 --destination ap", "app, books, off"),
    ] {
        assert_has(&project.error(&format!("entities reset {arguments}")), why);
    }
}

#[test]
fn a_superseded_delivery_is_found_and_sent_marked_stale() {
    let receiver = Receiver::answering(Some(200));
    let project = project(&receiver.url, &[("app", ""), ("mail", &format!("{BY_CUSTOMER}\nstale = 'skip'"))]);
    let _dev = project.dev("");
    for (id, second) in [("new", 3), ("old", 2), ("oldest", 1)] {
        deliver(&project, id, "in_1", second);
    }
    let superseded =
        || Value::from_iter(project.json("events list --state superseded").iter().map(|it| it["id"].clone()));
    assert_eq!(superseded(), json!(["oldest", "old"]));
    assert_has(&project.error("replay stripe old"), "To send it marked stale, add --send-stale");

    for (replay, id, left) in
        [("stripe old", "old", json!(["oldest"])), ("--state superseded --yes", "oldest", json!([]))]
    {
        assert_eq!(project.json(&format!("replay {replay} --send-stale"))[0]["destinations"], json!(["mail"]));
        project.wait_for_events(0, "pending");
        assert_eq!((marks(&project, id, "mail"), superseded()), (json!([true]), left));
    }
}

#[test]
fn doctor_warns_once_most_of_a_sources_events_have_no_position() {
    let receiver = Receiver::answering(Some(200));
    let project = project(&receiver.url, &[("app", "")]);
    let _dev = project.dev("");
    send(&project, "placed", "in_1", 0);
    send_object(&project, "balance-1", &json!({}), 0);
    let [half] = &findings(&project, "order")[..] else { panic!("only Stripe has an order") };
    assert_eq!([&half["subject"], &half["status"]], ["stripe", "ok"]);

    send_object(&project, "balance-2", &json!({}), 0);
    let text = project.ok("doctor");
    assert_has(&text, "warning  stripe order: its order gives no position to 2 of its last 3 events");
    assert_has(&text, "balance-2 has none since it lacks the order's entity");
    assert!(!text.contains("blocked entities"), "no destination has in_order");
}

#[test]
fn doctor_finds_a_blocked_entity_until_its_fix_is_run() {
    let receiver = Receiver::answering(Some(500));
    let project = project(&receiver.url, &[("app", "in_order = true\nretry = ['1h']")]);
    let _dev = project.dev("");
    block(&project, "in_1", ["front", "later"]);
    let blocked = findings(&project, "blocked entities").remove(0);
    assert_eq!(blocked["status"], "problem");
    assert_has(blocked["detail"].as_str().unwrap(), "1 entity waits behind an event that has not gone through");
    assert_has(blocked["detail"].as_str().unwrap(), "in_1 at app");

    receiver.answer(200);
    let mut commands = blocked["fix"].as_str().unwrap().split('`').filter_map(|part| part.strip_prefix("landfall "));
    assert_has(&project.ok(commands.next().unwrap()), "in_1");
    project.ok(commands.next().unwrap());
    project.wait_for_events(2, "delivered");
    assert_has(&project.ok("doctor"), "blocked entities: there are none");
}
