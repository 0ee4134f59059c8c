//! The console: pages over the same operations as the commands.

mod address;
mod audit;
mod body;
mod bulk;
mod buttons;
mod cards;
mod chart;
mod conflicts;
mod destination;
mod destinations;
mod downloads;
mod entities;
mod event;
mod event_actions;
mod events;
mod jobs;
mod layout;
mod overview;
mod query;
mod refused;
mod timeline;
mod trial;
mod workbench;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use http::header::CONTENT_TYPE;
use landfall_admin::views::JobKind;

use crate::site::Site;

/// A route that changes anything must be a POST, which is what a viewer is refused.
pub fn pages() -> Router<Arc<Site>> {
    let bulk = |kind| {
        get(move |console, query| bulk::preview(console, kind, query))
            .post(move |console, form| bulk::start(console, kind, form))
    };
    Router::new()
        .route("/", get(overview::page))
        .route("/events", get(events::page))
        .route("/events/{source}/{hash}", get(event::page))
        .route("/events/{source}/{hash}/history", get(event::history))
        .route("/events/{source}/{hash}/try", get(trial::page))
        .route("/events/{source}/{hash}/body", get(downloads::body))
        .route("/events/{source}/{hash}/curl", get(downloads::curl))
        .route("/events/{source}/{hash}/lambda.json", get(downloads::lambda_event))
        .route("/events/{source}/{hash}/replay", post(event_actions::replay))
        .route("/events/{source}/{hash}/dismiss", post(event_actions::dismiss))
        .route("/events/{source}/{hash}/erase", post(event_actions::erase))
        .route("/events/{source}/{hash}/promote", post(conflicts::promote))
        .route("/conflicts", get(conflicts::page))
        .route("/replay", bulk(JobKind::Replay))
        .route("/dismiss", bulk(JobKind::Dismiss))
        .route("/erase", bulk(JobKind::Erase))
        .route("/index", bulk(JobKind::Index))
        .route("/jobs", get(jobs::list))
        .route("/jobs/{id}", get(jobs::page))
        .route("/jobs/{id}/cancel", post(jobs::cancel))
        .route("/entities", get(entities::page))
        .route("/destinations", get(destinations::page))
        .route("/destinations/{name}", get(destination::page))
        .route("/destinations/{name}/{action}", post(destinations::act))
        .route("/refused", get(refused::page))
        .route("/audit", get(audit::page))
        .route("/send", get(workbench::page).post(workbench::send))
        .fallback(layout::not_found)
}

/// They are the same for everybody, and the pages before a login need them too.
pub fn assets() -> Router {
    let asset = |kind: &'static str, text: &'static str| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
    Router::new()
        .route("/console.css", asset("text/css", include_str!("assets/console.css")))
        .route("/console.js", asset("text/javascript", include_str!("assets/console.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
}
