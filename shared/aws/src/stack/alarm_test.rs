//! An alarm that a drill fires, and a queue that listens for it on the stack's topic.

use std::time::Duration;

use anyhow::{Context, Result};
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::QueueAttributeName;
use landfall_core::label::shorten;
use landfall_core::metric::NAMESPACE;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::calls::Calls;
use crate::signed::element;

const SNS: (&str, &str) = ("Version", "2010-03-31");
/// A new subscription may miss the first notification.
const SOUNDINGS: usize = 3;
const LISTENING: Duration = Duration::from_secs(20);
const REASON: &str = "This is a drill of Landfall's alarms. Nothing is wrong.";

/// Something that must be removed again.
enum Made {
    Queue(String),
    Subscription(String),
    Alarm(String),
}

pub(super) struct AlarmTest {
    sqs: Client,
    made: Mutex<Vec<Made>>,
}

impl AlarmTest {
    pub fn new(sqs: Client) -> Self {
        Self { sqs, made: Mutex::default() }
    }

    /// Says whether the alarm was heard.
    pub async fn run(&self, calls: &Calls, (stack, run): (&str, u32), topic: &str) -> Result<bool> {
        let name = format!("{}-drill-{run:08x}", shorten(stack, 60));
        let queue = self.subscribe(calls, &name, topic).await.context("cannot listen on the alarms' topic")?;
        let alarm = json!({
            "AlarmName": name,
            "AlarmDescription": REASON,
            "Namespace": NAMESPACE,
            "MetricName": "Drill",
            "Statistic": "Sum",
            "ComparisonOperator": "GreaterThanThreshold",
            "Threshold": 0,
            "Period": 300,
            "EvaluationPeriods": 1,
            "TreatMissingData": "ignore",
            "AlarmActions": [topic],
        });
        calls.cloudwatch("PutMetricAlarm", &alarm).await.context("cannot make an alarm")?;
        self.made.lock().await.push(Made::Alarm(name.clone()));
        for _ in 0..SOUNDINGS {
            for state in ["OK", "ALARM"] {
                let input = json!({"AlarmName": name, "StateValue": state, "StateReason": REASON});
                calls.cloudwatch("SetAlarmState", &input).await.context("cannot fire the alarm")?;
            }
            if self.hears(&queue, &name).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives the URL of a new queue that gets what `topic` publishes.
    async fn subscribe(&self, calls: &Calls, name: &str, topic: &str) -> Result<String> {
        let (account, _) = topic.rsplit_once(':').context("the topic has no ARN")?;
        let arn = format!("{}:{name}", account.replacen(":sns:", ":sqs:", 1));
        let from_topic = json!({
            "Effect": "Allow",
            "Principal": {"Service": "sns.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": arn,
            "Condition": {"ArnEquals": {"aws:SourceArn": topic}},
        });
        let policy = json!({"Version": "2012-10-17", "Statement": [from_topic]}).to_string();
        let create = self.sqs.create_queue().queue_name(name).attributes(QueueAttributeName::Policy, policy);
        let url = create.send().await?.queue_url.context("SQS gave no URL")?;
        self.made.lock().await.push(Made::Queue(url.clone()));

        let to = [("Protocol", "sqs"), ("Endpoint", &arn), ("ReturnSubscriptionArn", "true")];
        let answer = calls.query("sns", &[[("Action", "Subscribe"), SNS, ("TopicArn", topic)], to].concat()).await?;
        let subscription = element(&answer, "SubscriptionArn").context("SNS named no subscription")?;
        self.made.lock().await.push(Made::Subscription(subscription.into()));
        Ok(url)
    }

    async fn hears(&self, queue: &str, alarm: &str) -> Result<bool> {
        let end = Instant::now() + LISTENING;
        while Instant::now() < end {
            let answer = self.sqs.receive_message().queue_url(queue).wait_time_seconds(1).send().await?;
            if answer.messages().iter().any(|message| message.body().is_some_and(|text| text.contains(alarm))) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tries to remove each thing, whatever becomes of the others.
    pub async fn clean_up(&self, calls: &Calls) -> Result<()> {
        let mut result = Ok(());
        while let Some(made) = self.made.lock().await.pop() {
            let (removed, name) = match &made {
                Made::Alarm(name) => {
                    (calls.cloudwatch("DeleteAlarms", &json!({"AlarmNames": [name]})).await.map(drop), name)
                }
                Made::Subscription(arn) => (
                    calls.query("sns", &[("Action", "Unsubscribe"), SNS, ("SubscriptionArn", arn)]).await.map(drop),
                    arn,
                ),
                Made::Queue(url) => {
                    (self.sqs.delete_queue().queue_url(url).send().await.map(drop).map_err(Into::into), url)
                }
            };
            result = result.and(removed.with_context(|| format!("cannot delete {name}")));
        }
        result
    }
}
