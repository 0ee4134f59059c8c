//! What a request means once it is verified.

use bytes::Bytes;
use http::{HeaderName, Response};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::json::{self, Path};
use crate::request::View;
use crate::{Condition, Locator, Position, Provider, Reply, Request, Secret};

/// The most events in one request. SendGrid's largest batch, 768 KB, holds about 4,000.
pub const MAX_BATCH: usize = 10_000;

/// What differs for one kind of request.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    when: Condition,
    /// Its id.
    pub id: Option<Locator>,
    /// Its type.
    #[serde(rename = "type")]
    pub event_type: Option<Locator>,
    /// Its answer.
    pub answer: Option<Reply>,
}

/// What a request says about its event. Each value is the sender's text, of any length.
#[derive(Debug, PartialEq, Eq)]
pub struct Identity {
    /// The provider's id, or the hex SHA-256 of the body where there is none.
    pub id: Vec<u8>,
    /// The event's type.
    pub event_type: Option<Vec<u8>>,
    /// When it happened.
    pub occurred_at: Option<Vec<u8>>,
    /// The provider's sequence number.
    pub sequence: Option<Vec<u8>>,
}

/// What kind of request a contract lets in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// An event to deliver.
    Live,
    /// A connection test: answered and recorded, never delivered.
    Test,
}

/// Why a contract refuses a signed request.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The body is not one JSON document.
    #[error("the body is not JSON")]
    NotJson,
    /// The version is absent or unknown.
    #[error("{0} must be \"{1}\"")]
    Version(Path, String),
    /// The envelope has no id.
    #[error("the event has no id")]
    NoId,
}

impl Provider {
    /// The bytes of each event, which are slices of the body. None if they are over [`MAX_BATCH`].
    ///
    /// A body that is not the batch that it should be is one event, so that it is not lost.
    pub fn events(&self, request: &Request) -> Option<Vec<Bytes>> {
        let Some(elements) = self.elements(request) else { return Some(vec![request.body.clone()]) };
        (elements.len() <= MAX_BATCH).then(|| elements.iter().map(|element| request.body.slice_ref(element)).collect())
    }

    /// The body of a request that holds only `event`.
    pub fn alone(&self, event: Bytes) -> Bytes {
        let Some(path) = &self.batch.0 else { return event };
        let array = [b"[", &event[..], b"]"].concat();
        if *path == Path::ROOT { array.into() } else { path.put(b"{}", &array).map_or(event, Bytes::from) }
    }

    pub(crate) fn elements<'a>(&self, request: &'a Request) -> Option<Vec<&'a [u8]>> {
        self.batch.0.as_ref()?.elements(&request.body, MAX_BATCH + 1)
    }

    fn case(&self, view: View<'_>) -> Option<&Case> {
        self.cases.iter().find(|case| case.when.holds(view))
    }

    /// Where the id and the type of this kind of event are.
    pub(crate) fn locators(&self, view: View<'_>) -> [Option<&Locator>; 2] {
        let case = self.case(view);
        [
            case.and_then(|case| case.id.as_ref()).or(self.id.as_ref()),
            case.and_then(|case| case.event_type.as_ref()).or(self.event_type.as_ref()),
        ]
    }

    /// Reads the id, type and time of one of a verified request's [events](Provider::events).
    pub fn identify(&self, request: &Request, event: &[u8]) -> Identity {
        let view = self.view(request, event);
        let [id, event_type] = self.locators(view);
        let read = |locator: Option<&Locator>| locator?.read(view);
        Identity {
            id: id.and_then(|id| id.read_id(view)).unwrap_or_else(|| hex::encode(Sha256::digest(event)).into_bytes()),
            event_type: read(event_type),
            occurred_at: read(self.occurred_at.as_ref()),
            sequence: read(self.sequence.as_ref()),
        }
    }

    /// The entity and the position of an event, if it has them.
    pub fn place(&self, request: &Request, event: &[u8]) -> Option<(Vec<u8>, Position)> {
        self.order.as_ref()?.place(self.view(request, event))
    }

    /// Applies the provider's contract to an event.
    pub fn admit(&self, request: &Request, event: &[u8]) -> Result<Standing, Refusal> {
        let view = self.view(request, event);
        if self.ping.as_ref().is_some_and(|ping| ping.holds(view)) {
            return Ok(Standing::Test);
        }
        if let Some((path, version)) = &self.version {
            if !json::is_valid(event) {
                return Err(Refusal::NotJson);
            }
            if path.text(event).as_deref() != Some(version.as_bytes()) {
                return Err(Refusal::Version(path.clone(), version.clone()));
            }
            self.id.as_ref().and_then(|id| id.read(view)).ok_or(Refusal::NoId)?;
        }
        Ok(Standing::Live)
    }

    /// The informative headers that `request` has, each under the name that the provider lists.
    pub fn informative_headers<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = (&'a HeaderName, &'a [u8])> {
        self.headers.iter().filter_map(|header| Some((&header.0, self.whole(request).header(&header.0)?)))
    }

    /// The answer that the provider demands for a stored request that verified with `secret`.
    pub fn demanded_answer(&self, request: &Request, secret: &Secret) -> Option<Response<String>> {
        let view = self.whole(request);
        let answer = self.case(view).and_then(|case| case.answer.as_ref()).or(self.answer.as_ref())?;
        Some(answer.render(view, Some(secret)))
    }
}
