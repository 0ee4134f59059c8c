//! `landfall cost`. The benchmark compares its model with what the functions do.

use serde_json::Value;

use crate::project::Project;

fn estimate(settings: &str, arguments: &str) -> Value {
    Project::delivering_to("https://app.example.com/", settings).json(&format!("cost {arguments}")).remove(0)
}

fn sum(row: &Value, section: &str) -> f64 {
    row[section].as_array().unwrap().iter().map(|part| part["dollars"].as_f64().unwrap()).sum()
}

#[test]
fn the_estimate_follows_the_traffic_and_the_configuration() {
    let events = |settings, arguments| sum(&estimate(settings, arguments), "events");
    let usual = events("", "");
    assert_eq!(events("", "--events 0"), 0.0);
    assert!((events("", "--events 3,000k") / usual - 3.0).abs() < 0.01);
    for cheaper in [events("", "--batch 10"), events("", "--size 100"), events("[stack]\narchitecture = 'arm64'", "")] {
        assert!(cheaper < usual);
    }
    let second = "[destinations.other]\ntype = 'http'\nurl = 'https://other.example.com/'";
    for dearer in
        [events("", "--size 20KB"), events("", "--answer-time 2s"), events("in_order = true", ""), events(second, "")]
    {
        assert!(dearer > usual);
    }
    let standing = |settings| sum(&estimate(settings, ""), "stack");
    assert!((standing("") - standing("[stack]\ndashboard = false") - 3.0).abs() < 0.01);
}

#[test]
fn traffic_that_cannot_be_is_refused() {
    let project = Project::delivering_to("https://app.example.com/", "");
    assert!(project.error("cost --source clef").contains("cleff"));
    assert!(project.error("cost --size 1GB").contains("max_body"));
    for (arguments, hint) in [("--events many", "250k"), ("--events=-1", "250k"), ("--answer-time 5", "250ms")] {
        let output = project.run(&format!("cost {arguments}"), "");
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(hint), "{arguments}");
    }
}
