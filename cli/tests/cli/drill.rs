//! `landfall drill` in `dev`. The stack test has it on a stack.

use crate::project::Project;
use crate::receiver::Receiver;

#[test]
fn a_drill_passes_reaches_no_destination_and_leaves_no_event() {
    let receiver = Receiver::answering(Some(200));
    let project = Project::delivering_to(&receiver.url, "");
    assert!(project.error("drill").contains("landfall dev"));
    let _dev = project.dev("");
    let rows = project.json("drill");
    assert!(rows.iter().all(|row| row["status"] == "passed"), "{rows:?}");
    let steps = Vec::from_iter(rows.iter().map(|row| row["step"].as_str().unwrap())).join(" ");
    assert_eq!(steps, "accepted delivered deduplicated large ordered retried spilled swept cleaned up");
    assert!(receiver.bodies().is_empty() && project.json("events list").is_empty());
}

#[test]
fn a_drill_that_is_refused_says_why_and_fails() {
    let project = Project::delivering_to("http://127.0.0.1:1/", "");
    project.set_for_source("allow_from = ['192.0.2.7']");
    let _dev = project.dev("");
    let output = project.run("drill", "");
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(text.contains("failed   accepted: the answer was 403") && text.contains("127.0.0.1"), "{text}");
    assert!(text.contains("fix: add that address to allow_from") && text.contains("skipped  swept"), "{text}");
}
