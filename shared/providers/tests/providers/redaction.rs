//! A redacted value is gone, and every other byte stays.

use landfall_providers::{Redaction, Request, Unstructured};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::sending::NOW;

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data; boundary=b";

fn redact(paths: &[&str], content_type: &str, body: &str) -> Result<String, Unstructured> {
    let mut request = Request::post("", NOW);
    request.headers.insert("content-type", content_type.parse().unwrap());
    let redacted =
        Redaction(paths.iter().map(|path| path.parse().unwrap()).collect()).apply(&request, body.as_bytes())?;
    Ok(redacted.map_or(body.into(), |redacted| String::from_utf8(redacted).unwrap()))
}

#[test]
fn json_keeps_its_layout_and_loses_every_spelling_of_a_key() {
    let body = "\u{feff} {\"card\" : {\"n\": 1},\r\n \"c\\u0061rd\":null, \"n\": 1.10, \"l\": [{\"x\": \"a\\\"\"}, 7, {\"y\": 1, \"x\":[ ]}]} ";
    let expected =
        "\u{feff} {\"card\" : #,\r\n \"c\\u0061rd\":#, \"n\": 1.10, \"l\": [{\"x\": #}, #, {\"y\": 1, \"x\":#}]} ";
    let redacted = redact(&["card", "card.n", "l[*].x", "l[1]", "absent.x"], "text/plain", body);
    assert_eq!(redacted.unwrap(), expected.replace('#', "\"[redacted]\""));
}

#[test]
fn a_forms_field_is_found_by_its_name_and_json_inside_it_by_its_path() {
    let (whole, quoted) = ("%5Bredacted%5D", "%22%5Bredacted%5D%22");
    for (path, body, expected) in [
        ("From", "To=a+b&Fr%6fm=%2B1&flag&From=", format!("To=a+b&Fr%6fm={whole}&flag&From={whole}")),
        ("data[email]", "data%5Bemail%5D=a&data%5Bid%5D=1", format!("data%5Bemail%5D={whole}&data%5Bid%5D=1")),
        (
            "meta.b",
            "x=1&meta={\"a\":\"%C3%A9+100%\",%22b%22:+%22z%22}",
            format!("x=1&meta={{\"a\":\"%C3%A9+100%\",%22b%22:+{quoted}}}"),
        ),
        ("data.email", "data[email]=a&data[id]=1", format!("data[email]={whole}&data[id]=1")),
        ("to", "to[name]=a&to[]=b&total=1", format!("to[name]={whole}&to[]={whole}&total=1")),
        ("*.b", "meta={\"b\":1,&text=[b]", format!("meta={whole}&text=[b]")),
        ("b", "payload={\"b\":1}&x=1", format!("payload={{\"b\":{quoted}}}&x=1")),
        ("sender", "payload=%7B%22sender%22%3A1%7D", format!("payload=%7B%22sender%22%3A{quoted}%7D")),
    ] {
        assert_eq!(redact(&[path], FORM, body).unwrap(), expected);
    }
    let part = |name, value| format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n");
    let body = |value| part("text", value) + &part("to", "ann") + "--b--\r\n";
    assert_eq!(redact(&["text"], MULTIPART, &body("line\r\nline")).unwrap(), body("[redacted]"));
}

#[test]
fn a_body_whose_values_cannot_all_be_found_is_refused() {
    let unfinished = "--b\r\nContent-Disposition: form-data; name=\"card\"\r\n\r\n4242";
    for (content_type, body) in [
        ("application/json", r#"{"card":"4242""#),
        ("application/json", r#"{} {"card":"4242"}"#),
        ("text/plain", "card=4242"),
        (FORM, r#"{"card":"4242=""#),
        (FORM, "<card n=\"4242\"/>"),
        (FORM, ""),
        (MULTIPART, unfinished),
        (MULTIPART, "--b\r\nContent-Type: text/plain\r\n\r\n4242\r\n--b--"),
    ] {
        assert_eq!(redact(&["card"], content_type, body), Err(Unstructured), "{body}");
    }
}

/// The same on a parsed document.
fn model(value: &mut Value, steps: &[&str]) {
    let Some((step, rest)) = steps.split_first() else { return *value = "[redacted]".into() };
    let children: Vec<(String, &mut Value)> = match value {
        Value::Object(members) => members.iter_mut().map(|(key, inner)| (key.clone(), inner)).collect(),
        Value::Array(elements) => elements.iter_mut().enumerate().map(|(at, inner)| (at.to_string(), inner)).collect(),
        _ => Vec::new(),
    };
    children.into_iter().filter(|(key, _)| *step == "*" || key == step).for_each(|(_, inner)| model(inner, rest));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn it_agrees_with_editing_the_parsed_document(
        mut document in prop_oneof![Just(json!(null)), any::<i64>().prop_map(Value::from), "[a\"\\\\},é ]{0,4}".prop_map(Value::from)]
            .prop_recursive(4, 30, 4, |inner| prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::btree_map("[ab0]", inner, 0..4).prop_map(Value::from_iter),
            ]),
        paths in prop::collection::vec("[ab01*](\\.[ab01*]){0,2}", 1..4),
    ) {
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let [compact, spaced] = [format!("{document}"), format!("{document:#}")].map(|body| redact(&paths, "", &body).unwrap());
        paths.iter().for_each(|path| model(&mut document, &path.split('.').collect::<Vec<_>>()));
        prop_assert_eq!(compact, document.to_string());
        prop_assert_eq!(spaced, format!("{document:#}"));
    }
}
