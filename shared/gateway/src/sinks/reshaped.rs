//! What a transform has returned, checked. It cannot forge a header of Landfall's, inject one, or leave the URL.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::HeaderName;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, USER_AGENT};
use landfall_config::sink::SinkConfig;
use landfall_core::event::Event;
use landfall_providers::{OUR_HEADERS, OUR_PREFIXES};
use url::Url;

use crate::scripts::Returned;

/// As much as a provider can send.
const MAX_BODY: usize = 6 * 1024 * 1024;
const MAX_HEADERS: usize = 16 * 1024;
const MAX_URL: usize = 8 * 1024;
const TRANSPORT: [&str; 9] = [
    "host",
    "transfer-encoding",
    "connection",
    "keep-alive",
    "expect",
    "te",
    "trailer",
    "upgrade",
    "proxy-authorization",
];

/// What is sent in place of what was received.
pub(crate) struct Reshaped {
    /// The event, with the transform's headers.
    pub event: Event,
    /// The body, unless that is the stored one.
    pub body: Option<Bytes>,
    /// For an HTTP destination, its URL with the transform's path and query.
    pub url: Option<Url>,
    pub user_agent: Option<String>,
}

impl Reshaped {
    /// An error says what the transform did wrong.
    pub fn check(returned: Returned, event: &Event, sink: &SinkConfig) -> Result<Self, String> {
        let Returned { body, mut headers, path, query } = returned;
        if body.as_ref().is_some_and(|body| body.len() > MAX_BODY) {
            return Err("returned a body of more than 6 MiB".into());
        }
        let is_passed_on = |name: &str, headers: &BTreeMap<_, _>| headers.get(name) == event.headers.get(name);
        let is_own_agent = !is_passed_on(USER_AGENT.as_str(), &headers);
        if body.is_some() && is_passed_on(CONTENT_ENCODING.as_str(), &headers) {
            headers.remove(CONTENT_ENCODING.as_str());
        }
        // It is counted when the body is sent.
        headers.remove(CONTENT_LENGTH.as_str());
        check_headers(&headers, event)?;

        let user_agent = headers.get(USER_AGENT.as_str()).filter(|_| is_own_agent).cloned();
        let mut event = Event { headers, ..event.clone() };
        let url = sink.http().map(|http| extend(&http.url, &path, &query)).transpose()?;
        if url.is_none() {
            if !["", "/"].contains(&&*path) {
                return Err(format!("returned a path, and a destination of type {} has no URL", sink.kind()));
            }
            event.query = Some(query).filter(|query| !query.is_empty());
        }
        Ok(Self { event, body, url, user_agent })
    }
}

/// No error quotes a value, which may be a token.
fn check_headers(headers: &BTreeMap<String, String>, event: &Event) -> Result<(), String> {
    if headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() > MAX_HEADERS {
        return Err("returned more than 16 KiB of headers".into());
    }
    for (name, value) in headers.iter().filter(|(name, value)| event.headers.get(*name) != Some(value)) {
        if !HeaderName::try_from(name).is_ok_and(|parsed| parsed == **name) {
            return Err(format!("returned {name:?}, which is no header's name"));
        }
        let is_ours = OUR_HEADERS.iter().chain(&TRANSPORT).any(|ours| ours == name)
            || OUR_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        if is_ours && name != USER_AGENT.as_str() {
            return Err(format!("set the header {name}, which only Landfall sets"));
        }
        if !value.bytes().all(|byte| byte == b'\t' || (b' '..=b'~').contains(&byte)) {
            return Err(format!("gave the header {name} a line break, or something else that is not printable ASCII"));
        }
    }
    Ok(())
}

/// `base` with `path` below its own, and `query` after its own.
fn extend(base: &Url, path: &str, query: &str) -> Result<Url, String> {
    let (mut url, query) = (base.clone(), query.strip_prefix('?').unwrap_or(query));
    if path.chars().chain(query.chars()).any(char::is_control) {
        return Err("returned a path or a query with a control character".into());
    }
    if !["", "/"].contains(&path) {
        let folder = format!("{}/", base.path().trim_end_matches('/'));
        url.set_path(&format!("{folder}{}", path.strip_prefix('/').unwrap_or(path)));
        let names_a_host = path.starts_with("//") || Url::parse(path).is_ok_and(|url| url.has_host());
        // Some servers decode a path before they resolve its dots.
        let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        if names_a_host || !url.path().starts_with(&folder) || decoded.split(['/', '\\']).any(|segment| segment == "..")
        {
            return Err("returned a path that leads out of the destination's URL".into());
        }
    }
    if !query.is_empty() {
        url.set_query(Some(&base.query().into_iter().chain([query]).collect::<Vec<_>>().join("&")));
    }
    if url.as_str().len() > base.as_str().len() + MAX_URL {
        return Err("returned more than 8 KiB of path and query".into());
    }
    Ok(url)
}
