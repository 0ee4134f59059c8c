//! What a request means once it is verified.

use bytes::Bytes;
use http::{HeaderName, Response};

use crate::json::{self, Path};
use crate::request::View;
use crate::{Case, Distinct, Field, Locator, MAX_BATCH, Provider, Request, Secret};

/// Landfall sets these itself on what it sends, so a provider's own are stored and not passed on.
pub const OUR_HEADERS: [&str; 6] = [
    "user-agent",
    "webhook-id",
    "webhook-timestamp",
    "webhook-signature",
    "webhook-retry-count",
    "webhook-max-retries",
];

/// What a request says about its event. Each value is the sender's text, of any length.
#[derive(Debug, PartialEq, Eq)]
pub struct Identity {
    /// The provider's id, or the hex SHA-256 of the body where there is none.
    pub id: Vec<u8>,
    /// Whether the `id` that the owner wrote is not in the request, so that the hash stands in.
    pub is_id_missing: bool,
    /// The event's type.
    pub event_type: Option<Vec<u8>>,
    /// When it happened.
    pub occurred_at: Option<Vec<u8>>,
    /// The provider's sequence number.
    pub sequence: Option<Vec<u8>>,
}

/// What kind of request a contract lets in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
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
    /// The bytes of each event. None if a batch has more than [`MAX_BATCH`].
    ///
    /// A body that is not the batch that it should be is one event, so that it is not lost.
    pub fn events(&self, request: &Request) -> Option<Vec<Bytes>> {
        let Some(elements) = self.elements(request) else {
            let split = self.case(self.whole(request)).and_then(|case| case.split.as_ref()).unwrap_or(&self.split);
            let bodies = split.apply(&request.body).map(|bodies| bodies.into_iter().map(Bytes::from).collect());
            return Some(bodies.unwrap_or_else(|| vec![request.body.clone()]));
        };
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

    pub(crate) fn case(&self, view: View<'_>) -> Option<&Case> {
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

    /// The id that the request gives the event, if it gives one.
    pub(crate) fn own_id(&self, view: View<'_>) -> Option<Vec<u8>> {
        self.locators(view)[0]?.read_id(view)
    }

    /// Whether an event's id is a hash of its body, or has one in it.
    pub fn is_id_a_hash(&self, request: &Request, event: &[u8]) -> bool {
        let view = self.view(request, event);
        let fields = self.locators(view)[0].and_then(|id| id.fields_read(view));
        fields.is_none_or(|fields| fields.iter().any(|field| matches!(field, Field::Hash(_))))
    }

    /// Reads the id, type and time of one of a verified request's [events](Provider::events).
    pub fn identify(&self, request: &Request, event: &[u8]) -> Identity {
        let view = self.view(request, event);
        let ([locator, event_type], id) = (self.locators(view), self.own_id(view));
        let read = |locator: Option<&Locator>| locator?.read(view);
        Identity {
            is_id_missing: self.is_id_the_owners && locator.is_some() && id.is_none(),
            id: id.unwrap_or_else(|| self.body_id(view).into_bytes()),
            event_type: read(event_type),
            occurred_at: read(self.occurred_at.as_ref()),
            sequence: read(self.sequence.as_ref()),
        }
    }

    /// Applies the provider's contract to an event.
    pub fn admit(&self, request: &Request, event: &[u8]) -> Result<EventKind, Refusal> {
        let view = self.view(request, event);
        if self.ping.as_ref().is_some_and(|ping| ping.holds(view)) {
            return Ok(EventKind::Test);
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
        Ok(EventKind::Live)
    }

    /// Whether the provider flags this event as a test. A sandbox's ordinary events are none.
    pub fn is_test(&self, request: &Request, event: &[u8]) -> bool {
        self.tests.iter().any(|flag| flag.holds(self.view(request, event)))
    }

    /// The informative headers that `request` has, each under the name that the provider lists.
    pub fn informative_headers<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = (&'a HeaderName, &'a [u8])> {
        self.kept_header_names().filter_map(|name| Some((name, self.whole(request).header(name)?)))
    }

    pub(crate) fn kept_header_names(&self) -> impl Iterator<Item = &HeaderName> {
        self.headers.iter().map(|header| &header.0).chain(self.distinct.iter().filter_map(Distinct::header))
    }

    /// The values beside a request's batch that each of its events gets as headers.
    pub fn envelope_values(&self, request: &Request) -> impl Iterator<Item = (&str, Vec<u8>)> {
        self.envelope.iter().filter_map(|(name, field)| Some((&**name, field.read_any(self.whole(request))?.into())))
    }

    /// The answer that the provider demands for a stored request that verified with `secret`.
    pub fn demanded_answer(&self, request: &Request, secret: &Secret) -> Option<Response<String>> {
        let view = self.whole(request);
        let answer = self.case(view).and_then(|case| case.answer.as_ref()).or(self.answer.as_ref())?;
        Some(answer.render(view, Some(secret)))
    }
}
