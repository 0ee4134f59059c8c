//! The processor's two queues.

use anyhow::{Result, bail};
use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_sqs::types::{DeleteMessageBatchRequestEntry, SendMessageBatchRequestEntry};
use landfall_core::delivery::Lane;
use landfall_gateway::ports::{Inbox, MESSAGES_PER_CALL, Message, Queue, Wakeup};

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

/// The receiving end of the queue at `url`. It costs nothing until it is used.
pub fn inbox(sdk: &SdkConfig, url: String) -> impl Inbox + use<> {
    Queues::new(sdk, url, None)
}

#[async_trait]
impl Inbox for Queues {
    async fn take(&self) -> Result<Vec<(Message, String)>> {
        let receive = self.client.receive_message().queue_url(&self.fast).wait_time_seconds(1);
        let taken = receive.max_number_of_messages(MESSAGES_PER_CALL as i32).send().await?.messages;
        // One that is not Landfall's comes back, and is then reported.
        let read = |it: aws_sdk_sqs::types::Message| Some((serde_json::from_str(&it.body?).ok()?, it.receipt_handle?));
        Ok(taken.into_iter().flatten().filter_map(read).collect())
    }

    async fn delete(&self, receipts: Vec<String>) -> Result<()> {
        let mut batch = self.client.delete_message_batch().queue_url(&self.fast);
        for (index, receipt) in receipts.into_iter().enumerate() {
            let entry = DeleteMessageBatchRequestEntry::builder().id(index.to_string()).receipt_handle(receipt);
            batch = batch.entries(entry.build()?);
        }
        match batch.send().await?.failed() {
            [] => Ok(()),
            [failure, ..] => bail!("SQS did not delete a message: {}", failure.code()),
        }
    }
}
