//! What only `dev` has: sending a sample, and the requests that it has refused.

use anyhow::{Context, Result};
use axum::Form;
use axum::extract::State;
use axum::response::Response;
use http::HeaderMap;
use landfall_admin::Error;
use landfall_admin::samples::{Recipient, Sample, Sending};
use landfall_admin::signatures::explain;
use landfall_core::EventKey;
use maud::{Markup, html};
use serde::Deserialize;

use super::address::event_url;
use super::app::{App, Console, RunningGateway};
use super::layout::Tab;
use crate::html::{text, when};
use crate::refusals::{KEPT, Refusal};

fn running(console: &Console) -> Result<&RunningGateway> {
    Ok(console
        .gateway
        .as_ref()
        .ok_or(Error::NotFound("Only the console of a running gateway has this page.".into()))?)
}

pub async fn page(State(console): App, headers: HeaderMap) -> Response {
    console.page(&headers, Tab::Send, "Send", content(&console).await)
}

async fn content(console: &Console) -> Result<Markup> {
    let (session, latest) = (&console.session, running(console)?.refusals.latest().clone());
    for refusal in &latest {
        if let (Some(request), Ok(source)) = (&refusal.request, session.source(&refusal.source)) {
            let causes = async || {
                explain(session, source, request).await.map(|why| why.map(|(_, causes)| causes).unwrap_or_default())
            };
            refusal.causes.get_or_try_init(causes).await?;
        }
    }
    Ok(html! {
        div.heading { h1 { "Send a sample" } }
        form.card.send method="post" action="/send" {
            label { "Source and type" select name="sample" required { @for (name, source) in &session.config.sources {
                optgroup label=(name) { @for kind in source.provider.sample_types() { option value={(name) " " (kind)} { (name) " · " (kind) } } }
            } } }
            button.primary { "Sign and send" }
            p.muted { "It is signed as the provider would, and your destinations get it as a test. For your own body, use " code { (session.command("send SOURCE --body FILE")) } "." }
        }
        section #refused data-live {
            h2 { "Refused requests" }
            div.list {
                @if latest.is_empty() { p.card.aside { "None since the gateway started. The latest " (KEPT) " are kept, in memory only." } }
                @for Refusal { at, source, status, problem, causes, .. } in latest.iter().map(|refusal| &**refusal) {
                    div.card.refusal {
                        div.top {
                            span.badge.failed { (status.as_u16()) } h3 { (text(source)) }
                            @if let Some(code) = problem["code"].as_str() { code.muted { (code) } }
                            span.push { (when(*at)) }
                        }
                        @if let Some(detail) = problem["detail"].as_str() { p { (text(detail)) } }
                        @if let Some(causes) = causes.get().filter(|causes| !causes.is_empty()) { ul { @for cause in causes { li { (text(cause)) } } } }
                    }
                }
            }
        }
    })
}

#[derive(Deserialize)]
pub struct Chosen {
    sample: String,
}

pub async fn send(State(console): App, Form(Chosen { sample }): Form<Chosen>) -> Response {
    match receive(&console, &sample).await {
        Ok(Some(key)) => console.conclude(Ok("The sample was accepted.".into()), &event_url(&key)),
        other => console.conclude(other.map(|_| "The handshake was answered. It is no event.".into()), "/send"),
    }
}

/// Gives the key of the sample's first event, if it has one.
async fn receive(console: &Console, sample: &str) -> Result<Option<EventKey>> {
    let (session, ingest) = (&console.session, &running(console)?.ingest);
    let (name, event_type) = sample.split_once(' ').context("Choose a sample.")?;
    let sample = Sample { event_type: Some(event_type.into()), ..Sample::default() };
    Ok(Sending::prepare(session, session.source(name)?, &sample, &Recipient::Source).await?.hand_to(ingest).await?)
}
