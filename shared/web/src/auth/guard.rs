//! What holds for every request, however its sender has logged in.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{AUTHORIZATION, ORIGIN, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use landfall_admin::{Actor, Role, Via};
use landfall_gateway::log::local_request_span;
use maud::html;
use tracing::Instrument;

use crate::html::plain_page;
use crate::problem;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// The token that a program presents.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

pub fn only_reads(request: &Request) -> bool {
    [Method::GET, Method::HEAD].contains(request.method())
}

pub fn via(request: &Request) -> Via {
    if problem::is_api(request.uri().path()) { Via::Api } else { Via::Console }
}

/// Whether another site has made a browser send `request`, with its cookie, to the console at `origin`.
pub fn is_forged(request: &Request, origin: &str) -> bool {
    let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    let site = header("sec-fetch-site");
    if only_reads(request) {
        // Another site may link to a page. It may not load one unseen, since on a stack a search is billed.
        return matches!(site, Some("cross-site" | "same-site")) && header("sec-fetch-dest") != Some("document");
    }
    // A browser says where an action comes from, and no page can change what it says.
    header(ORIGIN.as_str()) != Some(origin) || site.is_some_and(|site| site != "same-origin")
}

pub fn refuse_forgery(request: &Request) -> Response {
    refuse(via(request), StatusCode::FORBIDDEN, "An action must come from the console's own pages.")
}

/// It says nothing of the gateway, since whoever asks may be a stranger.
pub fn refuse(via: Via, status: StatusCode, why: &str) -> Response {
    let mut response = match via {
        Via::Api => problem::answer(status, why),
        _ => (status, plain_page(status.canonical_reason().unwrap_or_default(), html! { p { (why) } })).into_response(),
    };
    if status == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

/// Lets `request` through as `actor`'s, unless it would change something and they may not.
pub async fn proceed(actor: Actor, mut request: Request, next: Next) -> Response {
    let (only_reads, via) = (only_reads(&request), actor.via);
    if !only_reads && actor.role != Role::Operator {
        return refuse(via, StatusCode::FORBIDDEN, "Only an operator may change anything.");
    }
    request.extensions_mut().insert(actor);
    let running = next.run(request).instrument(local_request_span());
    if only_reads {
        return running.await;
    }
    // In its own task, so that a closed tab does not stop an action halfway.
    tokio::spawn(running)
        .await
        .unwrap_or_else(|_| refuse(via, StatusCode::INTERNAL_SERVER_ERROR, "The action broke off."))
}

/// Tells a browser what an answer may do.
pub async fn protect(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    for (name, value) in [
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("cache-control", "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
