//! An event, to take away: its bytes, a curl command, or an event for `sam local invoke`.

use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use landfall_admin::events::required_body;
use landfall_admin::signatures::{forwarded, recapture};
use landfall_admin::{Error, Result};
use landfall_core::printable::quoted;
use landfall_core::record::Record;
use landfall_gateway::ports::Post;

use crate::site::Console;

/// The command takes its URL from a variable, since a destination's own may hold a token.
const DEFAULT_URL: &str = "http://localhost:3000/hooks";
/// Well under the limit on one argument.
const LONGEST_ARGUMENT: usize = 64 * 1024;

/// In base64 this is just under what Lambda lets a function answer.
const LARGEST_FROM_A_FUNCTION: usize = 4_700_000;

/// Bytes that a browser saves and never renders. The name has none of the sender's text.
pub struct Download {
    name: String,
    bytes: Bytes,
}

impl Download {
    pub const MEDIA_TYPE: &str = "application/octet-stream";

    fn new(record: &Record, extension: &str, bytes: Bytes) -> Self {
        Self { name: format!("{}-{}.{extension}", record.event.source, &record.key.hash()[..8]), bytes }
    }
}

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        let disposition = format!("attachment; filename=\"{}\"", self.name);
        ([(CONTENT_TYPE, Self::MEDIA_TYPE.into()), (CONTENT_DISPOSITION, disposition)], self.bytes).into_response()
    }
}

pub async fn body(console: &Console, record: &Record) -> Result<Download> {
    let (session, body) = (&console.session, required_body(&console.session, record).await?);
    if body.len() > LARGEST_FROM_A_FUNCTION && session.is_stack() && session.home.stack().is_none() {
        let show = session.command(&format!("events show {} {} --raw", record.event.source, quoted(&record.event.id)));
        return Err(Error::Refused(format!("The body is more than a function may answer with. Run: {show}")));
    }
    Ok(Download::new(record, "body", body))
}

pub async fn curl(console: &Console, record: &Record) -> Result<String> {
    let (body, url) =
        (required_body(&console.session, record).await?, DEFAULT_URL.parse().map_err(anyhow::Error::new)?);
    Ok(command(&forwarded(console.signer()?, record, &body, &url).await?)?)
}

pub async fn lambda_event(console: &Console, record: &Record) -> Result<Download> {
    let body = required_body(&console.session, record).await?;
    Ok(Download::new(record, "json", recapture(console.signer()?, record, body).await?.into()))
}

/// A command of printable ASCII, since a terminal acts on what else is pasted into it, quoted or not.
fn command(post: &Post) -> anyhow::Result<String> {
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
