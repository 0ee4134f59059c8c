//! The owner's side: every kind of destination, noting what it is sent.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use http::StatusCode;
use landfall_gateway::ports::{Clock, Http, Post, Response, Start};
use landfall_gateway::sinks::{Envelope, Invoke, Outgoing, Receipt, Sink};
use serde_json::Value;

use crate::attempts::{Reaction, Sent};
use crate::services::pass;
use crate::world::World;

pub struct Destinations {
    pub(crate) world: Arc<World>,
    /// Whether it is an earlier release that sends.
    pub(crate) is_earlier: bool,
}

/// An attempt ends when its caller stops waiting, for whatever reason.
struct Flight<'a>(&'a World, usize);

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        self.0.state().sent[self.1].is_in_flight = false;
    }
}

impl Destinations {
    pub(crate) async fn react(&self, mut sent: Sent) -> Reaction {
        let (reaction, _flight) = {
            let mut state = self.world.state();
            let others = state.sent.iter().filter(|other| other.is_in_flight && other.destination == sent.destination);
            sent.is_beside_other_release =
                others.clone().any(|other| other.event_id == sent.event_id && other.is_earlier != self.is_earlier);
            sent.alongside = others.map(|other| other.event_id.clone()).collect();
            (sent.at, sent.is_earlier) = (Some(self.world.now()), self.is_earlier);
            let reaction = (state.reaction)(&sent);
            state.sent.push(Sent { is_taken: reaction.takes, is_in_flight: true, ..sent });
            (reaction, Flight(&self.world, state.sent.len() - 1))
        };
        pass(reaction.delay).await;
        reaction
    }

    pub async fn take_envelope(&self, destination: &str, text: Bytes, deduplication_id: &str) -> Result<Reaction> {
        let json: Value = serde_json::from_slice(&text)?;
        let sent = Sent::new(destination, json["event_id"].as_str().unwrap(), json["stale"] == true, text);
        let (webhook_id, deduplication_id) = (json["id"].as_str().map(Into::into), Some(deduplication_id.into()));
        Ok(self.react(Sent { webhook_id, deduplication_id, ..sent }).await)
    }
}

impl Reaction {
    fn into_response(self) -> Result<Response> {
        let Self { status, headers, body, body_delay, is_cut_off, .. } = self;
        let start = async move {
            if !body_delay.is_zero() {
                pass(body_delay).await;
            }
            if is_cut_off { Start::default() } else { Start { bytes: body.into_bytes(), is_whole: true } }
        };
        Ok(Response {
            status: StatusCode::from_u16(status.context("connection reset")?)?,
            headers: headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect(),
            start: Box::pin(start),
        })
    }
}

#[async_trait]
impl Http for Destinations {
    async fn post(&self, post: Post) -> Result<Response> {
        let header = |name| post.headers.get(name).map(|value| value.to_str().unwrap());
        let name = post.url.host_str().unwrap().split('.').next().unwrap();
        // A request for a token has no event.
        let (id, stale) = (header("landfall-event-id").unwrap_or_default(), header("landfall-stale") == Some("true"));
        let (sent, webhook_id) = (Sent::new(name, id, stale, post.body), header("webhook-id").map(Into::into));
        self.react(Sent { webhook_id, url: post.url.into(), headers: post.headers, ..sent }).await.into_response()
    }
}

/// A Lambda function, which is noted under its own name.
pub(crate) struct Function(pub Arc<Destinations>, pub String);

#[async_trait]
impl Invoke for Function {
    async fn invoke(&self, payload: Bytes) -> Result<http::Response<Bytes>> {
        let Response { status, headers, start } = self.0.take_envelope(&self.1, payload, "").await?.into_response()?;
        let Start { bytes, is_whole } = start.await;
        ensure!(is_whole, "connection reset");
        let mut answer = http::Response::new(bytes.into());
        (*answer.status_mut(), *answer.headers_mut()) = (status, headers);
        Ok(answer)
    }
}

#[async_trait]
impl Sink for Destinations {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        let Envelope { destination, text, deduplication_id, .. } = Envelope::of(outgoing)?;
        let reaction =
            outgoing.within_timeout(self.take_envelope(&destination, text.into(), &deduplication_id)).await?;
        ensure!(reaction.status == Some(200), "the service refused it");
        Ok(Receipt::default())
    }
}
