//! The processor's two queues.

use anyhow::{Result, bail};
use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_sqs::types::SendMessageBatchRequestEntry;
use landfall_core::delivery::Lane;
use landfall_gateway::ports::{Queue, Wakeup};

use crate::lazy_client::{Lazy, lazy};

pub(crate) struct Queues {
    client: Lazy<aws_sdk_sqs::Client>,
    fast: String,
    slow: Option<String>,
}

impl Queues {
    pub fn new(sdk: &SdkConfig, fast: String, slow: Option<String>) -> Self {
        Self { client: lazy(sdk, aws_sdk_sqs::Client::new), fast, slow }
    }

    fn url(&self, wakeup: &Wakeup) -> &str {
        self.slow.as_ref().filter(|_| wakeup.message.lane == Lane::Slow).unwrap_or(&self.fast)
    }
}

fn delay_seconds(wakeup: &Wakeup) -> Result<i32> {
    Ok(wakeup.delay.as_millis().div_ceil(1000).try_into()?)
}

#[async_trait]
impl Queue for Queues {
    async fn send(&self, wakeup: &Wakeup) -> Result<()> {
        let message = self.client.send_message().queue_url(self.url(wakeup)).delay_seconds(delay_seconds(wakeup)?);
        message.message_body(serde_json::to_string(&wakeup.message)?).send().await?;
        Ok(())
    }

    async fn send_batch(&self, wakeups: &[Wakeup]) -> Result<()> {
        let Some(first) = wakeups.first() else { return Ok(()) };
        let mut batch = self.client.send_message_batch().queue_url(self.url(first));
        for (index, wakeup) in wakeups.iter().enumerate() {
            let entry =
                SendMessageBatchRequestEntry::builder().id(index.to_string()).delay_seconds(delay_seconds(wakeup)?);
            batch = batch.entries(entry.message_body(serde_json::to_string(&wakeup.message)?).build()?);
        }
        // SQS reports a refused entry inside a 200.
        match batch.send().await?.failed() {
            [] => Ok(()),
            [failure, ..] => bail!("SQS refused a message: {}", failure.code()),
        }
    }
}
