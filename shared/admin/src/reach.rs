//! A source's URLs, and what is really behind one.

use std::time::Duration;

use anyhow::Result;
use http::Method;
use http::header::HOST;
use landfall_config::Source;
use landfall_core::address;
use landfall_core::metric::ADDRESS_NOT_ALLOWED;
use landfall_gateway::ingest::{GATEWAY_HEADER, source_fingerprint};
use serde_json::Value;
use url::{Position, Url};

use crate::Notice;
use crate::error::refuse;
use crate::network::{cause, command_client, shown};
use crate::session::Session;

/// Room for a cold start.
const PROBE_TIME: Duration = Duration::from_secs(10);

pub(crate) enum Reached {
    Us,
    AnotherGateway,
    /// What happened in place of a gateway's answer.
    Nothing(String),
}

impl Session {
    /// Every URL that is known to mean `source`, the one to register first.
    pub fn urls(&self, source: &Source) -> Result<Vec<String>> {
        Ok(source.provider.public_url.iter().cloned().chain(self.home.source_urls(source)?).collect())
    }

    /// An emulator's own URLs look like AWS's, and it serves them at its endpoint.
    pub(crate) fn request(&self, method: Method, url: &Url, timeout: Duration) -> Result<reqwest::RequestBuilder> {
        let client = command_client()?.timeout(timeout).build()?;
        let Some(endpoint) = self.home.stack().and_then(|stack| stack.emulator_for(url)) else {
            return Ok(client.request(method, url.clone()));
        };
        let request =
            client.request(method, format!("{}{}", endpoint.trim_end_matches('/'), &url[Position::BeforePath..]));
        Ok(request.header(HOST, &url[Position::BeforeHost..Position::AfterPort]))
    }

    /// Sends a PUT, which no source takes. It stores nothing, and counts toward no alarm.
    pub(crate) async fn reach(&self, source: &Source, url: &str) -> Result<Reached> {
        let response = match self.request(Method::PUT, &url.parse()?, PROBE_TIME)?.body("-").send().await {
            Ok(response) => response,
            Err(error) => return Ok(Reached::Nothing(format!("does not answer: {}", cause(error)))),
        };
        let (status, fingerprint) = (response.status(), response.headers().get(GATEWAY_HEADER).cloned());
        let problem: Value = serde_json::from_slice(&response.bytes().await.unwrap_or_default()).unwrap_or_default();
        if problem["code"] != "method_not_allowed" && problem["code"] != ADDRESS_NOT_ALLOWED {
            return Ok(Reached::Nothing(format!("answers {status}, and not as the source would")));
        }
        let own = self.is_stack().then(|| source_fingerprint(&self.store, &source.name));
        let is_ours = fingerprint.as_ref().map(|fingerprint| fingerprint.as_bytes())
            == own.as_ref().map(|fingerprint| fingerprint.as_bytes());
        Ok(if is_ours { Reached::Us } else { Reached::AnotherGateway })
    }

    /// Whether `public_url` could as well lead to another environment, or to a stack that this command did not name.
    pub(crate) fn may_share_public_url(&self, source: &Source) -> bool {
        let sources = self.project.environments().values().filter_map(|config| config.sources.get(&source.name));
        sources.filter(|other| other.provider.public_url == source.provider.public_url).count() > 1
            || !self.is_stack() && !source.api_url.as_ref().is_some_and(address::is_loopback)
    }

    /// A secret that is issued for `url` is of use only to the gateway behind it.
    pub(crate) async fn refuse_other_gateway(&self, source: &Source, url: &str) -> Result<()> {
        if self.home.source_urls(source)?.iter().any(|own| own == url) {
            return Ok(());
        }
        match self.reach(source, url).await? {
            Reached::Us => {}
            // A proxy may refuse the probe and still pass webhooks.
            Reached::Nothing(why) => {
                self.tell(Notice::Warning(format!("{} {why}. Events sent there may be lost", shown(url))))
            }
            Reached::AnotherGateway => refuse!(
                "{} leads to another gateway or source, so nothing was changed; check --stack, --url and public_url",
                shown(url)
            ),
        }
        Ok(())
    }
}
