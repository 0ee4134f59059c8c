//! What a sender is told.

use http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Response, StatusCode};
use landfall_providers::VerifyError;
use serde_json::{Value, json};

/// Why a request is not stored. Its text is safe to tell a stranger.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// No source has that name.
    #[error("no source is served at this path")]
    UnknownSource,
    /// It is no POST.
    #[error("send webhooks with POST")]
    WrongMethod,
    /// The body is over the source's limit.
    #[error("the body is larger than this source's limit of {0} bytes")]
    TooLarge(usize),
    /// The request did not arrive whole, or is no HTTP event.
    #[error("{0}")]
    Unreadable(String),
    /// The signature does not hold, or there is no secret to check it with.
    #[error(transparent)]
    Signature(#[from] VerifyError),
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

impl Problem {
    /// The status and the stable code.
    fn kind(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Unreadable(_) => (StatusCode::BAD_REQUEST, "unreadable_request"),
            Self::Signature(VerifyError::Missing(_)) => (StatusCode::UNAUTHORIZED, "signature_missing"),
            Self::Signature(VerifyError::Malformed(_)) => (StatusCode::UNAUTHORIZED, "signature_malformed"),
            Self::Signature(VerifyError::Mismatch) => (StatusCode::UNAUTHORIZED, "signature_mismatch"),
            Self::Signature(VerifyError::Stale { .. }) => (StatusCode::UNAUTHORIZED, "signature_stale"),
            Self::UnknownSource => (StatusCode::NOT_FOUND, "unknown_source"),
            Self::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
            Self::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "body_too_large"),
            Self::Contract(_) => (StatusCode::UNPROCESSABLE_ENTITY, "contract_violation"),
            Self::Signature(VerifyError::NoKey) => (StatusCode::SERVICE_UNAVAILABLE, "secret_unset"),
            Self::SecretUnavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, "secret_unavailable"),
            Self::StoreUnavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, "store_unavailable"),
        }
    }

    /// Logs the refusal of a request to `source`, and words it for the sender.
    pub fn answer(&self, source: &str) -> Response<String> {
        let (status, code) = self.kind();
        let error = match self {
            Self::SecretUnavailable(cause) | Self::StoreUnavailable(cause) => format!("{cause:#}"),
            other => other.to_string(),
        };
        tracing::warn!(source, status = status.as_u16(), code, error, "refused");

        let body = json!({"title": status.canonical_reason(), "status": status.as_u16(), "code": code, "detail": self.to_string()});
        let mut response = respond(status, "application/problem+json", &body);
        match status {
            StatusCode::METHOD_NOT_ALLOWED => response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST")),
            StatusCode::SERVICE_UNAVAILABLE => response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(10)),
            _ => None,
        };
        response
    }
}

pub(super) fn stored(status: &str, id: &str) -> Response<String> {
    respond(StatusCode::OK, "application/json", &json!({"status": status, "id": id}))
}

fn respond(status: StatusCode, content_type: &'static str, body: &Value) -> Response<String> {
    let mut response = Response::new(body.to_string());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
