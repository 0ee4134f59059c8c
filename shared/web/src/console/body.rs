//! Showing a body. JSON is only re-spaced, never parsed into values, so each number and key stays as it was sent.

use std::collections::BTreeMap;

use landfall_core::event::Event;
use landfall_core::printable::safe;
use landfall_providers::json;
use maud::{Markup, html};

use crate::html::{counted, text};

/// A browser is slow to lay out more, and the download has it all.
const MOST_SHOWN: usize = 256 * 1024;
/// Without a limit, deep nesting would make a page of spaces.
const DEEPEST_INDENT: usize = 12;

/// The tokens of valid JSON, without the space between them.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}']);
        let mut is_escaped = false;
        let mut closes = |c| {
            !std::mem::replace(&mut is_escaped, false) && {
                is_escaped = c == '\\';
                c == '"'
            }
        };
        let length = match rest.chars().next()? {
            '{' | '}' | '[' | ']' | ',' | ':' => 1,
            '"' => rest[1..].find(&mut closes)? + 2,
            _ => rest.find([' ', '\t', '\r', '\n', ',', ']', '}']).unwrap_or(rest.len()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

/// Each token with the space that goes before it, and its kind if it is a key or a value.
fn spaced(text: &str) -> Vec<(String, &str, Option<&'static str>)> {
    let tokens: Vec<_> = tokens(text).collect();
    let (mut depth, mut previous, mut spaced) = (0_usize, "", Vec::new());
    for (index, &token) in tokens.iter().enumerate() {
        let (follows_opening, closes) = (matches!(previous, "{" | "["), matches!(token, "}" | "]"));
        depth = (depth + usize::from(follows_opening)).saturating_sub(closes.into());
        let space = match previous {
            ":" => " ".into(),
            _ if previous == "," || follows_opening != closes => {
                format!("\n{}", "  ".repeat(depth.min(DEEPEST_INDENT)))
            }
            _ => String::new(),
        };
        let kind = match token.as_bytes()[0] {
            b'"' if tokens.get(index + 1) == Some(&":") => Some("key"),
            b'"' => Some("string"),
            b'{' | b'}' | b'[' | b']' | b',' | b':' => None,
            _ => Some("literal"),
        };
        spaced.push((space, token, kind));
        previous = token;
    }
    spaced
}

fn pretty(headers: &BTreeMap<String, String>, body: &[u8]) -> Option<Markup> {
    let text = str::from_utf8(body).ok().filter(|text| text.len() <= MOST_SHOWN)?;
    if json::is_valid(body) {
        return Some(html! { @for (space, token, kind) in spaced(text) {
            (space)
            @if let Some(kind) = kind { span class=(kind) { (safe(token)) } } @else { (token) }
        } });
    }
    headers.get("content-type").filter(|kind| kind.starts_with("application/x-www-form-urlencoded"))?;
    Some(html! { @for (name, value) in url::form_urlencoded::parse(body) {
        span.key { (safe(&name)) } " = " span.string { (safe(&value)) } "\n"
    } })
}

pub fn viewer(event: &Event, body: &[u8], download: &str) -> Markup {
    let (pretty, shown) = (pretty(&event.headers, body), &body[..body.len().min(MOST_SHOWN)]);
    let raw = shown.utf8_chunks().map(|chunk| safe(chunk.valid()) + &chunk.invalid().escape_ascii().to_string());
    html! {
        h2 { "Body" }
        div.card.viewer {
            div.top {
                @if pretty.is_some() {
                    div.switch role="radiogroup" aria-label="View" {
                        label { input type="radio" name="view" value="pretty" checked; "Pretty" }
                        label { input type="radio" name="view" value="raw"; "Raw" }
                    }
                }
                span.muted.push { (counted(body.len(), "byte", "bytes")) }
                a href=(download) { "Download" }
            }
            @if let Some(pretty) = pretty { pre.pretty tabindex="0" { code { (pretty) } } }
            pre.raw tabindex="0" { code { (raw.collect::<String>()) } }
            @if shown.len() < body.len() { p.aside { "These are its first 256 KiB. The download has it all." } }
        }
    }
}

/// A body under a line that says what it is, and the headers that go with it.
pub fn message(about: Markup, headers: &BTreeMap<String, String>, body: &[u8]) -> Markup {
    let shown = &body[..body.len().min(MOST_SHOWN)];
    html! { div.card.viewer.message {
        p.aside { (about) }
        pre tabindex="0" { code { (pretty(headers, body).unwrap_or_else(|| html! { (safe(&String::from_utf8_lossy(shown))) })) } }
        @if shown.len() < body.len() { p.aside { "These are its first 256 KiB." } }
        (pairs(headers))
    } }
}

pub fn pairs(headers: &BTreeMap<String, String>) -> Markup {
    html! { table.pairs { @for (name, value) in headers { tr { th { (name) } td { code { (text(value)) } } } } } }
}

/// What a transform has logged.
pub fn log(lines: &[String]) -> Markup {
    html! { @if !lines.is_empty() {
        figure.log { figcaption { "The transform's log" } pre { (safe(&lines.join("\n"))) } }
    } }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn respaced(text: &str) -> String {
        spaced(text).into_iter().map(|(space, token, _)| space + token).collect()
    }

    #[test]
    fn only_the_space_between_tokens_changes() {
        let sent = "\u{feff} {\"a\":1.10,\"a\" :[ 1e400,-0,{},[ ]],\"b\\\\\":\"x\\\", {y} é\"}\r\n";
        let shown = "{\n  \"a\": 1.10,\n  \"a\": [\n    1e400,\n    -0,\n    {},\n    []\n  ],\n  \"b\\\\\": \"x\\\", {y} é\"\n}";
        assert_eq!(respaced(sent), shown);
        assert_eq!(respaced("12345678901234567890123"), "12345678901234567890123");
    }

    #[test]
    fn deep_nesting_grows_only_in_proportion() {
        let deep = "[".repeat(10_000) + &"]".repeat(10_000);
        assert!(respaced(&deep).len() < deep.len() * (2 * DEEPEST_INDENT + 2));
    }
}
