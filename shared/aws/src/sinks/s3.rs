//! An S3 bucket, as a destination.

use anyhow::Result;
use async_trait::async_trait;
use aws_config::timeout::TimeoutConfig;
use aws_config::{Region, SdkConfig};
use aws_sdk_s3::Client;
use landfall_config::sink::S3Config;
use landfall_gateway::sinks::{Envelope, Outgoing, Receipt, Sink};

use crate::bucket;
use crate::lazy_client::Lazy;

pub(super) struct S3Sink {
    client: Lazy<Client>,
    config: S3Config,
}

impl S3Sink {
    pub fn new(sdk: &SdkConfig, config: &S3Config) -> Self {
        let region = config.region.clone().map(Region::new).or(sdk.region().cloned());
        // The destination's timeout ends the call.
        Self {
            client: bucket::client(&sdk.to_builder().region(region).build(), TimeoutConfig::disabled()),
            config: config.clone(),
        }
    }
}

#[async_trait]
impl Sink for S3Sink {
    /// Each attempt has the same key, so a repeat leaves one object.
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        let (Envelope { source, id, text, .. }, S3Config { bucket, prefix, .. }) =
            (Envelope::of(outgoing)?, &self.config);
        let key =
            format!("{prefix}source={source}/date={}/{id}.json", outgoing.event.received_at.timestamp().strftime("%F"));
        let put = self.client.put_object().bucket(bucket).key(key).content_type("application/json");
        outgoing.within_timeout(async { Ok(put.body(text.into_bytes().into()).send().await?) }).await?;
        Ok(Receipt::default())
    }
}
