//! The one pool of connections to AWS.
//!
//! The SDK's own would keep a sender waiting while it reads the system's roots and works out a P-384 handshake.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{Client, connect};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use landfall_gateway::delivery::cryptography;
use rustls::{ClientConfig, RootCertStore};

type Pool = Client<HttpsConnector<connect::HttpConnector>, SdkBody>;

/// Starts reading the system's roots on another thread. The first call waits for them.
pub fn connections() -> SharedHttpClient {
    let pool: Arc<LazyLock<Pool>> = Arc::new(LazyLock::new(pool));
    let early = pool.clone();
    std::thread::spawn(move || _ = LazyLock::force(&early));
    http_client_fn(move |settings, _| {
        SharedHttpConnector::new(Connector { pool: pool.clone(), patience: settings.read_timeout() })
    })
}

fn pool() -> Pool {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let tls = ClientConfig::builder_with_provider(cryptography().into()).with_safe_default_protocol_versions();
    let tls = tls.expect("ring has TLS 1.2 and 1.3").with_root_certificates(roots).with_no_client_auth();
    let mut tcp = connect::HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().wrap_connector(tcp);
    Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(https)
}

#[derive(Clone, Debug)]
struct Connector {
    pool: Arc<LazyLock<Pool>>,
    /// Short for a provider of credentials that may not be there.
    patience: Option<Duration>,
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().send(request))
    }
}

impl Connector {
    async fn send(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let request = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
        let response = tokio::time::timeout(self.patience.unwrap_or(Duration::MAX), self.pool.request(request)).await;
        let response = response.map_err(|late| ConnectorError::timeout(late.into()))?;
        let response = response.map_err(|error| ConnectorError::io(error.into()))?.map(SdkBody::from_body_1_x);
        HttpResponse::try_from(response).map_err(|error| ConnectorError::other(error.into(), None))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpListener;
    use std::sync::mpsc::channel;

    use super::*;
    use crate::{Patience, function_config};

    /// Makes two calls to a server that answers with `statuses` in turn, and hangs up for a 0.
    /// Gives the number of the connection that each request came on.
    async fn connections_used(statuses: &'static [u16]) -> Vec<usize> {
        let (listener, (note, used)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let mut statuses = statuses.iter();
            for (number, stream) in listener.incoming().enumerate() {
                let mut stream = stream.unwrap();
                // The body is `{}`, and no header has a brace.
                #[allow(clippy::unbuffered_bytes)]
                while (&stream).bytes().map_while(Result::ok).any(|byte| byte == b'}') {
                    note.send(number).unwrap();
                    let Some(status @ 1..) = statuses.next() else { break };
                    write!(stream, "HTTP/1.1 {status} -\r\ncontent-length: 2\r\n\r\n{{}}").unwrap();
                }
            }
        });
        let sdk = function_config(connections(), Patience::Worker, Some(endpoint)).await;
        let client = aws_sdk_dynamodb::Client::new(&sdk.into_builder().region(aws_config::Region::new("test")).build());
        for _ in 0..2 {
            client.list_tables().send().await.unwrap();
        }
        used.try_iter().collect()
    }

    #[tokio::test]
    async fn a_connection_is_kept_until_it_breaks_and_then_the_call_is_retried() {
        assert_eq!(connections_used(&[200, 200]).await, [0, 0]);
        assert_eq!(connections_used(&[200, 0, 200]).await, [0, 0, 1]);
    }
}
