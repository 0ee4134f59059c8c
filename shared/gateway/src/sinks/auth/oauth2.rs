//! The client credentials grant of RFC 6749. A process keeps one token for each destination.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderValue};
use landfall_config::SecretName;
use landfall_config::sink::{CredentialsIn, OAuth2Config};
use landfall_core::Time;
use landfall_providers::Secret;
use serde_json::Value;
use tokio::sync::Mutex;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::port::Auth;
use crate::Services;
use crate::ports::{Clock, Http, Post};
use crate::redaction::Credentials;
use crate::secrets::Secrets;
use crate::sinks::sink::{NotSent, OUR_AGENT};

/// For a token that does not say.
const DEFAULT_LIFE: Duration = Duration::from_secs(3600);
/// A token must outlast the longest attempt.
const MARGIN: Duration = Duration::from_secs(60);
const MAX_ANSWER: usize = 64 * 1024;

pub(super) struct OAuth2 {
    settings: OAuth2Config,
    secret: SecretName,
    secrets: Arc<Secrets>,
    client: Arc<dyn Http>,
    clock: Arc<dyn Clock>,
    /// Locked while one is fetched, so that a batch asks once.
    token: Mutex<Option<Token>>,
}

struct Token {
    header: HeaderValue,
    renew_at: Time,
}

#[async_trait]
impl Auth for OAuth2 {
    async fn apply(&self, post: &mut Post) -> Result<()> {
        let mut cached = self.token.lock().await;
        let token = match cached.take().filter(|token| self.clock.now() < token.renew_at) {
            Some(token) => token,
            None => self.fetch(post.allow_private).await.context("cannot get a token")?,
        };
        post.headers.insert(AUTHORIZATION, cached.insert(token).header.clone());
        Ok(())
    }

    async fn invalidate(&self, refused: &Post) -> bool {
        // Another attempt may have renewed it already.
        self.token.lock().await.take_if(|token| Some(&token.header) == refused.headers.get(AUTHORIZATION));
        true
    }
}

impl OAuth2 {
    pub fn new(destination: &str, settings: OAuth2Config, services: &Services, client: Arc<dyn Http>) -> Self {
        let (secrets, clock) = (services.secrets.clone(), services.store.clock().clone());
        Self {
            settings,
            secret: SecretName::Client(destination.into()),
            secrets,
            client,
            clock,
            token: Mutex::default(),
        }
    }

    async fn fetch(&self, allow_private: bool) -> Result<Token> {
        let now = self.clock.now();
        let secret = (self.secrets.get(&self.secret, now).await.context(NotSent)?.into_iter().next())
            .context("its client secret is not set; the command `destinations auth` sets it")
            .context(NotSent)?;
        let request = self.request(&secret, allow_private)?;
        let mut credentials = Credentials::default();
        credentials.add_key(secret.expose());
        credentials.add_sensitive(&request.headers);

        let response = self.client.post(request).await?;
        let answer: Value = serde_json::from_slice(&response.start.await.bytes).unwrap_or_default();
        if !response.status.is_success() {
            // The secret may have changed since it was cached. A failure here is logged.
            _ = self.secrets.reread(&self.secret, self.clock.now()).await;
            let said = ["error", "error_description"].map(|key| answer[key].as_str().unwrap_or_default()).join(" ");
            bail!("token_url answered HTTP {} {}", response.status.as_u16(), credentials.redact(said.as_bytes()));
        }
        let kind = answer["token_type"].as_str().unwrap_or("bearer");
        ensure!(kind.eq_ignore_ascii_case("bearer"), "token_url answered with a token that is no bearer token");
        let token = answer["access_token"].as_str().filter(|token| !token.is_empty());
        let mut header = (token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok()))
            .context("token_url answered without a usable access_token")?;
        header.set_sensitive(true);
        // Some servers write the number as a string.
        let seconds = answer["expires_in"].as_u64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
        let life = seconds.map_or(DEFAULT_LIFE, Duration::from_secs);
        Ok(Token { header, renew_at: now + (life - MARGIN.min(life / 2)) })
    }

    fn request(&self, secret: &Secret, allow_private: bool) -> Result<Post> {
        let OAuth2Config { token_url, client_id, scope, audience, credentials } = &self.settings;
        let mut headers = HeaderMap::from_iter([
            (CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded")),
            (ACCEPT, HeaderValue::from_static("application/json")),
            (USER_AGENT, OUR_AGENT),
        ]);
        let mut form = Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials");
        form.extend_pairs(
            [("scope", scope), ("audience", audience)].iter().filter_map(|(key, it)| Some((key, it.as_ref()?))),
        );
        if *credentials == CredentialsIn::Body {
            form.append_pair("client_id", client_id).append_pair("client_secret", secret.expose());
        } else {
            let login = [client_id, secret.expose()].map(|part| byte_serialize(part.as_bytes()).collect::<String>());
            let mut basic = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(login.join(":"))))?;
            basic.set_sensitive(true);
            headers.insert(AUTHORIZATION, basic);
        }
        Ok(Post {
            url: token_url.clone(),
            allow_private,
            headers,
            body: form.finish().into(),
            answer_limit: MAX_ANSWER,
        })
    }
}
