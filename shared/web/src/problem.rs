//! Errors as the API gives them, in the form of RFC 9457.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use landfall_admin::Error;
use schemars::JsonSchema;
use serde::Serialize;

pub const MEDIA_TYPE: &str = "application/problem+json";

/// Why a request was not carried out.
#[derive(Serialize, JsonSchema)]
pub struct Problem {
    /// Always `about:blank`, since the status says what kind it is.
    #[serde(rename = "type")]
    kind: &'static str,
    /// The status, in words.
    title: &'static str,
    /// The HTTP status.
    status: u16,
    /// What is wrong, and what to do about it.
    detail: String,
}

/// Whether the request for `path` is a program's.
pub fn is_api(path: &str) -> bool {
    path.starts_with("/api/")
}

pub fn status_of(error: &Error) -> StatusCode {
    match error {
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::Refused(_) => StatusCode::BAD_REQUEST,
        Error::Forbidden(_) => StatusCode::FORBIDDEN,
        Error::Failed(_) => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

pub fn answer(status: StatusCode, detail: impl Into<String>) -> Response {
    let title = status.canonical_reason().unwrap_or_default();
    let problem = Problem { kind: "about:blank", title, status: status.as_u16(), detail: detail.into() };
    (status, [(CONTENT_TYPE, MEDIA_TYPE)], serde_json::to_string(&problem).unwrap_or_default()).into_response()
}
