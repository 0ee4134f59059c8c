//! The tests that Landfall asks a provider to send.

use std::time::Duration;

use anyhow::Result;
use landfall_config::Source;
use landfall_core::Time;
use landfall_core::event::Event;
use serde::{Deserialize, Serialize};

use crate::store::{DocumentKey, Store};

/// Longer than a call to a provider's API may take.
const LONGEST_REQUEST: Duration = Duration::from_secs(60);

/// A provider retries a test for as long as an event, so several may be on their way.
const REMEMBERED: usize = 50;

/// The tests that a source's provider has been asked for. They come with no mark, and are known by their ids.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Requested {
    /// The type of each test whose id is not known yet, and until when that may still be told.
    awaited: Vec<(String, Time)>,
    /// The latest ids, and whether each test is delivered.
    ids: Vec<(String, bool)>,
}

/// Whether an event is a test that its provider was asked for.
pub(crate) enum Verdict {
    Live,
    Test {
        deliver: bool,
    },
    /// It can arrive before the provider has told its id.
    Undecided,
}

/// Runs `call`, which has `source`'s provider send a test of `event_type` and gives the id of that delivery.
pub(crate) async fn request(
    store: &Store,
    source: &Source,
    event_type: &str,
    deliver: bool,
    call: impl Future<Output = Result<String>>,
) -> Result<String> {
    let mut requested = store.document::<Requested>(DocumentKey::RequestedTests(&source.name)).await?;
    let (now, own) = (store.now(), (event_type.to_owned(), store.now() + LONGEST_REQUEST));
    let begin = |requested: &mut Requested| {
        requested.awaited.retain(|awaited| awaited.1 > now && *awaited != own);
        requested.awaited.push(own.clone());
    };
    store.revise(&mut requested, begin).await?;
    let result = call.await;
    let end = |requested: &mut Requested| {
        requested.awaited.retain(|awaited| *awaited != own);
        requested.ids.extend(result.as_ref().ok().map(|id| (id.clone(), deliver)));
        requested.ids.drain(..requested.ids.len().saturating_sub(REMEMBERED));
    };
    store.revise(&mut requested, end).await?;
    result
}

pub(crate) async fn find(store: &Store, event: &Event) -> Result<Verdict> {
    // No other provider can be asked for one.
    if event.provider != "properly" || event.origin.is_some() {
        return Ok(Verdict::Live);
    }
    let Requested { awaited, ids } = store.document(DocumentKey::RequestedTests(&event.source)).await?.value;
    let delivery = event.headers.get("webhook-id").unwrap_or(&event.id);
    let is_awaited = awaited.iter().any(|(event_type, until)| *event_type == event.event_type && store.now() < *until);
    Ok(match ids.into_iter().find(|(id, _)| id == delivery) {
        Some((_, deliver)) => Verdict::Test { deliver },
        None if is_awaited => Verdict::Undecided,
        None => Verdict::Live,
    })
}
