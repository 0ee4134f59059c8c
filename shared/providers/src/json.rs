//! Finds one value in a JSON body without parsing the rest.
//!
//! A full parser rejects a whole body for one odd escape or for deep nesting, and rounds large
//! numbers. Either would hide or merge event ids.

use std::fmt;

use serde::Deserializer;

/// Where a value is: keys and array indexes joined by dots, such as `results.0.id`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path(String);

impl Path {
    /// The path that `dotted` spells.
    pub fn new(dotted: impl Into<String>) -> Self {
        Self(dotted.into())
    }

    /// The exact bytes of the value. Of repeated keys, the first counts.
    pub fn slice<'a>(&self, body: &'a [u8]) -> Option<&'a [u8]> {
        let mut rest = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        for step in self.0.split('.') {
            rest = match rest.trim_ascii_start().split_first()? {
                (b'{', members) => member(members, step)?,
                (b'[', elements) => element(elements, step.parse().ok()?)?,
                _ => return None,
            };
        }
        split_value(rest).map(|(value, _)| value)
    }

    /// A non-empty string's content, or a number exactly as written.
    ///
    /// These are bytes because a JSON string need not be valid Unicode.
    pub fn text(&self, body: &[u8]) -> Option<Vec<u8>> {
        let value = self.slice(body)?;
        match value.first()? {
            b'"' => unquote(value).filter(|text| !text.is_empty()),
            b'-' | b'0'..=b'9' => Some(value.to_vec()),
            _ => None,
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The content of a JSON string, unpaired surrogates and invalid UTF-8 included.
pub fn unquote(quoted: &[u8]) -> Option<Vec<u8>> {
    struct Content;
    impl serde::de::Visitor<'_> for Content {
        type Value = Vec<u8>;
        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }
        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
            Ok(bytes.to_vec())
        }
    }
    serde_json::Deserializer::from_slice(quoted).deserialize_bytes(Content).ok()
}

fn member<'a>(mut rest: &'a [u8], name: &str) -> Option<&'a [u8]> {
    loop {
        let (key, after_key) = split_value(rest)?;
        let value = after_key.trim_ascii_start().strip_prefix(b":")?;
        if unquote(key).is_some_and(|key| key == name.as_bytes()) {
            return Some(value);
        }
        rest = skip_value_and_comma(value)?;
    }
}

fn element(rest: &[u8], index: usize) -> Option<&[u8]> {
    (0..index).try_fold(rest, |rest, _| skip_value_and_comma(rest))
}

fn skip_value_and_comma(rest: &[u8]) -> Option<&[u8]> {
    split_value(rest)?.1.trim_ascii_start().strip_prefix(b",")
}

/// Splits off the leading value. Depth is a counter, so nesting costs no stack.
fn split_value(input: &[u8]) -> Option<(&[u8], &[u8])> {
    let input = input.trim_ascii_start();
    if !matches!(input.first()?, b'"' | b'{' | b'[') {
        let end = input.iter().position(|b| b",]}".contains(b) || b.is_ascii_whitespace())?;
        return (end > 0).then(|| input.split_at(end));
    }
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = input.iter().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (in_string, byte) {
            (true, b'\\') => _ = bytes.next(),
            (_, b'"') => in_string = !in_string,
            (false, b'{' | b'[') => depth += 1,
            (false, b'}' | b']') => depth -= 1,
            _ => {}
        }
        if depth == 0 && !in_string {
            return Some(input.split_at(at + 1));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(path: &str, body: &[u8]) -> Option<Vec<u8>> {
        Path::new(path).text(body)
    }

    #[test]
    fn follows_keys_and_indexes() {
        let body = br#" { "data": {"id": "inner"}, "results": [1, {"id": "x\u0079"}], "\u0069d": "outer" }"#;
        assert_eq!(text("id", body).unwrap(), b"outer");
        assert_eq!(text("data.id", body).unwrap(), b"inner");
        assert_eq!(text("results.1.id", body).unwrap(), b"xy");
        assert_eq!(text("results.2.id", body), None);
    }

    #[test]
    fn keeps_numbers_as_written() {
        let body = br#"{"id":123456789012345678901234567890123456789012}"#;
        assert_eq!(text("id", body).unwrap(), b"123456789012345678901234567890123456789012");
    }

    #[test]
    fn oddities_elsewhere_do_not_hide_a_value() {
        let mut body = b"\xef\xbb\xbf{\"a\":\"\\ud800 \\x \xff \\\" }\",\"\\q\":1,\"deep\":".to_vec();
        body.extend([b'['; 100_000]);
        body.extend([b']'; 100_000]);
        body.extend(br#","id":"found", and then no JSON"#);
        assert_eq!(text("id", &body).unwrap(), b"found");
    }

    #[test]
    fn unpaired_surrogates_stay_distinct() {
        let [first, second] = [br#"{"id":"\ud800"}"#, br#"{"id":"\ud801"}"#].map(|body| text("id", body).unwrap());
        assert_ne!(first, second);
    }

    #[test]
    fn only_strings_and_numbers_are_text() {
        for value in ["null", "\"\"", "true", "{}", "[1]", "", "\"open"] {
            assert_eq!(text("id", format!(r#"{{"id":{value}}}"#).as_bytes()), None, "{value}");
        }
    }
}
