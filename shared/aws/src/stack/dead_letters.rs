//! The dead-letter queue, for an operator.

use anyhow::{Context, Result};
use async_trait::async_trait;
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::{MessageSystemAttributeName, QueueAttributeName};
use landfall_core::Time;
use landfall_core::delivery::Lane;
use landfall_gateway::ports::{DeadLetter, DeadLetterQueue};

/// How long a message that has been taken stays hidden, should its reader die.
const HIDDEN_SECONDS: i32 = 120;

pub(super) struct DeadLetters {
    pub client: Client,
    pub url: String,
    pub fast_lane: String,
    pub slow_lane: String,
}

#[async_trait]
impl DeadLetterQueue for DeadLetters {
    async fn count(&self) -> Result<usize> {
        let names = [
            QueueAttributeName::ApproximateNumberOfMessages,
            QueueAttributeName::ApproximateNumberOfMessagesNotVisible,
        ];
        let request = self.client.get_queue_attributes().queue_url(&self.url).set_attribute_names(Some(names.to_vec()));
        let attributes = request.send().await.context("cannot read the dead-letter queue")?.attributes;
        names.iter().filter_map(|name| attributes.as_ref()?.get(name)).map(|count| Ok(count.parse::<usize>()?)).sum()
    }

    async fn take(&self) -> Result<Vec<DeadLetter>> {
        // Without a wait, SQS asks only some of its servers and may answer with nothing.
        let request = (self.client.receive_message().queue_url(&self.url).wait_time_seconds(1))
            .max_number_of_messages(10)
            .visibility_timeout(HIDDEN_SECONDS)
            .message_system_attribute_names(MessageSystemAttributeName::SentTimestamp);
        let messages = request.send().await.context("cannot read the dead-letter queue")?.messages;
        let letter = |message: aws_sdk_sqs::types::Message| {
            let sent = message.attributes().and_then(|all| all.get(&MessageSystemAttributeName::SentTimestamp));
            DeadLetter {
                sent_at: sent.and_then(|millis| millis.parse().ok()).map(Time),
                id: message.message_id.unwrap_or_default(),
                text: message.body.unwrap_or_default(),
                receipt: message.receipt_handle.unwrap_or_default(),
            }
        };
        Ok(messages.into_iter().flatten().map(letter).collect())
    }

    async fn put_back(&self, letter: &DeadLetter) -> Result<()> {
        let request = self.client.change_message_visibility().queue_url(&self.url).receipt_handle(&letter.receipt);
        request.visibility_timeout(0).send().await.context("cannot put a message back")?;
        Ok(())
    }

    async fn remove(&self, letter: &DeadLetter) -> Result<()> {
        let request = self.client.delete_message().queue_url(&self.url).receipt_handle(&letter.receipt);
        request.send().await.context("cannot delete a message")?;
        Ok(())
    }

    async fn redrive(&self, letter: &DeadLetter) -> Result<()> {
        let is_slow = letter.message().is_some_and(|message| message.lane == Lane::Slow);
        let url = if is_slow { &self.slow_lane } else { &self.fast_lane };
        let request = self.client.send_message().queue_url(url).message_body(&letter.text);
        request.send().await.context("cannot queue a message again")?;
        self.remove(letter).await
    }
}
