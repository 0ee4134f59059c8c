//! Text with `{placeholders}`.

/// A stretch of a template.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part<T> {
    Text(String),
    Value(T),
}

/// A placeholder starts with a letter, a digit or `_`, so the braces of JSON need no escape.
pub(crate) fn parse<T>(
    mut rest: &str,
    mut placeholder: impl FnMut(&str) -> Result<T, String>,
) -> Result<Vec<Part<T>>, String> {
    let opening = |text: &str| {
        let mut braces = text.match_indices('{').map(|(at, _)| at);
        braces.find(|at| text[at + 1..].starts_with(|c: char| c.is_alphanumeric() || c == '_'))
    };
    let mut parts = Vec::new();
    while let Some(at) = opening(rest) {
        let (name, after) = rest[at + 1..].split_once('}').ok_or("a { has no } after it")?;
        parts.extend((at > 0).then(|| Part::Text(rest[..at].into())));
        parts.push(Part::Value(placeholder(name.trim())?));
        rest = after;
    }
    parts.extend((!rest.is_empty()).then(|| Part::Text(rest.into())));
    Ok(parts)
}

pub(crate) fn values<T>(parts: &[Part<T>]) -> impl Iterator<Item = &T> {
    parts.iter().filter_map(|part| if let Part::Value(value) = part { Some(value) } else { None })
}

pub(crate) fn render<T>(parts: &[Part<T>], value: impl Fn(&T) -> String) -> String {
    let text = |part: &Part<T>| match part {
        Part::Text(text) => text.clone(),
        Part::Value(placeholder) => value(placeholder),
    };
    parts.iter().map(text).collect()
}

/// `text` as it stands between the quotes of a JSON string.
pub(crate) fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}
