//! What programs read: the rows of `--json`, and the log.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::project::{Project, wait_for};
use crate::receiver::Receiver;

const SCHEMA: &str = "../docs/reference/output.schema.json";

/// Fails unless `row` fits the schema's definition `name`, which must not take just anything.
pub fn assert_fits(name: &str, row: &Value) {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("urn:rows", landfall_admin::json_schema()).unwrap();
    let own = compiler.compile(&format!("urn:rows#/$defs/{name}"), &mut schemas).unwrap();
    schemas.validate(row, own).unwrap_or_else(|error| panic!("{row} is no {name}: {error:#}"));
    assert!(schemas.validate(&json!({"source": "cleff"}), own).is_err());
}

/// Fails unless the generated file at `path` holds `document`.
pub fn assert_saved(path: &str, document: &Value) {
    if std::env::var_os("LANDFALL_WRITE_SCHEMA").is_some() {
        std::fs::write(path, format!("{document:#}\n")).unwrap();
    }
    let saved: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(saved == *document, "run this test with LANDFALL_WRITE_SCHEMA=1");
}

#[test]
fn the_manual_has_the_schema_of_the_rows_and_they_fit_it() {
    assert_saved(SCHEMA, &landfall_admin::json_schema());

    let receiver = Receiver::answering(Some(500));
    let project = Project::delivering_to(&receiver.url, "retry = []");
    let _dev = project.dev("");
    project.ok("send cleff --id evt_1");
    project.wait_for_events(1, "failed");
    for (command, name) in [
        ("events list", "EventRow"),
        ("events show cleff evt_1", "EventDetails"),
        ("events export", "EventDetails"),
        ("try app cleff evt_1", "TrialRow"),
        ("destinations list", "DestinationSummary"),
        ("replay --dry-run", "Affected"),
        ("events dismiss cleff evt_1", "Affected"),
    ] {
        assert_fits(name, &project.json(command)[0]);
    }
}

#[test]
fn each_line_of_the_log_has_its_request_and_its_event() {
    let receiver = Receiver::answering(Some(200));
    let project = Project::delivering_to(&receiver.url, "");
    let _dev = project.dev("--json");
    project.ok("send cleff --id evt_1 --repeat");
    project.run("doctor", "");
    let lines = wait_for("the refusal of doctor's probe", || {
        let lines = project.read("dev.log").lines().flat_map(serde_json::from_str::<Value>).collect::<Vec<_>>();
        lines.iter().any(|line| line["message"] == "refused").then_some(lines)
    });
    let find = |message| lines.iter().find(|line| line["message"] == message).unwrap();
    let ids =
        ["accepted", "delivered", "duplicate", "refused"].map(|message| find(message)["request_id"].as_str().unwrap());
    assert_eq!(BTreeSet::from(ids).len(), ids.len());
    for line in ["accepted", "delivered", "duplicate"].map(find) {
        assert_eq!([&line["source"], &line["id"], &line["type"]], ["cleff", "evt_1", "payout.disbursed"], "{line}");
        assert_eq!((&line["key"], &line["level"]), (&find("accepted")["key"], &json!("INFO")));
    }
    assert_eq!([&find("delivered")["attempt"], &find("delivered")["status"]], [1, 200]);
    assert_eq!(find("delivered")["destination"], "app");
}
