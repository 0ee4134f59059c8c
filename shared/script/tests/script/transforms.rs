//! What a transform is given, and what becomes of what it returns.

use serde_json::{Value, json};

use crate::rig::{FORM, JSON, event, failure, made, project, refusal, returned, run_as};

#[tokio::test]
async fn it_gets_the_documented_request_and_nothing_that_reaches_out() {
    let request: Value =
        serde_json::from_str(&made("{ ...request, body: b, env: process.env }", r#"{"a":1}"#).await).unwrap();
    let event = json!({
        "source": "in", "provider": "github", "id": "evt_1", "type": "paid",
        "received_at": "2026-06-01T00:00:00.000Z", "occurred_at": null,
    });
    let headers = json!({"content-type": JSON, "x-github-event": "push"});
    let expected =
        json!({"body": {"a": 1}, "headers": headers, "path": "", "query": "", "event": event, "env": {"TEAM": "red"}});
    assert_eq!(request, expected);
    let names = "['fetch', 'XMLHttpRequest', 'require', 'setTimeout', 'setInterval', 'std', 'os', 'host']";
    assert_eq!(made(&format!("{names}.filter((name) => name in globalThis)"), "{}").await, "[]");
    assert!(failure("export default async () => await import('os')").await.contains("could not load module"));
}

#[tokio::test]
async fn a_body_that_is_passed_on_keeps_its_bytes() {
    for (content_type, body) in [
        (JSON, &b"\xef\xbb\xbf{ \"a\": [1.50, \"x y\"] }\r\n"[..]),
        (JSON, b"\"text\""),
        ("image/png", b"\x89\xff\0"),
        (FORM, b"a=%41"),
    ] {
        let sent =
            run_as(content_type, "export default (request) => ({ ...request })", body).await.result.unwrap().unwrap();
        assert_eq!((sent.body, sent.headers), (None, event(content_type).headers));
    }
}

#[tokio::test]
async fn a_body_of_another_kind_gets_its_content_type() {
    for (given, body, returns, sent, content_type) in [
        (FORM, "a=1+2", "body: Object.fromEntries(new URLSearchParams(r.body))", r#"{"a":"1 2"}"#, JSON),
        (JSON, "{}", "body: new URLSearchParams({ a: 'x&é' })", "a=x%26%C3%A9", FORM),
        (JSON, "{}", &format!("body: {{ a: [1, 2] }}, headers: {{ 'Content-Type': '{FORM}' }}"), "a=1&a=2", FORM),
        (JSON, "{}", "body: 'hi \\ud83d', headers: { 'content-type': 'text/plain' }", "hi \u{fffd}", "text/plain"),
        ("application/ld+json", "{}", "body: [1]", "[1]", "application/ld+json"),
        (JSON, "{}", "body: { a: 1 }, headers: {}", r#"{"a":1}"#, JSON),
    ] {
        let script = format!("export default (r) => ({{ ...r, {returns} }})");
        let returned = run_as(given, &script, body).await.result.unwrap().unwrap();
        assert_eq!((&returned.body.unwrap()[..], &*returned.headers["content-type"]), (sent.as_bytes(), content_type));
    }
}

#[tokio::test]
async fn it_can_set_and_remove_headers_and_add_a_path_and_a_query() {
    let code = "async (r) => ({ body: 1, headers: { ...r.headers, 'X-N': 5, 'X-GitHub-Event': null }, path: '/a', query: { b: 'c d' } })";
    let sent = returned(code, "{}").await;
    assert_eq!(
        json!([sent.headers, sent.path, sent.query]),
        json!([{"content-type": JSON, "x-n": "5"}, "/a", "b=c+d"])
    );
    assert!(run_as(JSON, "export default () => null", "{}").await.result.unwrap().is_none());
}

#[tokio::test]
async fn it_has_the_encodings_of_node() {
    let all = "[Buffer.from('é?>').toString('base64'), Buffer.from('w6k_Pg', 'base64url').toString(), Buffer.from('é').toString('hex'),
        Buffer.byteLength('é'), new TextDecoder().decode(new TextEncoder().encode('é')), atob(btoa('a'))]";
    assert_eq!(made(all, "{}").await, r#"["w6k/Pg==","é?>","c3a9",2,"é","a"]"#);
}

#[tokio::test]
async fn hookdecks_files_are_sloppy_scripts_that_get_forms_parsed() {
    let script = "var Buffer = 1; addHandler('transform', (request, context) => {
        from = context.connection.source.name;
        request.body.from = from + JSON.stringify(request.parsed_query);
        return request;
    });";
    let sent = run_as(FORM, script, "a=1").await.result.unwrap().unwrap();
    assert_eq!((&sent.body.unwrap()[..], &*sent.headers["content-type"]), (&b"a=1&from=in%7B%7D"[..], FORM));
    let unchanged = run_as(FORM, "addHandler('transform', (request) => request)", "b=%41&a=1").await;
    assert_eq!(unchanged.result.unwrap().unwrap().body, None);
}

#[tokio::test]
async fn nothing_carries_over_from_one_event_to_the_next() {
    let script = "let seen = 0; export default () => ({ body: [++seen, (globalThis.n ??= 0) + globalThis.n++, ({}).x ?? (Object.prototype.x = 0)] })";
    let scripts = landfall_script::load(&project("transform = 't.js'", script).environment(None).unwrap());
    for _ in 0..3 {
        let sent = scripts.transforms["app"].apply(&event(JSON), &"{}".into()).await.result.unwrap().unwrap();
        assert_eq!(sent.body.unwrap(), "[1,0,0]");
    }
}

#[tokio::test]
async fn its_log_is_short_and_has_no_control_characters() {
    let script = "export default () => {
        const loop = {}; loop.loop = loop;
        console.log('a\\n\\x1b', { n: 2n }, new TypeError('x'), undefined, loop);
        console.error('é'.repeat(1e6));
        for (let n = 0; n < 1000; n++) console.warn(n);
        throw 'up';
    }";
    let run = run_as(JSON, script, "{}").await;
    assert_eq!(run.result.unwrap_err(), "t.js threw up");
    assert_eq!(run.log[0], r#"a\n\u{1b} {"n":2} TypeError: x undefined [object]"#);
    assert_eq!((run.log.len(), &*run.log[20]), (21, "… and 982 more lines"));
    assert!(run.log.concat().len() < 2100);
}

#[tokio::test]
async fn an_exception_or_nonsense_is_a_failure_that_names_the_file() {
    for (code, said) in [
        (
            "(request) => {\r\n\r\n return request.body.a.b; }",
            "t.js:3: TypeError: cannot read property 'b' of undefined",
        ),
        ("async () => {\n await 1; JSON.parse('{'); }", "t.js:2: SyntaxError"),
        ("() => {}", "t.js returned undefined; return the request, or null"),
        ("() => [1]", "t.js returned array"),
        ("() => 'text'", "t.js returned string"),
        ("() => ({ text: 'hi' })", "t.js returned a request with \"text\""),
        ("(r) => ({ ...r, url: 'https://other.example.com' })", "with \"url\""),
        ("(r) => ({ headers: r.headers })", "with no body"),
        ("() => ({ body: new Map() })", "a body of type map"),
        ("() => ({ body: Promise.resolve(1) })", "a body of type promise"),
        ("() => ({ body: { toJSON() {} } })", "JSON has no"),
        ("(r) => { r.body.self = r.body; return r; }", "circular"),
        ("(r) => ({ ...r, headers: 'a: b' })", "headers of type string"),
        ("(r) => ({ ...r, headers: { a: r.body.token } })", "the header \"a\" as undefined"),
        ("(r) => ({ ...r, path: 5 })", "a path of type number"),
        ("() => new Promise(() => {})", "a promise that nothing settles"),
    ] {
        let error = failure(&format!("export default {code}")).await;
        assert!(error.starts_with("t.js") && error.contains(said), "{code}: {error}");
    }
}

#[test]
fn a_file_that_cannot_load_is_a_configuration_error() {
    for (script, said) in [
        ("\u{feff}export default (r) => {\r\n  return r +;\r\n}", "t.js:2: SyntaxError"),
        ("addHandler('transform', (r) => {\n\n  r. });", "t.js:3: SyntaxError"),
        ("import x from './x.js'; export default x", "bundle its imports"),
        ("export const handler = (r) => r", "has no function to call"),
        ("function handler(webhook) { return webhook }", "has no function to call"),
        ("\nmissing(); export default (r) => r", "t.js:2: ReferenceError"),
    ] {
        let error = refusal("transform = 't.js'", script);
        assert!(error.starts_with("landfall.toml, line 7: t.js") && error.contains(said), "{error}");
    }
}
