//! The alarms, and the fingerprints that `doctor` compares.

use std::collections::BTreeSet;

use landfall_config::Project;
use serde_json::{Value, json};

use crate::template::{SOURCES, resources};

fn alarms(resources: &Value) -> Vec<&Value> {
    let all = resources.as_object().unwrap().values();
    all.filter(|resource| resource["Type"] == "AWS::CloudWatch::Alarm").map(|alarm| &alarm["Properties"]).collect()
}

#[test]
fn every_alarm_notifies_the_topic_and_has_a_runbook_and_every_runbook_an_alarm() {
    let resources = resources(
        "c = { provider = 'github', expect_every = '1h', allow_from = ['::1'] }\n[stack]\nalarm_email = 'a@example.com '\n\
         [destinations.app]\ntype = 'http'\nurl = 'https://app.example.com/'\nin_order = true",
    );
    let mut named = BTreeSet::new();
    for alarm in alarms(&resources) {
        assert_eq!(alarm["AlarmActions"], json!([{"Ref": "AlarmTopic"}]));
        named.insert(
            alarm["AlarmDescription"]["Fn::Sub"].as_str().unwrap().split_once("docs/guides/runbooks.md#").unwrap().1,
        );
    }
    let runbooks =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/guides/runbooks.md")).unwrap();
    assert_eq!(named, runbooks.lines().filter_map(|line| line.strip_prefix("## ")).collect());
    assert_eq!(resources["AlarmEmail"]["Properties"]["Endpoint"], "a@example.com");
}

#[test]
fn a_silence_alarm_covers_its_span_within_cloudwatchs_limits() {
    for (span, period, periods) in [("12m", 300, 3), ("1d", 300, 288), ("24h 1m", 3600, 25), ("7d", 3600, 168)] {
        let resources = resources(&format!("c = {{ provider = 'github', expect_every = '{span}' }}"));
        let alarm = &resources["AlarmSourceSilentC"]["Properties"];
        assert_eq!([&alarm["Period"], &alarm["EvaluationPeriods"]], [period, periods], "{span}");
        assert_eq!(alarm["TreatMissingData"], "breaching");
        assert!(resources.get("AlarmSourceSilentA").is_none());
    }
}

#[test]
fn each_function_is_watched_until_that_no_longer_fits_and_then_the_account_is() {
    let throttles = |count: usize| {
        let source = |n| format!("s{n} = {{ provider = 'cleff', expect_every = '1h' }}\n");
        let resources = resources(&(2..count).map(source).collect::<String>());
        alarms(&resources).iter().filter(|alarm| alarm["MetricName"] == "Throttles").count()
    };
    assert_eq!([2, 30, 31].map(throttles), [2, 30, 1]);
}

#[test]
fn the_dashboard_is_json_and_shows_every_alarm() {
    let resources = resources("");
    let body = resources["Dashboard"]["Properties"]["DashboardBody"]["Fn::Sub"].as_str().unwrap();
    let dashboard: Value = serde_json::from_str(body).unwrap();
    assert_eq!(dashboard["widgets"][0]["properties"]["alarms"].as_array().unwrap().len(), alarms(&resources).len());
}

#[test]
fn bad_settings_are_refused_with_their_line() {
    for (text, complaint) in [
        ("c = { provider = 'github', expect_every = '8d' }", "from \"10m\" to \"7d\""),
        ("[stack]\nalarm_email = 'a@example.com, b@example.com'", "one address"),
        ("[stack]\nmax_pending_age = '5s'", "from \"1m\""),
        ("[stack]\nadopt = { table = 'old' }", "bucket"),
        ("[stack]\nadopt = { table = 'arn:aws:dynamodb:us-east-1:1:table/old', bucket = 'old' }", "TableName"),
    ] {
        let text = format!("{SOURCES}{text}");
        let error = Project::parse(&text).unwrap_err().to_string();
        assert!(error.contains(complaint) && error.contains(&format!("line {}", text.lines().count())), "{error}");
    }
}

#[test]
fn a_fingerprint_follows_values_and_not_how_they_are_written() {
    let of = |text: &str| Project::parse(text).unwrap().environment(None).unwrap().fingerprints;
    let plain = of("[sources.a]\nprovider = 'cleff'\nretention = '9d'\n[sources.b]\nprovider = 'cleff'");
    let restyled = "\u{feff}# Mine\r\n[sources]\r\nb.provider = 'cleff'\r\n\
                    a = { retention = \"9d\", provider = 'cleff', api_url = 'https://example.com' }\r\n\
                    [env.other.sources.a]\r\nretention = '8d'";
    assert_eq!(plain, of(restyled));
    let changed = of(&restyled.replace("9d", "7d"));
    assert_eq!(plain.keys().filter(|name| plain[*name] != changed[*name]).collect::<Vec<_>>(), ["sources.a"]);
}
