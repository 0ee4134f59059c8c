//! The team console's logins. A session is a sealed cookie, so any instance of the function can answer.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::extract::{Query, Request, State};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use http::header::SET_COOKIE;
use http::{HeaderMap, StatusCode};
use landfall_admin::{Session, Via};
use landfall_config::{SecretName, TeamConsole};
use landfall_core::label::{digest, shorten};
use maud::html;
use serde::Deserialize;

use super::guard;
use super::identity::Identity;
use super::oidc::{Attempt, Issuer, Unreachable};
use super::seal::Seal;
use crate::cookies;
use crate::html::{is_refresh, plain_page, text};

const SESSION: &str = "session";
const LOGIN: &str = "login";
/// How long somebody has at the issuer.
const LOGIN_TIME: Duration = Duration::from_secs(15 * 60);
/// A longer address of a page to go back to would not fit a cookie.
const LONGEST_PAGE: usize = 1500;

pub struct Team {
    session: Arc<Session>,
    config: TeamConsole,
    origin: String,
    issuer: Issuer,
}

impl Team {
    pub fn new(session: Arc<Session>, origin: &str) -> Result<Self> {
        let config = session.config.stack.console.clone().context("the configuration has no console in [stack]")?;
        let origin = origin.trim_end_matches('/').to_owned();
        Ok(Self { issuer: Issuer::new(config.clone(), format!("{origin}/auth/callback"))?, session, config, origin })
    }

    /// Over HTTPS, the prefix keeps a neighbour under the same domain from setting it.
    fn cookie(&self, name: &str) -> String {
        format!("{}landfall-{name}", if self.origin.starts_with("https:") { "__Host-" } else { "" })
    }

    /// Each login has its own, so that two tabs can log in at once.
    fn login_cookie(&self, state: &str) -> String {
        self.cookie(&format!("{LOGIN}-{}", &digest(&[state.as_bytes()])[..8]))
    }

    async fn seal(&self, kind: &str) -> Result<Seal> {
        let key =
            self.session.console_secret(&SecretName::ConsoleKey).await?.context("the console's key is not set")?;
        Ok(Seal { key, purpose: [kind, &self.origin, &self.config.issuer, &self.config.client_id].join(" ") })
    }

    async fn logged_in(&self, headers: &HeaderMap) -> Result<Option<Identity>> {
        let seal = self.seal(SESSION).await?;
        Ok(cookies::values(headers, &self.cookie(SESSION)).iter().find_map(|it| seal.open(it, self.session.now())))
    }

    /// Sends a browser to the issuer, and afterwards to `page`.
    async fn send_to_issuer(&self, page: &str) -> Result<Response> {
        let (url, attempt) = self.issuer.begin().await?;
        let (name, page) = (self.login_cookie(&attempt.state), if page.len() <= LONGEST_PAGE { page } else { "/" });
        let sealed = self.seal(LOGIN).await?.close(&(attempt, page), self.session.now() + LOGIN_TIME)?;
        Ok(([(SET_COOKIE, cookies::set(&name, &sealed, Some(LOGIN_TIME)))], Redirect::to(url.as_str())).into_response())
    }

    async fn take_back(&self, headers: &HeaderMap, answer: Callback) -> Result<Response> {
        // Some issuers send this without the state.
        ensure!(answer.error != "access_denied", "it was declined at the issuer");
        let (name, seal, now) = (self.login_cookie(&answer.state), self.seal(LOGIN).await?, self.session.now());
        let own = cookies::values(headers, &name).iter().find_map(|it| seal.open::<(Attempt, String)>(it, now));
        let (attempt, page) = own
            .filter(|(attempt, _)| attempt.state == answer.state)
            .context("it is too old, or began in another browser")?;
        let Some(code) = answer.code else { bail!("the issuer says {}", shorten(&answer.error, 100)) };
        let secret = self.session.console_secret(&SecretName::ConsoleClient).await?;
        let identity = Identity::of(&self.issuer.redeem(attempt, code, secret).await?, &self.config);
        let role = identity.actor(&self.config, Via::Console).map(|actor| format!("{:?}", actor.role).to_lowercase());
        tracing::info!(login = identity.name(), role, "logged in");
        let session = self.seal(SESSION).await?.close(&identity, now + self.config.session)?;
        let cookies = [cookies::clear(&name), cookies::set(&self.cookie(SESSION), &session, Some(self.config.session))];
        // With the origin in front, no path can name another host.
        let page = Redirect::to(&format!("{}{page}", self.origin));
        Ok((AppendHeaders(cookies.map(|cookie| (SET_COOKIE, cookie))), page).into_response())
    }
}

/// Lets only viewers and operators on to a page or an action.
pub async fn admit(State(team): State<Arc<Team>>, request: Request, next: Next) -> Response {
    let (via, only_reads, headers) = (guard::via(&request), guard::only_reads(&request), request.headers().clone());
    let identity = match guard::bearer(&headers) {
        Some(token) => match team.issuer.verify(token).await {
            Ok(claims) => Identity::of(&claims, &team.config),
            Err(error) if error.is::<Unreachable>() => return unavailable(via, &error),
            Err(error) => {
                return guard::refuse(via, StatusCode::UNAUTHORIZED, &format!("The token is refused: {error:#}"));
            }
        },
        None => match team.logged_in(&headers).await {
            Ok(Some(_)) if guard::is_forged(&request, &team.origin) => return guard::refuse_forgery(&request),
            Ok(Some(identity)) => identity,
            Ok(None) if via == Via::Console && only_reads && !is_refresh(&headers) => {
                let page = request.uri().path_and_query().map_or("/", |page| page.as_str()).to_owned();
                return team.send_to_issuer(&page).await.unwrap_or_else(|error| unavailable(via, &error));
            }
            Ok(None) if via == Via::Console => {
                return guard::refuse(
                    via,
                    StatusCode::UNAUTHORIZED,
                    "Your login has ended, and nothing was done. Go back, and reload the page.",
                );
            }
            Ok(None) => {
                return guard::refuse(
                    via,
                    StatusCode::UNAUTHORIZED,
                    "Send a token of the issuer's as Authorization: Bearer.",
                );
            }
            Err(error) => return unavailable(via, &error),
        },
    };
    let why = format!("{} is neither a viewer nor an operator of this console.", text(&identity.name()));
    match identity.actor(&team.config, via) {
        Some(actor) => guard::proceed(actor, request, next).await,
        None if via == Via::Api => guard::refuse(via, StatusCode::FORBIDDEN, &why),
        None => {
            let more = html! { p { (why) } form method="post" action="/auth/logout" { button { "Log out" } } };
            (StatusCode::FORBIDDEN, plain_page("No access", more)).into_response()
        }
    }
}

/// The cause goes only to the log, since whoever asks may be a stranger.
fn unavailable(via: Via, error: &anyhow::Error) -> Response {
    tracing::warn!(error = format!("{error:#}"), "nobody can log in");
    guard::refuse(
        via,
        StatusCode::SERVICE_UNAVAILABLE,
        "Logins cannot be checked just now. The console's log says why.",
    )
}

/// Those that come before a login, or after it.
pub fn routes(team: Arc<Team>) -> Router {
    Router::new().route("/auth/callback", get(callback)).route("/auth/logout", post(log_out)).with_state(team)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Callback {
    state: String,
    code: Option<String>,
    error: String,
}

async fn callback(State(team): State<Arc<Team>>, headers: HeaderMap, Query(answer): Query<Callback>) -> Response {
    team.take_back(&headers, answer).await.unwrap_or_else(|error| {
        tracing::warn!(error = format!("{error:#}"), "a login failed");
        let more =
            html! { p { "The login failed: " (text(&error.to_string())) "." } p { a.button href="/" { "Try again" } } };
        (StatusCode::UNAUTHORIZED, plain_page("Not logged in", more)).into_response()
    })
}

async fn log_out(State(team): State<Arc<Team>>, request: Request) -> Response {
    if guard::is_forged(&request, &team.origin) {
        return guard::refuse_forgery(&request);
    }
    let page = plain_page("You have logged out", html! { p { a.button href="/" { "Log in again" } } });
    ([(SET_COOKIE, cookies::clear(&team.cookie(SESSION)))], page).into_response()
}
