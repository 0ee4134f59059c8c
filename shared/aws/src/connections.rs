//! The connections to AWS.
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
use http::Uri;
use http::uri::Scheme;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::{Client, connect};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use landfall_gateway::http_client::cryptography;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt, service_fn};

use crate::lazy_client::Lazy;

/// S3 closes an idle connection after about 20 seconds, and a frozen function does not notice.
const S3_IDLE_LIFE: Duration = Duration::from_secs(15);
/// DynamoDB does so after 60.
const IDLE_LIFE: Duration = Duration::from_secs(50);
/// A function may open 1,024 files.
const FUNCTION_CALLS: usize = 512;

type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;
type Pool = Client<HttpsConnector<BoxCloneSyncService<Uri, Stream, BoxError>>, SdkBody>;

struct Pools {
    s3: Pool,
    others: Pool,
    calls: Semaphore,
}

/// The SDK's calls and the signed ones share these, so that the roots are read once.
static FUNCTION_POOLS: LazyLock<Arc<Lazy<Pools>>> = LazyLock::new(|| lazy_pools(Matcher::from_env(), FUNCTION_CALLS));

/// Starts reading the system's roots on another thread. The first call waits for them.
pub fn connections() -> SharedHttpClient {
    client(FUNCTION_POOLS.clone())
}

/// Connections for up to `most` calls at once.
pub(crate) fn limited(proxies: Matcher, most: usize) -> SharedHttpClient {
    client(lazy_pools(proxies, most))
}

/// The same connections, for requests that no SDK makes. They cost nothing until they are used.
pub(crate) fn direct() -> SharedHttpConnector {
    SharedHttpConnector::new(Connector { pools: FUNCTION_POOLS.clone(), time_limit: None })
}

/// Connections for what is not the stack's own, so that a destination that hangs takes none from the table.
pub(crate) fn external() -> SharedHttpConnector {
    static POOLS: LazyLock<Arc<Lazy<Pools>>> = LazyLock::new(|| lazy_pools(Matcher::from_env(), FUNCTION_CALLS));
    SharedHttpConnector::new(Connector { pools: POOLS.clone(), time_limit: None })
}

fn client(pools: Arc<Lazy<Pools>>) -> SharedHttpClient {
    let early = pools.clone();
    std::thread::spawn(move || _ = LazyLock::force(&early));
    http_client_fn(move |settings, _| {
        SharedHttpConnector::new(Connector { pools: pools.clone(), time_limit: settings.read_timeout() })
    })
}

fn lazy_pools(proxies: Matcher, most: usize) -> Arc<Lazy<Pools>> {
    Arc::new(LazyLock::new(Box::new(move || pools(proxies, most))))
}

fn pools(proxies: Matcher, most: usize) -> Pools {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let tls = ClientConfig::builder_with_provider(cryptography().into()).with_safe_default_protocol_versions();
    let tls = Arc::new(tls.expect("ring has TLS 1.2 and 1.3").with_root_certificates(roots).with_no_client_auth());
    let (proxies, to_proxy) = (Arc::new(proxies), tls.clone());
    let connect = BoxCloneSyncService::new(service_fn(move |uri: Uri| {
        // Plain HTTP goes only to an emulator, or to this machine's source of credentials.
        let proxy = proxies.intercept(&uri).filter(|_| uri.scheme() == Some(&Scheme::HTTPS));
        connect(uri, proxy, to_proxy.clone())
    }));
    let pool = |idle_life| {
        let mut pool = Client::builder(TokioExecutor::new());
        pool.pool_timer(TokioTimer::new()).pool_idle_timeout(idle_life).pool_max_idle_per_host(most);
        pool.build(HttpsConnector::from((connect.clone(), tls.clone())))
    };
    Pools { s3: pool(S3_IDLE_LIFE), others: pool(IDLE_LIFE), calls: Semaphore::new(most) }
}

async fn connect(uri: Uri, proxy: Option<Intercept>, tls: Arc<ClientConfig>) -> Result<Stream, BoxError> {
    let mut tcp = connect::HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let Some(proxy) = proxy else { return Ok(MaybeHttpsStream::Http(tcp.oneshot(uri).await?)) };
    let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpsConnector::from((tcp, tls)));
    if let Some(password) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(password.clone());
    }
    Ok(tunnel.oneshot(uri).await?)
}

#[derive(Clone)]
struct Connector {
    pools: Arc<Lazy<Pools>>,
    /// Short for a provider of credentials that may not be there.
    time_limit: Option<Duration>,
}

impl std::fmt::Debug for Connector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Connector")
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().send(request))
    }
}

impl Connector {
    async fn send(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let request = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
        // Only S3 has the body's hash sent in a header.
        let pool =
            if request.headers().contains_key("x-amz-content-sha256") { &self.pools.s3 } else { &self.pools.others };
        let _call = self.pools.calls.acquire().await;
        let response = tokio::time::timeout(self.time_limit.unwrap_or(Duration::MAX), pool.request(request)).await;
        let response = response.map_err(|late| ConnectorError::timeout(late.into()))?;
        let response = response.map_err(|error| ConnectorError::io(error.into()))?.map(SdkBody::from_body_1_x);
        HttpResponse::try_from(response).map_err(|error| ConnectorError::other(error.into(), None))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fake::Server;

    #[tokio::test]
    async fn a_connection_is_kept_until_it_breaks_and_then_the_call_is_retried() {
        for (statuses, used) in [(vec![200, 200], vec![0, 0]), (vec![200, 0, 200], vec![0, 0, 1])] {
            let mut statuses = statuses.into_iter();
            let server = Server::answering(move |_| (statuses.next().unwrap(), "{}"));
            let client = aws_sdk_dynamodb::Client::new(&server.sdk(connections()).await);
            for _ in 0..2 {
                client.list_tables().send().await.unwrap();
            }
            assert_eq!(server.connections(), used);
        }
    }

    #[tokio::test]
    async fn an_idle_connection_is_dropped_before_its_server_would_drop_it() {
        let server = Server::answering(|_| (200, "{}"));
        // Pools of its own, since it moves their clock.
        let sdk = server.sdk(limited(Matcher::builder().build(), 8)).await;
        let (table, bucket) = (aws_sdk_dynamodb::Client::new(&sdk), aws_sdk_s3::Client::new(&sdk));
        for idle in [0, 10, 19, 59] {
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(idle)).await;
            tokio::time::resume();
            table.list_tables().send().await.unwrap();
            bucket.delete_object().bucket("bodies").key("a").send().await.unwrap();
        }
        assert_eq!(server.connections(), [0, 1, 0, 1, 0, 2, 3, 4]);
    }

    #[tokio::test]
    async fn many_calls_at_once_share_a_few_connections() {
        let server = Server::answering(|_| (200, "{}"));
        let client = aws_sdk_dynamodb::Client::new(&server.sdk(limited(Matcher::builder().build(), 2)).await);
        let calls: tokio::task::JoinSet<_> = (0..60).map(|_| client.list_tables().send()).collect();
        assert!(calls.join_all().await.iter().all(Result::is_ok));
        assert!(server.most_open() < 20, "{}", server.most_open());
    }

    #[tokio::test]
    async fn https_goes_through_the_proxy_with_its_password() {
        let proxy = Server::answering(|_| (403, ""));
        let proxies = Matcher::builder().https(proxy.url.replace("//", "//user:word@")).build();
        let sdk = proxy.sdk(limited(proxies, 8)).await.into_builder().endpoint_url("https://127.0.0.1:1").build();
        assert!(aws_sdk_dynamodb::Client::new(&sdk).list_tables().send().await.is_err());
        let head = &proxy.heads()[0];
        assert!(head.starts_with("CONNECT 127.0.0.1:1 ") && head.contains("Basic dXNlcjp3b3Jk"), "{head}");
    }
}
