//! The dead-letter queue, for an operator.

use anyhow::{Context, Result};
use aws_config::SdkConfig;
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::{MessageSystemAttributeName, QueueAttributeName};
use landfall_gateway::Time;
use landfall_gateway::ports::Message;

/// How long a message that has been taken stays hidden, should its reader die.
const HIDDEN_SECONDS: i32 = 120;

/// A stack's dead-letter queue.
pub struct DeadLetters {
    client: Client,
    url: String,
}

/// A message that has been taken from the queue, and is hidden until it is put back or removed.
pub struct DeadLetter {
    /// SQS's id for it.
    pub id: String,
    /// When it was first sent.
    pub sent_at: Option<Time>,
    /// What it says.
    pub text: String,
    receipt: String,
}

impl DeadLetter {
    /// The work that it names, unless it is not one of Landfall's.
    pub fn message(&self) -> Option<Message> {
        serde_json::from_str(&self.text).ok()
    }
}

impl DeadLetters {
    /// The queue at `url`.
    pub fn new(sdk: &SdkConfig, url: String) -> Self {
        Self { client: Client::new(sdk), url }
    }

    /// About how many messages it has, hidden ones included.
    pub async fn count(&self) -> Result<usize> {
        let names = [
            QueueAttributeName::ApproximateNumberOfMessages,
            QueueAttributeName::ApproximateNumberOfMessagesNotVisible,
        ];
        let request = self.client.get_queue_attributes().queue_url(&self.url).set_attribute_names(Some(names.to_vec()));
        let attributes = request.send().await.context("cannot read the dead-letter queue")?.attributes;
        names.iter().filter_map(|name| attributes.as_ref()?.get(name)).map(|count| Ok(count.parse::<usize>()?)).sum()
    }

    /// Takes a few messages. None means that the rest are hidden or gone.
    pub async fn take(&self) -> Result<Vec<DeadLetter>> {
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

    /// Shows a message to other readers again.
    pub async fn put_back(&self, letter: &DeadLetter) -> Result<()> {
        let request = self.client.change_message_visibility().queue_url(&self.url).receipt_handle(&letter.receipt);
        request.visibility_timeout(0).send().await.context("cannot put a message back")?;
        Ok(())
    }

    /// Deletes a message.
    pub async fn remove(&self, letter: &DeadLetter) -> Result<()> {
        let request = self.client.delete_message().queue_url(&self.url).receipt_handle(&letter.receipt);
        request.send().await.context("cannot delete a message")?;
        Ok(())
    }

    /// Moves a message to the queue at `url`. A failure halfway only repeats it.
    pub async fn redrive(&self, letter: &DeadLetter, url: &str) -> Result<()> {
        let request = self.client.send_message().queue_url(url).message_body(&letter.text);
        request.send().await.context("cannot queue a message again")?;
        self.remove(letter).await
    }
}
