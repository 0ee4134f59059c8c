//! An SNS topic, as a destination.

use anyhow::{Result, bail};
use async_trait::async_trait;
use aws_config::SdkConfig;
use http::Request;
use http::header::CONTENT_TYPE;
use landfall_config::sink::SnsConfig;
use landfall_core::label::header_text;
use landfall_gateway::sinks::{Envelope, Outgoing, Receipt, Sink};
use url::form_urlencoded::Serializer;

use crate::connections;
use crate::signed::{SignedClient, element};

pub(super) struct SnsSink {
    client: SignedClient,
    topic_arn: String,
}

#[async_trait]
impl Sink for SnsSink {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        outgoing.within_timeout(self.publish(&Envelope::of(outgoing)?)).await?;
        Ok(Receipt::default())
    }
}

impl SnsSink {
    pub fn new(sdk: &SdkConfig, config: &SnsConfig) -> Self {
        // The destination's timeout ends the call.
        Self {
            client: SignedClient::new(sdk, Some(&config.region), connections::external()),
            topic_arn: config.topic_arn.clone(),
        }
    }

    async fn publish(&self, envelope: &Envelope) -> Result<()> {
        let request = Request::post(self.client.endpoint("sns")? + "/")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded; charset=utf-8")
            .body(self.form(envelope).into())?;
        let response = self.client.send(self.client.sign("sns", request).await?).await?;
        let answer = String::from_utf8_lossy(response.body());
        if !response.status().is_success() || element(&answer, "MessageId").is_none() {
            let [code, message] = ["Code", "Message"].map(|name| element(&answer, name).unwrap_or_default());
            bail!("SNS did not take the message: HTTP {} {code} {message}", response.status().as_u16());
        }
        Ok(())
    }

    fn form(&self, envelope: &Envelope) -> String {
        let mut form = Serializer::new(String::new());
        form.extend_pairs([("Action", "Publish"), ("Version", "2010-03-31"), ("TopicArn", &self.topic_arn)]);
        form.append_pair("Message", &envelope.text);
        if self.topic_arn.ends_with(".fifo") {
            form.append_pair("MessageGroupId", &envelope.group);
            form.append_pair("MessageDeduplicationId", &envelope.deduplication_id);
        }
        // A subscription's filter policy can choose by these.
        for (number, name, value) in [(1, "source", &envelope.source), (2, "type", &envelope.event_type)] {
            let entry = |field| format!("MessageAttributes.entry.{number}.{field}");
            form.append_pair(&entry("Name"), name).append_pair(&entry("Value.DataType"), "String");
            form.append_pair(&entry("Value.StringValue"), &header_text(value.as_bytes()));
        }
        form.finish()
    }
}
