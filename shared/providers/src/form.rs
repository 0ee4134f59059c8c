//! The fields of a query or a form, as bytes.

use std::borrow::Cow;

use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};

pub(crate) const URL_ENCODED: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A field's name and value.
pub type Pair<'a> = (Cow<'a, [u8]>, Cow<'a, [u8]>);

pub(crate) type Written<'a> = (Cow<'a, [u8]>, &'a [u8]);

pub(crate) fn has_type(content_type: &str, wanted: &str) -> bool {
    content_type.split(';').next().is_some_and(|essence| essence.trim().eq_ignore_ascii_case(wanted))
}

pub(crate) fn is_form(content_type: &str) -> bool {
    has_type(content_type, URL_ENCODED) || has_type(content_type, MULTIPART)
}

pub(crate) fn encode(value: &[u8]) -> String {
    percent_encode(value, RESERVED).to_string()
}

pub(crate) fn decode(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'+') {
        return percent_decode(text).into();
    }
    let spaced: Vec<_> = text.iter().map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect();
    percent_decode(&spaced).collect()
}

fn raw_pairs(text: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let pairs = text.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty());
    pairs.map(|pair| cut(pair, b"=").unwrap_or((pair, b"")))
}

/// The decoded names and values of a query or a URL-encoded form.
pub(crate) fn pairs(text: &[u8]) -> impl Iterator<Item = Pair<'_>> {
    raw_pairs(text).map(|(name, value)| (decode(name), decode(value)))
}

/// Each value of `name` in a query or a URL-encoded form.
pub(crate) fn values<'a>(text: &'a [u8], name: &str) -> impl Iterator<Item = Cow<'a, [u8]>> {
    raw_pairs(text).filter(move |(key, _)| decode(key) == name.as_bytes()).map(|(_, value)| decode(value))
}

/// A query or a URL-encoded form with `name` set to `value`.
pub(crate) fn put(text: &[u8], name: &str, value: &[u8]) -> Vec<u8> {
    let others = raw_pairs(text).filter(|(key, _)| decode(key) != name.as_bytes());
    let new = format!("{}={}", encode(name.as_bytes()), encode(value)).into_bytes();
    others.map(|(key, value)| [key, value].join(&b'=')).chain([new]).collect::<Vec<_>>().join(&b'&')
}

/// The first two values of `name` in a body of either kind of form.
pub(crate) fn fields<'a>(content_type: &str, body: &'a [u8], name: &str) -> Vec<Cow<'a, [u8]>> {
    if has_type(content_type, URL_ENCODED) {
        return values(body, name).take(2).collect();
    }
    let parts = parts(content_type, body).into_iter().flatten();
    parts.filter(|(own, _)| *own == name.as_bytes()).map(|(_, content)| content).take(2).collect()
}

/// Every name and value of a body of either kind of form. None if it is neither.
pub(crate) fn all<'a>(content_type: &str, body: &'a [u8]) -> Option<Vec<Pair<'a>>> {
    let all: Vec<_> =
        if has_type(content_type, URL_ENCODED) { pairs(body).collect() } else { parts(content_type, body)?.collect() };
    (!all.is_empty()).then_some(all)
}

/// Each name, with the bytes of its value as they stand in `body`. None unless all of that is a form.
pub(crate) fn written<'a>(content_type: &str, body: &'a [u8]) -> Option<Vec<Written<'a>>> {
    if has_type(content_type, URL_ENCODED) {
        // It is the type that HTTP clients give to a body of any kind, unless they are told another.
        let is_name = |name: &[u8]| !name.iter().any(|byte| b"<>{}\"".contains(byte) || byte.is_ascii_whitespace());
        let pairs = body.split(|byte| *byte == b'&').filter_map(|pair| cut(pair, b"="));
        let fields: Vec<_> = pairs.map(|(name, value)| (decode(name), value)).collect();
        return (!fields.is_empty() && raw_pairs(body).all(|(name, _)| is_name(name))).then_some(fields);
    }
    let closing = format!("\r\n--{}--", parameter(content_type, "boundary")?);
    body.trim_ascii_end().ends_with(closing.as_bytes()).then_some(())?;
    sections(content_type, body)?.filter(|part| !part.is_empty()).map(named_part).collect()
}

fn parts<'a>(content_type: &str, body: &'a [u8]) -> Option<impl Iterator<Item = Pair<'a>> + use<'a>> {
    Some(sections(content_type, body)?.filter_map(named_part).map(|(name, content)| (name, content.into())))
}

fn sections<'a>(content_type: &str, body: &'a [u8]) -> Option<impl Iterator<Item = &'a [u8]> + use<'a>> {
    let boundary = parameter(content_type, "boundary").filter(|_| has_type(content_type, MULTIPART))?;
    let delimiter = format!("\r\n--{boundary}");
    let (ends, length, mut start) = (memmem::find_iter(body, &delimiter).into_owned(), delimiter.len(), 0);
    Some(ends.map(move |end| &body[std::mem::replace(&mut start, end + length)..end]))
}

fn named_part(part: &[u8]) -> Option<Written<'_>> {
    let (head, content) = cut(part, b"\r\n\r\n")?;
    let headers = String::from_utf8_lossy(head);
    let mut lines = headers.lines().filter_map(|line| line.split_once(':'));
    let (_, disposition) = lines.find(|(header, _)| header.eq_ignore_ascii_case("content-disposition"))?;
    Some((parameter(disposition, "name")?.as_bytes().to_vec().into(), content))
}

fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut parameters = header.split(';').filter_map(|parameter| parameter.split_once('='));
    parameters.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim().trim_matches('"'))
}

fn cut<'a>(text: &'a [u8], at: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    memmem::find(text, at).map(|index| (&text[..index], &text[index + at.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_kinds_of_form_and_nothing_else() {
        let expected = [b"a b+\xff".as_slice()];
        assert_eq!(fields("Application/X-WWW-Form-Urlencoded; charset=UTF-8", b"x&t%6f=a+b%2B%FF&", "to"), expected);
        let multipart = b"--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"to\"\r\n\r\nx--b\r\n\
                          --b\r\ncontent-disposition: form-data; name=to\r\n\r\na b+\xff\r\n--b--\r\n";
        assert_eq!(fields("multipart/form-data; boundary=\"b\"", multipart, "to"), expected);
        assert!(fields("application/json", br#"{"url":"?a&to=1&"}"#, "to").is_empty());
    }
}
