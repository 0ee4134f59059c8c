//! Keeps the console to its owner, on this machine. It may share a port with a tunnel.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderValue, Method, StatusCode};
use landfall_gateway::log::local_request_span;
use tracing::Instrument;

use super::{Token, login};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// The starts of the headers that proxies and tunnels add, even when they rewrite the host.
const RELAYED: [&str; 10] = [
    "forwarded",
    "x-forwarded-",
    "x-original-",
    "x-real-ip",
    "via",
    "true-client-ip",
    "cdn-loop",
    "cf-",
    "ngrok-",
    "tailscale-",
];

/// Whether `request` is straight from this machine, and addressed to it by a name that no site can own.
/// A link that has leaked is then of no use through an HTTP tunnel.
pub fn is_local(request: &Request) -> bool {
    let headers = request.headers();
    let authority = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_local_name = authority.filter(|authority| !authority.as_str().contains('@')).is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    });
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
    is_local_name
        && peer.is_some_and(|peer| peer.ip().to_canonical().is_loopback())
        && !headers.keys().any(|name| RELAYED.iter().any(|start| name.as_str().starts_with(start)))
}

/// A browser says where an action comes from, and no page can change what it says.
fn is_same_origin(request: &Request) -> bool {
    let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    let (origin, site) = (header(ORIGIN.as_str()), header("sec-fetch-site"));
    origin.is_some_and(|origin| origin.strip_prefix("http://") == header(HOST.as_str()))
        && site.is_none_or(|site| site == "same-origin")
}

/// Another site may link to a page. It may not load one unseen, since on a stack a search is billed.
fn is_embedded_elsewhere(request: &Request) -> bool {
    let has = |name, values: &[&str]| {
        request.headers().get(name).is_some_and(|value| values.iter().any(|listed| value == listed))
    };
    has("sec-fetch-site", &["cross-site", "same-site"]) && !has("sec-fetch-dest", &["document"])
}

/// Lets only the owner on to a page or an action.
pub async fn admit(State(token): State<Token>, request: Request, next: Next) -> Response {
    let (headers, only_reads) = (request.headers(), [Method::GET, Method::HEAD].contains(request.method()));
    if only_reads && let Some(welcome) = login::follow_link(request.uri(), headers, &token) {
        return welcome;
    }
    if !login::bearer(headers).is_some_and(|presented| token.is(presented)) {
        if !login::has_cookie(headers, &token) {
            return login::ask_for_token();
        }
        // A browser sends the cookie also for a page on another port of this machine.
        if is_embedded_elsewhere(&request) || !only_reads && !is_same_origin(&request) {
            return (StatusCode::FORBIDDEN, "An action must come from the console's own pages.\n").into_response();
        }
    }
    // In its own task, so that a closed tab does not stop an action halfway.
    let running = next.run(request).instrument(local_request_span());
    match only_reads {
        true => running.await,
        false => tokio::spawn(running).await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response()),
    }
}

/// Refuses other machines, and tells a browser what an answer may do.
pub async fn protect(request: Request, next: Next) -> Response {
    let refusal = (StatusCode::FORBIDDEN, "The console answers only on this machine, at localhost or 127.0.0.1.\n");
    let mut response = if is_local(&request) { next.run(request).await } else { refusal.into_response() };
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
