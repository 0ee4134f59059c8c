//! What a provider's requests mean once they are verified.

use std::time::Duration;

use http::{HeaderMap, HeaderName};
use jiff::Timestamp;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};

use crate::json::Path;
use crate::{Order, Scheme};

/// A vendor's webhook scheme.
#[derive(Clone, Debug)]
pub struct Provider {
    /// The name in `landfall.toml`.
    pub name: &'static str,
    /// How requests are signed.
    pub scheme: Scheme,
    /// The id that retries share.
    pub id: Locator,
    /// The event's type.
    pub event_type: Locator,
    /// When the event happened.
    pub occurred_at: Option<Locator>,
    /// The provider's sequence number.
    pub sequence: Option<Locator>,
    /// The order that the provider defines among events.
    pub order: Option<Order>,
    /// What the provider tells receivers to refuse or to treat as a test.
    pub contract: Contract,
    /// Informative headers to store. Never a signature or a token.
    pub headers: Vec<HeaderName>,
    /// How long after an event the provider may still retry or replay it.
    pub horizon: Duration,
    /// Where the owner finds the secret.
    pub secret_help: &'static str,
    /// The event types that have a sample, the default first.
    pub sample_types: &'static [&'static str],
    /// Writes a sample body.
    pub sample: fn(&Sample<'_>) -> String,
}

/// Where a value is in a request.
#[derive(Clone, Debug)]
pub enum Locator {
    /// In a header.
    Header(HeaderName),
    /// In the JSON body.
    Body(Path),
}

/// A provider's own rules about signed requests.
#[derive(Clone, Debug, Default)]
pub struct Contract {
    /// The event type of a connection test.
    pub test_type: Option<&'static str>,
    /// A live event must be JSON with an id, and hold this value at this path.
    pub version: Option<(Path, &'static str)>,
}

/// What varies between samples.
#[derive(Debug)]
pub struct Sample<'a> {
    /// The event's id.
    pub id: &'a str,
    /// The event's type.
    pub event_type: &'a str,
    /// When it is sent.
    pub now: Timestamp,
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
    Version(Path, &'static str),
    /// The envelope has no id.
    #[error("the event has no id")]
    NoId,
}

impl Locator {
    /// The value at `dotted` in the JSON body.
    pub fn body(dotted: &str) -> Self {
        Self::Body(Path::new(dotted))
    }

    fn read(&self, headers: &HeaderMap, body: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Body(path) => path.text(body),
            Self::Header(name) => {
                Some(headers.get(name)?.as_bytes().trim_ascii().to_vec()).filter(|value| !value.is_empty())
            }
        }
    }
}

impl Provider {
    /// Reads the id, type and time of a verified request.
    pub fn identify(&self, headers: &HeaderMap, body: &[u8]) -> Identity {
        let read = |locator: &Locator| locator.read(headers, body);
        Identity {
            id: read(&self.id).unwrap_or_else(|| hex::encode(Sha256::digest(body)).into_bytes()),
            event_type: read(&self.event_type),
            occurred_at: self.occurred_at.as_ref().and_then(read),
            sequence: self.sequence.as_ref().and_then(read),
        }
    }

    /// Applies the provider's contract to a verified request.
    pub fn admit(&self, headers: &HeaderMap, body: &[u8]) -> Result<Standing, Refusal> {
        if let Some(test_type) = self.contract.test_type
            && self.event_type.read(headers, body).as_deref() == Some(test_type.as_bytes())
        {
            return Ok(Standing::Test);
        }
        if let Some((path, version)) = &self.contract.version {
            serde_json::from_slice::<IgnoredAny>(body).map_err(|_| Refusal::NotJson)?;
            if path.text(body).as_deref() != Some(version.as_bytes()) {
                return Err(Refusal::Version(path.clone(), version));
            }
            self.id.read(headers, body).ok_or(Refusal::NoId)?;
        }
        Ok(Standing::Live)
    }
}
