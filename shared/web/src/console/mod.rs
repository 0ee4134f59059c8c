//! The console: pages over the same operations as the commands, for a browser on this machine.

mod activity;
mod address;
mod app;
mod body;
mod buttons;
mod cards;
mod chart;
mod conflicts;
mod destinations;
mod entities;
mod event;
mod events;
mod exports;
mod layout;
mod overview;
mod query;
mod replay;
mod trial;
mod workbench;

use std::sync::Arc;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};
use http::header::CONTENT_TYPE;
use landfall_admin::Session;
use landfall_gateway::ingest::Ingest;

use crate::auth::{Token, guard};
use crate::refusals::Refusals;
use app::{Console, RunningGateway};

/// The pages for `session`. `signer`'s secrets sign what a page hands out, so that no page can sign as production.
pub fn router(session: Arc<Session>, signer: Arc<Session>, token: Token) -> Router {
    pages(Console::new(session, signer, None), token)
}

/// The pages of a gateway that runs in this process.
pub(crate) fn router_with_gateway(
    session: Arc<Session>,
    ingest: Arc<Ingest>,
    refusals: Arc<Refusals>,
    token: Token,
) -> Router {
    pages(Console::new(session.clone(), session, Some(RunningGateway { ingest, refusals })), token)
}

fn pages(console: Console, token: Token) -> Router {
    let asset = |kind: &'static str, text: &'static str| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
    Router::new()
        .route("/", get(overview::page))
        .route("/events", get(events::page))
        .route("/events/{source}/{hash}", get(event::page))
        .route("/events/{source}/{hash}/history", get(event::history))
        .route("/events/{source}/{hash}/try", get(trial::page))
        .route("/events/{source}/{hash}/body", get(exports::body))
        .route("/events/{source}/{hash}/curl", get(exports::curl))
        .route("/events/{source}/{hash}/lambda.json", get(exports::lambda_event))
        .route("/events/{source}/{hash}/replay", post(replay::one))
        .route("/events/{source}/{hash}/promote", post(conflicts::promote))
        .route("/conflicts", get(conflicts::page))
        .route("/events/{source}/{hash}/dismiss", post(replay::dismiss))
        .route("/replay", get(replay::preview).post(replay::all))
        .route("/entities", get(entities::page))
        .route("/destinations", get(destinations::page))
        .route("/destinations/{name}/{action}", post(destinations::act))
        .route("/send", get(workbench::page).post(workbench::send))
        .fallback(layout::not_found)
        .layer(from_fn_with_state(token, guard::admit))
        .route("/console.css", asset("text/css", include_str!("assets/console.css")))
        .route("/console.js", asset("text/javascript", include_str!("assets/console.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .layer(from_fn(guard::protect))
        .with_state(Arc::new(console))
}
