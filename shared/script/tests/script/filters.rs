//! What a filter means.

use landfall_gateway::scripts::Verdict::{self, Match, Missing, NoMatch};

use crate::rig::{FORM, event, judge, judge_as, project, refusal};

const BODY: &str = r#"{"amount": 100, "rate": 1.5, "big": 9007199254740993, "huge": 18446744073709551615, "none": null,
  "customer": "cus_1", "email": " Ann@Example.com", "lines": [{"sku": "a", "n": 2}, {"sku": "b"}], "a-b": {"c": true}}"#;

#[tokio::test]
async fn it_reads_the_body_the_headers_and_the_event() {
    for (filter, verdict) in [
        ("body.amount + 1 == 101 && body.amount > body.rate && body.amount == 100.0", Match),
        ("body.big == 9007199254740993 && body.big != 9007199254740992", Match),
        ("body.huge == 18446744073709551615u && body.huge > body.big", Match),
        ("body['a-b'].c && body.none == null && size(body.lines) == 2 && 'amount' in body", Match),
        ("body.lines.exists(line, line.sku == 'b') && body.lines[0].n == 2", Match),
        ("body.lines.map(line, line.sku + '!') == ['a!', 'b!']", Match),
        ("body.lines.all(body, body.sku == 'a')", NoMatch),
        ("has(body.amount) && !has(body.other) && body.?other.?x.orValue(1) == 1", Match),
        ("body.email.trim().lowerAscii().matches('^ann@example\\\\.com$') && matches(body.customer, 'cus')", Match),
        ("type(body.lines) == list && type(body['a-b']) == map && type(body.none) == null_type", Match),
        ("headers['x-github-event'] == 'push' && headers['content-type'].endsWith('json')", Match),
        ("[event.source, event.provider, event.id, event.type] == ['in', 'github', 'evt_1', 'paid']", Match),
        ("timestamp(event.received_at) > timestamp('2026-05-31T00:00:00Z') + duration('1h')", Match),
        ("body.?none.?plan.orValue('') == '' && body.?customer.?plan.orValue('') == ''", Match),
        ("body.lines.all(line, line.?sku[?'a'].orValue(1) == 1) && body.lines[?1].sku.value() == 'b'", Match),
        ("!has(body.none.a) && !has(body.other.a.b) && !has(body.customer.a) && !has(body.lines[7].n)", Match),
        ("has(body.none) && has(body.lines[0].n) && !has(body.lines[1].n) && has(body['a-b'].c)", Match),
        ("event.type == 'refunded' && body.other == 1", NoMatch),
    ] {
        assert_eq!(judge(filter, BODY).await, verdict, "{filter}");
    }
}

#[tokio::test]
async fn a_missing_field_makes_no_match_and_is_named() {
    for (filter, field) in [
        ("body.data.total > 1", "body.data.total"),
        ("!(body.other == 1)", "body.other"),
        ("body.other != 1 || body.amount == 1", "body.other"),
        ("event.occurred_at > '2026'", "event.occurred_at"),
        ("body.lines.all(line, line.n > 0)", "the field n"),
        ("body.lines[5].sku == 'a'", "a field or an element"),
        ("body['a-b'][body.customer]", "a field or an element"),
    ] {
        assert_eq!(judge(filter, BODY).await, Missing(field.into()), "{filter}");
    }
    for filter in [
        "body.none.email == ''",
        "body.customer.email == ''",
        "body.none['a'] == 1",
        "body.none[0] == 1",
        "body.lines.sku == 'a'",
    ] {
        assert!(matches!(judge(filter, BODY).await, Missing(_) | NoMatch), "{filter}: {:?}", judge(filter, BODY).await);
    }
    assert_eq!(judge("body.other == 1 || body.amount == 100", BODY).await, Match);
}

#[tokio::test]
async fn any_other_error_gives_no_verdict_even_beside_a_missing_field() {
    for (filter, error) in [
        ("body.customer > 5", "> does not apply to string and int"),
        ("body.none >= 5 || body.other == 1", ">= does not apply to null_type and int"),
        ("body.other == 1 && body.customer + 1 == 2", "does not apply to string and int"),
        ("[{}, {'n': '5'}].exists(line, line.n > 1)", "> does not apply to string and int"),
        ("[{'n': '5'}, {}].exists(line, line.n > 1)", "> does not apply to string and int"),
        ("!body.lines.all(line, line.other == 1 && line.sku > 1)", "> does not apply to string and int"),
        ("body.rate * 2 > 1", "* does not apply to"),
        ("body.amount", "not true or false"),
        ("body.amount / 0 == 1", "Division by zero"),
        ("body.big * body.big > 0", "Overflow"),
    ] {
        let verdict = judge(filter, BODY).await;
        assert!(matches!(&verdict, Verdict::Error(text) if text.contains(error)), "{filter}: {verdict:?}");
    }
}

#[tokio::test]
async fn a_form_has_fields_and_other_text_is_a_string() {
    let filter = "body.To == '+1 5' && body.tag == ['a', 'b']";
    assert_eq!(judge_as(FORM, filter, "To=%2B1+5&tag=a&tag=b").await, Match);
    assert_eq!(judge_as("text/xml", "body.contains('<paid')", "<paid/>").await, Match);
    assert!(matches!(judge_as("text/xml", "body.amount > 1", "<paid/>").await, Missing(_)));
}

#[tokio::test]
async fn what_it_does_not_read_may_be_anything_that_json_allows() {
    let deep = "[".repeat(50_000) + &"]".repeat(50_000);
    let body = format!("\u{feff}{{\"\\ud800\": \"\\udfff\", \"far\": 1e999, \"deep\": {deep}, \"n\": 1, \"n\": 2}}");
    assert_eq!(judge("body.n == 2", &body).await, Match);
    assert!(matches!(judge("size(body.deep) == 1", &body).await, Verdict::Error(_)));
}

#[test]
fn it_shows_the_values_that_it_reads() {
    let config =
        project("filter = \"body['a-b'].c && body.x.y == 1 || event.type == 'paid'\"", "").environment(None).unwrap();
    let values = landfall_script::load(&config).filters["app"].values(&event(""), BODY.as_bytes());
    let shown: Vec<_> = values.iter().map(|(path, value)| (&**path, value.as_deref())).collect();
    assert_eq!(shown, [("body[\"a-b\"].c", Some("true")), ("body.x.y", None), ("event.type", Some("\"paid\""))]);
}

#[test]
fn one_that_cannot_work_is_refused_with_its_line() {
    for (filter, line, problem) in [
        ("'body.amount >'", 7, "at character"),
        ("'body.amount = 5'", 7, "at character 13"),
        ("'''\nbody.a == 1 &&\nbody.b == ) &&\ntrue'''", 9, "at character 11"),
        ("'''body.a == 1 &&\r\npayload.b == 2'''", 8, "unknown name \"payload\""),
        ("'event.type == paid'", 7, "text goes in quotes"),
        ("'event.typ == \"a\"'", 7, "did you mean \"type\""),
        ("'body.a.startswith(\"a\")'", 7, "no function startswith()"),
        ("'body.a.matches(\"(\")'", 7, "no regular expression"),
        ("'headers[\"X-GitHub-Event\"] == \"a\"'", 7, "write \"x-github-event\""),
        ("'headers[\"x-tenant\"] == \"a\"'", 7, "headers = [\"x-tenant\"]"),
        ("'body.card.last4 == \"1\"'", 7, "it is redacted"),
        (&format!("'{}1 > 0'", "1+".repeat(8000)), 7, "limit of 96"),
        (&format!("'body{} > 0'", ".a".repeat(8000)), 7, "96"),
        (&format!("'{}true{}'", "(".repeat(4000), ")".repeat(4000)), 7, "in the filter"),
    ] {
        let said = refusal(&format!("filter = {filter}"), "");
        assert!(said.starts_with(&format!("landfall.toml, line {line}: ")) && said.contains(problem), "{said}");
    }
    project("filter = 'has(body.card)'", "").check_scripts(landfall_script::check).unwrap();
}
