//! Who may use the console: a browser that has followed the printed link, or a program with the token.

use std::net::SocketAddr;

use axum::response::{IntoResponse, Redirect, Response};
use http::header::{AUTHORIZATION, COOKIE, HOST, SET_COOKIE, WWW_AUTHENTICATE};
use http::uri::Authority;
use http::{HeaderMap, StatusCode, Uri};
use maud::{DOCTYPE, html};
use url::form_urlencoded;

use super::Token;
use crate::html::head;

const PARAMETER: &str = "token";

/// The link that logs a browser in.
pub fn link(address: SocketAddr, token: &Token) -> String {
    format!(
        "http://{address}/?{PARAMETER}={}",
        form_urlencoded::byte_serialize(token.expose().as_bytes()).collect::<String>()
    )
}

/// The token that a program presents.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// A browser shares a host's cookies among its ports. So each console has its own, and none holds the token itself.
fn cookie(headers: &HeaderMap, token: &Token) -> (String, Token) {
    let port = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok()?.port_u16());
    let name = format!("landfall-console-{}", port.unwrap_or(80));
    let value = token.derive(&name);
    (name, value)
}

pub fn has_cookie(headers: &HeaderMap, token: &Token) -> bool {
    let (name, value) = cookie(headers, token);
    // Another program on this host may have set a cookie that is not ASCII.
    headers.get_all(COOKIE).iter().any(|line| {
        let line = String::from_utf8_lossy(line.as_bytes());
        let mut pairs = line.split(';').filter_map(|pair| pair.trim().split_once('='));
        pairs.any(|pair| pair.0 == name && value.is(pair.1))
    })
}

/// If `uri` has the token, gives the cookie and moves on to the same page without it, so no page has it in its URL.
pub fn follow_link(uri: &Uri, headers: &HeaderMap, token: &Token) -> Option<Response> {
    let pairs = form_urlencoded::parse(uri.query()?.as_bytes());
    let (presented, rest): (Vec<_>, Vec<_>) = pairs.partition(|(name, _)| name == PARAMETER);
    presented.iter().find(|(_, value)| token.is(value.trim()))?;
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(rest).finish();
    // With two slashes in front, a path would name another host.
    let page = format!("/{}?{query}", uri.path().trim_start_matches(['/', '\\']));
    let (name, value) = cookie(headers, token);
    let cookie = format!("{name}={}; Path=/; HttpOnly; SameSite=Lax", value.expose());
    Some(([(SET_COOKIE, cookie)], Redirect::to(page.trim_end_matches('?'))).into_response())
}

/// It says nothing of the gateway, since whoever asks may be a stranger.
pub fn ask_for_token() -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head { (head("Log in")) }
            body { main { div.card.empty {
                h2 { "This console asks for its token" }
                p { "Open the link that Landfall printed when it started, or paste the token from that link." }
                form {
                    input name=(PARAMETER) type="password" aria-label="Token" autocomplete="off" required;
                    " " button.primary { "Log in" }
                }
                p.muted { "A program sends it as " code { "Authorization: Bearer" } "." }
            } } }
        }
    };
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], page).into_response()
}
