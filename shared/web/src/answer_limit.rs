//! Lambda takes an answer of up to 6 MB. Past that, a caller would get a bare 500 from the HTTP API.

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use http::StatusCode;
use http::header::CONTENT_TYPE;

use crate::problem;

const LARGEST: usize = 6_000_000;

/// Replaces JSON that is too large with a problem that says what to ask for.
pub async fn enforce(request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    if response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != "application/json") {
        return response;
    }
    let (parts, body) = response.into_parts();
    match to_bytes(body, LARGEST).await.ok().filter(|json| fits(json)) {
        Some(json) => Response::from_parts(parts, Body::from(json)),
        None => problem::answer(
            StatusCode::BAD_REQUEST,
            "The answer is more than a function may give. Lower the limit, or for one event ask for /search and /body.",
        ),
    }
}

/// It goes to Lambda as a string within JSON.
fn fits(json: &[u8]) -> bool {
    json.len() + json.iter().filter(|byte| matches!(byte, b'"' | b'\\')).count() <= LARGEST
}
