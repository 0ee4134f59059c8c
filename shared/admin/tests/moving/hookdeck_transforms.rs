//! Transformations of the shapes in Hookdeck's manual, through the importer and then the engine.

use serde_json::{Value, json};

use crate::support::{App, Request};

fn rule(body: &str) -> Value {
    let code = format!("addHandler('transform', (request, context) => {{ {body} }});");
    json!({"type": "transform", "transformation": {"name": "shape", "code": code}})
}

fn app(body: &str) -> App {
    App::import(&json!([rule(body)]))
}

#[tokio::test]
async fn headers_are_added_and_the_body_keeps_its_bytes() {
    let app =
        app("request.headers['x-desk'] = 'North Wing'; request.headers['x-kind'] = request.body.kind; return request;");
    let sent = app.transform(&Request::json(&json!({"kind": "loan.opened"}))).await.unwrap().unwrap();
    assert_eq!([&sent.headers["x-desk"], &sent.headers["x-kind"]], ["North Wing", "loan.opened"]);
    assert_eq!(sent.body, None);
}

#[tokio::test]
async fn a_helper_shapes_a_new_request_by_the_name_of_its_source() {
    let code = "
        const byOrigin = (loan, origin) => (origin === 'shop' ? { number: loan.id } : loan);
        addHandler('transform', ({ headers, query, path, body }, { connection }) => {
          return { headers, query, path, body: byOrigin(body, connection.source.name) };
        });";
    let app = App::import(&json!([{"type": "transform", "transformation": {"name": "shape", "code": code}}]));
    let mut request = Request::json(&json!({"id": 4}));
    assert_eq!(app.body(&request).await, json!({"number": 4}));
    request.event.source = "kiosk".into();
    assert_eq!(app.body(&request).await, json!({"id": 4}));
}

#[tokio::test]
async fn a_new_content_type_turns_a_form_into_json() {
    let app = app("
        if (request.headers['content-type'].includes('urlencoded')) request.headers['content-type'] = 'application/json';
        return request;");
    let form = Request::new("application/x-www-form-urlencoded", "reader=Ada+L&days=14");
    assert_eq!(app.body(&form).await, json!({"reader": "Ada L", "days": "14"}));
    assert_eq!(app.transform(&form).await.unwrap().unwrap().headers["content-type"], "application/json");
}

#[tokio::test]
async fn a_filter_that_comes_first_sees_the_body_before_it_is_rebuilt() {
    let rebuild =
        "request.body = { what: request.body.kind, loan: request.body.data.loan, at: new Date().toISOString() };";
    let filter = json!({"type": "filter", "body": {"kind": "loan.renewed"}});
    let app = App::import(&json!([filter, rule(&format!("{rebuild} return request;"))]));
    let request = |kind| Request::json(&json!({"kind": kind, "data": {"loan": {"id": 4}}}));
    assert!(app.wants(&request("loan.renewed")).await && !app.wants(&request("loan.closed")).await);
    let body = app.body(&request("loan.renewed")).await;
    assert_eq!([&body["what"], &body["loan"]], [&json!("loan.renewed"), &json!({"id": 4})]);
    assert!(body["at"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
}

#[tokio::test]
async fn a_token_in_a_text_body_is_decoded() {
    let app = app("
        request.body = JSON.parse(Buffer.from(request.body.split('.')[1], 'base64url').toString());
        request.headers['content-type'] = 'application/json';
        return request;");
    assert_eq!(app.body(&Request::new("application/jwt", "e30.eyJsb2FuIjo0fQ.c2ln")).await, json!({"loan": 4}));
}

#[tokio::test]
async fn no_request_a_throw_and_an_undefined_header_each_fail() {
    for body in ["return;", "throw new Error('no');", "request.headers['x-a'] = undefined; return request;"] {
        assert!(app(body).transform(&Request::json(&json!({}))).await.is_err(), "{body}");
    }
}

#[test]
fn a_header_that_it_reads_is_stored() {
    let app = app("request.body.desk = request.headers['x-desk'] ?? request.headers.origin; return request;");
    let stored = app.config.sources["shop"].provider.headers.iter().map(|header| header.0.as_str());
    assert_eq!(stored.collect::<Vec<_>>(), ["origin", "x-desk"]);
}

#[test]
fn one_that_reads_what_landfall_lacks_is_not_enabled() {
    for (body, reason) in [
        ("request.body.a = request.parsed_query.a;", "the path or the query"),
        ("request.body.a = request.headers['x-hookdeck-original-ip'];", "only Hookdeck adds"),
        ("request.body.a = context.connection.id;", "context.connection"),
        ("}); require('fs'); (() => {", "cannot run"),
    ] {
        let report = App::try_import("STRIPE", &json!([rule(body)])).err().unwrap();
        assert!(report.not_carried[0].problem.contains(reason), "{body}: {}", json!(report));
    }
}
