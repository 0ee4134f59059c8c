//! An event as filters and transforms see it, in JSON.

use std::borrow::Cow;

use landfall_core::event::Event;
use landfall_providers::{Stored, json};
use serde_json::{Map, Value, json};

/// The fields of `event`.
pub const EVENT_FIELDS: [&str; 6] = ["source", "provider", "id", "type", "received_at", "occurred_at"];

/// The value of one of the [`EVENT_FIELDS`].
pub fn event_field<'a>(event: &'a Event, name: &str) -> Option<Cow<'a, str>> {
    Some(Cow::Borrowed(match name {
        "source" => &event.source,
        "provider" => &event.provider,
        "id" => &event.id,
        "type" => &event.event_type,
        "received_at" => return Some(event.received_at.to_string().into()),
        _ => event.occurred_at.as_ref()?,
    }))
}

/// `event`, with null for what it lacks.
pub fn event(event: &Event) -> Map<String, Value> {
    EVENT_FIELDS.into_iter().map(|name| (name.into(), json!(event_field(event, name)))).collect()
}

/// The text of `body`, if that is JSON.
pub fn json_text(body: &[u8]) -> Option<Cow<'_, str>> {
    Some(json::without_mark(body)).filter(|body| json::is_valid(body)).map(String::from_utf8_lossy)
}

/// The fields of `body`, if that is a form. One that is repeated is a list.
pub fn form(event: &Event, body: &[u8]) -> Option<Value> {
    let stored = Stored { provider: &event.provider, headers: &event.headers, query: "", body };
    Some(fields(
        stored
            .form_fields()?
            .iter()
            .map(|(name, value)| (String::from_utf8_lossy(name), String::from_utf8_lossy(value))),
    ))
}

/// An object of `pairs`, in which a name that is repeated has a list.
pub fn fields<'a>(pairs: impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)>) -> Value {
    let mut fields = Map::new();
    for (name, value) in pairs {
        match fields.entry(name).or_insert(Value::Null) {
            none @ Value::Null => *none = value.into(),
            Value::Array(values) => values.push(value.into()),
            first => *first = json!([first.take(), value]),
        }
    }
    fields.into()
}
