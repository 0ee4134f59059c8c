//! The server of `landfall dev`: the webhook routes, and the console beside them.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::ConnectInfo;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use axum::routing::get;
use http::request::Parts;
use http::{Method, Response, header};
use http_body_util::BodyExt;
use landfall_admin::Session;
use landfall_core::label::shorten;
use landfall_gateway::ingest::{Ingest, Problem};
use landfall_gateway::log::local_request_span;
use landfall_providers::Request;
use tracing::Instrument;

use crate::auth::{Token, guard, local};
use crate::refusals::Refusals;
use crate::site::RunningGateway;
use crate::uploads::Uploads;
use crate::{problem, routes};

/// How long a refused sender may go on sending.
const DRAIN_TIME: Duration = Duration::from_secs(2);
const MAX_LOGGED_PATH: usize = 100;

#[derive(Clone)]
struct Server {
    session: Arc<Session>,
    ingest: Arc<Ingest>,
    refusals: Arc<Refusals>,
    uploads: Arc<Uploads>,
}

/// With a token, the console has the paths that are no webhook's. To anybody but this machine it does not exist.
///
/// Large bodies wait in `spool_folder` until they are whole.
pub fn router(session: Arc<Session>, ingest: Ingest, spool_folder: PathBuf, token: Option<Token>) -> Router {
    let (ingest, uploads) = (Arc::new(ingest), Arc::new(Uploads::new(spool_folder)));
    let server = Server { session: session.clone(), ingest: ingest.clone(), refusals: Arc::default(), uploads };
    let has_console = token.is_some();
    let pages = token.map(|token| {
        routes::with_gateway(session, RunningGateway { ingest, refusals: server.refusals.clone() }, token)
    });
    let route = move |request: http::Request<Body>, console: Next| {
        let (path, headers) = (request.uri().path(), request.headers());
        // Any other POST is a webhook at the wrong path, and is told so.
        let is_for_console = [Method::GET, Method::HEAD].contains(request.method())
            || headers.contains_key(header::ORIGIN)
            || problem::is_api(path)
            || guard::bearer(headers).is_some();
        let is_page = has_console && !path.starts_with("/webhooks") && is_for_console && local::is_local(&request);
        let server = server.clone();
        async move {
            if is_page {
                console.run(request).await
            } else {
                receive(server, request).instrument(local_request_span()).await.into_response()
            }
        }
    };
    let health = || async { ([(header::CONTENT_TYPE, "application/json")], r#"{"status":"ok"}"#) };
    Router::new().route("/healthz", get(health)).fallback_service(pages.unwrap_or_default().layer(from_fn(route)))
}

async fn receive(
    Server { session, ingest, refusals, uploads }: Server,
    request: http::Request<Body>,
) -> Response<String> {
    let received = session.now().timestamp();
    let (head, mut body) = request.into_parts();
    let path = head.uri.path();
    let source = path.strip_prefix("/webhooks/").map_or(path, |name| name.trim_end_matches('/'));
    let source = shorten(source, MAX_LOGGED_PATH).to_owned();
    let peer = head.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
    let read = async {
        ingest.admit(&source, &head.method, peer)?;
        uploads.read(&mut body, ingest.route(&source, &head.method)?.max_body).await
    };
    let (request, share) = match read.await {
        Ok((body, share)) => {
            let (url, query) = (url(&head), head.uri.query().unwrap_or_default().into());
            (Request { method: head.method, url, query, headers: head.headers, body, received }, share)
        }
        Err(problem) => {
            // Closing on a sender that is still writing would lose it the answer.
            let drain = async move { while let Some(Ok(_)) = body.frame().await {} };
            tokio::spawn(tokio::time::timeout(DRAIN_TIME, drain));
            let response = problem.answer(&source);
            refusals.note(received.into(), &source, None, &response);
            return response;
        }
    };
    // In its own task, so that a sender who hangs up does not stop it between the put and the message.
    let name = source.clone();
    let stored = async move {
        let answer = ingest.receive(&name, &request).await;
        ingest.enqueue(&answer.wakeups).await;
        refusals.note(received.into(), &name, Some(request), &answer.response);
        drop(share);
        answer.response
    };
    tokio::spawn(stored.in_current_span())
        .await
        .unwrap_or_else(|error| Problem::StoreUnavailable(error.into()).answer(&source))
}

/// The URL that the sender asked for. A tunnel in front says what that was.
fn url(head: &Parts) -> String {
    let header = |name| Some(head.headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
    let host = header("x-forwarded-host").or(header("host")).unwrap_or_default();
    format!("{}://{host}{}", header("x-forwarded-proto").unwrap_or("http"), head.uri.path())
}
