//! Looks at JSON's text for what parsing it would change.

use std::iter::zip;

use landfall_providers::json;
use serde_json::value::RawValue;

/// Each level is read again for those inside it.
const MAX_DEPTH: usize = 32;
/// With more digits, a double may not give a number back as it was written.
const EXACT_DIGITS: usize = 15;

/// Each byte of `json`, and whether it is part of a string.
fn scan(json: &[u8]) -> impl Iterator<Item = (u8, bool)> {
    let (mut in_string, mut is_escaped) = (false, false);
    json.iter().map(move |&byte| {
        let was_in_string = in_string;
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = in_string && byte == b'\\' && !is_escaped;
        (byte, was_in_string || in_string)
    })
}

/// Whether JavaScript is sure to write each number of `json` as it stands there. Most bodies then skip `numbers.js`.
pub fn are_plain(json: &[u8]) -> bool {
    let mut number = Vec::new();
    for (byte, in_string) in scan(json).chain([(b' ', false)]) {
        if !in_string && (byte == b'-' || byte.is_ascii_digit() || !number.is_empty() && b".eE+".contains(&byte)) {
            number.push(byte);
        } else if !number.is_empty() {
            let unsigned = number.strip_prefix(b"-").unwrap_or(&number);
            let is_plain = unsigned.len() <= EXACT_DIGITS
                && unsigned.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.')
                && !(unsigned.contains(&b'.') && unsigned.ends_with(b"0"))
                && !unsigned.starts_with(b"0.000000")
                && number != b"-0";
            if !is_plain {
                return false;
            }
            number.clear();
        }
    }
    true
}

/// Whether `written` is `json` but for what JavaScript does not keep: spaces, escapes, and the order of keys of digits.
pub fn is_rewritten(written: &[u8], json: &[u8]) -> bool {
    is_same(written.trim_ascii(), json.trim_ascii(), MAX_DEPTH)
}

fn is_same(one: &[u8], other: &[u8], depth: usize) -> bool {
    fn members(object: &[u8]) -> Vec<(Vec<u8>, &[u8])> {
        let mut members: Vec<_> = json::member_values(object).map(|(key, value)| (key.to_vec(), value)).collect();
        members.sort_by_cached_key(|(key, _)| key.iter().all(u8::is_ascii_digit).then(|| key.clone()));
        members
    }
    let elements = |list| serde_json::from_slice::<Vec<&RawValue>>(list).unwrap_or_default();
    let text = |string| serde_json::from_slice::<String>(string).ok();
    match (one.first(), other.first()) {
        _ if one == other => true,
        (Some(b'"'), Some(b'"')) => text(one).is_some_and(|one| Some(one) == text(other)),
        (Some(b'{'), Some(b'{')) if depth > 0 => {
            let (one, other) = (members(one), members(other));
            one.len() == other.len() && zip(one, other).all(|(a, b)| a.0 == b.0 && is_same(a.1, b.1, depth - 1))
        }
        (Some(b'['), Some(b'[')) if depth > 0 => {
            let (one, other) = (elements(one), elements(other));
            one.len() == other.len()
                && zip(one, other).all(|(a, b)| is_same(a.get().as_bytes(), b.get().as_bytes(), depth - 1))
        }
        _ => false,
    }
}
