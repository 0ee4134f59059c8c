//! Text for people. Ids, types and bodies are strangers' text, and must not drive the terminal that shows them.

use std::borrow::Cow;

/// Whether a terminal only draws `c`: it is no control, changes no direction, and is not invisible.
pub fn is_printable(c: char) -> bool {
    // Alone, a combining mark counts as unprintable, and whole scripts are written with them.
    if c.is_ascii() { !c.is_ascii_control() } else { format!("a{c}").escape_debug().count() == 2 }
}

/// The same JSON value as `json`, with each unprintable character as a `\u` escape.
pub fn escape_json(json: &str) -> Cow<'_, str> {
    // Below this, JSON has escapes already, and past it, characters stand only in strings.
    let needs_escape = |c: char| c >= '\u{7f}' && !is_printable(c);
    if json.is_ascii() && !json.contains('\u{7f}') || !json.contains(needs_escape) {
        return json.into();
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if needs_escape(c) {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// `text` with every unprintable character but the newline escaped.
pub fn safe(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        match c {
            '\n' | '\t' => shown.push(c),
            _ if is_printable(c) => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    shown
}

/// A sender's value, for a place in a line.
pub fn inline(text: &str) -> String {
    text.replace('\n', "\\n").replace('\t', "\\t")
}

/// `text` as one word of a shell command. A backslash goes outside the quotes, since fish heeds one inside.
pub fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c));
    if is_plain {
        text.into()
    } else {
        format!("'{}'", text.split('\\').map(|part| part.replace('\'', r"'\''")).collect::<Vec<_>>().join(r"'\\'"))
    }
}

/// "1 event" or "2 events".
pub fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn the_value_stays_and_only_printable_characters_are_written() {
        let text = "\\\u{7f}\u{85}\u{9b}2J\u{202e}\u{2066}\u{200f}\u{61c}\u{2028}\u{feff}\u{e0041}";
        let value = json!({text: [text, "zoë हिन्दी 🙂"]});
        let line = value.to_string();
        let escaped = escape_json(&line);
        assert_eq!(serde_json::from_str::<Value>(&escaped).unwrap(), value);
        assert!(escaped.replace("zoë हिन्दी 🙂", "").bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{escaped}");
    }
}
