//! Where an event stands among the other events of its entity.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::field::Field;
use crate::{Provider, Request, time};

/// Longer numbers are not positions, which keeps the length prefix at two digits.
const MAX_DIGITS: usize = 99;
/// In seconds. A local time that is read as UTC can be 14 hours ahead.
const MAX_AHEAD: i64 = 24 * 60 * 60;
const YEAR_2000: u128 = 946_684_800;

/// Where an event stands in its entity's history. A greater position is newer.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position(Vec<String>);

impl Position {
    /// Text that sorts as the positions of one order do, whatever is appended to it.
    pub fn sort_text(&self) -> String {
        self.0.iter().flat_map(|part| [part, "#"]).collect()
    }
}

/// Why an event has no position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoPosition {
    /// The source has no order.
    #[error("its source has no order")]
    NoOrder,
    /// The entity is absent.
    #[error("it lacks the order's entity")]
    NoEntity,
    /// The first value to compare is absent.
    #[error("it lacks the first value in the order's by")]
    NoValue,
    /// That value cannot be compared.
    #[error("the first value in the order's by is neither a time nor an unsigned number")]
    Unreadable,
    /// That value would make every later event of the entity stale.
    #[error("the first value in the order's by is a time more than a day ahead")]
    FarFuture,
}

impl Provider {
    /// The entity and the position of an event. A missing tie-breaker sorts first.
    pub fn position(&self, request: &Request, event: &[u8]) -> Result<(Vec<u8>, Position), NoPosition> {
        let (order, view) = (self.order.as_ref().ok_or(NoPosition::NoOrder)?, self.view(request, event));
        let entity = order.entity.read(view).ok_or(NoPosition::NoEntity)?;
        let mut values = order.by.iter().map(|value| Some(String::from_utf8_lossy(&value.read(view)?).into_owned()));
        let first = values.next().flatten().ok_or(NoPosition::NoValue)?;
        let rest = values.map(|value| value.as_deref().and_then(sortable).unwrap_or_default());
        let position = Position([sortable(&first).ok_or(NoPosition::Unreadable)?].into_iter().chain(rest).collect());
        let is_far = match time::parse(&first) {
            Some(time) => time.as_second() > request.received.as_second() + MAX_AHEAD,
            None => self.comparable(&position, request.received).is_none(),
        };
        if is_far { Err(NoPosition::FarFuture) } else { Ok((entity, position)) }
    }

    /// `position` with the time that it starts with in seconds, whatever unit that came in. None if it is far past `now`.
    ///
    /// A position does not say whether its number is a time, so the name of its field does.
    pub fn comparable(&self, position: &Position, now: Timestamp) -> Option<Position> {
        let is_time = self.order.as_ref().and_then(|order| order.by.first()).is_some_and(|first| {
            self.occurred_at.as_ref().is_some_and(|time| time.to_string() == first.to_string())
                || first.fields().all(names_a_time)
        });
        let (latest, mut position) =
            (u128::try_from(now.as_second() + MAX_AHEAD).unwrap_or_default(), position.clone());
        if let Some(whole) = position.whole().filter(|whole| is_time && *whole > latest && !is_packed_date(*whole, now))
        {
            let places =
                [3, 6, 9].into_iter().find(|places| (YEAR_2000..=latest).contains(&(whole / 10_u128.pow(*places))))?;
            let (seconds, digits) = ((whole / 10_u128.pow(places)).to_string(), &position.0[0][2..]);
            position.0[0] = format!("{:02}{seconds}{}", seconds.len(), digits[seconds.len()..].trim_end_matches('0'));
        }
        Some(position)
    }
}

impl Position {
    /// The whole part of the first value.
    fn whole(&self) -> Option<u128> {
        let (length, digits) = self.0.first()?.split_at_checked(2)?;
        let whole = digits.get(..length.parse().ok()?).filter(|whole| !whole.is_empty())?;
        Some(whole.parse().unwrap_or(u128::MAX))
    }
}

/// Whether `number` is a time up to next year, written like 20260526120000.
fn is_packed_date(number: u128, now: Timestamp) -> bool {
    let (digits, year) = (number.to_string(), i32::from(TimeZone::UTC.to_datetime(now).year()));
    [12, 14, 17].contains(&digits.len()) && digits[..4].parse().is_ok_and(|own| (2000..=year + 1).contains(&own))
}

fn names_a_time(field: &Field) -> bool {
    const WORDS: [&str; 10] =
        ["at", "ts", "time", "timestamp", "date", "created", "updated", "modified", "occurred", "when"];
    let name = match field {
        Field::Json(path) => path.steps().last().unwrap_or_default(),
        Field::Header(name) => name.as_str(),
        Field::Query(name) | Field::Form(name) => name,
        Field::Body | Field::Hash(_) => "",
    };
    let spaced: String = name.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c])).collect();
    let words: Vec<_> = spaced.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    has(&WORDS) && !has(&["id", "version", "sequence", "count", "by"])
}

/// Spells a time or an unsigned decimal so that text order is numeric order.
fn sortable(value: &str) -> Option<String> {
    let seconds = time::parse(value).map(|time| format!("{}.{:09}", time.as_second(), time.subsec_nanosecond()));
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
    use crate::catalog;

    fn position(at: &str, sequence: &str) -> Option<Position> {
        let body = format!(r#"{{"data":{{"payout_id":1}},"occurred_at":"{at}","sequence":{sequence}}}"#);
        let request = Request::post(body, Timestamp::constant(1_780_000_000, 0));
        catalog::find("cleff")?.position(&request, &request.body).ok().map(|(_, position)| position)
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
