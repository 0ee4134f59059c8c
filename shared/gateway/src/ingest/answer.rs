//! What a sender is told.

use std::net::IpAddr;

use http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, Response, StatusCode};
use landfall_config::Source;
use landfall_core::event::Event;
use landfall_core::metric::ADDRESS_NOT_ALLOWED;
use landfall_providers::{MAX_BATCH, Scheme, VerifyError};
use serde_json::{Value, json};

use crate::dedup::Outcome;
use crate::public_keys::KeyError;

/// Says what became of a request, also where the provider demands its own body.
pub const STATUS_HEADER: HeaderName = HeaderName::from_static("landfall-status");

/// On a stack's refusal of a method or an address, holds the [fingerprint](super::source_fingerprint) of the source that answered.
pub const GATEWAY_HEADER: HeaderName = HeaderName::from_static("landfall-gateway");

/// Why a request is not stored. Its text is safe to tell a stranger.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// No source has that name.
    #[error("no source is served at this path")]
    UnknownSource,
    /// It comes from this address, which the source does not allow, or from one that is not known.
    #[error("this source takes no requests from {}", .0.map_or("an unknown address".into(), |it| it.to_string()))]
    WrongAddress(Option<IpAddr>),
    /// It is no POST.
    #[error("send webhooks with POST")]
    WrongMethod,
    /// The body is over the source's limit.
    #[error("the body is larger than this source's limit of {0} bytes")]
    TooLarge(usize),
    /// The batch has too many events.
    #[error("the batch has more than {MAX_BATCH} events")]
    BatchTooLarge,
    /// The request did not arrive whole, or is no HTTP event.
    #[error("{0}")]
    Unreadable(String),
    /// The signature does not hold, or there is no secret to check it with.
    #[error(transparent)]
    Signature(#[from] VerifyError),
    /// The provider's key is not to be had.
    #[error(transparent)]
    Key(#[from] KeyError),
    /// The signature does not cover the body, and has come with another event.
    #[error("the signature's token has been used for another event")]
    SignatureReused,
    /// It does not present the verify token.
    #[error("the verify token does not match")]
    WrongVerifyToken,
    /// There is no verify token to check it with.
    #[error("no verify token is set")]
    VerifyTokenUnset,
    /// The provider's own contract refuses it.
    #[error("{0}")]
    Contract(String),
    /// The secret cannot be read, so a mismatch may be our fault.
    #[error("the secret cannot be read just now; try again")]
    SecretUnavailable(anyhow::Error),
    /// The event may not be durable.
    #[error("the event cannot be stored just now; try again")]
    StoreUnavailable(anyhow::Error),
}

/// Each code that a source's refusals are counted under, and what it means for the owner.
pub const CAUSES: [(&str, &str); 18] = [
    (ADDRESS_NOT_ALLOWED, "The sender's address is not in the source's allow_from."),
    ("signature_mismatch", "The signature does not fit the secret."),
    ("signature_stale", "The signed time is too far from now."),
    ("signature_missing", "There is no signature, as in a scanner's request."),
    ("signature_malformed", "The signature is not in the provider's form."),
    ("signature_reused", "The signature's token has come with another event."),
    ("account_mismatch", "It is signed for another account."),
    ("key_untrusted", "Its key or certificate is not the provider's."),
    ("verify_token_mismatch", "The verify token is wrong."),
    ("unreadable_request", "The request is not whole."),
    ("body_too_large", "The body is over the source's max_body."),
    ("batch_too_large", "The batch has too many events."),
    ("contract_violation", "The provider's contract or the source's schema refuses the body."),
    ("secret_unset", "The source has no secret yet."),
    ("secret_unavailable", "The secret could not be read."),
    ("key_unavailable", "The provider's key could not be fetched."),
    ("key_unknown", "It names a key that is not known, and no fetch was due."),
    ("store_unavailable", "The event could not be stored."),
];

impl Problem {
    /// The status and the stable code.
    pub(super) fn kind(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Unreadable(_) => (StatusCode::BAD_REQUEST, "unreadable_request"),
            Self::Signature(VerifyError::Missing(_)) => (StatusCode::UNAUTHORIZED, "signature_missing"),
            Self::Signature(VerifyError::Malformed(_)) => (StatusCode::UNAUTHORIZED, "signature_malformed"),
            Self::Signature(VerifyError::Mismatch) => (StatusCode::UNAUTHORIZED, "signature_mismatch"),
            Self::Signature(VerifyError::Stale { .. }) => (StatusCode::UNAUTHORIZED, "signature_stale"),
            Self::Signature(VerifyError::OtherAccount) => (StatusCode::UNAUTHORIZED, "account_mismatch"),
            Self::Signature(VerifyError::Untrusted(_)) => (StatusCode::UNAUTHORIZED, "key_untrusted"),
            Self::SignatureReused => (StatusCode::UNAUTHORIZED, "signature_reused"),
            Self::WrongVerifyToken => (StatusCode::FORBIDDEN, "verify_token_mismatch"),
            Self::WrongAddress(_) => (StatusCode::FORBIDDEN, ADDRESS_NOT_ALLOWED),
            Self::UnknownSource => (StatusCode::NOT_FOUND, "unknown_source"),
            Self::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
            Self::TooLarge(_) | Self::Signature(VerifyError::TooLarge(_)) => {
                (StatusCode::PAYLOAD_TOO_LARGE, "body_too_large")
            }
            Self::BatchTooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "batch_too_large"),
            Self::Contract(_) => (StatusCode::UNPROCESSABLE_ENTITY, "contract_violation"),
            Self::Signature(VerifyError::NoKey) | Self::VerifyTokenUnset => {
                (StatusCode::SERVICE_UNAVAILABLE, "secret_unset")
            }
            Self::Key(KeyError::Unavailable(_)) | Self::Signature(VerifyError::NeedsKey(_)) => {
                (StatusCode::SERVICE_UNAVAILABLE, "key_unavailable")
            }
            Self::Key(KeyError::Rationed) => (StatusCode::SERVICE_UNAVAILABLE, "key_unknown"),
            Self::SecretUnavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, "secret_unavailable"),
            Self::StoreUnavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, "store_unavailable"),
        }
    }

    /// Logs the refusal of a request to `source`, and words it for the sender.
    pub fn answer(&self, source: &str) -> Response<String> {
        let (status, code) = self.kind();
        let error = match self {
            Self::SecretUnavailable(cause) | Self::StoreUnavailable(cause) => format!("{cause:#}"),
            Self::Key(error) => error.cause(),
            other => other.to_string(),
        };
        tracing::warn!(source, status = status.as_u16(), code, error, "refused");

        let body = json!({"title": status.canonical_reason(), "status": status.as_u16(), "code": code, "detail": self.to_string()});
        let mut response = respond(status, "application/problem+json", &body);
        if status == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
        }
        response
    }

    /// Like [`Problem::answer`], with a 401 or a 503 as the source's provider wants it.
    pub(super) fn answer_for(&self, source: &Source) -> Response<String> {
        let mut response = self.answer(&source.name);
        if let (StatusCode::SERVICE_UNAVAILABLE, Some(wait)) = (response.status(), source.provider.retry_after.0) {
            response.headers_mut().insert(RETRY_AFTER, wait.as_secs().into());
        }
        if response.status() != StatusCode::UNAUTHORIZED {
            return response;
        }
        // Some senders give their password only when they are asked.
        if source.provider.schemes.iter().any(Scheme::is_basic) {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"webhooks\""));
        }
        if source.provider.bare_refusals {
            response.headers_mut().remove(CONTENT_TYPE);
            response.body_mut().clear();
        }
        response
    }
}

/// What became of a stored event. A request has the first that any of its events has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Status {
    Accepted,
    Duplicate,
    Test,
}

impl Status {
    pub fn of(event: &Event, outcome: Outcome) -> Self {
        match outcome {
            _ if event.test => Self::Test,
            Outcome::New => Self::Accepted,
            Outcome::Duplicate | Outcome::Conflict => Self::Duplicate,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Duplicate => "duplicate",
            Self::Test => "test",
        }
    }
}

/// What became of a request's events.
pub(super) struct Tally {
    pub first_id: Option<String>,
    pub is_batch: bool,
    pub statuses: Vec<Status>,
}

impl Tally {
    /// Our own answer, unless the provider has `demanded` one. A batch of no events is a test.
    pub fn answer(&self, demanded: Option<Response<String>>) -> Response<String> {
        let status = self.statuses.iter().min().unwrap_or(&Status::Test).name();
        let mut response = demanded.unwrap_or_else(|| {
            let mut body = json!({"status": status, "id": self.first_id});
            for counted in [Status::Accepted, Status::Duplicate].into_iter().filter(|_| self.is_batch) {
                body[counted.name()] = self.statuses.iter().filter(|status| **status == counted).count().into();
            }
            respond(StatusCode::OK, "application/json", &body)
        });
        response.headers_mut().insert(STATUS_HEADER, HeaderValue::from_static(status));
        response
    }
}

fn respond(status: StatusCode, content_type: &'static str, body: &Value) -> Response<String> {
    let mut response = Response::new(body.to_string());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
