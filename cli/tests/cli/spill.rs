//! What an owner is told while events wait in the spill.

use std::fs;

use crate::project::Project;

#[test]
fn doctor_counts_them_and_an_erasure_does_not_say_that_there_is_nothing() {
    let project = Project::delivering_to("http://127.0.0.1:1/", "");
    drop(project.dev(""));
    let doctor = || String::from_utf8(project.run("doctor", "").stdout).unwrap();
    assert!(doctor().contains("no event waits for the table"), "{}", doctor());
    assert!(!project.error("events erase cleff evt_1 --yes").contains("spill"));

    fs::create_dir_all(project.path(".landfall/spill/cleff")).unwrap();
    project.write(".landfall/spill/cleff/1790000000000-a-3-2", "{}");
    assert!(doctor().contains("3 spilled events of cleff") && doctor().contains("runbooks.md#spilled"), "{}", doctor());
    assert!(project.error("events erase cleff evt_1 --yes").contains("it has events in the spill"));
}
