//! Sending a sample, which only `dev` can.

use anyhow::{Context, Result};
use axum::Form;
use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;

use super::address::event_url;
use super::layout::Tab;
use crate::site::Console;

pub async fn page(console: Console) -> Response {
    console.page(Tab::Send, "Send", content(&console))
}

fn content(console: &Console) -> Result<Markup> {
    let session = console.gateway().map(|_| &console.session)?;
    Ok(html! {
        div.heading { h1 { "Send a sample" } }
        form.card.send method="post" action="/send" {
            label { "Source and type" select name="sample" required { @for (name, source) in &session.config.sources {
                optgroup label=(name) { @for kind in source.provider.sample_types() { option value={(name) " " (kind)} { (name) " · " (kind) } } }
            } } }
            button.primary { "Sign and send" }
            p.muted { "It is signed as the provider would, and your destinations get it as a test. For your own body, use " code { (session.command("send SOURCE --body FILE")) } "." }
        }
    })
}

#[derive(Deserialize)]
pub struct Chosen {
    sample: String,
}

pub async fn send(console: Console, Form(Chosen { sample }): Form<Chosen>) -> Response {
    let sent = async {
        let (source, event_type) = sample.split_once(' ').context("Choose a sample.")?;
        anyhow::Ok(console.send_sample(source, Some(event_type.into())).await?)
    };
    match sent.await {
        Ok(Some(key)) => console.conclude(Ok("The sample was accepted.".into()), &event_url(&key)),
        other => console.conclude(other.map(|_| "The handshake was answered. It is no event.".into()), "/send"),
    }
}
