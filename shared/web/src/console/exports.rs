//! An event, to take away: its bytes, a curl command, or an event for `sam local invoke`.

use anyhow::Result;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderName};
use landfall_admin::signatures::{forwarded, recapture};
use landfall_core::printable::quoted;
use landfall_core::record::Record;
use landfall_gateway::ports::Post;

use super::address::Address;
use super::app::{App, Console};
use super::layout::Tab;

/// The command takes its URL from a variable, since a destination's own may hold a token.
const DEFAULT_URL: &str = "http://localhost:3000/hooks";
/// Well under the limit on one argument.
const LONGEST_ARGUMENT: usize = 64 * 1024;

fn respond(console: &Console, headers: &HeaderMap, result: Result<impl IntoResponse>) -> Response {
    result.map_or_else(|error| console.page(headers, Tab::Events, "Event", Err(error)), IntoResponse::into_response)
}

/// A browser saves it and never renders it. The name has none of the sender's text.
fn attachment(record: &Record, extension: &str) -> [(HeaderName, String); 2] {
    let name = format!("{}-{}.{extension}", record.event.source, &record.key.hash()[..8]);
    [
        (CONTENT_TYPE, "application/octet-stream".into()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ]
}

pub async fn body(State(console): App, headers: HeaderMap, address: Address) -> Response {
    let result = async {
        let record = console.record(&address).await?;
        Ok((attachment(&record, "body"), console.session.ops.body(&record.body).await?))
    };
    respond(&console, &headers, result.await)
}

pub async fn curl(State(console): App, headers: HeaderMap, address: Address) -> Response {
    let result = async {
        let record = console.record(&address).await?;
        let body = console.session.ops.body(&record.body).await?;
        command(&forwarded(&console.signer, &record, &body, &DEFAULT_URL.parse()?).await?)
    };
    respond(&console, &headers, result.await)
}

/// A command of printable ASCII, since a terminal acts on what else is pasted into it, quoted or not.
fn command(post: &Post) -> Result<String> {
    let mut words = vec![format!("curl --include \"${{URL:-{}}}\"", post.url)];
    for (name, value) in post.headers.iter().filter(|(name, _)| **name != CONTENT_LENGTH) {
        words.push(format!("--header {}", quoted(&format!("{name}: {}", value.to_str()?))));
    }
    let is_plain =
        |text: &&str| text.len() <= LONGEST_ARGUMENT && text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n'));
    let (feed, data) = match str::from_utf8(&post.body).ok().filter(is_plain) {
        Some(text) => (String::new(), format!("--data-raw {}", quoted(text))),
        None => (format!("printf %s {} | base64 -d | ", BASE64_STANDARD.encode(&post.body)), "--data-binary @-".into()),
    };
    words.push(data);
    Ok(feed + &words.join(" \\\n  "))
}

pub async fn lambda_event(State(console): App, headers: HeaderMap, address: Address) -> Response {
    let result = async {
        let record = console.record(&address).await?;
        let body = console.session.ops.body(&record.body).await?;
        Ok((attachment(&record, "json"), recapture(&console.signer, &record, body).await?))
    };
    respond(&console, &headers, result.await)
}
