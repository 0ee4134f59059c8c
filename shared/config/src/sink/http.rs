//! `type = "http"`

use landfall_core::address;
use url::Url;

use super::SinkSettings;
use super::keys::Keys;
use crate::SecretName;
use crate::error::Mistake;

pub(super) const TYPE: &str = "http";
pub(super) const KEYS: &[&str] = &["url", "allow_private", "secret_headers"];

/// A signed POST.
#[derive(Clone)]
pub struct HttpConfig {
    /// Where to.
    pub url: Url,
    /// Whether http, IP literals and private addresses are allowed.
    pub allow_private: bool,
    /// Whether a secret holds extra headers.
    pub secret_headers: bool,
}

impl HttpConfig {
    /// What `--forward-to` stands for.
    pub fn forwarding(url: &str) -> Result<Self, &'static str> {
        let url =
            address::parse(url, true).or(Err("--forward-to takes a whole URL, such as http://localhost:3000/hooks"))?;
        Ok(Self { url, allow_private: true, secret_headers: false })
    }
}

pub(super) fn read(keys: &Keys<'_>) -> Result<HttpConfig, Mistake> {
    let (text, allow_private) = (keys.need("url")?, keys.flag("allow_private")?);
    let url = address::parse(text.get_ref(), allow_private).map_err(|problem| Mistake::at(&text, problem))?;
    Ok(HttpConfig { url, allow_private, secret_headers: keys.flag("secret_headers")? })
}

impl SinkSettings for HttpConfig {
    fn kind(&self) -> &'static str {
        TYPE
    }

    fn target(&self) -> String {
        address::redact(&self.url)
    }

    fn places(&self) -> (&'static str, Vec<String>) {
        ("url", vec![self.url[..url::Position::AfterQuery].trim_end_matches('/').into()])
    }

    fn secrets(&self, destination: &str) -> Vec<SecretName> {
        let headers = self.secret_headers.then(|| SecretName::Headers(destination.into()));
        [SecretName::Signing(destination.into())].into_iter().chain(headers).collect()
    }
}
