//! What each release in `tests/releases` stored, accepted and deployed still holds.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use landfall_deploy::sam::resolve;
use serde_json::{Value, json};

use crate::project::{Project, wait_for};
use crate::receiver::Receiver;

/// The types that hold data or are part of a URL, with the properties whose change replaces or renames one.
const LASTING: [(&str, &[&str]); 9] = [
    ("AWS::DynamoDB::Table", &["TableName", "KeySchema", "LocalSecondaryIndexes", "ImportSourceSpecification"]),
    ("AWS::S3::Bucket", &["BucketName"]),
    ("AWS::SecretsManager::Secret", &["Name", "GenerateSecretString", "SecretString"]),
    ("AWS::SQS::Queue", &["QueueName", "FifoQueue"]),
    ("AWS::Serverless::Function", &["FunctionName", "PackageType"]),
    ("AWS::Lambda::Url", &["TargetFunctionArn", "Qualifier", "AuthType"]),
    ("AWS::ApiGatewayV2::Api", &["ProtocolType"]),
    ("AWS::ApiGatewayV2::Stage", &["ApiId", "StageName"]),
    ("AWS::ApiGatewayV2::Route", &["ApiId", "RouteKey"]),
];

struct Release(PathBuf);

fn releases() -> Vec<Release> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")).unwrap();
    let releases: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).map(Release).collect();
    assert!(!releases.is_empty());
    releases
}

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        return fs::write(to, fs::read(from).unwrap()).unwrap();
    }
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        copy(&entry.path(), &to.join(entry.file_name()));
    }
}

impl Release {
    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(name)).unwrap()
    }

    fn rows(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The owner's folder as the release left it, and the service behind its destinations.
    fn open(&self) -> (Project, Receiver) {
        let (project, receiver) = (Project::empty(), Receiver::answering(Some(200)));
        project.write("landfall.toml", self.read("landfall.toml").replace("http://127.0.0.1:4598", &receiver.url));
        project.write("template.yaml", self.read("template.yaml"));
        copy(&self.0.join("data"), &project.path(".landfall"));
        (project, receiver)
    }
}

/// Fails unless `new` is `old`, apart from fields that it adds.
fn assert_keeps(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in old {
                let kept = new.get(key).unwrap_or_else(|| panic!("{path}.{key} is gone"));
                assert_keeps(value, kept, &format!("{path}.{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            assert_eq!(old.len(), new.len(), "the length of {path}");
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                assert_keeps(old, new, &format!("{path}.{index}"));
            }
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

fn text<'a>(row: &'a Value, key: &str) -> &'a str {
    row[key].as_str().unwrap()
}

fn body(event: &Value) -> Vec<u8> {
    event["body"].as_str().map_or_else(|| BASE64_STANDARD.decode(text(event, "body_base64")).unwrap(), Into::into)
}

fn deliveries(event: &Value) -> &[Value] {
    event["deliveries"].as_array().unwrap()
}

fn sequence(event: &Value) -> Option<u64> {
    event["sequence"].as_str().map(|sequence| sequence.parse().unwrap())
}

#[test]
fn all_that_was_stored_opens_whole() {
    for release in releases() {
        let (project, _) = release.open();
        assert_keeps(&release.rows("export.jsonl").into(), &project.json("events export").into(), "export");
        assert_keeps(&release.rows("payouts.jsonl").into(), &project.json("payouts").into(), "payouts");
        for event in release.rows("export.jsonl") {
            let shown = project
                .command("events show --raw")
                .args([text(&event, "source"), text(&event, "id")])
                .output()
                .unwrap();
            assert!(shown.stdout == body(&event), "the body of {}", event["id"]);
        }
    }
}

#[test]
fn held_waiting_and_failed_deliveries_go_out_in_order_under_their_ids() {
    for release in releases() {
        let (project, receiver) = release.open();
        let mut events = release.rows("export.jsonl");
        events.sort_by_key(sequence);
        let unfinished: Vec<_> = (events.iter())
            .flat_map(|event| deliveries(event).iter().map(move |delivery| (event, delivery)))
            .filter(|(_, delivery)| ["pending", "failed"].contains(&text(delivery, "state")))
            .collect();
        project.ok("replay --waiting --yes");
        project.ok("replay --yes");
        let _dev = project.dev("");
        for paused in project.json("destinations list").iter().filter(|row| row["state"] != "active") {
            project.ok(&format!("destinations resume {}", text(paused, "name")));
        }
        project.wait_for_events(0, "pending");
        assert!(project.json("events list --state failed").is_empty());

        let (ids, bodies) = (receiver.headers("webhook-id"), receiver.bodies());
        assert_eq!(ids.len(), unfinished.len());
        let mut held = Vec::new();
        for (event, delivery) in unfinished {
            let arrival = ids.iter().position(|id| delivery["webhook_id"] == **id).unwrap();
            assert!(bodies[arrival] == body(event), "the body of {}", event["id"]);
            held.extend((delivery["held"] == true).then_some(arrival));
        }
        assert!(held.len() > 1 && held.is_sorted(), "{held:?}");
    }
}

#[test]
fn an_entity_does_not_go_back_behind_what_was_sent() {
    for release in releases() {
        let (project, _receiver) = release.open();
        let latest = release.rows("export.jsonl").into_iter().max_by_key(sequence).unwrap();
        let (_dev, position) = (project.dev(""), sequence(&latest).unwrap());
        for (id, position, expected) in [("before", position - 1, "superseded"), ("after", position + 1, "delivered")] {
            let mut event: Value = serde_json::from_slice(&body(&latest)).unwrap();
            (event["id"], event["sequence"]) = (id.into(), position.into());
            project.write("body", event.to_string());
            project.ok("send cleff --body body");
            let state = wait_for(id, || {
                let event = project.json(&format!("events show cleff {id}")).pop()?;
                let delivery = deliveries(&event).iter().find(|delivery| delivery["destination"] == "app")?;
                Some(delivery["state"].clone()).filter(|state| state != "pending")
            });
            assert_eq!(state, expected);
        }
    }
}

#[test]
fn a_stored_payout_has_its_id_as_its_entity_and_is_reset_by_it() {
    for release in releases() {
        let (project, _) = release.open();
        let latest = release.rows("export.jsonl").into_iter().max_by_key(sequence).unwrap();
        let sent: Value = serde_json::from_slice(&body(&latest)).unwrap();
        let (payout, show) = (text(&sent["data"], "payout_id"), format!("events show cleff {}", text(&latest, "id")));
        assert!(project.ok(&show).contains(&format!("\nentity    {payout}\n")));
        for rows in [project.json(&show), project.json("events list"), project.json("events export")] {
            let row = rows.iter().find(|row| row["id"] == latest["id"]).unwrap();
            assert_eq!(row["entity"], payout);
            assert!(text(row, "position").contains(text(&latest, "sequence")), "{row}");
        }
        assert_eq!(project.json(&format!("entities reset cleff {payout} --destination app")).len(), 1);
    }
}

#[test]
fn a_retry_of_a_stored_event_is_a_duplicate() {
    for release in releases() {
        let (project, _receiver) = release.open();
        let (_dev, events) = (project.dev(""), release.rows("export.jsonl"));
        for event in events.iter().filter(|event| event["state"] != "ignored") {
            project.write("body", body(event));
            let id = event["headers"]["webhook-id"].as_str().filter(|id| event["id"] == *id);
            let id = id.map(|id| format!("--id {id}")).unwrap_or_default();
            let answer = project.json(&format!("send {} --body body {id}", text(event, "source"))).remove(0);
            assert_eq!([&answer["status"], &answer["id"]], [&json!("duplicate"), &event["id"]]);
        }
        assert_eq!(project.json("events list").len(), events.len());
    }
}

#[test]
fn every_command_and_flag_still_parses() {
    let project = Project::empty();
    for line in
        releases().iter().flat_map(|release| release.read("flags.txt").lines().map(String::from).collect::<Vec<_>>())
    {
        let (flag, placeholder) = line.split_once(" <").unwrap_or((&line, ""));
        let value = match placeholder.trim_end_matches('>') {
            "" => "",
            "ADDR" => "=127.0.0.1:1",
            "DURATION" | "TIME" => "=1h",
            "HEADER" => "=name:value",
            "N" => "=1",
            "STATE" => "=failed",
            "URL" => "=http://127.0.0.1:1",
            _ => "=name",
        };
        // The arguments before `--help` are parsed, and nothing runs.
        project.ok(&format!("{flag}{value} --help"));
    }
}

/// What CloudFormation makes of a template's default environment. SAM writes a function's URL out like this.
fn deployed(template: &str) -> Value {
    let parameters = [("Environment", "default"), ("AWS::Region", "us-east-1")];
    let mut stack = resolve(&yaml_serde::from_str(template).unwrap(), &parameters);
    for (id, resource) in stack["Resources"].as_object().unwrap().clone() {
        if let Some(url) = resource["Properties"].get("FunctionUrlConfig") {
            let properties = json!({"AuthType": url["AuthType"], "TargetFunctionArn": {"Ref": id}});
            stack["Resources"][format!("{id}Url")] = json!({"Type": "AWS::Lambda::Url", "Properties": properties});
        }
    }
    stack
}

#[test]
fn an_upgrade_replaces_no_table_bucket_secret_queue_or_url() {
    for release in releases() {
        let (project, _) = release.open();
        project.ok("template");
        let (old, new) = (deployed(&release.read("template.yaml")), deployed(&project.read("template.yaml")));
        for (kind, properties) in LASTING {
            let mut lasting =
                old["Resources"].as_object().unwrap().iter().filter(|(_, old)| old["Type"] == kind).peekable();
            assert!(lasting.peek().is_some(), "{kind}");
            for (id, old) in lasting {
                let new = &new["Resources"][id];
                assert_eq!(new["Type"], kind, "{id}");
                for property in properties {
                    assert_eq!(old["Properties"][property], new["Properties"][property], "{id}.{property}");
                }
                for policy in ["DeletionPolicy", "UpdateReplacePolicy"].into_iter().filter(|key| old[key].is_string()) {
                    assert!(text(new, policy).starts_with("Retain"), "{id}.{policy}");
                }
            }
        }
        let [old_table, new_table] = [&old, &new].map(|stack| &stack["Resources"]["Table"]["Properties"]);
        let lists = ["AttributeDefinitions", "GlobalSecondaryIndexes"].map(|key| (&old_table[key], &new_table[key]));
        let mut lists = lists.to_vec();
        for (name, output) in old["Outputs"].as_object().unwrap() {
            assert_eq!(output["Value"], new["Outputs"][name]["Value"], "the output {name}");
        }
        for (name, parameter) in old["Parameters"].as_object().unwrap() {
            let kept = &new["Parameters"][name];
            assert_eq!([&parameter["Type"], &parameter["Default"]], [&kept["Type"], &kept["Default"]], "{name}");
            lists.push((&parameter["AllowedValues"], &kept["AllowedValues"]));
        }
        for (old, new) in lists {
            assert!(old.as_array().unwrap().iter().all(|item| new.as_array().unwrap().contains(item)), "{old} {new}");
        }
        assert!(new["Parameters"].as_object().unwrap().values().all(|parameter| !parameter["Default"].is_null()));
    }
}
