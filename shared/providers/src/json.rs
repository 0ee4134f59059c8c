//! Finds values in a JSON body without parsing the rest.
//!
//! A full parser rejects a whole body for one odd escape or for deep nesting, and rounds large
//! numbers. Either would hide or merge event ids.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Deserializer};

/// Where a value is: keys and array indexes joined by dots, such as `results.0.id`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Path(String);

impl Path {
    /// The whole body.
    pub const ROOT: Self = Self(String::new());

    /// The path that `dotted` spells.
    pub fn new(dotted: impl Into<String>) -> Self {
        Self(dotted.into())
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('.')
    }

    /// The body from the start of the value on.
    fn tail<'a>(&self, body: &'a [u8]) -> Option<&'a [u8]> {
        self.steps().try_fold(without_mark(body), descend)
    }

    /// The exact bytes of the value. Of repeated keys, the first counts.
    pub fn slice<'a>(&self, body: &'a [u8]) -> Option<&'a [u8]> {
        split_value(self.tail(body)?).map(|(value, _)| value)
    }

    /// The exact bytes of the array's elements, up to `most` of them. None unless it is a whole array.
    pub(crate) fn elements<'a>(&self, body: &'a [u8], most: usize) -> Option<Vec<&'a [u8]>> {
        let (array, after) = split_value(self.tail(body)?)?;
        if *self == Self::ROOT && !after.trim_ascii().is_empty() {
            return None;
        }
        let (mut rest, mut elements) = (array.strip_prefix(b"[")?.trim_ascii_start(), Vec::new());
        while rest != b"]" && elements.len() < most {
            let (element, after) = split_value(rest)?;
            elements.push(element);
            rest = match after.trim_ascii_start() {
                end @ b"]" => end,
                more => more.strip_prefix(b",")?.trim_ascii_start(),
            };
        }
        Some(elements)
    }

    /// Whether another parser could find another value here: the last of repeated keys, or a key in
    /// another case.
    pub(crate) fn is_ambiguous(&self, body: &[u8]) -> bool {
        let mut rest = without_mark(body);
        for step in self.steps() {
            let alike: Vec<_> = members(rest).map(|(key, _)| key).filter(|key| is_alike(key, step)).take(2).collect();
            if !alike.is_empty() && alike != [step.as_bytes()] {
                return true;
            }
            let Some(inner) = descend(rest, step) else { break };
            rest = inner;
        }
        false
    }

    /// `body` with the JSON `value` at this path, and its other bytes as they were.
    pub(crate) fn put(&self, body: &[u8], value: &[u8]) -> Option<Vec<u8>> {
        if let Some(tail) = self.tail(body).map(<[u8]>::trim_ascii_start) {
            return Some([&body[..body.len() - tail.len()], value, split_value(tail)?.1].concat());
        }
        let (parent, key) = self.0.rsplit_once('.').unwrap_or(("", &self.0));
        let (parent, member) = (Self::new(parent), [serde_json::to_vec(key).ok()?, value.into()].join(&b':'));
        let Some(tail) = parent.tail(body) else {
            let fresh = if key == "0" { [b"[", value, b"]"].concat() } else { [b"{", &member[..], b"}"].concat() };
            return parent.put(body, &fresh);
        };
        let others = tail.trim_ascii_start().strip_prefix(b"{")?;
        let comma = if others.trim_ascii_start().starts_with(b"}") { "" } else { "," };
        Some([&body[..body.len() - others.len()], &member, comma.as_bytes(), others].concat())
    }

    /// The same with `text` as a string, unless it is a number that takes the place of one.
    pub(crate) fn put_text(&self, body: &[u8], text: &str) -> Option<Vec<u8>> {
        let was_number = self.slice(body).is_some_and(|old| old[0].is_ascii_digit());
        let json = match text.parse::<u64>() {
            Ok(number) if was_number => number.to_string(),
            _ => serde_json::Value::from(text).to_string(),
        };
        self.put(body, json.as_bytes())
    }

    /// A boolean, an object or an array, as it is written.
    pub(crate) fn compound<'a>(&self, body: &'a [u8]) -> Option<&'a [u8]> {
        self.slice(body).filter(|json| b"tf{[".contains(&json[0]))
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

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        if path.split('.').any(|step| step.is_empty() || step == "$" || step.contains('[') || step.trim() != step) {
            return Err(format!("{path:?} is no path: join keys and indexes with dots, as in \"results.0.id\""));
        }
        Ok(Self(path))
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

/// Whether a parser that ignores case would take `key` for `name`.
pub(crate) fn is_alike(key: &[u8], name: &str) -> bool {
    fn fold(key: &str) -> impl Iterator<Item = char> {
        key.chars().flat_map(char::to_lowercase).flat_map(char::to_uppercase)
    }
    str::from_utf8(key).is_ok_and(|key| fold(key).eq(fold(name)))
}

/// Where `part`, which is a slice of `whole`, is in it.
pub(crate) fn span(whole: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// `body` without a byte-order mark.
pub fn without_mark(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}

fn descend<'a>(rest: &'a [u8], step: &str) -> Option<&'a [u8]> {
    match rest.trim_ascii_start().strip_prefix(b"[") {
        Some(elements) => (0..step.parse::<usize>().ok()?).try_fold(elements, |rest, _| skip_value_and_comma(rest)),
        None => members(rest).find(|(key, _)| *key == step.as_bytes()).map(|(_, tail)| tail),
    }
}

type Member<'a> = (Cow<'a, [u8]>, &'a [u8]);

/// Each key of the leading object, with the input from its value on.
fn members(input: &[u8]) -> impl Iterator<Item = Member<'_>> {
    fn member(rest: &[u8]) -> Option<Member<'_>> {
        let (quoted, after) = split_value(rest)?;
        let key = match quoted {
            [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => plain.into(),
            _ => unquote(quoted).map_or(quoted.into(), Cow::Owned),
        };
        Some((key, after.trim_ascii_start().strip_prefix(b":")?))
    }
    let mut start = input.trim_ascii_start().strip_prefix(b"{");
    let mut previous = None;
    // A value is skipped only when the next member is asked for.
    std::iter::from_fn(move || {
        let (key, tail) = member(start.take().or_else(|| skip_value_and_comma(previous.take()?))?)?;
        previous = Some(tail);
        Some((key, tail))
    })
}

/// The keys of an object and the exact bytes of their values, as far as they can be read.
pub fn member_values(object: &[u8]) -> impl Iterator<Item = Member<'_>> {
    members(object).map_while(|(key, tail)| Some((key, split_value(tail)?.0)))
}

/// The keys of an object and the exact bytes of their values, sorted. None unless it is valid JSON.
pub(crate) fn sorted_members(object: &[u8]) -> Option<Vec<Member<'_>>> {
    if !is_valid(object) || !object.trim_ascii_start().starts_with(b"{") {
        return None;
    }
    let mut all: Vec<_> = member_values(object).collect();
    all.sort();
    Some(all)
}

/// Whether `body` is one JSON document.
pub fn is_valid(body: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(body).is_ok()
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
    let (mut depth, mut at) = (0_usize, 0);
    loop {
        match input.get(at)? {
            b'"' => at = closing_quote(input, at + 1)?,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth == 0 {
            return Some(input.split_at(at));
        }
    }
}

/// Where the string ends whose content starts `at`.
fn closing_quote(input: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', input.get(at..)?)?;
        if input[at] == b'"' {
            return Some(at);
        }
        at += 2;
    }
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

    #[test]
    fn elements_are_exact_slices_of_a_whole_array() {
        let elements = |body: &'static str| Path::ROOT.elements(body.as_bytes(), 9).map(|all| all.join(&b'|'));
        assert_eq!(elements("[ {\"a\": \"],\"},\r\n1.0 ,[ ]]\r\n").unwrap(), br#"{"a": "],"}|1.0|[ ]"#);
        assert_eq!(elements("[ ]").unwrap(), b"");
        for broken in ["{}", "[1,2", "[1 2]", "[,]", "[1][2]", "[1}"] {
            assert_eq!(elements(broken), None, "{broken}");
        }
    }

    #[test]
    fn a_repeated_or_recased_key_is_ambiguous() {
        let is_ambiguous = |body: &str| Path::new("a.sum").is_ambiguous(body.as_bytes());
        assert!(!is_ambiguous(r#"{"b":1,"b":2,"a":{"sum":1}}"#) && !is_ambiguous("{}"));
        for body in [r#"{"a":{"sum":1,"\u0073um":2}}"#, r#"{"a":{"sum":1},"a":{}}"#, r#"{"a":{"ſUM":1}}"#] {
            assert!(is_ambiguous(body), "{body}");
        }
    }

    #[test]
    fn put_replaces_or_inserts_and_keeps_the_rest() {
        let put =
            |path, body: &str| Path::new(path).put(body.as_bytes(), b"7").map(|new| String::from_utf8(new).unwrap());
        assert_eq!(put("a.b", r#" {"a": {"b": [1] , "c":1.0}} "#).unwrap(), r#" {"a": {"b": 7 , "c":1.0}} "#);
        assert_eq!(put("a.0.b", r#"{ "c":1}"#).unwrap(), r#"{"a":[{"b":7}], "c":1}"#);
        assert_eq!(put("a", "{ }").unwrap(), r#"{"a":7 }"#);
        assert_eq!(put("a.b", "a=1"), None);
    }
}
