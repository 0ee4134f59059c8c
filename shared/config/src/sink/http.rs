//! `type = "http"`

use landfall_core::address;
use landfall_deploy::plan::Grant;
use url::Url;

use super::SinkSettings;
use super::auth::{self, AuthConfig};
use super::commit::{self, Commit};
use super::keys::Keys;
use crate::error::Mistake;
use crate::{SecretName, Source};

pub(super) const TYPE: &str = "http";
pub(super) const KEYS: &[&str] =
    &["url", "allow_private", "secret_headers", "auth", "commit", "tables", "local_keys", "kms_key"];

/// A signed POST.
#[derive(Clone)]
pub struct HttpConfig {
    /// Where to.
    pub url: Url,
    /// Whether http, IP literals and private addresses are allowed.
    pub allow_private: bool,
    /// Whether a secret holds extra headers.
    pub secret_headers: bool,
    /// How it says who sends it.
    pub auth: Option<AuthConfig>,
    /// Where its answer's writes may go, if they are committed.
    pub commit: Option<Commit>,
}

impl HttpConfig {
    /// What `--forward-to` stands for.
    pub fn forwarding(url: &str) -> Result<Self, &'static str> {
        let url =
            address::parse(url, true).or(Err("--forward-to takes a whole URL, such as http://localhost:3000/hooks"))?;
        Ok(Self { url, allow_private: true, secret_headers: false, auth: None, commit: None })
    }
}

pub(super) fn read(keys: &Keys<'_>) -> Result<HttpConfig, Mistake> {
    let (text, allow_private) = (keys.need("url")?, keys.flag("allow_private")?);
    let url = address::parse(text.get_ref(), allow_private).map_err(|problem| Mistake::at(&text, problem))?;
    let (auth, commit) = (auth::read(keys, &url, allow_private)?, commit::read(keys)?);
    Ok(HttpConfig { url, allow_private, secret_headers: keys.flag("secret_headers")?, auth, commit })
}

impl SinkSettings for HttpConfig {
    fn kind(&self) -> &'static str {
        TYPE
    }

    fn target(&self) -> String {
        address::redact(&self.url)
    }

    fn places(&self) -> Vec<(&'static str, String)> {
        let url = ("url", self.url[..url::Position::AfterQuery].trim_end_matches('/').into());
        [url].into_iter().chain(self.commit.iter().flat_map(Commit::places)).collect()
    }

    fn grants(&self) -> Vec<Grant> {
        self.auth.iter().flat_map(AuthConfig::grants).chain(self.commit.iter().flat_map(Commit::grants)).collect()
    }

    fn secrets(&self, destination: &str) -> Vec<SecretName> {
        let headers = self.secret_headers.then(|| SecretName::Headers(destination.into()));
        let client = matches!(self.auth, Some(AuthConfig::OAuth2(_))).then(|| SecretName::Client(destination.into()));
        [SecretName::Signing(destination.into())].into_iter().chain(headers).chain(client).collect()
    }

    fn commit(&self) -> Option<&Commit> {
        self.commit.as_ref()
    }

    fn warnings(&self, _: &[&Source]) -> Vec<String> {
        self.auth.iter().filter_map(AuthConfig::warning).chain(self.commit.iter().flat_map(Commit::warnings)).collect()
    }
}
