//! The real HTTP client, with an injected resolver. Every name leads to this test's own server.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use async_trait::async_trait;
use axum::Router;
use axum::response::Redirect;
use landfall_gateway::http_client::{HttpClient, Resolver};
use landfall_gateway::ports::{Http, Post};
use tokio::net::TcpListener;

struct Answers(Vec<IpAddr>);

#[async_trait]
impl Resolver for Answers {
    async fn lookup(&self, _: &str) -> io::Result<Vec<IpAddr>> {
        Ok(self.0.clone())
    }
}

/// A server that redirects everything to itself: its port, and how many requests it has had.
async fn serve() -> (u16, Arc<AtomicUsize>) {
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(AtomicUsize::new(0)));
    let (port, counter) = (listener.local_addr().unwrap().port(), requests.clone());
    let redirect = move || async move {
        counter.fetch_add(1, Ordering::SeqCst);
        Redirect::temporary("/elsewhere")
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(redirect)).into_future());
    (port, requests)
}

async fn post(client: &HttpClient, port: u16, allow_private: bool) -> Result<u16> {
    let url = format!("http://app.example.com:{port}/url-token").parse()?;
    Ok(client
        .post(Post { url, allow_private, headers: Default::default(), body: "{}".into(), answer_limit: 0 })
        .await?
        .status
        .as_u16())
}

#[tokio::test]
async fn a_name_that_resolves_to_a_private_address_is_not_connected_to() {
    let (port, requests) = serve().await;
    for address in [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv4Addr::LOCALHOST.to_ipv6_mapped().into()] {
        let client = HttpClient::new(Arc::new(Answers(vec![address]))).unwrap();
        let error = format!("{:#}", post(&client, port, false).await.unwrap_err());
        assert!(error.contains("allow_private") && !error.contains("url-token"), "{error}");
    }
    assert_eq!(requests.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn allow_private_connects_follows_no_redirect_and_lends_its_connection_to_no_other() {
    let (port, requests) = serve().await;
    let client = HttpClient::new(Arc::new(Answers(vec![Ipv4Addr::LOCALHOST.into()]))).unwrap();
    assert_eq!(post(&client, port, true).await.unwrap(), 307);
    assert!(post(&client, port, false).await.is_err());
    assert_eq!(requests.load(Ordering::SeqCst), 1);
}
