//! `try`, `recipe`, `items`, and `dev` as it takes up edits.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, wait_for};
use crate::receiver::Receiver;

/// What the recipe called `name` makes of `body`, from a source with this `provider`.
fn cooked(name: &str, provider: &str, body: &str) -> (Value, String) {
    let project = Project::empty();
    let transform = &project.json(&format!("recipe {name}"))[0]["transform"];
    let app = format!("type = 'http', url = 'https://app.example.com/', transform = {transform}");
    project.write("landfall.toml", format!("sources.in.provider = '{provider}'\ndestinations.app = {{ {app} }}"));
    project.write("body", body);
    assert!(
        project.error(&format!("recipe {name}")).contains("exists")
            && project.read("transforms/landfall.d.ts").contains("Transform")
    );
    let output = project.json("try app in --body body")[0]["output"].take();
    (output["headers"]["content-type"].clone(), output["body"].as_str().unwrap().into())
}

#[test]
fn each_recipe_sends_what_it_says() {
    let body = r#"{"id":"evt_1","type":"paid","data":{"object":{"id":"<!here>","amount":10.50,"tags":[12345678901234567891,{}]}}}"#;
    let json = || json!("application/json");
    assert_eq!(cooked("blank", "stripe", body), (json(), body.into()));
    assert_eq!(
        cooked("slack", "stripe", body),
        (json(), r#"{"text":"*paid* from in\nid: &lt;!here&gt;\namount: 10.5"}"#.into())
    );
    let flat = r#"{"id":"evt_1","type":"paid","data.object.id":"<!here>","data.object.amount":10.50,"data.object.tags.0":12345678901234567891,"data.object.tags.1":{}}"#;
    assert_eq!(cooked("flatten", "stripe", body), (json(), flat.into()));
    let form = cooked("form-to-json", "twilio", "MessageSid=SM1&Body=a+%C3%A9&Tag=x&Tag=y");
    assert_eq!(form, (json(), r#"{"MessageSid":"SM1","Body":"a é","Tag":["x","y"]}"#.into()));
    let (content_type, event) = cooked("cloudevents", "stripe", body);
    assert_eq!(content_type, "application/cloudevents+json");
    assert!(
        event.starts_with(
            r#"{"specversion":"1.0","source":"/landfall/in","id":"evt_1","type":"stripe.paid","time":"20"#
        )
    );
    assert!(event.ends_with(&format!(r#""datacontenttype":"application/json","data":{body}}}"#)), "{event}");
    assert_eq!(Project::empty().json("recipe").len(), 5);
}

#[test]
fn try_gives_the_verdict_and_why_and_neither_sends_nor_shows_a_secret() {
    let receiver = Receiver::answering(Some(200));
    let project = Project::delivering_to(
        &format!("{}?key=token-123", receiver.url),
        "filter = 'body.sequence > 1'\ntransform = 't.js'",
    );
    project
        .write("landfall.toml", project.read("landfall.toml").replace("'cleff'", "'cleff'\nredact = ['data.email']"));
    project.write("t.js", "export default (r) => { console.log(r.body.data); return r.body.data.skip ? null : { ...r, path: r.body.data.to.id } }");
    let with = |sequence: Value, data: Value| {
        project.write(
            "body",
            json!({"id": "evt_1", "api_version": "2026-05-27", "sequence": sequence, "data": data}).to_string(),
        );
        let output = project.run("try app cleff --body body", "");
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };
    for (sequence, data, is_success, said) in [
        (json!(1), json!({}), true, "The filters do not match: the filter is false.\n  body.sequence = 1"),
        (json!("2"), json!({}), false, "It would fail: the filter failed: > does not apply to string and int."),
        (json!(2), json!({"skip": true}), true, "the transform skips it: t.js returned null."),
        (json!(2), json!({}), false, "It would fail: t.js:1: TypeError"),
        (
            json!(2),
            json!({"to": {"id": "7"}, "email": "ann@"}),
            true,
            "log: {\"email\":\"[redacted]\",\"to\":{\"id\":\"7\"}}",
        ),
    ] {
        let (succeeded, text) = with(sequence, data);
        assert!(
            succeeded == is_success && text.contains(said) && !text.contains("token-123") && !text.contains("ann@"),
            "{text}"
        );
    }
    assert!(!project.path(".landfall").exists());
    assert!(project.error("try ap cleff").contains("did you mean \"app\""));

    let _dev = project.dev("");
    project.ok("send cleff --body body");
    project.wait_for_events(1, "delivered");
    let tried = &project.json("try app cleff evt_1")[0];
    assert_eq!((&tried["verdict"], &tried["input"]["redacted"]), (&json!("sent"), &json!(true)));
    assert!(tried["output"]["target"].as_str().unwrap().ends_with("/…/7"));
    assert_eq!(receiver.bodies(), [tried["output"]["body"].as_str().unwrap()]);
    let shown = [project.ok("events show cleff evt_1"), project.read("dev.log"), project.ok("events export")];
    assert!(shown.iter().all(|text| text.contains("[redacted]") && !text.contains("ann@")), "{shown:?}");
}

#[test]
fn dev_takes_up_each_edit_and_keeps_the_last_good_one() {
    let receiver = Receiver::answering(Some(200));
    let project = Project::delivering_to(&receiver.url, "transform = 't.js'");
    let version = |number| format!("export default () => ({{ body: 'version {number}' }})");
    project.write("t.js", version(1));
    let (_dev, config) = (project.dev(""), project.read("landfall.toml"));
    let after = |edit: &dyn Fn(), said: &str, source: &str| {
        let (known, sent) = (project.read("dev.log").len(), receiver.bodies().len());
        edit();
        wait_for(said, || project.read("dev.log")[known..].contains(said).then_some(()));
        project.ok(&format!("send {source}"));
        wait_for("the delivery", || receiver.bodies().get(sent).cloned())
    };
    assert_eq!(after(&|| project.write("t.js", version(2)), "reloaded", "cleff"), "version 2");
    assert_eq!(after(&|| project.write("t.js", "\nexport default ("), "t.js:2: SyntaxError", "cleff"), "version 2");
    assert_eq!(after(&|| project.write("t.js", version(3)), "reloaded", "cleff"), "version 3");
    assert_eq!(
        after(&|| project.write("landfall.toml", format!("{config}\nfilter = '('")), "line 8: in the filter", "cleff"),
        "version 3"
    );
    // A command must have a file that it can read.
    let gone = || {
        fs::remove_file(project.path("landfall.toml")).unwrap();
        wait_for("the warning", || project.read("dev.log").contains("cannot read landfall.toml").then_some(()));
        project.write("landfall.toml", &config);
    };
    assert_eq!(after(&gone, "last good configuration", "cleff"), "version 3");
    assert_eq!(after(&|| drop(project.ok("add stripe")), "/webhooks/stripe", "stripe"), "version 3");
}

#[test]
fn a_functions_local_url_commits_to_a_table_that_dev_creates() {
    let put = json!({"TableName": "books", "Item": {"account": {"S": "a"}, "entry": {"N": "1"}}});
    let own = json!({"Item": {"pk": {"S": "app#total"}, "sk": {"S": "-"}, "n": {"N": "1.50"}}});
    let (receiver, project) = (Receiver::answering(Some(200)), Project::empty());
    receiver.answer_with(json!({"writes": [{"Put": put}, {"Put": own}]}).to_string());
    let function = format!(
        "type = 'lambda'\nfunction = 'f'\nlocal_url = '{}'\ncommit = true\ntables = ['books', 'other']",
        receiver.url
    );
    let keys = "local_keys = { books = ['account', 'entry:N'] }";
    project.write("landfall.toml", format!("sources.cleff.provider = 'cleff'\n[destinations.f]\n{function}\n{keys}"));
    let _dev = project.dev("");
    project.ok("send cleff --id evt_1");
    project.wait_for_events(1, "delivered");
    assert_eq!(serde_json::from_slice::<Value>(&receiver.bodies()[0]).unwrap()["event_id"], "evt_1");
    assert_eq!(project.json("items --table books"), [put["Item"].clone()]);
    assert_eq!(project.ok("items app#total"), "pk=app#total  sk=-  n=1.5\n");
    assert!(project.read("dev.log").contains("for the table other to exist here"));
}
