//! The JSON API under `/api/v1`. Each operation is listed once, and that gives both its route and its description.

mod destinations;
mod events;
mod input;
mod jobs;
mod operations;
mod overview;

use std::sync::Arc;

use axum::Router;
use http::Method;
use serde_json::Value;

use crate::site::Site;
use operations::Operations;

fn operations() -> Operations {
    let (mut api, [get, post]) = (Operations::default(), [&Method::GET, &Method::POST]);
    api.add(get, "/me", "getMe", "Who you are, and what you may do", overview::me);
    api.add(get, "/events", "listEvents", "Events, newest first", events::list);
    api.add(
        get,
        "/search",
        "search",
        "The events with an id, a webhook-id, a key's value or an entity",
        events::search,
    );
    api.add(get, "/events/{source}/{id}", "getEvent", "An event, with its body and its conflicts", events::show);
    api.add(get, "/events/{source}/{id}/body", "getBody", "Its body, byte for byte", events::body);
    api.add(get, "/events/{source}/{id}/history", "getHistory", "Its entity's events, in their order", events::history);
    api.add(get, "/events/{source}/{id}/try", "tryEvent", "What a destination would make of it today", events::trial);
    api.add(
        get,
        "/events/{source}/{id}/curl",
        "getCurl",
        "A curl command that sends it. Not on the team console",
        events::curl,
    );
    api.add(
        get,
        "/events/{source}/{id}/lambda-event",
        "getLambdaEvent",
        "It as an event for sam local invoke. Not on the team console",
        events::lambda_event,
    );
    api.add(post, "/events/{source}/{id}/replay", "replayEvent", "Start its deliveries again", events::replay);
    api.add(
        post,
        "/events/{source}/{id}/dismiss",
        "dismissEvent",
        "End its failed and pending deliveries",
        events::dismiss,
    );
    api.add(
        post,
        "/events/{source}/{id}/promote",
        "promoteEvent",
        "Deliver its conflicts as events of their own",
        events::promote,
    );
    api.add(post, "/events/{source}/{id}/erase", "eraseEvent", "Erase it", events::erase);
    api.add(get, "/conflicts", "listConflicts", "The latest conflicts that wait", events::conflicts);
    api.add(get, "/entities", "listEntities", "The entities whose events wait, and behind what", overview::entities);
    api.add(get, "/sources", "listSources", "The sources", overview::sources);
    api.add(
        post,
        "/sources/{name}/send",
        "sendSample",
        "Have it receive a signed sample. Only in landfall dev",
        overview::send,
    );
    api.add(get, "/refusals", "listRefusals", "The refused requests, counted by their cause", overview::refusals);
    api.add(get, "/activity", "getActivity", "Events, failures and latency over time", overview::activity);
    api.add(get, "/destinations", "listDestinations", "The destinations, with what waits for each", destinations::list);
    api.add(
        get,
        "/destinations/{name}",
        "getDestination",
        "A destination, its routes and its failures",
        destinations::show,
    );
    api.add(post, "/destinations/{name}/pause", "pauseDestination", "Hold its events", destinations::pause);
    api.add(post, "/destinations/{name}/resume", "resumeDestination", "Send to it again", destinations::resume);
    api.add(post, "/destinations/{name}/test", "testDestination", "Send it one synthetic event", destinations::test);
    api.add(get, "/jobs", "listJobs", "The jobs of the last 30 days, newest first", jobs::list);
    api.add(post, "/jobs", "startJob", "Replay, dismiss, erase or index the events that match a filter", jobs::start);
    api.add(post, "/job-previews", "previewJob", "Count what such a job would take, and change nothing", jobs::preview);
    api.add(get, "/jobs/{id}", "getJob", "How far a job is", jobs::show);
    api.add(get, "/jobs/{id}/events", "listJobEvents", "The events that it has taken", jobs::events);
    api.add(post, "/jobs/{id}/cancel", "cancelJob", "Stop it. What it has done stays done", jobs::cancel);
    api.add(get, "/audit", "listAudit", "Who changed what, newest first", overview::audit);
    api
}

pub(crate) fn routes() -> Router<Arc<Site>> {
    operations().into_router()
}

/// The OpenAPI document.
pub fn document() -> Value {
    operations().document()
}
