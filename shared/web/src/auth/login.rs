//! How the owner's browser logs in: by the printed link, which gives it a cookie.

use std::net::SocketAddr;

use axum::response::{IntoResponse, Redirect, Response};
use http::header::{HOST, SET_COOKIE, WWW_AUTHENTICATE};
use http::uri::Authority;
use http::{HeaderMap, StatusCode, Uri};
use maud::html;
use url::form_urlencoded;

use super::Token;
use crate::cookies;
use crate::html::plain_page;

const PARAMETER: &str = "token";

/// The link that logs a browser in.
pub fn link(address: SocketAddr, token: &Token) -> String {
    format!(
        "http://{address}/?{PARAMETER}={}",
        form_urlencoded::byte_serialize(token.expose().as_bytes()).collect::<String>()
    )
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
    cookies::values(headers, &name).iter().any(|presented| value.is(presented))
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
    let cookie = cookies::set(&name, value.expose(), None);
    Some(([(SET_COOKIE, cookie)], Redirect::to(page.trim_end_matches('?'))).into_response())
}

/// It says nothing of the gateway, since whoever asks may be a stranger.
pub fn ask_for_token() -> Response {
    let form = html! {
        p { "Open the link that Landfall printed when it started, or paste the token from that link." }
        form {
            input name=(PARAMETER) type="password" aria-label="Token" autocomplete="off" required;
            " " button.primary { "Log in" }
        }
        p.muted { "A program sends it as " code { "Authorization: Bearer" } "." }
    };
    let page = plain_page("This console asks for its token", form);
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], page).into_response()
}
