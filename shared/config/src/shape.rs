//! Common slips, caught before serde gives its own, less helpful, message.

use toml::de::{DeTable, DeValue};

use crate::error::{Mistake, is_near, unknown};

/// The keys that take a list, each with an example.
const LISTS: [(&str, &str, &str); 5] = [
    ("sources", "headers", r#"["X-Request-Id"]"#),
    ("sources", "redact", r#"["data.card", "lines.*.note"]"#),
    ("destinations", "sources", r#"["stripe"]"#),
    ("destinations", "events", r#"["invoice.paid", "charge.*"]"#),
    ("destinations", "retry", r#"["5s", "5m", "1h"], with the wait before each retry"#),
];

/// The table under `key`, if there is one.
pub(crate) fn table<'t, 'a>(parent: &'t DeTable<'a>, key: &str) -> Option<&'t DeTable<'a>> {
    parent.get(key)?.get_ref().as_table()
}

pub(crate) fn check(config: &DeTable<'_>) -> Result<(), Mistake> {
    for kind in ["sources", "destinations"] {
        for (name, value) in table(config, kind).into_iter().flatten() {
            if let DeValue::Boolean(flag) = value.get_ref() {
                return Err(Mistake::at(value, format!("write {name}.enabled = {flag}")));
            }
            let Some(settings) = value.get_ref().as_table() else { continue };
            if kind == "destinations"
                && !settings.contains_key("type")
                && let Some(key) = settings.keys().find(|key| is_near(key.get_ref(), "type"))
            {
                return Err(Mistake::at(key, unknown("key", key.get_ref(), ["type"].into_iter())));
            }
            for (_, key, example) in LISTS.iter().filter(|(owner, ..)| *owner == kind) {
                check_list(settings, key, example)?;
            }
            if let Some(value) = settings.get("filter").filter(|value| value.get_ref().as_str().is_none()) {
                return Err(Mistake::at(
                    value,
                    "filter must be a CEL expression in quotes, such as 'body.amount > 100'",
                ));
            }
            if let Some(value) = settings.get("keys").filter(|value| value.get_ref().as_table().is_none()) {
                return Err(Mistake::at(value, "keys must be a table such as { customer = \"data.customer\" }"));
            }
            if let Some(value) = settings.get("where").filter(|value| value.get_ref().as_table().is_none()) {
                return Err(Mistake::at(value, "where must be a table such as { data.currency = \"usd\" }"));
            }
        }
    }
    Ok(())
}

/// Fails if `key` is set to anything but a list.
pub(crate) fn check_list(settings: &DeTable<'_>, key: &str, example: &str) -> Result<(), Mistake> {
    match settings.get(key).filter(|value| value.get_ref().as_array().is_none()) {
        Some(value) => Err(Mistake::at(value, format!("{key} must be a list such as {example}"))),
        None => Ok(()),
    }
}
