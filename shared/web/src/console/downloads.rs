//! The links that take an event away.

use axum::response::{IntoResponse, Response};
use landfall_admin::Result;

use super::address::Address;
use super::layout::Tab;
use crate::exports;
use crate::site::Console;

fn respond(console: &Console, result: Result<impl IntoResponse>) -> Response {
    result.map_or_else(|error| console.page(Tab::Events, "Event", Err(error.into())), IntoResponse::into_response)
}

pub async fn body(console: Console, address: Address) -> Response {
    respond(&console, async { exports::body(&console, &console.record(&address).await?).await }.await)
}

pub async fn curl(console: Console, address: Address) -> Response {
    respond(&console, async { exports::curl(&console, &console.record(&address).await?).await }.await)
}

pub async fn lambda_event(console: Console, address: Address) -> Response {
    respond(&console, async { exports::lambda_event(&console, &console.record(&address).await?).await }.await)
}
