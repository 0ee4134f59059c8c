//! The HTTP server of `dev`, `console` and `store`. A peer that stalls holds nothing for long, and locks nobody out.

mod connections;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
pub use axum::Router;
use axum::extract::ConnectInfo;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::throttle::Throttle;
use connections::{Connection, Connections, WatchedBody};

const MOST_CONNECTIONS: u64 = 512;
/// A connection may spool a body too, and deliveries and the table need the rest of the open files.
const FILES_PER_CONNECTION: u64 = 6;
/// What each connection may buffer, and so the largest head.
const BUFFER: usize = 64 * 1024;

/// Binds `address`.
pub async fn listen(address: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    listener.with_context(|| format!("cannot listen on {address}; give a free HOST:PORT with --listen"))
}

/// Raises the limit on open files as far as the system allows, and gives it.
pub fn raise_file_limit() -> u64 {
    // The lowest default of the common systems.
    rlimit::increase_nofile_limit(u64::MAX).unwrap_or(256)
}

/// Serves `router` until the owner presses Ctrl-C.
pub async fn serve(listener: TcpListener, router: Router) -> Result<()> {
    serve_latest(listener, watch::channel(router).1).await
}

/// The same, where each request goes to the router that is then the latest.
pub async fn serve_latest(listener: TcpListener, router: watch::Receiver<Router>) -> Result<()> {
    tokio::select! {
        never = accept(listener, router) => match never {},
        stopped = tokio::signal::ctrl_c() => Ok(stopped?),
    }
}

async fn accept(listener: TcpListener, router: watch::Receiver<Router>) -> Infallible {
    let most = (raise_file_limit() / FILES_PER_CONNECTION).clamp(1, MOST_CONNECTIONS);
    let (connections, failures) = (Connections::new(most as usize), Throttle::default());
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => _ = tokio::spawn(answer(stream, peer, connections.admit().await, router.clone())),
            Err(error) => {
                if failures.is_due() {
                    tracing::warn!(error = error.to_string(), "a connection could not be accepted");
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn answer(stream: TcpStream, peer: SocketAddr, connection: Arc<Connection>, router: watch::Receiver<Router>) {
    let service = service_fn(|request: http::Request<Incoming>| {
        let connection = connection.clone();
        connection.begin_request();
        let mut request = request.map(|body| WatchedBody::new(body, &connection));
        request.extensions_mut().insert(ConnectInfo(peer));
        let response = TowerToHyperService::new(router.borrow().clone()).call(request);
        async move {
            let response = response.await;
            connection.end_request();
            response
        }
    });
    tokio::select! {
        // An error here is the peer's, such as a hang-up or a head that is no HTTP.
        _ = http1::Builder::new().max_buf_size(BUFFER).serve_connection(TokioIo::new(stream), service) => {}
        () = connection.stalled() => {}
    }
}
