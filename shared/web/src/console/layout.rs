//! What is around every page: the tabs, the notice of the last action, and errors.

use std::time::Duration;

use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::StatusCode;
use http::header::SET_COOKIE;
use landfall_admin::Error;
use landfall_core::label::shorten;
use landfall_core::printable::safe;
use maud::{DOCTYPE, Markup, html};

use crate::html::{head, is_refresh, text};
use crate::site::Console;
use crate::{cookies, problem};

/// Carries the result of an action to the page that follows it, whichever process answers that.
const NOTICE: &str = "landfall-notice";
const LONGEST_NOTICE: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Overview,
    Events,
    Entities,
    Destinations,
    Refused,
    Jobs,
    Audit,
    Send,
}

const TABS: [(Tab, &str, &str); 8] = [
    (Tab::Overview, "/", "Overview"),
    (Tab::Events, "/events", "Events"),
    (Tab::Entities, "/entities", "Entities"),
    (Tab::Destinations, "/destinations", "Destinations"),
    (Tab::Refused, "/refused", "Refused"),
    (Tab::Jobs, "/jobs", "Jobs"),
    (Tab::Audit, "/audit", "Audit"),
    (Tab::Send, "/send", "Send"),
];

impl Console {
    /// Whether the page's script asks, to refresh the live parts.
    pub(super) fn is_refresh(&self) -> bool {
        is_refresh(&self.headers)
    }

    /// Goes to `url`, whose page tells how an action went.
    pub(super) fn conclude(&self, result: anyhow::Result<String>, url: &str) -> Response {
        let notice = result.map_or_else(|error| format!("-{error:#}"), |text| format!("+{text}"));
        let value = BASE64_URL_SAFE_NO_PAD.encode(shorten(&notice, LONGEST_NOTICE));
        ([(SET_COOKIE, cookies::set(NOTICE, &value, Some(Duration::from_secs(60))))], Redirect::to(url)).into_response()
    }

    /// Whether the last action went well, and what it said.
    fn notice(&self) -> Option<(bool, String)> {
        let value = cookies::values(&self.headers, NOTICE).pop().filter(|_| !self.is_refresh())?;
        let notice = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(value).ok()?).ok()?;
        Some((notice.starts_with('+'), notice.get(1..)?.into()))
    }

    /// A whole page around `content`, or around its error.
    pub(super) fn page(&self, tab: Tab, title: &str, content: anyhow::Result<Markup>) -> Response {
        let (status, content) = content.map_err(Error::from).map_or_else(failure, |content| (StatusCode::OK, content));
        let (notice, actor, is_stack) = (self.notice(), &self.session.actor, self.session.is_stack());
        // Each refresh of a stack's page is billed.
        let is_costly = matches!(tab, Tab::Overview | Tab::Entities);
        let seconds = [1, 5][usize::from(is_stack)] * if is_costly { 3 } else { 1 };
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head { (head(title)) script src="/console.js" defer {} }
                body data-refresh=(seconds) {
                    a.skip href="#main" { "Skip to the content" }
                    header.bar {
                        a.brand href="/" { img src="/icon.svg" alt="" width="20" height="20"; "Landfall" }
                        span.home.stack[is_stack] { (self.session.home.name()) }
                        form.lookup action="/events" role="search" {
                            input #lookup name="id" type="search" placeholder="Id, webhook-id, key or entity" required
                                aria-label="Look up an event's id, a webhook-id, a key or an entity";
                            kbd aria-hidden="true" { "/" }
                        }
                        @if let Some(login) = &actor.login {
                            form.who method="post" action="/auth/logout" {
                                span { (text(login)) @if !self.session.may_change() { " (viewer)" } } button.quiet { "Log out" }
                            }
                        }
                        nav aria-label="Pages" { @for (own, url, name) in TABS {
                            @if own != Tab::Send || self.site.gateway.is_some() {
                                a href=(url) aria-current=[(own == tab).then_some("page")] { (name) }
                            }
                        } }
                    }
                    main #main tabindex="-1" {
                        p #offline .notice.bad role="alert" hidden { "This page cannot be refreshed, and shows what was last known." }
                        @if let Some((is_good, text)) = &notice {
                            p.notice.good[*is_good].bad[!is_good] role="status" { (safe(text)) }
                        }
                        (content)
                    }
                }
            }
        };
        (status, AppendHeaders(notice.map(|_| (SET_COOKIE, cookies::clear(NOTICE)))), page).into_response()
    }
}

fn failure(error: Error) -> (StatusCode, Markup) {
    let heading = if matches!(error, Error::NotFound(_)) { "Not found" } else { "This page cannot be shown" };
    let content = html! { div.card.empty {
        h1 { (heading) } p { (safe(&error.to_string())) } p { a href="/events" { "Go to the events" } }
    } };
    (problem::status_of(&error), content)
}

pub async fn not_found(console: Console) -> Response {
    console.page(Tab::Overview, "Not found", Err(Error::NotFound("There is no such page.".into()).into()))
}
