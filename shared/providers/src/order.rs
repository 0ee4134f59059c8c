//! Where an event stands among the other events of its entity.

use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::field::Field;
use crate::step::Step;
use crate::{Locator, Order, Provider, REDACTED, Request, time};

/// Longer numbers are not positions, which keeps the length prefix at two digits.
const MAX_DIGITS: usize = 99;
/// In seconds. A local time that is read as UTC can be 14 hours ahead.
const MAX_AHEAD: i64 = 24 * 60 * 60;
const YEAR_2000: u128 = 946_684_800;

/// Where an event stands in its entity's history. A greater position is newer.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position(Vec<String>);

impl Position {
    /// One of a few, which no provider's order has given.
    pub fn numbered(number: u8) -> Self {
        Self(vec![format!("{number:03}")])
    }

    /// Text that sorts as the positions of one order do, whatever is appended to it.
    pub fn sort_text(&self) -> String {
        self.0.iter().flat_map(|part| [part, "#"]).collect()
    }

    /// It without the rank that `order`'s ties have added.
    pub fn without_rank(mut self, order: &Order) -> Self {
        self.0.truncate(order.by.len());
        self
    }

    /// Whether it is the older. If only one of the two was ranked by `ties`, that does not count.
    pub fn is_before(&self, other: &Self) -> bool {
        let both = self.0.len().min(other.0.len());
        self.0[..both] < other.0[..both]
    }
}

/// Its values as numbers, a time being in seconds.
impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimal = |part: &String| {
            let (whole, fraction) = digits(part)?;
            Some(format!("{whole:0>1}{}{fraction}", if fraction.is_empty() { "" } else { "." }))
        };
        f.write_str(&self.0.iter().filter_map(decimal).collect::<Vec<_>>().join(", "))
    }
}

/// What an order reads of an event.
#[derive(Debug, PartialEq, Eq)]
pub struct Placement {
    /// The value that names its entity.
    pub entity: Vec<u8>,
    /// Where it stands.
    pub position: Position,
    /// The values that gave it that position, as the sender wrote them.
    pub values: Vec<String>,
}

/// Why an event has no position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum NoPosition {
    /// The source has no order.
    #[error("its source had no order when it came")]
    NoOrder,
    /// The destination has none.
    #[error("its destination has order = false")]
    TurnedOff,
    /// A value to compare must not be stored.
    #[error("a value in the order's by is redacted")]
    Redacted,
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
    /// What `locator` finds in an event, unless that is nothing or has been redacted.
    pub fn read(&self, locator: &Locator, request: &Request, event: &[u8]) -> Option<Vec<u8>> {
        // A stored body may have lost a part of it, and would then share what is left with other events.
        let is_whole = |value: &Vec<u8>| memchr::memmem::find(value, REDACTED.as_bytes()).is_none();
        locator.read(self.view(request, event)).filter(is_whole)
    }

    /// The entity and the position of an event under `order`. A missing tie-breaker sorts first.
    pub fn place(&self, order: &Order, request: &Request, event: &[u8]) -> Result<Placement, NoPosition> {
        let view = self.view(request, event);
        let entity = self.read(&order.entity, request, event).ok_or(NoPosition::NoEntity)?;
        let mut read = order.by.iter().map(|value| Some(String::from_utf8_lossy(&value.read(view)?).into_owned()));
        let first = read.next().flatten().ok_or(NoPosition::NoValue)?;
        let (mut position, time) =
            (Position(vec![sortable(&first).ok_or(NoPosition::Unreadable)?]), time::parse(&first));
        let is_far = match time {
            Some(time) => time.as_second() > request.received.as_second() + MAX_AHEAD,
            None => self.comparable(order, &position, request.received).is_none(),
        };
        if is_far {
            return Err(NoPosition::FarFuture);
        }
        let mut values = vec![first];
        for value in read {
            let part = value.as_deref().and_then(sortable);
            values.extend(value.filter(|_| part.is_some()));
            position.0.push(part.unwrap_or_default());
        }
        let event_type = self.locators(view)[1].and_then(|locator| locator.read(view));
        let rank = order.ties.rank(&String::from_utf8_lossy(event_type.as_deref().unwrap_or(b"unknown")));
        position.0.extend(rank.and_then(|rank| sortable(&rank.to_string())));
        Ok(Placement { entity, position, values })
    }

    /// `position` with the time that it starts with in seconds, whatever unit that came in. None if it is far past `now`.
    ///
    /// A position does not say whether its number is a time, so the name of its field does.
    pub fn comparable(&self, order: &Order, position: &Position, now: Timestamp) -> Option<Position> {
        let is_time = order.by.first().is_some_and(|first| {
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
        let (whole, _) = digits(self.0.first()?).filter(|(whole, _)| !whole.is_empty())?;
        Some(whole.parse().unwrap_or(u128::MAX))
    }
}

/// The digits of a [`sortable`] value, before and after its point.
fn digits(part: &str) -> Option<(&str, &str)> {
    let (length, digits) = part.split_at_checked(2)?;
    digits.split_at_checked(length.parse().ok()?)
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
        Field::Inner(_, steps) => match steps.last() {
            Some(Step::Json(path)) => path.steps().last().unwrap_or_default(),
            _ => "",
        },
        Field::Body | Field::Hash(_) | Field::Received => "",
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
        let cleff = catalog::find("cleff")?;
        cleff.place(cleff.order.as_ref()?, &request, &request.body).ok().map(|placement| placement.position)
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
    fn it_shows_as_the_numbers_that_it_was_made_of() {
        assert_eq!(position("2026-05-26T12:00:00.05Z", "0").unwrap().to_string(), "1779796800.05, 0");
        assert_eq!(position("2026-05-26T12:00:00Z", "null").unwrap().to_string(), "1779796800");
    }

    #[test]
    fn an_unreadable_first_value_is_no_position() {
        assert_eq!(position("yesterday", "1"), None);
    }
}
