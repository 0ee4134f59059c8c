//! Only the owner reaches events and secrets through the console and `landfall store`, and no sender a terminal.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use landfall_aws::{Resources, TimeoutProfile};
use landfall_config::SecretName;
use landfall_core::EventKey;
use landfall_gateway::ops::Operations;
use serde_json::Value;

use crate::project::{Project, wait_for};

/// The status and the whole answer to a request with no body.
fn ask(address: &str, start: &str, headers: &[&str]) -> (u16, String) {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
    write!(stream, "{start} HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n{headers}\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    (answer[9..12].parse().unwrap(), answer)
}

fn between<'a>(text: &'a str, start: &str, end: char) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

fn first_row(project: &Project, log: &str) -> Value {
    wait_for("the first row", || project.read(log).lines().find_map(|line| serde_json::from_str(line).ok()))
}

#[test]
fn the_console_shows_and_does_nothing_without_its_token() {
    let project = Project::delivering_to("http://127.0.0.1:9/", "");
    let dev = project.dev("");
    let token = wait_for("the link", || between(&project.read("dev.log"), "/?token=", '\n').map(String::from));
    project.json("send cleff --id evt_private");
    let (origin, event) = (format!("origin: http://{}", dev.address), EventKey::new("cleff", "evt_private"));
    let pages =
        ["", "/history", "/body", "/curl", "/lambda.json"].map(|rest| format!("/events/cleff/{}{rest}", event.hash()));
    let pages = pages.into_iter().chain(["/", "/events", "/replay", "/destinations", "/send"].map(Into::into));
    let bearer = format!("authorization: Bearer {token}");
    for page in pages {
        for wrong in ["authorization: Bearer ", "authorization: Bearer 0", &bearer[..bearer.len() - 1], "cookie: a=b"] {
            let (status, answer) = ask(&dev.address, &format!("GET {page}?token="), &[wrong]);
            assert!(status == 401 && !answer.contains("evt_private") && !answer.contains("set-cookie"), "{answer}");
        }
        assert_eq!(ask(&dev.address, &format!("GET {page}"), &[&bearer]).0, 200, "{page}");
    }
    for action in ["/send", "/replay", "/destinations/app/pause"] {
        assert_eq!(ask(&dev.address, &format!("POST {action}"), &[&origin]).0, 401);
    }
    assert_eq!(project.json("destinations list")[0]["state"], "active");
    assert_eq!(ask(&dev.address, "POST /destinations/app/pause", &[&bearer]).0, 303);
    assert_eq!(project.json("destinations list")[0]["state"], "paused");
}

#[test]
fn the_link_becomes_a_cookie_that_is_not_the_token_and_fits_no_other_console() {
    let project = Project::empty();
    let (dev, _console) = (project.dev(""), project.start("console --listen 127.0.0.1:0 --json", "console.log"));
    let link = first_row(&project, "console.log")["console"].as_str().unwrap().to_owned();
    let (other, token) = link.trim_start_matches("http://").split_once("/?token=").unwrap();

    let (status, answer) = ask(&dev.address, &format!("GET //events?state=failed&token={token}"), &[]);
    assert_eq!((status, between(&answer, "location: ", '\r')), (303, Some("/events?state=failed")));
    assert!(answer.contains("HttpOnly") && !answer.contains(token), "{answer}");
    let cookie = between(&answer, "set-cookie: ", ';').unwrap();
    assert_eq!(ask(&dev.address, "GET /", &[&format!("cookie: é=1; {cookie}")]).0, 200);
    assert_eq!(ask(other, "GET /", &[&format!("cookie: {cookie}")]).0, 401);
    assert_eq!(
        ask(&dev.address, "GET /", &[&format!("authorization: Bearer {}", &cookie[cookie.len() - 32..])]).0,
        401
    );

    // Through a tunnel there is no console, and the refusal is logged without the query.
    assert_eq!(ask(&dev.address, &format!("GET /?token={token}"), &["x-forwarded-for: 203.0.113.9"]).0, 404);
    assert_eq!(project.read("dev.log").matches(token).count(), 1);
}

/// Calls each service as a function would, given the file that is meant for `sam local invoke`.
#[tokio::test]
async fn the_store_serves_a_function_that_has_its_file_and_nobody_else() {
    let project = Project::empty();
    assert!(project.error("store --listen 0.0.0.0:0").contains("open to other machines"));
    assert!(project.run("secret set cleversearch", "the secret").status.success());
    std::fs::create_dir(project.path("events")).unwrap();
    project.write("events/env.json", r#"{"Parameters": {"MINE": "kept", "LANDFALL_LOCAL_ENDPOINT": "http://a"}}"#);
    let _store = project.start("store --listen 127.0.0.1:0 --json", "store.log");
    let started = first_row(&project, "store.log");
    let (url, file) = (started["url"].as_str().unwrap(), started["env_vars"].as_str().unwrap());
    assert_eq!(started["commands"][1], format!("sam local invoke SourceCleffFunction -e events/cleff.json -n {file}"));
    let variables: Value = serde_json::from_str(&project.read(file)).unwrap();
    assert_eq!(variables["Parameters"]["MINE"], "kept");
    let endpoint = variables["Parameters"]["LANDFALL_LOCAL_ENDPOINT"].as_str().unwrap();
    assert!(!project.read("store.log").contains(endpoint.split('/').nth(3).unwrap()));

    let name = SecretName::Source("cleversearch".into());
    for (endpoint, is_served) in [(endpoint.replace("host.docker.internal", "127.0.0.1"), true), (url.into(), false)] {
        let sdk =
            landfall_aws::function_config(landfall_aws::connections(), TimeoutProfile::Worker, Some(endpoint)).await;
        let sdk = sdk.into_builder().region(aws_config::Region::new("us-east-1")).build();
        let resources = Resources {
            table: "landfall".into(),
            bucket: "bucket".into(),
            queue_url: "Queue".into(),
            slow_queue_url: None,
            secrets: [(name.clone(), name.logical_id())].into(),
        };
        let config = landfall_config::Project::parse("").unwrap().environment(None).unwrap();
        let services =
            landfall_aws::services(&sdk, TimeoutProfile::Worker, config, resources, BTreeMap::new()).unwrap();
        let secret = services.secrets.store().read(&name).await.ok();
        assert_eq!(secret.as_ref().map(|secret| secret.expose()), is_served.then_some("the secret"));
        assert_eq!(Operations::new(&services).find("cleff", "evt_1").await.is_ok(), is_served);
        assert_eq!(services.blobs.put("bodies/a/b", "text".into()).await.is_ok(), is_served);
        assert_eq!(services.blobs.get("bodies/a/b").await.ok(), is_served.then(|| "text".into()));
        assert_eq!(services.blobs.list("bodies/a/", "").await.ok(), is_served.then(|| vec!["bodies/a/b".into()]));
    }
}

#[test]
fn json_has_a_senders_value_and_none_of_its_control_characters() {
    let (project, kind) = (Project::empty(), "a\u{9b}2J\u{202e}\u{7f}é");
    project.write("body", serde_json::json!({"id": "evt_1", "type": kind}).to_string());
    let _dev = project.start("dev --listen 127.0.0.1:0 --json", "dev.log");
    first_row(&project, "dev.log");
    project.ok("send cleversearch --body body");
    project.ok("send cleversearch --body body --save event.json");
    let rows =
        ["events list --json", "events export", "events show cleversearch evt_1 --json"].map(|it| project.ok(it));
    assert!(rows.iter().all(|row| serde_json::from_str::<Value>(row).unwrap()["type"] == kind));
    for text in rows.into_iter().chain([project.read("dev.log"), project.read("event.json")]) {
        assert!(text.contains("2J") && !text.contains(['\u{9b}', '\u{202e}', '\u{7f}']), "{text}");
    }
}
