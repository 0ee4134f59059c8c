//! SQS as the doorbell, and SQS and EventBridge as destinations.

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use aws_config::{Region, SdkConfig};
use aws_sdk_eventbridge::operation::put_events::PutEventsOutput;
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use aws_sdk_sqs::types::SendMessageBatchRequestEntry;
use landfall_gateway::ports::{Doorbell, Lane, Letter, Outlets, Ring};

use crate::{Lazy, lazy};

pub(crate) struct Queues {
    client: Lazy<aws_sdk_sqs::Client>,
    fast: String,
    slow: Option<String>,
}

impl Queues {
    pub fn new(sdk: &SdkConfig, fast: String, slow: Option<String>) -> Self {
        Self { client: lazy(sdk, aws_sdk_sqs::Client::new), fast, slow }
    }

    fn url(&self, ring: &Ring) -> &str {
        self.slow.as_ref().filter(|_| ring.message.lane == Lane::Slow).unwrap_or(&self.fast)
    }
}

fn delay_seconds(ring: &Ring) -> Result<i32> {
    Ok(ring.delay.as_millis().div_ceil(1000).try_into()?)
}

#[async_trait]
impl Doorbell for Queues {
    async fn ring(&self, ring: &Ring) -> Result<()> {
        let message = self.client.send_message().queue_url(self.url(ring)).delay_seconds(delay_seconds(ring)?);
        message.message_body(serde_json::to_string(&ring.message)?).send().await?;
        Ok(())
    }

    async fn ring_several(&self, rings: &[Ring]) -> Result<()> {
        let Some(first) = rings.first() else { return Ok(()) };
        let mut batch = self.client.send_message_batch().queue_url(self.url(first));
        for (index, ring) in rings.iter().enumerate() {
            let entry =
                SendMessageBatchRequestEntry::builder().id(index.to_string()).delay_seconds(delay_seconds(ring)?);
            batch = batch.entries(entry.message_body(serde_json::to_string(&ring.message)?).build()?);
        }
        // SQS reports a refused entry inside a 200.
        match batch.send().await?.failed() {
            [] => Ok(()),
            [failure, ..] => bail!("SQS refused a message: {}", failure.code()),
        }
    }
}

/// Reaches SQS and EventBridge destinations, in any region.
pub struct AwsOutlets {
    sqs: Lazy<aws_sdk_sqs::Client>,
    events: Lazy<aws_sdk_eventbridge::Client>,
}

impl AwsOutlets {
    /// Outlets with the credentials of `sdk`.
    pub fn new(sdk: &SdkConfig) -> Self {
        Self { sqs: lazy(sdk, aws_sdk_sqs::Client::new), events: lazy(sdk, aws_sdk_eventbridge::Client::new) }
    }
}

fn region(name: Option<&str>, own: Option<&Region>) -> Option<Region> {
    name.map(|name| Region::new(name.to_owned())).or(own.cloned())
}

#[async_trait]
impl Outlets for AwsOutlets {
    async fn send_message(&self, url: &str, letter: &Letter) -> Result<()> {
        let mut request = self.sqs.send_message().queue_url(url).message_body(&letter.text);
        if url.ends_with(".fifo") {
            request = request.message_group_id(&letter.group).message_deduplication_id(&letter.id);
        }
        let there = aws_sdk_sqs::Config::builder().region(region(url.split('.').nth(1), self.sqs.config().region()));
        let output = request.customize().config_override(there).send().await?;
        ensure!(output.message_id.is_some(), "SQS answered without a message id");
        Ok(())
    }

    async fn put_event(&self, bus: &str, letter: &Letter) -> Result<()> {
        let entry = (PutEventsRequestEntry::builder().event_bus_name(bus))
            .source(format!("landfall.{}", letter.source))
            .detail_type(&letter.event_type)
            .detail(&letter.text);
        let there =
            aws_sdk_eventbridge::Config::builder().region(region(bus.split(':').nth(3), self.events.config().region()));
        accepted(&self.events.put_events().entries(entry.build()).customize().config_override(there).send().await?)
    }
}

/// `PutEvents` reports a refused entry inside a 200.
fn accepted(output: &PutEventsOutput) -> Result<()> {
    match output.entries() {
        [entry] if output.failed_entry_count == 0 && entry.error_code.is_none() => Ok(()),
        [entry] => {
            let (code, message) = (entry.error_code().unwrap_or_default(), entry.error_message().unwrap_or_default());
            bail!("EventBridge refused the event: {code}: {message}")
        }
        _ => bail!("EventBridge did not say that it took the event"),
    }
}

#[cfg(test)]
mod tests {
    use aws_sdk_eventbridge::types::PutEventsResultEntry;

    use super::*;

    #[test]
    fn a_failure_inside_a_200_is_a_failure() {
        let (output, entry) = (PutEventsOutput::builder, PutEventsResultEntry::builder);
        assert!(accepted(&output().entries(entry().event_id("1").build()).build()).is_ok());
        assert!(accepted(&output().build()).is_err());
        let throttled = output().failed_entry_count(1).entries(entry().error_code("ThrottlingException").build());
        assert!(accepted(&throttled.build()).unwrap_err().to_string().contains("ThrottlingException"));
    }
}
