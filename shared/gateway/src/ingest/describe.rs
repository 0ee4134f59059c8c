//! From a request to what is stored of one of its events.

use http::HeaderValue;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, USER_AGENT};
use landfall_config::Source;
use landfall_core::Time;
use landfall_core::event::{Event, OrderKey};
use landfall_core::label::{digest, kept_headers, label};
use landfall_providers::{EventKind, Identity, NoPosition, Request};

/// Fails with the reason why the provider's contract or the source's schema refuses the event.
pub(crate) fn admit(source: &Source, request: &Request, body: &[u8]) -> Result<EventKind, String> {
    let kind = source.provider.admit(request, body).map_err(|refusal| refusal.to_string())?;
    if let (EventKind::Live, Some(schema)) = (kind, &source.schema) {
        schema.validate(body, &source.redact)?;
    }
    Ok(kind)
}

pub(crate) fn describe(
    source: &Source,
    request: &Request,
    body: &[u8],
    identity: &Identity,
    kind: EventKind,
    now: Time,
) -> Event {
    let provider = &source.provider;
    let usual = [CONTENT_TYPE, CONTENT_ENCODING, USER_AGENT];
    let usual = usual.iter().filter_map(|name| Some((name, request.headers.get(name)?.as_bytes())));
    let headers = usual.chain(provider.informative_headers(request)).map(|(name, first)| {
        // Joined as AWS joins them, before a function sees the request.
        let all: Vec<_> = request.headers.get_all(name).iter().map(HeaderValue::as_bytes).collect();
        (name.to_string(), if all.len() > 1 { all.join(&b',') } else { first.into() })
    });
    let (id, position) = (label(&identity.id), provider.position(request, body));
    if let Err(reason @ (NoPosition::Unreadable | NoPosition::FarFuture)) = &position {
        tracing::warn!(source = source.name, id, "it has no position, since {reason}");
    }
    let order_key = provider.order.as_ref().zip(position.ok()).map(|(order, (entity, position))| {
        // Positions under another order do not compare, so a new order starts new histories.
        let rule = order.by.iter().fold(order.entity.to_string(), |rule, value| format!("{rule} {value}"));
        OrderKey { entity: digest(&[source.name.as_bytes(), rule.as_bytes(), &entity]), position }
    });
    let event_type = label(identity.event_type.as_deref().unwrap_or(b"unknown"));
    Event {
        occurred_at: identity.occurred_at.as_deref().map(label),
        sequence: identity.sequence.as_deref().map(label),
        headers: kept_headers(headers),
        id_missing: identity.is_id_missing,
        order_key,
        test: kind == EventKind::Test,
        ..Event::new(&source.name, provider.name, id, event_type, now)
    }
}
