//! A source's description of its provider.

use landfall_config::Project;
use serde_json::json;

use crate::template::sam_template;

const CUSTOM: &str = "[sources.a]\nprovider = 'custom'\n";
const SIGNED: &str = "[sources.a]\nprovider = 'custom'\nsignature = { header = 'X-Sig', encoding = 'hex' }\n";

#[test]
fn a_description_that_is_wrong_or_unsafe_names_its_line_and_the_fix() {
    let signature = |keys: &str| format!("{CUSTOM}signature = {{ {keys} }}");
    let hex = |keys: &str| signature(&format!("header = 'X-Sig', encoding = 'hex', {keys}"));
    let built_in = |name: &str, key: &str| format!("[sources.a]\nprovider = '{name}'\n{key}");
    for (text, fix) in [
        (CUSTOM.trim().to_owned(), "needs a signature"),
        (signature("encoding = 'hex'"), "header = \"NAME\""),
        (signature("header = 'X-Sig'"), "encoding = \"hex\""),
        (signature("header = 'X-Key: hunter2', algorithm = 'token'"), "only the header's name"),
        (signature("field = 'form:key', algorithm = 'token'"), "would be stored"),
        (signature("field = 'sig', encoding = 'hex'"), "cannot sign itself"),
        (format!("{CUSTOM}[sources.a.signature]\nheader = 'X-Sig'\nalgorithm = 'md5'"), "`hmac-sha256`"),
        (format!("{CUSTOM}[[sources.a.signature]]\nheader = 'X-Sig'\nprefx = 'a'"), "`prefix`"),
        (hex("signed = '{timestmap}.{body}'"), "{timestamp}"),
        (hex("signed = '{body'"), "has no }"),
        (hex("signed = 'body'"), "must have {body}"),
        (hex("signed = '{header:X-Id}'"), "as nonce"),
        (hex("key = 'hunter2'"), "secret set"),
        (format!("{SIGNED}batch = 'form:events'"), "JSON path"),
        (format!("{SIGNED}batch = true"), "a batch needs id"),
        (format!("{SIGNED}id = 'sha256:body except meta.attempt'"), "one key"),
        (built_in("github", "headers = ['X-Hub-Signature']"), "never stored"),
        ("[sources.a]\nanswer.body = '{hmac:query:a}'\nprovider = 'zoom'".into(), "for a stranger"),
        (hex("signed = '{timestamp}.{body}'"), "say where it is"),
        (hex("timestamp = 'header:X-Time'"), "bounds nothing"),
        (hex("timestamp_prefix = 't='"), "a separator"),
        (hex("algorithm = 'ed25519'"), "key = \"hex\""),
        (format!("{SIGNED}id = ['a', 'b']"), "\"{a}:{b}\""),
        (format!("{SIGNED}id = '{{a}}{{b}}'"), "text between"),
        (format!("{SIGNED}id = 'headers:X-Id'"), "\"header:NAME\""),
        (format!("{SIGNED}id = '$.id'"), "is no path"),
        (format!("{SIGNED}id = \"id | 'none'\""), "every event a duplicate"),
        (format!("{SIGNED}case = {{ when = {{ a = 1 }}, id = \"'none'\" }}"), "every event a duplicate"),
        (format!("{SIGNED}type = 'header:x-sig'"), "never stored"),
        (format!("{SIGNED}headers = ['Authorization']"), "never stored"),
        (format!("{SIGNED}headers = ['Content-Length']"), "would break"),
        (format!("{SIGNED}batch = true\nid = 'header:X-Id'"), "a value in each event"),
        (format!("{SIGNED}ping = {{}}"), "write a condition"),
        (format!("{SIGNED}answer = {{ status = 302 }}"), "200 to 299"),
        (format!("{SIGNED}answer = {{ content_type = 'text/html', body = '{{id}}' }}"), "text/plain"),
        (format!("{SIGNED}handshake = {{ unsigned = true }}"), "swallow every event"),
        (
            hex("signed = '{header:X-Id}', nonce = 'header:X-Id'")
                + "\nhandshake = { method = 'GET', unsigned = true, answer.body = '{hmac:query:a}' }",
            "stranger",
        ),
        (format!("{SIGNED}distinct = ['header:X-Sig']"), "never stored"),
        (format!("{SIGNED}distinct = ['a | b']"), "one value"),
        (format!("{SIGNED}retries_change = ['raw:body']"), "JSON paths"),
        (format!("{SIGNED}split = 'events'"), "end in *"),
        (format!("{SIGNED}id = 'id'\nsplit = 'events.*'"), "a value in the update"),
        (format!("{SIGNED}case = {{ when = {{ a = 1 }}, id = 'id', split = 'a.*' }}"), "a value in the update"),
        (format!("{SIGNED}id = 'id'\nbatch = true\nsplit = 'a.*'"), "keep one"),
        (format!("{SIGNED}deadline = '1m'"), "\"10s\""),
        (format!("{SIGNED}retry_after = true"), "false, or a duration"),
        (hex("free_text = 'note'"), "one of the values in signed"),
        (built_in("github", "batch = true"), "a value in each event"),
        (built_in("gitlab", "headers = ['X-Gitlab-Token']"), "never stored"),
        (built_in("shopify", "id = 'header:Shopify-Hmac-Sha256'"), "never stored"),
        (built_in("stripe", "signature = { algorithm = 'basic' }"), "only for provider = \"custom\""),
        (built_in("stripe", "endpoint_id = 'ep_1'"), "remove it"),
        (built_in("svix", "endpoint_id = 'ep.1'"), "no dot"),
        (built_in("stripe", "sandbox = true"), "sandbox"),
        (built_in("stripe", "keys_url = 'https://example.com/keys'"), "keys_url"),
        (built_in("paypal", "keys_url = 'http://example.com/keys'"), "https"),
        (built_in("adyen", "retention = '29d'"), "\"30d\""),
        (built_in("twilio", "public_url = 'https://a:hunter2@example.com/'"), "password"),
    ] {
        let message = Project::parse(&text).map(drop).expect_err(&text).to_string();
        let place = format!("landfall.toml, line {}: ", text.lines().count());
        assert!(
            message.starts_with(&place) && message.contains(fix) && !message.contains("hunter2"),
            "{text}: {message}"
        );
    }
}

#[test]
fn a_public_url_is_kept_as_it_was_registered() {
    let project = Project::parse("[sources.a]\nprovider = 'square'\npublic_url = 'https://Example.com:443'").unwrap();
    assert_eq!(
        project.environment(None).unwrap().sources["a"].provider.public_url.as_deref(),
        Some("https://Example.com:443")
    );
}

#[test]
fn an_environment_can_move_a_sources_type_and_keep_the_rest() {
    let project = Project::parse(&format!("{SIGNED}type = 'a'\n[env.staging.sources.a]\ntype = 'b'")).unwrap();
    let provider = project.environment(Some("staging")).unwrap().sources.remove("a").unwrap().provider;
    assert_eq!(provider.event_type.unwrap().to_string(), "b");
}

#[test]
fn what_goes_with_a_built_ins_id_gives_way_to_the_sources_own() {
    let provider = |keys: &str| {
        let project = Project::parse(&format!("[sources.a]\nprovider = 'meta'\n{keys}")).unwrap();
        let provider = project.environment(None).unwrap().sources.remove("a").unwrap().provider;
        (!provider.split.is_empty(), provider.distinct.len())
    };
    assert_eq!(provider(""), (true, 7));
    assert_eq!(provider("split = false\ndistinct = ['object']"), (false, 1));
    assert_eq!(provider("id = 'entry.0.messaging.0.message.mid'"), (true, 0));
    assert_eq!(provider("id = 'entry.0.time'"), (false, 0));
}

#[test]
fn a_function_gets_what_its_provider_needs() {
    let sources = ["meta", "mailgun", "sendgrid"].map(|name| format!("sources.{name}.provider = '{name}'\n"));
    let template = sam_template(&Project::parse(&sources.concat()).unwrap()).unwrap();
    let properties = |id: &str| &template["Resources"][id]["Properties"];
    let statements = |id: &str| &properties(id)["Policies"][0]["PolicyDocument"]["Statement"];
    let token = json!({"Ref": "SourceMetaVerifyToken"});
    assert_eq!(properties("SourceMetaFunction")["Environment"]["Variables"]["LANDFALL_ARN_VERIFY_TOKEN_META"], token);
    assert_eq!(statements("SourceMetaRole")[6]["Resource"], json!({"Fn::GetAtt": ["SourceMetaVerifyToken", "Id"]}));
    let keys = &statements("SourceMailgunRole")[1]["Condition"]["ForAllValues:StringLike"]["dynamodb:LeadingKeys"];
    assert_eq!(*keys, json!(["event#mailgun#*", "nonce#mailgun#*", "nonce##*"]));
    assert_eq!(properties("SourceSendgridFunction")["MemorySize"], 1024);
}
