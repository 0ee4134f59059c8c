//! Filters, through the importer and then the engine. The first tests follow the examples of Hookdeck's manual.

use serde_json::{Value, json};

use crate::support::{App, Request};

/// `filter` lets each of `passed` through, and none of `stopped`.
async fn check(filter: Value, passed: Value, stopped: Value) {
    let app = App::import(&json!([{"type": "filter", "body": filter}]));
    for (bodies, is_wanted) in [(passed, true), (stopped, false)] {
        for body in bodies.as_array().unwrap() {
            assert_eq!(app.wants(&Request::json(body)).await, is_wanted, "{filter} on {body}");
        }
    }
}

#[tokio::test]
async fn a_value_matches_at_the_root_in_a_field_and_in_a_nested_one() {
    check(json!(true), json!([true]), json!([false])).await;
    check(json!(false), json!([false]), json!([true])).await;
    check(json!({"isbn": 77}), json!([{"isbn": 77, "title": "Tides"}]), json!([{"isbn": 78}, {}])).await;
    check(json!({"signed": false}), json!([{"signed": false}]), json!([{"signed": true}])).await;
    let opened = json!([{"kind": "loan/opened", "loan": {"id": 4}}]);
    check(json!({"kind": "loan/opened"}), opened, json!([{"kind": "loan/closed"}, {"kind": "Loan/Opened"}])).await;
    let out = json!([{"book": {"title": "Tides", "copies": 0}}]);
    check(json!({"book": {"copies": 0}}), out, json!([{"book": {"copies": 2}}])).await;
}

#[tokio::test]
async fn a_list_matches_by_one_element_or_by_each_that_is_named() {
    let loan = |isbn| json!({"loan": {"id": 4, "books": [{"isbn": 5}, {"isbn": isbn, "title": "Tides"}]}});
    check(json!({"loan": {"books": {"isbn": 77}}}), json!([loan(77)]), json!([loan(78)])).await;
    let book = |shelves| json!({"book": {"shelves": shelves}});
    let (both, one) = (book(json!(["sea", "maps", "new"])), book(json!(["sea", "new"])));
    check(json!({"book": {"shelves": "maps"}}), json!([both]), json!([one])).await;
    check(json!({"book": {"shelves": ["maps", "sea"]}}), json!([both]), json!([one, book(json!("maps"))])).await;
}

#[tokio::test]
async fn operators_compare() {
    let book = |copies: u8| json!({"book": {"copies": copies}});
    check(json!({"book": {"copies": {"$lte": 3}}}), json!([book(2), book(3)]), json!([book(4)])).await;
    check(json!({"book": {"copies": {"$or": [2, 7]}}}), json!([book(7)]), json!([book(3)])).await;
    check(json!({"kind": {"$eq": "renewed"}}), json!([{"kind": "renewed"}]), json!([{"kind": "lost"}])).await;
    check(json!({"$in": "/loans"}), json!(["/v2/loans/4"]), json!(["/v2/books"])).await;
    let either = json!({"$or": [{"desk": "north"}, {"desk": "south"}]});
    check(either, json!([{"desk": "south"}]), json!([{"desk": "west"}])).await;
    check(json!({"fine": {"$exist": false}}), json!([{"days": 0}]), json!([{"fine": null}])).await;
    check(json!({"$not": {"days": 1}}), json!([{"days": 0}, {}]), json!([{"days": 1}])).await;
}

#[tokio::test]
async fn a_reference_reads_another_value_of_the_body() {
    let dates = |due: &str| json!({"due": due, "back": "2031-03-09"});
    let (same, other) = (dates("2031-03-09"), dates("2031-04-01"));
    check(json!({"due": {"$ref": "back"}}), json!([same]), json!([other])).await;
    let apart = json!({"loans": [other, {"due": "2031-03-09", "back": "2031-04-01"}]});
    let own = json!({"loans": {"due": {"$ref": "loans[$index].back"}}});
    check(own, json!([{"loans": [other, same]}]), json!([apart])).await;
    let fewer = json!({"copies": {"$lte": {"$ref": "was"}}});
    check(fewer, json!([{"copies": 1, "was": 6}]), json!([{"copies": 7, "was": 6}, {"copies": 1}])).await;
    let second = |n: u8| json!({"n": n, "shelf": {"rows": [4, 5, 6]}});
    check(json!({"n": {"$ref": "shelf.rows[1]"}}), json!([second(5)]), json!([second(4)])).await;
}

#[tokio::test]
async fn not_excludes_and_joins_with_the_rest() {
    let note = |action: &str, room: &str| json!({"room": room, "note": {"kind": "text", "action": action}});
    let (edited, posted) = (note("note_edited", "hall"), note("note_posted", "hall"));
    let changes = json!({"action": {"$or": ["note_edited", "note_erased"]}});
    check(json!({"$not": {"note": changes}}), json!([posted]), json!([edited])).await;
    check(json!({"note": {"kind": "text", "action": changes["action"]}}), json!([edited]), json!([posted])).await;
    let unwanted = json!({"$or": [{"note": changes}, {"room": {"$or": ["hall1", "hall2"]}}]});
    let stopped = json!([edited, note("note_posted", "hall2")]);
    check(json!({"note": {"kind": "text"}, "$not": unwanted}), json!([posted]), stopped).await;
    let ending = json!({"$not": {"note": {"action": {"$endsWith": "note_edited"}}}});
    check(ending, json!([posted]), json!([note("old_note_edited", "hall")])).await;
}

#[tokio::test]
async fn headers_match_in_any_case_and_are_stored_for_that() {
    let rule = json!({"type": "filter", "headers": {"X-Desk-Topic": {"$eq": "loans/open"}}, "body": {"desk": "north"}});
    let app = App::import(&json!([rule]));
    let request = |desk, topic| Request::json(&json!({"desk": desk})).with_header("x-desk-topic", topic);
    assert!(app.wants(&request("north", "loans/open")).await);
    assert!(!app.wants(&request("north", "loans/close")).await);
    assert!(!app.wants(&request("south", "loans/open")).await);
    assert!(!app.wants(&Request::json(&json!({"desk": "north"}))).await);
}

#[tokio::test]
async fn a_body_of_another_shape_gets_a_verdict_and_no_error() {
    let odd = json!([null, 3, "text", [], [7], {}, {"a": null}, {"a": "x"}, {"a": [3, null]}, {"a": {"b-c": {}}}]);
    for test in [json!("y"), json!({"$gt": 5}), json!({"$startsWith": "y"}), json!({"$in": "y"}), json!(["y"])] {
        check(json!({"a": {"b-c": test}}), json!([]), odd.clone()).await;
        check(json!({"$not": {"a": {"b-c": test}}}), odd.clone(), json!([])).await;
    }
    check(json!({"a": "y"}), json!([[3, {"a": "n"}, {"a": ["y"]}]]), json!([[3, {"a": "n"}]])).await;
    // A field that is missing fails even the tests that sound as if it would pass.
    check(json!({"a": {"$neq": "y"}}), json!([{"a": "n"}, {"a": null}]), json!([{}, {"a": "y"}])).await;
    check(json!({"a": {"$nin": ["y"]}}), json!([{"a": "n"}]), json!([{}, {"a": ["n"]}])).await;
    check(json!({"a": null}), json!([{"a": null}]), json!([{}, {"a": 0}])).await;
}

#[tokio::test]
async fn types_are_converted_as_javascript_converts_them() {
    check(json!({"n": 12}), json!([{"n": "12"}, {"n": "12.00"}, {"n": 12.0}]), json!([{"n": "12a"}])).await;
    check(json!({"n": "12"}), json!([{"n": 12}]), json!([{"n": "12.0"}])).await;
    check(json!({"n": true}), json!([{"n": 1}, {"n": "1"}]), json!([{"n": "true"}])).await;
    check(json!({"n": {"$gt": 9}}), json!([{"n": "10.50"}]), json!([{"n": "8"}, {"n": "many"}, {"n": true}])).await;
    check(json!({"n": {"$in": [12]}}), json!([{"n": 12}]), json!([{"n": "12"}])).await;
    let app = App::import(&json!([{"type": "filter", "body": {"n": {"$gte": 2}}}]));
    assert!(app.wants(&Request::new("application/x-www-form-urlencoded", "n=10")).await);
}

#[tokio::test]
async fn text_stays_text() {
    let text = "\" || true || \"'''\\ \r\n\u{7f}\u{0}é😀";
    check(json!({text: text, "in": "x"}), json!([{text: text, "in": "x"}]), json!([{text: "", "in": "x"}])).await;
}

#[tokio::test]
async fn a_list_inside_a_list_is_never_sent_on_a_guess() {
    check(json!({"$not": {"rows": "x"}}), json!([{"rows": ["y"]}]), json!([{"rows": [["x"]]}])).await;
}

#[tokio::test]
async fn what_is_no_object_is_not_sent_from_a_provider_of_objects() {
    let rules = json!([{"type": "filter", "body": {"$not": {"a-b": 1}}}]);
    let app = App::try_import("STRIPE", &rules).ok().unwrap();
    for (body, is_wanted) in [(json!({}), true), (json!(false), false), (json!([{"a-b": 1}]), false)] {
        assert_eq!(app.wants(&Request::json(&body)).await, is_wanted, "{body}");
    }
}

#[test]
fn a_common_filter_is_one_line() {
    let app = App::try_import("STRIPE", &json!([{"type": "filter", "body": {"type": "invoice.paid"}}])).ok().unwrap();
    assert_eq!(
        app.config.destinations["app"].filter.as_ref().unwrap().text,
        r#"body.type == "invoice.paid" || (type(body.type) == list && "invoice.paid" in body.type)"#
    );
}

#[test]
fn what_has_no_exact_translation_is_refused() {
    for (part, filter, reason) in [
        ("body", json!({"a": {"$regex": "^x"}}), "$regex"),
        ("body", json!({"a": {"$eq": {"x": 1, "y": 2}}}), "order of keys"),
        ("body", json!({"a": {"$ref": "$..b"}}), "no plain path"),
        ("body", json!({"a": {"b": {"$ref": "c[$index].b"}}}), "another list"),
        ("body", json!({"a": {"$gt": [1]}}), "operand"),
        ("body", json!({"token": "abc"}), "may be a secret"),
        ("body", json!({"a": {"$in": vec!["a long value"; 2000]}}), "16 KiB"),
        ("headers", json!({"x-hookdeck-verified": "true"}), "only Hookdeck adds"),
        ("query", json!({"a": "1"}), "only the body and the headers"),
        ("path", json!("/a"), "only the body and the headers"),
    ] {
        let report = App::try_import("STRIPE", &json!([{"type": "filter", part: filter}])).err().unwrap();
        assert!(report.not_carried[0].problem.contains(reason), "{filter}: {}", json!(report));
    }
}
