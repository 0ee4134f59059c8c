//! Where an event stands among the other events of its entity.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Locator;
use crate::request::View;

/// Longer numbers are not positions, which keeps the length prefix at two digits.
const MAX_DIGITS: usize = 99;

/// How a source's events are ordered.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    /// The value that names the entity.
    pub entity: Locator,
    /// The values to compare, most significant first.
    pub by: Vec<Locator>,
}

/// A place in an entity's history. A greater position is newer.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position(Vec<String>);

impl Position {
    /// Text that sorts as the positions of one order do, whatever is appended to it.
    pub fn sort_text(&self) -> String {
        self.0.iter().flat_map(|part| [part, "#"]).collect()
    }
}

impl Order {
    /// The entity and position of an event, if it has the entity and the first value to compare.
    /// A missing tie-breaker sorts first.
    pub(crate) fn place(&self, event: View<'_>) -> Option<(Vec<u8>, Position)> {
        let entity = self.entity.read(event)?;
        let mut parts = self.by.iter().map(|value| sortable(str::from_utf8(&value.read(event)?).ok()?));
        let first = parts.next()??;
        Some((entity, Position([first].into_iter().chain(parts.map(Option::unwrap_or_default)).collect())))
    }
}

/// Spells an RFC 3339 time or an unsigned decimal so that text order is numeric order.
fn sortable(value: &str) -> Option<String> {
    let seconds =
        value.parse::<Timestamp>().map(|time| format!("{}.{:09}", time.as_second(), time.subsec_nanosecond()));
    let decimal = seconds.as_deref().unwrap_or(value);
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    if decimal.len() > MAX_DIGITS || !whole.bytes().chain(fraction.bytes()).all(|b| b.is_ascii_digit()) {
        return None;
    }
    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    Some(format!("{:02}{whole}{fraction}", whole.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Request, catalog};

    fn position(at: &str, sequence: &str) -> Option<Position> {
        let body = format!(r#"{{"data":{{"payout_id":1}},"occurred_at":"{at}","sequence":{sequence}}}"#);
        let request = Request::post(body, Timestamp::UNIX_EPOCH);
        catalog::find("cleff")?.place(&request, &request.body).map(|(_, position)| position)
    }

    #[test]
    fn compares_instants_then_numbers() {
        let ascending = [
            ("2026-05-26T13:00:00+02:00", "500"),
            ("2026-05-26T12:00:00Z", "null"),
            ("2026-05-26T12:00:00Z", "9"),
            ("2026-05-26T12:00:00.000Z", "10"),
            ("2026-05-26T12:00:00Z", "9007199254740992"),
            ("2026-05-26T12:00:00Z", "9007199254740993"),
            ("2026-05-26T12:00:00.05Z", "1"),
            ("2026-05-26T12:00:00.1Z", "1"),
        ]
        .map(|(at, sequence)| position(at, sequence).unwrap());
        assert!(ascending.is_sorted_by(|a, b| a < b));
        assert!(ascending.is_sorted_by(|a, b| a.sort_text() + "~" < b.sort_text()));
    }

    #[test]
    fn spellings_of_one_position_are_equal() {
        assert_eq!(position("2026-05-26T12:00:00.000Z", "7"), position("2026-05-26T14:00:00+02:00", "7.0"));
    }

    #[test]
    fn an_unreadable_first_value_is_no_position() {
        assert_eq!(position("yesterday", "1"), None);
    }
}
