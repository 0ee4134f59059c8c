//! Keeps the console to its owner, on this machine. It may share a port with a tunnel.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::StatusCode;
use http::header::HOST;
use http::uri::Authority;
use landfall_admin::{Actor, Via};

use super::{Token, guard, login};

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

pub async fn refuse_others(request: Request, next: Next) -> Response {
    let why = "The console answers only on this machine, at localhost or 127.0.0.1.";
    if is_local(&request) {
        next.run(request).await
    } else {
        guard::refuse(guard::via(&request), StatusCode::FORBIDDEN, why)
    }
}

/// Lets only the owner on to a page or an action.
pub async fn admit(State(token): State<Token>, request: Request, next: Next) -> Response {
    let (headers, via) = (request.headers(), guard::via(&request));
    if guard::only_reads(&request)
        && let Some(welcome) = login::follow_link(request.uri(), headers, &token)
    {
        return welcome;
    }
    if !guard::bearer(headers).is_some_and(|presented| token.is(presented)) {
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        match login::has_cookie(headers, &token) {
            false if via == Via::Api => {
                return guard::refuse(
                    via,
                    StatusCode::UNAUTHORIZED,
                    "Send the console's token as Authorization: Bearer.",
                );
            }
            false => return login::ask_for_token(),
            // A browser sends the cookie also for a page on another port of this machine.
            true if guard::is_forged(&request, &format!("http://{host}")) => return guard::refuse_forgery(&request),
            true => {}
        }
    }
    guard::proceed(Actor::owner(via), request, next).await
}
