//! A command's own requests.

use anyhow::{Context, Result};
use landfall_gateway::http_client::client_builder;
use url::{Position, Url};

/// Why a request failed. The outer errors only repeat that it did, and quote the URL.
pub fn cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}

/// A client for a command's own requests. Unlike deliveries, they go through `HTTPS_PROXY`.
pub fn command_client() -> Result<reqwest::ClientBuilder> {
    let Some(url) = ["HTTPS_PROXY", "https_proxy"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|url| !url.is_empty()))
    else {
        return Ok(client_builder());
    };
    let proxy = reqwest::Proxy::https(url).ok().context("HTTPS_PROXY is not a URL")?;
    Ok(client_builder().proxy(proxy.no_proxy(reqwest::NoProxy::from_env())))
}

/// A subscription's URL without its credentials and query, which may be somebody's token.
pub fn shown(url: &str) -> String {
    let Ok(url) = Url::parse(url) else { return "a URL that is not valid".into() };
    let more = if url.query().is_some() { "?…" } else { "" };
    format!("{}://{}{more}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}
