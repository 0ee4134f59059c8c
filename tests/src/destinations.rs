//! The owner's side: every kind of destination, noting what it is sent.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use http::StatusCode;
use landfall_gateway::ports::{Clock, Http, Post, Response};
use landfall_gateway::sinks::{Envelope, Outgoing, Receipt, Sink};
use serde_json::Value;

use crate::attempts::{Reaction, Sent};
use crate::services::pass;
use crate::world::World;

pub struct Destinations(pub(crate) Arc<World>);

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
            let mut state = self.0.state();
            let others = state.sent.iter().filter(|other| other.is_in_flight && other.destination == sent.destination);
            sent.alongside = others.map(|other| other.event_id.clone()).collect();
            sent.at = Some(self.0.now());
            let reaction = (state.reaction)(&sent);
            state.sent.push(Sent { is_taken: reaction.takes, is_in_flight: true, ..sent });
            (reaction, Flight(&self.0, state.sent.len() - 1))
        };
        pass(reaction.delay).await;
        reaction
    }

    async fn take_envelope(&self, envelope: &Envelope) -> Result<()> {
        let json: Value = serde_json::from_str(&envelope.text)?;
        let (id, stale) = (json["event_id"].as_str().unwrap(), json["stale"] == true);
        let sent = Sent::new(&envelope.destination, id, stale, envelope.text.clone().into());
        let (webhook_id, deduplication_id) = (Some(envelope.id.clone()), Some(envelope.deduplication_id.clone()));
        let reaction = self.react(Sent { webhook_id, deduplication_id, ..sent }).await;
        ensure!(reaction.status == Some(200), "the service refused it");
        Ok(())
    }
}

#[async_trait]
impl Http for Destinations {
    async fn post(&self, post: Post) -> Result<Response> {
        let header = |name| post.headers.get(name).map(|value| value.to_str().unwrap());
        let name = post.url.host_str().unwrap().split('.').next().unwrap();
        let sent =
            Sent::new(name, header("landfall-event-id").unwrap(), header("landfall-stale") == Some("true"), post.body);
        let webhook_id = header("webhook-id").map(Into::into);
        let Reaction { status, headers, body, .. } =
            self.react(Sent { webhook_id, headers: post.headers, ..sent }).await;
        Ok(Response {
            status: StatusCode::from_u16(status.context("connection reset")?)?,
            headers: headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect(),
            start: Box::pin(async { body.into_bytes() }),
        })
    }
}

#[async_trait]
impl Sink for Destinations {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        outgoing.within_timeout(self.take_envelope(&Envelope::of(outgoing)?)).await?;
        Ok(Receipt::default())
    }
}
