//! From a request to what is stored of one of its events.

use http::HeaderValue;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, USER_AGENT};
use landfall_config::Source;
use landfall_core::Time;
use landfall_core::event::Event;
use landfall_core::label::{kept_headers, label};
use landfall_providers::{EventKind, Identity, Request};

/// Fails with the reason why the provider's contract or the source's schema refuses the event.
pub(crate) fn admit(source: &Source, request: &Request, body: &[u8]) -> Result<EventKind, String> {
    let kind = source.provider.admit(request, body).map_err(|refusal| refusal.to_string())?;
    if let (EventKind::Live, Some(schema)) = (kind, &source.schema) {
        schema.validate(body, &source.redact)?;
    }
    Ok(kind)
}

pub(crate) fn describe(source: &Source, request: &Request, identity: &Identity, kind: EventKind, now: Time) -> Event {
    let provider = &source.provider;
    let usual = [CONTENT_TYPE, CONTENT_ENCODING, USER_AGENT];
    let usual = usual.iter().filter_map(|name| Some((name, request.headers.get(name)?.as_bytes())));
    let headers = usual.chain(provider.informative_headers(request)).map(|(name, first)| {
        // Joined as AWS joins them, before a function sees the request.
        let all: Vec<_> = request.headers.get_all(name).iter().map(HeaderValue::as_bytes).collect();
        (name.to_string(), if all.len() > 1 { all.join(&b',') } else { first.into() })
    });
    let id = label(&identity.id);
    let event_type = label(identity.event_type.as_deref().unwrap_or(b"unknown"));
    Event {
        occurred_at: identity.occurred_at.as_deref().map(label),
        sequence: identity.sequence.as_deref().map(label),
        headers: kept_headers(headers),
        id_missing: identity.is_id_missing,
        test: kind == EventKind::Test,
        ..Event::new(&source.name, provider.name, id, event_type, now)
    }
}
