//! An SQS queue, as a destination.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use aws_config::{Region, SdkConfig};
use aws_sdk_sqs::Client;
use landfall_config::sink::SqsConfig;
use landfall_gateway::sinks::{Envelope, Outgoing, Receipt, Sink};

use crate::lazy_client::{Lazy, lazy};

pub(super) struct SqsSink {
    client: Lazy<Client>,
    url: String,
}

#[async_trait]
impl Sink for SqsSink {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        outgoing.within_timeout(self.put(&Envelope::of(outgoing)?)).await?;
        Ok(Receipt::default())
    }
}

impl SqsSink {
    pub fn new(sdk: &SdkConfig, config: &SqsConfig) -> Self {
        Self { client: lazy(sdk, Client::new), url: config.url.clone() }
    }

    async fn put(&self, envelope: &Envelope) -> Result<()> {
        let mut request = self.client.send_message().queue_url(&self.url).message_body(&envelope.text);
        if self.url.ends_with(".fifo") {
            request = request.message_group_id(&envelope.group).message_deduplication_id(&envelope.deduplication_id);
        }
        let named = self.url.split('.').nth(1).map(|name| Region::new(name.to_owned()));
        let there = aws_sdk_sqs::Config::builder().region(named.or(self.client.config().region().cloned()));
        let output = request.customize().config_override(there).send().await?;
        ensure!(output.message_id.is_some(), "SQS answered without a message id");
        Ok(())
    }
}
