//! `events erase` leaves nothing of an event in the data folder.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::project::{Project, wait_for};
use crate::receiver::Receiver;

const MARKER: &str = "cus_7f3a_marker";

fn files_with(path: &Path, text: &str) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_with(&entry.unwrap().path(), text)).collect(),
        Err(_) if String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text) => vec![path.into()],
        Err(_) => Vec::new(),
    }
}

#[test]
fn no_file_has_an_erased_customer_while_dev_runs_or_after() {
    let receiver = Receiver::answering(Some(500));
    receiver.answer_with(format!("no such customer: {MARKER}"));
    let queue = "[destinations.queue]\ntype = 'sqs'\nqueue_url = 'https://sqs.us-east-1.amazonaws.com/000000000000/q'";
    let project = Project::delivering_to(&receiver.url, &format!("retry = ['0s']\n{queue}"));
    project.set_for_source("keys.customer = 'customer'");
    let (dev, data) = (project.dev(""), project.path(".landfall"));
    let noise: String =
        (0..4000_u64).map(|number| format!("{:x}", number.wrapping_mul(0x9e37_79b9_7f4a_7c15))).collect();
    let events =
        [("small", MARKER, ""), ("large", MARKER, &noise), ("later", "cus_later", ""), ("other", "cus_other", "")]
            .map(|(id, customer, memo)| json!({"id": id, "customer": customer, "memo": memo}));
    events.iter().for_each(|event| _ = project.receive(event));
    project.wait_for_events(4, "failed");
    wait_for("the outbox", || {
        (project.ids("events list --destination queue --state delivered").len() == 4).then_some(())
    });
    assert!(files_with(&data, MARKER).len() >= 2 && fs::read_dir(data.join("bodies")).is_ok());

    let erase = format!("events erase --key customer={MARKER}");
    assert_eq!(project.ids(&format!("{erase} --dry-run")), ["large", "small"]);
    assert!(project.error(&erase).contains("--yes"));
    assert_eq!(project.ids(&format!("{erase} --yes")), ["large", "small"]);
    assert_eq!([0, 1].map(|number| project.receive(&events[number])), ["duplicate"; 2]);
    assert_eq!(project.ids("events list --state erased"), ["large", "small"]);
    assert!(project.json("events show small")[0]["body_error"].as_str().unwrap().contains("erased"));
    // The others' responses quote it too.
    drop(dev);
    project.ok("events erase cleff later --yes");
    assert_eq!((files_with(&data, "cus_later"), files_with(&data, "cus_other").is_empty()), (vec![], false));
    project.ok("events erase other --yes");
    assert_eq!(files_with(&data, MARKER), [] as [PathBuf; 0]);
    assert_eq!(files_with(&data, &noise[..40]), [] as [PathBuf; 0]);
}

#[test]
fn the_tables_log_is_cleared_under_a_running_dev() {
    let project = Project::delivering_to("http://127.0.0.1:9/", "retry = []");
    project.set_for_source("keys.customer = 'customer'");
    let (_dev, data) = (project.dev(""), project.path(".landfall"));
    project.receive(&json!({"id": "a", "customer": MARKER}));
    project.wait_for_events(1, "failed");
    assert!(!files_with(&data, MARKER).is_empty());
    project.ok(&format!("events erase --search {MARKER} --yes"));
    assert_eq!(files_with(&data, MARKER), [] as [PathBuf; 0]);
}

#[test]
fn an_erasure_that_would_take_everything_or_miss_something_is_refused() {
    let project = Project::delivering_to("http://127.0.0.1:9/", "retry = []");
    let dev = project.dev("");
    project.receive(&json!({"id": "a", "customer": "cus_1"}));
    project.wait_for_events(1, "failed");
    drop(dev);
    assert!(!project.run("events erase --yes", "").status.success());
    assert!(project.error("events erase --limit 5 --yes").contains("needs a filter"));
    assert!(project.error("events erase --search= --yes").contains("empty"));
    assert!(project.error("events erase --key customer=cus_1 --yes").contains("keys = {"));
    project.set_for_source("keys.customer = 'customer'");
    assert!(project.error("events erase --key custmer=cus_1 --yes").contains("customer"));
    assert!(project.error("events erase --key customer=cus_1 --yes").contains("events index"));
    assert_eq!(project.ids("events index"), ["a"]);
    assert_eq!(project.ids("events erase --key customer=cus_1 --yes"), ["a"]);
}
