//! Which values give an event a position.

use jiff::Timestamp;
use landfall_providers::{NoPosition, Position, Provider, Request};

use crate::sending::{NOW, custom};

fn ordered_by(key: &str) -> Provider {
    custom(&format!("order = {{ entity = 'id', by = ['{key}'] }}"))
}

fn position(key: &str, value: &str, received: Timestamp) -> Result<Position, NoPosition> {
    let request = Request::post(format!(r#"{{"id":1,"{key}":"{value}"}}"#), received);
    let provider = ordered_by(key);
    provider.place(provider.order.as_ref().unwrap(), &request, &request.body).map(|placement| placement.position)
}

fn comparable(key: &str, position: &Position) -> Option<Position> {
    let provider = ordered_by(key);
    provider.comparable(provider.order.as_ref().unwrap(), position, NOW)
}

#[test]
fn times_compare_across_spellings_and_with_stored_positions() {
    let stored: Position = serde_json::from_str(r#"["10177244560025"]"#).unwrap();
    assert_eq!(position("at", "2026-03-02T10:00:00.250", NOW), Ok(stored));
    let ascending = ["2026-03-02 10:30:00 +0100", "2026-03-02 10:00:00 UTC", "1772445601", "2026-03-02T10:00:02Z"];
    assert!(ascending.map(|time| position("at", time, NOW).unwrap()).is_sorted_by(|a, b| a < b));
    assert_eq!(position("at", "yesterday", NOW), Err(NoPosition::Unreadable));
}

#[test]
fn a_time_far_past_its_receipt_is_no_position() {
    for (key, value) in [
        ("v", "2999-01-01T00:00:00Z"),
        ("v", "2026-06-28 10:00:00 UTC"),
        ("created", "32472144000"),
        ("updatedAt", "253402300799"),
        ("event_ts", "32472144000000"),
    ] {
        assert_eq!(position(key, value, NOW), Err(NoPosition::FarFuture), "{value}");
    }
    for (key, value) in [
        ("v", "2026-05-29T10:00:00"),
        ("created", "1780000000"),
        ("occurredAt", "1780000000000"),
        ("time", "1780000000000000000"),
        ("date", "20260528202640"),
        ("sequence", "32472144000"),
        ("updated_version", "32472144000"),
    ] {
        assert!(position(key, value, NOW).is_ok(), "{key} {value}");
    }
}

#[test]
fn a_stored_position_can_be_known_for_a_far_future_one() {
    let stored = |time| position("occurred_at", time, Timestamp::constant(40_000_000_000, 0)).unwrap();
    let is_far = |time| comparable("occurred_at", &stored(time)).is_none();
    assert_eq!([is_far("2999-01-01T00:00:00Z"), is_far("2026-05-28T20:30:00Z")], [true, false]);
}

#[test]
fn times_compare_across_units() {
    let comparable = |value| comparable("created", &position("created", value, NOW).unwrap());
    assert_eq!(comparable("1780000000000"), comparable("1780000000"));
    let ascending = ["1779999999999", "1780000000", "1780000000000001", "1780000000500", "1780000001"];
    assert!(ascending.map(comparable).is_sorted_by(|a, b| a < b));
}
