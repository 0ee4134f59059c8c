//! Signing as the processor's role, whose keys Lambda puts in the function's variables.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use async_trait::async_trait;
use aws_credential_types::Credentials;
use landfall_config::sink::SigV4Config;
use landfall_core::Time;

use super::port::Auth;
use crate::ports::{Clock, Post};
use crate::sigv4::Signer;
use crate::sinks::sink::NotSent;

pub(super) struct SigV4 {
    pub settings: SigV4Config,
    pub clock: Arc<dyn Clock>,
}

#[async_trait]
impl Auth for SigV4 {
    async fn apply(&self, post: &mut Post) -> Result<()> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let (id, secret) = (variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY")))
            .context("there are no keys to sign with; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
            .context(NotSent)?;
        let credentials = Credentials::new(id, secret, variable("AWS_SESSION_TOKEN"), None, "environment");
        let SigV4Config { service, region, .. } = &self.settings;
        let signer = Signer { credentials, service, region, now: UNIX_EPOCH + self.clock.now().since(Time::EPOCH) };
        signer.sign("POST", post.url.as_str(), &mut post.headers, &post.body).context(NotSent)
    }
}
