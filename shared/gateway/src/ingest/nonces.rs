//! Where the body is not signed, a captured one-time token must not vouch for a made-up event.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use landfall_config::{Config, Source};
use landfall_core::Time;
use landfall_core::label::{digest, header_text};
use landfall_providers::{EventKind, Identity, Kept, Request, Scheme, Verified};

use super::Problem;
use super::describe::describe;
use crate::store::{Claim, Store};

/// Refuses a token that has come to this source with other events.
pub(super) async fn claim(
    store: &Store,
    source: &Source,
    request: &Request,
    verified: &Verified,
    events: &[(Bytes, Identity)],
) -> Result<(), Problem> {
    let Some(nonce) = &verified.nonce else { return Ok(()) };
    let names: Vec<_> = events.iter().map(|(body, identity)| name(source, request, verified, body, identity)).collect();
    let ids = digest(&names.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let claim = Claim::Nonce { source: &source.name, digest: &digest(&[nonce]) };
    let first = store.claim(claim, &ids, last_use(source, request)).await;
    let first =
        first.map_err(|error| Problem::StoreUnavailable(error.context("cannot record the signature's token")))?;
    (first == ids).then_some(()).ok_or(Problem::SignatureReused)
}

/// An event's id, and whatever would make another event of a request with that id.
fn name(source: &Source, request: &Request, verified: &Verified, body: &[u8], identity: &Identity) -> Vec<u8> {
    let (provider, mut name) = (&source.provider, identity.id.to_vec());
    if matches!(provider.admit(request, body), Ok(EventKind::Test)) || provider.is_test(request, body) {
        name.extend(b"\0test");
    }
    if !provider.distinct.is_empty() {
        let mut event = describe(source, request, identity, EventKind::Live, Time::EPOCH);
        event.query_digest = provider.query_digest(request, body);
        name.extend(provider.distinction(&event.kept(body)).keyed(&verified.secret).digest().bytes());
    }
    name
}

/// Refuses a token that came to another source with other content. With no such source it costs nothing.
pub(super) async fn claim_among_sources(
    store: &Store,
    config: &Config,
    source: &Source,
    request: &Request,
    verified: &Verified,
) -> Result<(), Problem> {
    let has_tokens = |other: &Source| other.name != source.name && other.provider.schemes.iter().any(Scheme::has_nonce);
    let Some(token) = verified.nonce.as_ref().filter(|_| config.sources.values().any(has_tokens)) else {
        return Ok(());
    };
    let content_type = request.headers.get(CONTENT_TYPE).map(|value| header_text(value.as_bytes()));
    let headers: BTreeMap<_, _> = content_type.map(|value| (CONTENT_TYPE.to_string(), value)).into_iter().collect();
    let kept = Kept { id: "", headers: &headers, event_type: "", query_digest: None, body: &request.body };
    // With the secret, since the body may have values that its source redacts.
    let content = digest(&[verified.secret.expose().as_bytes(), source.provider.content(&kept).digest().as_bytes()]);

    let claim = Claim::SharedNonce { digest: &digest(&[verified.secret.expose().as_bytes(), token]) };
    let first = store.claim(claim, &format!("{} {content}", source.name), last_use(source, request)).await;
    let first = first.map_err(|error| Problem::StoreUnavailable(error.context("cannot record the token")))?;
    // The provider may send one event to both. At the first source, that source's own record decides.
    let is_theirs = first.split_once(' ').is_some_and(|(name, own)| name == source.name || own == content);
    is_theirs.then_some(()).ok_or(Problem::SignatureReused)
}

/// Its signed time may be ahead of ours by the tolerance, and holds for as long again. With none it holds for ever.
fn last_use(source: &Source, request: &Request) -> Option<Time> {
    (!source.provider.signs_without_time()).then(|| Time::from(request.received) + 2 * source.provider.tolerance())
}
