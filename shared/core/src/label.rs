//! Bounded text for a sender's values, which may be of any length and hold any bytes.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use sha2::{Digest, Sha256};

const MAX_LABEL: usize = 4096;
/// Servers commonly refuse more than 8 KB of headers in all.
const MAX_HEADER: usize = 1024;
/// What API Gateway takes for a request's line and headers together.
const MAX_REQUEST_HEAD: usize = 10 * 1024;
const KEPT_PREFIX: usize = 100;
const MARK: &str = "…sha256:";
const NOT_QUERY_TEXT: &AsciiSet = &CONTROLS.add(b' ');
const NOT_HEADER_TEXT: &AsciiSet = &NOT_QUERY_TEXT.add(b'%');

/// `value` itself, or its start and its hash if it is too long or not UTF-8.
/// Different values never share a label.
pub fn label(value: &[u8]) -> String {
    match str::from_utf8(value) {
        Ok(text) if text.len() <= MAX_LABEL && !text.contains(MARK) => text.into(),
        _ => abridge(value),
    }
}

fn abridge(value: &[u8]) -> String {
    let start = String::from_utf8_lossy(&value[..value.len().min(2 * KEPT_PREFIX)]);
    format!("{}{MARK}{}", shorten(&start, KEPT_PREFIX), hex::encode(Sha256::digest(value)))
}

/// `value` as a header: itself where it can be, else percent-encoded, and abridged if it is long.
pub fn header_text(value: &[u8]) -> String {
    header_text_within(value, MAX_HEADER)
}

/// A request's headers as [header text](header_text). Long ones are whole for as long as they fit together.
pub fn kept_headers(headers: impl Iterator<Item = (String, Vec<u8>)>) -> BTreeMap<String, String> {
    let (mut kept, mut room) = (BTreeMap::new(), MAX_REQUEST_HEAD);
    for (name, value) in headers {
        kept.entry(name).or_insert_with(|| {
            let text = header_text_within(&value, room.max(MAX_HEADER));
            room = room.saturating_sub(text.len());
            text
        });
    }
    kept
}

/// `query` as a header that reads as the same query, unless it is so long that it is abridged.
pub fn query_text(query: &str) -> String {
    let text = percent_encode(query.as_bytes(), NOT_QUERY_TEXT).to_string();
    header_text_within(text.as_bytes(), MAX_REQUEST_HEAD)
}

fn header_text_within(value: &[u8], most: usize) -> String {
    let is_text = value.trim_ascii() == value && value.iter().all(|byte| (b' '..=b'~').contains(byte));
    let text = match str::from_utf8(value) {
        Ok(text) if is_text => text.into(),
        _ => percent_encode(value, NOT_HEADER_TEXT).to_string(),
    };
    if text.len() <= most { text } else { percent_encode(abridge(value).as_bytes(), NOT_HEADER_TEXT).to_string() }
}

/// The whole characters in the first `most` bytes of `text`.
pub fn shorten(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}

/// 128 bits of the hash of `parts`, in hex, for a key.
pub fn digest(parts: &[&[u8]]) -> String {
    landfall_providers::digest(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_bounded_and_never_collide() {
        let long = vec![b'a'; 100_000];
        let values = [long.clone(), [&long[..], b"b"].concat(), label(&long).into_bytes(), vec![0xff], vec![0xfe]];
        let labels: std::collections::BTreeSet<_> = values.iter().map(|value| label(value)).collect();
        assert_eq!(labels.len(), values.len());
        assert!(labels.iter().all(|label| label.len() < 200));
    }

    #[test]
    fn long_headers_are_whole_until_they_no_longer_fit_together() {
        let headers = kept_headers(["a", "b", "c"].into_iter().map(|name| (name.into(), vec![b'x'; 4000])));
        assert_eq!(headers.values().map(|value| value.len() == 4000).collect::<Vec<_>>(), [true, true, false]);
        assert!(query_text(&"a=1&".repeat(9000)).len() <= MAX_HEADER);
    }

    #[test]
    fn header_text_encodes_only_what_it_must() {
        assert_eq!(header_text(b"text/plain; q=100%"), "text/plain; q=100%");
        assert_eq!(header_text("é 1%\r\nx: y".as_bytes()), "%C3%A9%201%25%0D%0Ax:%20y");
        assert_eq!(header_text(b" a"), "%20a");
        assert!(header_text("é".repeat(2000).as_bytes()).len() <= MAX_HEADER);
    }
}
