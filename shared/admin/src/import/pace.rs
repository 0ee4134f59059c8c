//! A connection's retries, and its destination's limits.

use serde_json::Value;
use toml_edit::{Array, Table, value};

use super::export::settings;
use super::report::Findings;

const UNITS: [(&str, u64); 5] = [("d", DAY), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
const DAY: u64 = 86_400_000;
/// Hookdeck stops at the first of these, and both are within Landfall's limits.
const MOST_RETRIES: u64 = 50;
const LONGEST_RETRYING: u64 = 7 * DAY;
/// Hookdeck's usual timeout, and Landfall's longest.
const TIMEOUT_SECONDS: u64 = 60;
const FASTEST_PER_DAY: u64 = 200 * 86_400;
const MOST_IN_FLIGHT: u64 = 1000;

/// The `retry` for a connection's retry `rules`, unless it is to have the default.
pub fn retry(rules: &[&Value], findings: &mut Findings) -> Option<Array> {
    let [rule] = rules else {
        match rules.len() {
            0 => findings
                .note("it has no retry rule, so it gets one attempt", "remove retry = [] for three days of retries"),
            _ => findings.note("it has several retry rules, so it has Landfall's schedule", "set retry"),
        }
        return rules.is_empty().then(Array::new);
    };
    if rule["response_status_codes"].as_array().is_some_and(|codes| !codes.is_empty()) {
        findings.note(
            "its retries depend on the status, and Landfall retries whatever is not 2xx",
            "have the service answer 2xx to what it does not want again",
        );
    }
    let growth = [("linear", 1), ("exponential", 2)].into_iter().find(|it| rule["strategy"] == it.0);
    let (count, mut wait, growth) = match (whole(&rule["count"]), whole(&rule["interval"]), growth) {
        (Some(0), ..) => return Some(Array::new()),
        (Some(count), Some(wait), Some((_, growth))) => (count, wait, growth),
        _ => {
            findings.note(
                "its retry rule lacks a count, an interval or a known strategy, so it has Landfall's schedule",
                "set retry",
            );
            return None;
        }
    };
    let (mut waits, mut left) = (Array::new(), LONGEST_RETRYING);
    while (waits.len() as u64) < count.min(MOST_RETRIES) && wait <= left {
        let (unit, length) = UNITS.into_iter().find(|(_, length)| wait % length == 0)?;
        waits.push(format!("{}{unit}", wait / length));
        (left, wait) = (left - wait, wait * growth);
    }
    if (waits.len() as u64) < count {
        let problem =
            format!("it has {} of its {count} retries, since Hookdeck stops at 50 or after a week", waits.len());
        findings.note(problem, "add waits to retry if you want more");
    }
    Some(waits)
}

/// The keys for `destination`'s limits, when it becomes `shares` destinations.
pub fn limits(destination: &Value, shares: u64, findings: &mut Findings) -> Table {
    let settings = settings(destination);
    let timeout = whole(&settings["delivery_timeout"]).unwrap_or(TIMEOUT_SECONDS);
    if timeout > TIMEOUT_SECONDS {
        findings.note(format!("its timeout is 60 seconds, and not {timeout}"), "have the service answer sooner");
    }
    let mut table = Table::from_iter([("timeout", format!("{}s", timeout.clamp(1, TIMEOUT_SECONDS)))]);
    let (count, period, groups) = policy(settings);
    if !groups.is_null() {
        findings.note("the limits of its delivery groups are not carried", "set a rate that suits all groups together");
    }
    if count.is_null() {
        return table;
    }
    let per_day = [("second", 86_400), ("minute", 1440), ("hour", 24)].into_iter().find(|it| period == it.0);
    let (wanted, most) = match (whole(count).filter(|count| *count > 0), per_day) {
        (Some(count), Some((_, periods))) => {
            let wanted = count.saturating_mul(periods) / shares;
            table.insert("rate", value(rate(wanted.clamp(1, FASTEST_PER_DAY))));
            (wanted, FASTEST_PER_DAY)
        }
        (Some(count), None) if period == "concurrent" => {
            table.insert("max_in_flight", value((count / shares).clamp(1, MOST_IN_FLIGHT) as i64));
            (count / shares, MOST_IN_FLIGHT)
        }
        _ => {
            findings.disable("its rate limit cannot be read", "set rate or max_in_flight");
            return table;
        }
    };
    if wanted > most {
        findings.note("its limit is lowered to Landfall's highest", "remove the limit if the service needs none");
    }
    match (shares, wanted) {
        (1, _) => {}
        (_, 0) => findings.disable(
            format!("its limit is too low to divide among the {shares} destinations that share it"),
            "join them into one, or accept that each has the whole limit",
        ),
        _ => findings.note(
            format!("its limit is divided evenly among the {shares} destinations that share it"),
            "give the busier ones more of it",
        ),
    }
    table
}

/// Whether `destination` has a rate or a concurrency.
pub fn is_limited(destination: &Value) -> bool {
    !policy(settings(destination)).0.is_null()
}

/// The count, the period and the groups, which the API of 2026 has moved.
fn policy(settings: &Value) -> (&Value, &Value, &Value) {
    match &settings["delivery_policy"] {
        Value::Null => (&settings["rate_limit"], &settings["rate_limit_period"], &settings["delivery_groups"]),
        policy => (&policy["rate"], &policy["period"], &policy["groups"]),
    }
}

/// In the shortest period that has a whole number.
fn rate(per_day: u64) -> String {
    let periods = [("s", 86_400), ("m", 1440), ("h", 24)];
    let (unit, periods) = periods.into_iter().find(|(_, periods)| per_day.is_multiple_of(*periods)).unwrap_or(("d", 1));
    format!("{}/{unit}", per_day / periods)
}

fn whole(number: &Value) -> Option<u64> {
    number.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as u64)
}
