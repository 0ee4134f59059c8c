//! The gateway's log, as one readable line for each request and delivery.

use std::collections::BTreeMap;

use jiff::Timestamp;
use landfall_core::printable::inline;
use landfall_gateway::log::{self, Fields};
use serde_json::Value;
use tracing::Level;

use crate::output::{note, say};

/// The log is `dev`'s output. Other commands show only warnings, on standard error.
pub fn start(is_output: bool, json: bool, crates: &[&'static str]) {
    match (is_output, json) {
        (true, true) => log::start(Level::INFO, crates, log::print_json),
        (true, false) => log::start(Level::INFO, crates, |_, fields| {
            _ = say(&format!("{}  {}", Timestamp::now().strftime("%TZ"), line(fields)))
        }),
        (false, _) => log::start(Level::WARN, crates, |_, fields| note(&line(fields))),
    }
}

fn line(Fields(fields): Fields) -> String {
    let text = |value: Value| inline(&value.as_str().map_or_else(|| value.to_string(), Into::into));
    let mut fields: BTreeMap<_, _> = fields.into_iter().map(|(name, value)| (name, text(value))).collect();
    fields.remove("request_id");
    if fields.contains_key("id") && fields.get("key").is_some_and(|key| key.starts_with("event#")) {
        fields.remove("key");
    }
    if fields.get("error").is_some_and(|error| error.starts_with("HTTP ")) {
        fields.remove("status");
    }
    let mut line = format!("{:10}", fields.remove("message").unwrap_or_default());
    for (name, before, after) in [
        ("source", " ", ""),
        ("type", " ", ""),
        ("id", " ", ""),
        ("destination", " → ", ""),
        ("status", "  ", ""),
        ("code", " ", ""),
        ("error", "  ", ""),
        ("reason", "  ", ""),
        ("duration_ms", "  ", " ms"),
        ("attempt", "  attempt ", ""),
        ("next_at", ", next at ", ""),
    ] {
        line.extend(fields.remove(name).map(|value| format!("{before}{value}{after}")));
    }
    fields.iter().fold(line, |line, (name, value)| format!("{line}  {name}={value}"))
}
