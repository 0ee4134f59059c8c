//! `order`, `ties`, `in_order` and `settle`: their errors, their warnings, and what they add to a stack.

use landfall_config::Project;
use serde_json::json;

use crate::routing::{config, file, warnings};
use crate::template::{sam_template, statements};

#[test]
fn a_mistake_is_refused_with_its_line_and_the_fix() {
    for (settings, fix) in [
        ("settle = '16m'", "15m"),
        ("settle = 5", "with its unit"),
        ("in_order = 'yes'", "boolean"),
        ("in-order = true", "in_order"),
        ("order = true", "order must be false, or like"),
        ("order = { entity = 'id', by = [] }", "one to four"),
        ("order = { entity = 'id', by = ['at'], tie = [] }", "did you mean \"ties\""),
        ("order = { entity = 'id', by = ['at'], ties = '*.created' }", "ties must be a list"),
        ("order = { entity = 'id', by = ['at'], ties = ['*.a.*'] }", "with one *"),
    ] {
        let error = Project::parse(&file("stripe", settings)).err().unwrap().to_string();
        assert!(error.contains(fix) && error.contains("line 6"), "{settings}: {error}");
    }
    let refused = |source: &str, settings| {
        Project::parse(&file("github", settings).replacen('\n', &format!("\n{source}\n"), 1)).err().unwrap().to_string()
    };
    assert!(refused("order = true", "").contains("order must be false, or like"));
    assert!(refused("redact = ['at']", "order = { entity = 'id', by = ['at'] }").contains("in redacts a value in by"));
}

#[test]
fn a_setting_with_no_effect_draws_a_warning() {
    for (provider, settings, warning) in [
        ("github", "in_order = true", "in_order has no effect, since none of its sources has an order"),
        ("stripe", "settle = '5s'\norder = false", "settle has no effect, since it has order = false"),
        ("stripe", "stale = 'skip'", "a default order only marks; to skip by it, give the source order = true"),
        ("stripe", "in_order = true\n[sources.git]\nprovider = 'github'", "the events of git as they come"),
        ("stripe", "settle = '5m'\n[stack]\nmax_pending_age = '5m'", "each event will raise an alarm"),
        ("stripe", "[sources.other]\nprovider = 'stripe'\nredact = ['created']", "its events have no position"),
    ] {
        let found = warnings(&file(provider, settings));
        assert!(found.contains(warning) && found.lines().count() == 1, "{settings}: {found}");
    }
    for (provider, settings) in [
        ("stripe", "in_order = true\nsettle = '15m'"),
        ("cleff", "stale = 'skip'"),
        ("github", "settle = '0s'"),
        ("github", "stale = 'skip'\nin_order = true\norder = { entity = 'issue.id', by = ['issue.updated_at'] }"),
    ] {
        assert_eq!(warnings(&file(provider, settings)), "", "{settings}");
    }
    for (queue, is_warned) in [("in", true), ("in.fifo", false)] {
        let url = format!("https://sqs.us-east-1.amazonaws.com/123456789012/{queue}");
        let found =
            warnings(&file("stripe", &format!("[destinations.q]\ntype = 'sqs'\nin_order = true\nqueue_url = '{url}'")));
        assert_eq!(found.contains("reorders what it is sent"), is_warned);
    }
}

#[test]
fn an_environment_can_change_the_ties_and_lift_the_wait() {
    let text = file(
        "stripe",
        "settle = '5s'\norder = { entity = 'id', by = ['at'] }\n\
         [env.staging.destinations.app]\nenabled = true\nsettle = '0s'\norder.ties = ['a']",
    );
    let staging = config(&text, Some("staging"));
    let (app, source) = (&staging.destinations["app"], &staging.sources["in"]);
    assert_eq!(app.order_of(source).unwrap().to_string(), r#"{ entity = "id", by = ["at"], ties = ["a"] }"#);
    assert!(app.settle.is_none() && config(&text, None).destinations["app"].settle.is_some());
}

#[test]
fn only_a_stack_that_sorts_has_the_grant_and_only_a_strict_one_the_alarm() {
    for (settings, has_grant, has_alarm) in
        [("", false, false), ("settle = '5s'", true, false), ("in_order = true", true, true)]
    {
        let text =
            file("stripe", &format!("{settings}\n[sources.git]\nprovider = 'github'\n[stack]\nmax_blocked_age = '5m'"));
        let resources = &sam_template(&Project::parse(&text).unwrap()).unwrap()["Resources"];
        let keys = |role: &str| {
            statements(resources, role)[1]["Condition"]["ForAllValues:StringLike"]["dynamodb:LeadingKeys"].clone()
        };
        assert_eq!(keys("SourceInRole"), json!(["event#in#*", "order#app#*"][..1 + usize::from(has_grant)]));
        assert_eq!(keys("SourceGitRole"), json!(["event#git#*"]));
        assert_eq!(resources["AlarmEntityBlocked"]["Properties"]["Threshold"].as_f64(), has_alarm.then_some(300.0));
    }
}
