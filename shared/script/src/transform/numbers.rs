//! Looks at JSON's text for what parsing it would change.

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

/// Whether `compact` is `json` without the space between its tokens.
pub fn is_compact_form(compact: &[u8], json: &[u8]) -> bool {
    let kept = scan(json).filter(|(byte, in_string)| *in_string || !byte.is_ascii_whitespace());
    kept.map(|(byte, _)| byte).eq(compact.iter().copied())
}
