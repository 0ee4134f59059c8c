//! What a destination on AWS gets.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use landfall_core::label::shorten;
use serde_json::{Value, json};

use super::Outgoing;
use super::sink::ReshapedTooLarge;

/// EventBridge's limit on a detail type.
const MAX_TYPE: usize = 128;

/// An event as one JSON document, and what a service files that under.
#[derive(Debug)]
pub struct Envelope {
    /// The destination's name.
    pub destination: String,
    /// The id that its reader deduplicates on.
    pub id: String,
    /// The id that a FIFO queue deduplicates on: the same for a retry, and another for a replay.
    pub deduplication_id: String,
    /// What the envelopes of one entity share.
    pub group: String,
    /// The source's name.
    pub source: String,
    /// The event's type, short enough for EventBridge.
    pub event_type: String,
    /// The envelope, as JSON.
    pub text: String,
}

impl Envelope {
    /// The envelope, with the body as text if it fits, else as base64, else as a pointer.
    pub fn of(outgoing: &Outgoing<'_>) -> Result<Self> {
        let (event, body) = (outgoing.event, &outgoing.body[..]);
        let with = |key: &str, body: Value| {
            let mut envelope = json!({
                "id": outgoing.webhook_id,
                "source": event.source,
                "provider": event.provider,
                "event_id": event.id,
                "type": event.event_type,
                "received_at": event.received_at.to_string(),
                "occurred_at": event.occurred_at,
                "sequence": event.sequence,
                "origin": event.origin,
                "repeats": event.repeats,
                "stale": outgoing.stale,
                "retry_count": outgoing.retry_count,
                "content_type": event.headers.get("content-type"),
                "headers": event.forwarded_headers().collect::<BTreeMap<_, _>>(),
                "query": event.query,
            });
            envelope[key] = body;
            // JSON allows these two characters, and SQS does not.
            let text = envelope.to_string().replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff");
            (text.len() <= outgoing.max_envelope).then_some(text)
        };
        let inline = Some(body).filter(|body| body.len() <= outgoing.max_envelope);
        let text = (inline.and_then(|body| with("body", str::from_utf8(body).ok()?.into())))
            .or_else(|| with("body_base64", BASE64_STANDARD.encode(inline?).into()))
            .or_else(|| {
                let (bucket, key) = outgoing.object.as_ref()?;
                with("body_pointer", json!({"bucket": bucket, "key": key, "size": body.len()}))
            });
        let text = text.with_context(|| format!("the envelope is larger than {} KiB", outgoing.max_envelope / 1024));
        let text = if outgoing.reshaped.is_some() { text.context(ReshapedTooLarge) } else { text }?;
        Ok(Self {
            destination: outgoing.destination.into(),
            id: outgoing.webhook_id.clone(),
            // Under the same one, a FIFO queue would take a replay and drop it.
            deduplication_id: match outgoing.cycle {
                0 => outgoing.webhook_id.clone(),
                cycle => format!("{}-{cycle}", outgoing.webhook_id),
            },
            group: event.order.at(outgoing.destination).map_or(&outgoing.webhook_id, |key| &key.entity).clone(),
            source: event.source.clone(),
            event_type: shorten(&event.event_type, MAX_TYPE).into(),
            text,
        })
    }
}
