//! One destination with a filter or a transform, and events for it.

use landfall_config::Project;
use landfall_core::Time;
use landfall_core::event::Event;
use landfall_gateway::scripts::{Returned, Transformed, Verdict};
use serde_json::json;

pub const JSON: &str = "application/json";
pub const FORM: &str = "application/x-www-form-urlencoded";

/// `settings` start on line 7, and `t.js` has `script`.
pub fn project(settings: &str, script: &str) -> Project {
    let source = "[sources.in]\nprovider = 'github'\nredact = ['card']";
    let text = format!("{source}\n[destinations.app]\ntype = 'http'\nurl = 'https://app.example.com/'\n{settings}");
    Project::parse_with(&text, &[("t.js".into(), script.into())].into()).unwrap()
}

/// What `landfall check` would say.
pub fn refusal(settings: &str, script: &str) -> String {
    project(settings, script).check_scripts(landfall_script::check).unwrap_err().to_string()
}

pub fn event(content_type: &str) -> Event {
    let headers = [("content-type", content_type), ("x-github-event", "push")].map(|(a, b)| (a.into(), b.into()));
    Event {
        headers: headers.into(),
        ..Event::new("in", "github", "evt_1".into(), "paid".into(), Time(1_780_272_000_000))
    }
}

pub async fn judge_as(content_type: &str, filter: &str, body: &str) -> Verdict {
    let config = project(&format!("filter = {}", json!(filter)), "").environment(None).unwrap();
    landfall_script::load(&config).filters["app"].judge(&event(content_type), &body.to_owned().into()).await
}

pub async fn judge(filter: &str, body: &str) -> Verdict {
    judge_as(JSON, filter, body).await
}

pub async fn run_as(content_type: &str, script: &str, body: impl Into<Vec<u8>>) -> Transformed {
    let config = project("transform = 't.js'\ntransform_env = { TEAM = 'red' }", script).environment(None).unwrap();
    landfall_script::load(&config).transforms["app"].apply(&event(content_type), &body.into().into()).await
}

/// What the function `code` returns for a JSON `body`.
pub async fn returned(code: &str, body: &str) -> Returned {
    run_as(JSON, &format!("export default {code}"), body).await.result.unwrap().unwrap()
}

/// The body that is sent when the transform makes `expression` of `b`.
pub async fn made(expression: &str, body: &str) -> String {
    let sent = returned(&format!("({{ body: b, ...request }}) => ({{ body: {expression} }})"), body).await.body;
    sent.map_or(body.into(), |sent| String::from_utf8(sent.into()).unwrap())
}

pub async fn failure(script: &str) -> String {
    run_as(JSON, script, "{}").await.result.unwrap_err()
}
