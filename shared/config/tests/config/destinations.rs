//! The keys of each type of destination and of `redact`, and what they let the processor do.

use landfall_config::{Project, differences};
use serde_json::{Value, json};

use crate::template::{resources, statements};

const HTTP: &str = "type = 'http'\nurl = 'https://app.example.com/'";
const LAMBDA: &str = "type = 'lambda'\nfunction = 'ledger'";

fn file(settings: &str) -> String {
    format!("[sources.in]\nprovider = 'stripe'\n[destinations.app]\n{settings}\n")
}

/// What the processor's role has with `settings`, and not with a plain HTTP destination.
fn granted(settings: &str) -> Value {
    let [with, without] = [settings, HTTP].map(|settings| resources(&format!("[destinations.app]\n{settings}")));
    let added =
        statements(&with, "ProcessorRole").iter().filter(|it| !statements(&without, "ProcessorRole").contains(it));
    let arn = |resource: &Value| resource.get("Fn::Sub").unwrap_or(resource).to_string().replace("${AWS::", "{");
    let arns =
        |all: &Value| all.as_array().map_or_else(|| arn(all), |all| all.iter().map(arn).collect::<Vec<_>>().join(" "));
    added.map(|it| json!([it["Action"], arns(&it["Resource"]).replace('"', ""), it.get("Condition")])).collect()
}

#[test]
fn each_destination_gets_only_what_it_needs() {
    let own = |service, rest| format!("arn:{{Partition}}:{service}:{{Region}}:{{AccountId}}:{rest}");
    let writes = ["PutItem", "UpdateItem", "DeleteItem", "ConditionCheckItem"].map(|it| format!("dynamodb:{it}"));
    assert_eq!(
        granted(&format!("{LAMBDA}\ncommit = true\ntables = ['books']")),
        json!([
            [["lambda:InvokeFunction"], own("lambda", "function:ledger"), null],
            [writes, own("dynamodb", "table/books"), null]
        ])
    );
    let topic = "arn:aws:sns:eu-west-1:123456789012:paid";
    assert_eq!(granted(&format!("type = 'sns'\ntopic_arn = '{topic}'")), json!([[["sns:Publish"], topic, null]]));
    assert_eq!(
        granted("type = 's3'\nbucket = 'archive'\nprefix = '/hooks'\nkms_key = 'k1'"),
        json!([
            [["s3:PutObject"], "arn:{Partition}:s3:::archive/hooks/source=*", null],
            [["kms:GenerateDataKey", "kms:Decrypt"], own("kms", "key/k1"), null],
        ])
    );
    let api = "type = 'http'\nurl = 'https://abc.execute-api.eu-west-1.amazonaws.com/prod/hooks'";
    let routes = ["$default/POST/prod/hooks", "$default/POST/prod/hooks/*", "prod/POST/hooks", "prod/POST/hooks/*"];
    let routes = routes.map(|route| format!("arn:{{Partition}}:execute-api:eu-west-1:*:abc/{route}")).join(" ");
    let signed = |service| format!("auth = {{ type = 'sigv4', service = '{service}', region = 'eu-west-1'");
    assert_eq!(
        granted(&format!("{api}\n{} }}", signed("execute-api"))),
        json!([[["execute-api:Invoke"], routes, null]])
    );
    let function = "arn:aws:lambda:eu-west-1:123456789012:function:f";
    assert_eq!(
        granted(&format!("{HTTP}\n{}, resource = '{function}' }}", signed("lambda"))),
        json!([
            [["lambda:InvokeFunctionUrl"], function, null],
            [["lambda:InvokeFunction"], function, {"Bool": {"lambda:InvokedViaFunctionUrl": "true"}}],
        ])
    );
    let unknown = format!("{HTTP}\n{} }}", signed("lambda"));
    assert_eq!(granted(&unknown), json!([]));
    let warnings = Project::parse(&file(&unknown)).unwrap().environment(None).unwrap().warnings();
    assert!(warnings[0].message.contains("add its ARN to auth as resource"));
}

#[test]
fn a_wrong_value_is_refused_with_its_line() {
    let oauth2 = |rest| format!("auth = {{ type = 'oauth2', client_id = 'a', {rest} }}");
    for (base, last, said) in [
        (HTTP, &*oauth2("token_url = 'http://id.example.com/'"), "token_url must use https"),
        (HTTP, &oauth2("token_url = 'https://10.0.0.1/'"), "token_url must use a domain name"),
        (HTTP, &oauth2("token_url = 'https://id.example.com/', client_secret = 'x'"), "`destinations auth` stores it"),
        (HTTP, &oauth2("scope = 'a'"), "add the key `token_url`"),
        (HTTP, "auth = { type = 'oauth' }", "did you mean \"oauth2\""),
        (HTTP, "auth = 'sigv4'", "a table such as"),
        (HTTP, "auth = { type = 'sigv4', service = 'lambda', region = '*' }", "region must be like"),
        (
            HTTP,
            "auth = { type = 'sigv4', service = 'lambda', region = 'us-east-1', resource = '*' }",
            "must be the ARN",
        ),
        (HTTP, "tables = ['books']", "tables needs commit = true"),
        (HTTP, "filter = { a = 1 }", "a CEL expression in quotes"),
        (HTTP, "transform = 'absent.js'", "absent.js cannot be read"),
        (HTTP, "transform = 'a.ts'", "is TypeScript"),
        (HTTP, "transform_env = { A = 'b' }", "needs a transform"),
        (LAMBDA, "auth = { type = 'sigv4' }", "auth is only for type = \"http\""),
        ("type = 'lambda'\ncommit = true", "function = 'ledger*'", "function must be a name"),
        (
            "type = 'sqs'\nqueue_url = 'https://sqs.us-east-1.amazonaws.com/123456789012/q'",
            "commit = true",
            "\"http\" or \"lambda\"",
        ),
        ("type = 'sns'\ntests = false", "topic_arn = 'paid'", "topic_arn must be like"),
        ("type = 's3'\ntests = false", "bucket = 's3://archive'", "only the bucket's name"),
        ("type = 's3'\nbucket = 'archive'", "prefix = 'a*'", "prefix takes"),
    ] {
        let error = Project::parse(&file(&format!("{base}\n{last}"))).unwrap_err().to_string();
        assert!(error.starts_with("landfall.toml, line 6: ") && error.contains(said), "{last}: {error}");
    }
}

#[test]
fn a_path_cannot_be_redacted_if_it_finds_nothing_or_would_still_be_stored() {
    for (provider, paths, said) in [
        ("stripe", "['id']", "the event's id is stored"),
        ("stripe", "['*']", "the event's id is stored"),
        ("stripe", "['type']", "the event's type is stored"),
        ("github", "['payload.action']", "the event's type is stored"),
        ("twilio", "['MessageSid']", "the event's id is stored"),
        ("cleff", "['sequence']", "the event's position is stored"),
        ("stripe", "['lines[].note']", "is no path"),
        ("stripe", "['lines[\"a\"]']", "is no path"),
        ("stripe", "['card*']", "is no path"),
        ("stripe", "['$.card']", "is no path"),
        ("stripe", "['header:x-a']", "not in the body"),
        ("stripe", "'card'", "must be a list"),
        ("xero", "['events.*.tenantId']", "an event of its own"),
        ("sendgrid", "['*.email']", "an event of its own"),
    ] {
        let error = Project::parse(&format!("[sources.in]\nprovider = '{provider}'\nredact = {paths}"))
            .unwrap_err()
            .to_string();
        assert!(error.starts_with("landfall.toml, line 3: ") && error.contains(said), "{paths}: {error}");
    }
    let filtered =
        file(&format!("{HTTP}\nwhere = {{ card.brand = 'visa' }}")).replace("'stripe'", "'stripe'\nredact = ['card']");
    assert!(Project::parse(&filtered).unwrap_err().to_string().contains("redacted before any filter"));
}

#[test]
fn an_environment_can_lift_a_script_and_shares_no_target_unasked() {
    let base = file(&format!("{HTTP}\nfilter = 'false'\ntransform = 't.js'\ncommit = true\ntables = ['books']"));
    let parse = |more: &str, script: &str| {
        let text = format!("{base}[env.staging.destinations.app]\nurl = 'https://staging.example.com/'\n{more}");
        Project::parse_with(&text, &[("t.js".into(), script.into())].into()).unwrap()
    };
    assert!(parse("", "").environment(Some("staging")).unwrap_err().to_string().contains("the same tables"));
    let staging = parse("filter = ''\ntransform = ''\ncommit = false", "").environment(Some("staging")).unwrap();
    let app = &staging.destinations["app"];
    assert!(app.filter.is_none() && app.transform.is_none() && !app.sink.commits_writes());

    let [old, saved_on_windows, new] =
        ["a\n", "a\r\n", "b\n"].map(|text| parse("", text).environment(None).unwrap().fingerprints);
    assert_eq!(
        (differences(&old, &saved_on_windows).len(), differences(&old, &new)),
        (0, vec!["[destinations.app]".into()])
    );
    assert_eq!(parse("", "a").to_artifact()["t.js"], "a");
}
