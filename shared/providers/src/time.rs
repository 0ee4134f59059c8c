//! Times, as senders write them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::tz::TimeZone;

/// Reads RFC 3339 and its looser relatives, the dates of mail and HTTP, and .NET's `/Date(…)/`.
/// A time with no offset is in UTC. A bare number is no time, since its unit is unknown.
pub(crate) fn parse(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    if let Some(inner) = text.strip_prefix("/Date(").and_then(|rest| rest.strip_suffix(")/")) {
        return Timestamp::from_millisecond(inner.split(['+', '-']).next()?.parse().ok()?).ok();
    }
    if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return None;
    }
    text.parse().ok().or_else(|| DateTimeParser::new().parse_timestamp(text).ok()).or_else(|| spaced(text))
}

/// The instant that a provider's `occurred_at` stands for. A number is in the unit that puts it in this century.
pub fn read_time(text: &str) -> Option<Timestamp> {
    const CENTURY: std::ops::Range<f64> = 946_684_800.0..4_102_444_800.0;
    let Ok(number) = text.trim().parse::<f64>() else { return parse(text) };
    let seconds = [1.0, 1e3, 1e6, 1e9].into_iter().map(|unit| number / unit).find(|it| CENTURY.contains(it))?;
    Timestamp::from_millisecond((seconds * 1000.0).round() as i64).ok()
}

/// A date, a time, and then an offset, `UTC`, both or neither, with spaces between.
fn spaced(text: &str) -> Option<Timestamp> {
    let mut words: Vec<_> = text.split_ascii_whitespace().collect();
    let has_offset = |words: &[&str]| words.iter().any(|word| word.starts_with(['+', '-']));
    if let [rest @ .., zone] = &words[..]
        && (["UTC", "GMT", "Z"].contains(zone) || has_offset(rest) && zone.bytes().all(|b| b.is_ascii_uppercase()))
    {
        words.pop();
    }
    let (date, rest) = words.split_first()?;
    let mark = if rest.first().is_some_and(|word| !has_offset(&[word])) { "T" } else { "" };
    let joined = format!("{}{mark}{}", date.replace('/', "-"), rest.concat());
    joined.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(joined.parse::<DateTime>().ok()?).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_instant_are_equal() {
        for text in [
            "2026-03-02T11:00:00+01:00",
            "2026-03-02T11:00:00+0100",
            "2026-03-02T10:00:00.000",
            "2026-03-02 10:00:00",
            "2026-03-02 10:00:00 UTC",
            "2026-03-02T10:00:00 UTC",
            "2026-03-02 11:00:00 +0100",
            "2026-03-02 05:00:00 -05:00",
            "2026-03-02 11:00:00 +0100 CET",
            "2026/03/02 10:00:00 +0000",
            "Mon, 02 Mar 2026 10:00:00 GMT",
            "Mon, 2 Mar 2026 11:00:00 +0100",
            "/Date(1772445600000+0100)/",
        ] {
            assert_eq!(parse(text), Some(Timestamp::constant(1_772_445_600, 0)), "{text}");
        }
    }

    #[test]
    fn a_number_is_a_time_in_any_unit_and_a_counter_is_none() {
        for text in ["1772445600", "1772445600.000", "1772445600000", "1772445600000000000", "2026-03-02T10:00:00Z"] {
            assert_eq!(read_time(text), Some(Timestamp::constant(1_772_445_600, 0)), "{text}");
        }
        assert_eq!(["42", "20260302", "NaN", "-1772445600"].map(read_time), [None; 4]);
    }

    #[test]
    fn what_could_be_misread_is_no_time() {
        for text in ["", "UTC", "20260302", "1772445600.5", "03/02/2026 10:00:00", "2026-03-02 10:00:00 CST", "soon"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
