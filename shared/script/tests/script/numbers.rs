//! No digit changes of a number that a transform passes through.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::rig::{made, returned};

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_number_keeps_its_spelling_in_place_copied_or_moved(
        number in "-?(0|[1-9][0-9]{0,3}|[1-9][0-9]{12,25})(\\.0{0,8}[0-9]{1,3}|\\.[0-9]{10,25})?([eE][+-]?[0-9]{1,3})?",
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let body = format!(r#"{{"a":{{"n":{number}}},"list":[{number}]}}"#);
        for (expression, expected) in [
            ("{ a: b.a }", r#"{"a":{"n":#}}"#),
            ("{ ...b.a }", r#"{"n":#}"#),
            ("{ moved: b.a.n }", r#"{"moved":#}"#),
            ("{ again: [...b.list] }", r#"{"again":[#]}"#),
            ("JSON.stringify(JSON.parse(JSON.stringify(b.a)))", r#"{"n":#}"#),
        ] {
            let moved = runtime.block_on(made(expression, &body));
            prop_assert_eq!(moved, expected.replace('#', &number), "{}", expression);
        }
    }
}

#[tokio::test]
async fn they_are_still_numbers_and_a_large_id_is_exact_in_text() {
    let body = r#"{"price":10.50,"id":12345678901234567891}"#;
    let sent = made("[b.price === 10.5, typeof b.price, b.price * 2, `#${b.id}`, b.id > 5]", body).await;
    assert_eq!(sent, r##"[true,"number",21,"#12345678901234567891",true]"##);
}

#[tokio::test]
async fn equal_values_keep_their_own_spellings_and_lend_them_to_no_other() {
    let body = r#"{"rate":1.0,"lines":[{"n":1},{"n":1.00}],"ids":[9007199254740993,9007199254740992],"fee":2.00}"#;
    let sent = made("{ ...b, ids: b.ids.toReversed(), version: 1, count: b.lines.length }", body).await;
    assert_eq!(
        sent,
        r#"{"rate":1.0,"lines":[{"n":1},{"n":1.00}],"ids":[9007199254740992,9007199254740993],"fee":2.00,"version":1,"count":2}"#
    );
    assert_eq!(made("{ count: b.lines.length }", body).await, r#"{"count":2}"#);
    assert_eq!(made("(b.fee = 3, { fee: b.fee, copy: b.fee })", body).await, r#"{"fee":3,"copy":3}"#);
}

#[tokio::test]
async fn json_inside_a_string_keeps_them_too() {
    assert_eq!(
        made("JSON.parse(b.payload)", r#"{"payload":"{\"id\":12345678901234567891}"}"#).await,
        r#"{"id":12345678901234567891}"#
    );
}

#[tokio::test]
async fn one_that_a_double_cannot_hold_is_exact_wherever_it_goes() {
    for number in ["1.000000000000000001", "12345678901234567890.12", "9007199254740993.00", "1e400"] {
        let body = format!(r#"{{"n":{number},"other":1.000000000000000002}}"#);
        for (expression, expected) in [
            ("{ n: b.n, copy: b.n, one: 1, fee: { n: 1 } }", r#"{"n":#,"copy":#,"one":1,"fee":{"n":1}}"#),
            ("[`${b.n}`, b.n > 0.5, b.other * 2]", r##"["#",true,2]"##),
            ("new URLSearchParams({ n: b.n })", "n=#"),
        ] {
            assert_eq!(made(expression, &body).await, expected.replace('#', number));
        }
        let sent = returned("({ body }) => ({ body, headers: { n: body.n }, query: { n: body.n } })", &body).await;
        assert_eq!((&*sent.headers["n"], sent.query, sent.body), (number, format!("n={number}"), None));
    }
}

#[tokio::test]
async fn a_body_keeps_its_bytes_unless_it_has_changed() {
    let body = r#" {"b": "\/\u00e9", "2": [1.50, {"9": 1, "1": 2}], "\u0061": 1} "#;
    assert_eq!(returned("(request) => request", body).await.body, None);
    for changed in ["{ ...b, b: '/' }", "{ a: 1, ...b }", "{ ...b, 2: [b[2][0]] }", "{ ...b, c: null }"] {
        assert_ne!(made(changed, body).await, body, "{changed}");
    }
}
