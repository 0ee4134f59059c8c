//! What is around every page: the tabs, the notice of the last action, and errors.

use std::sync::PoisonError;

use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::{HeaderMap, StatusCode};
use landfall_admin::Error;
use landfall_core::printable::safe;
use maud::{DOCTYPE, Markup, html};

use super::app::{App, Console, Flash};
use crate::html::{empty, head};

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Overview,
    Events,
    Entities,
    Destinations,
    Send,
}

/// Whether the page's script asks, to refresh the live parts.
pub fn is_refresh(headers: &HeaderMap) -> bool {
    headers.contains_key("landfall-refresh")
}

impl Console {
    /// Goes to `url`, whose page tells how an action went.
    pub(super) fn conclude(&self, result: anyhow::Result<String>, url: &str) -> Response {
        let is_good = result.is_ok();
        *self.flash.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(Flash { is_good, text: result.unwrap_or_else(|error| format!("{error:#}")) });
        Redirect::to(url).into_response()
    }

    /// A whole page around `content`, or around its error.
    pub(super) fn page(&self, headers: &HeaderMap, tab: Tab, title: &str, content: anyhow::Result<Markup>) -> Response {
        let status = match content.as_ref().map_err(anyhow::Error::downcast_ref) {
            Ok(_) => StatusCode::OK,
            Err(Some(Error::NotFound(_))) => StatusCode::NOT_FOUND,
            Err(Some(Error::Refused(_))) => StatusCode::BAD_REQUEST,
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let content = content.unwrap_or_else(|error| {
            let heading = if status == StatusCode::NOT_FOUND { "Not found" } else { "This page cannot be shown" };
            empty(heading, html! { p { (safe(&format!("{error:#}"))) } p { a href="/events" { "Go to the events" } } })
        });
        let notice =
            if is_refresh(headers) { None } else { self.flash.lock().unwrap_or_else(PoisonError::into_inner).take() };
        let tabs = [
            (Tab::Overview, "/", "Overview"),
            (Tab::Events, "/events", "Events"),
            (Tab::Entities, "/entities", "Entities"),
            (Tab::Destinations, "/destinations", "Destinations"),
            (Tab::Send, "/send", "Send"),
        ];
        // Each refresh of a stack's page is billed.
        let is_stack = self.session.is_stack();
        let seconds = [1, 5][usize::from(is_stack)] * if matches!(tab, Tab::Overview | Tab::Entities) { 3 } else { 1 };
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head { (head(title)) script src="/console.js" defer {} }
                body data-refresh=(seconds) {
                    a.skip href="#main" { "Skip to the content" }
                    header.bar {
                        a.brand href="/" { img src="/icon.svg" alt="" width="20" height="20"; "Landfall" }
                        nav aria-label="Pages" {
                            @for (own, url, name) in tabs {
                                @if own != Tab::Send || self.gateway.is_some() {
                                    a href=(url) aria-current=[(own == tab).then_some("page")] { (name) }
                                }
                            }
                        }
                        form.lookup action="/events" role="search" {
                            input #lookup name="id" type="search" placeholder="Look up an id" aria-label="Look up an event's id" required;
                            kbd aria-hidden="true" { "/" }
                        }
                        span.home.stack[is_stack] { (self.session.home.name()) }
                    }
                    main #main tabindex="-1" {
                        p #offline .notice.bad role="alert" hidden { "This page cannot be refreshed, and shows what was last known." }
                        @if let Some(Flash { is_good, text }) = notice {
                            p.notice.good[is_good].bad[!is_good] role="status" { (safe(&text)) }
                        }
                        (content)
                    }
                }
            }
        };
        (status, page).into_response()
    }
}

pub async fn not_found(State(console): App, headers: HeaderMap) -> Response {
    console.page(&headers, Tab::Overview, "Not found", Err(Error::NotFound("There is no such page.".into()).into()))
}
