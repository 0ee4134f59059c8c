//! Writes a template as YAML that reads well in a diff.

use serde_json::Value;

/// Keys that come first, in this order. The rest follow by name.
const LEADING_KEYS: [&str; 16] = [
    "AWSTemplateFormatVersion",
    "Transform",
    "Type",
    "Description",
    "Parameters",
    "Rules",
    "Conditions",
    "Resources",
    "Version",
    "Effect",
    "Action",
    "Resource",
    "Condition",
    "DeletionPolicy",
    "UpdateReplacePolicy",
    "Metadata",
];

pub(super) fn write(template: &Value) -> String {
    block(template).into_iter().map(|line| line + "\n").collect()
}

fn block(value: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    match value {
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members
                .sort_by_key(|(key, _)| (LEADING_KEYS.iter().position(|lead| lead == key).unwrap_or(usize::MAX), *key));
            for (key, member) in members {
                let key = scalar(key);
                match inline(member) {
                    Some(text) => lines.push(format!("{key}: {text}")),
                    None => {
                        lines.push(format!("{key}:"));
                        lines.extend(block(member).into_iter().map(|line| format!("  {line}")));
                    }
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                let item = inline(item).map_or_else(|| block(item), |text| vec![text]);
                let bullets = ["- "].into_iter().chain(std::iter::repeat("  "));
                lines.extend(bullets.zip(item).map(|(bullet, line)| format!("{bullet}{line}")));
            }
        }
        scalar => lines.push(scalar.to_string()),
    }
    lines
}

/// The one-line form of scalars, references and short lists of those.
fn inline(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(scalar(text)),
        Value::Array(items) => {
            let flow = |item: &Value| {
                inline(item).map(|text| if text.contains(':') && item.is_string() { item.to_string() } else { text })
            };
            let text = format!("[{}]", items.iter().map(flow).collect::<Option<Vec<_>>>()?.join(", "));
            (text.len() <= 80).then_some(text)
        }
        Value::Object(members) => match members.iter().next() {
            Some((key, inner)) if ["Ref", "Fn::Sub", "Fn::GetAtt"].contains(&key.as_str()) && !inner[1].is_object() => {
                Some(format!("{{{key}: {}}}", inner.to_string().replace("\",\"", "\", \"")))
            }
            _ => None,
        },
        other => Some(other.to_string()),
    }
}

/// Plain where YAML cannot take the text for anything else, otherwise a JSON string.
fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && !text.ends_with(':')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/".contains(c))
        && !KEYWORDS.contains(&text.to_lowercase().as_str());
    if plain { text.into() } else { Value::from(text).to_string() }
}
