//! The graphs of a stack's dashboard, which follow the states of its alarms.

use landfall_core::metric::{Metric, NAMESPACE};
use serde_json::{Value, json};

use super::Alarm;
use super::storage::Queue;

/// CloudWatch's limit for one widget.
const MOST_ALARMS: usize = 100;

/// A line of a graph.
#[derive(Clone, Copy, Debug)]
enum Line {
    /// A statistic of one of Landfall's metrics, and its label.
    Metric(Metric, &'static str, &'static str),
    /// The sum of a metric, with a line for each source.
    BySource(Metric),
    /// The messages that wait in a queue.
    Waiting(Queue),
}

/// Each graph's title and lines.
const GRAPHS: [(&str, &[Line]); 10] = {
    use Line::{BySource, Metric as Of, Waiting};
    [
        ("Verified requests", &[BySource(Metric::Verified)]),
        (
            "Refused requests",
            &[Of(Metric::SignatureFailed, "Sum", "bad signature"), Of(Metric::SignedRefused, "Sum", "signed")],
        ),
        (
            "Conflicts and spills",
            &[
                Of(Metric::Conflicts, "Sum", "a known id, other content"),
                Of(Metric::Spilled, "Sum", "went to the bucket"),
            ],
        ),
        (
            "Success rate",
            &[Of(Metric::Answered, "Average", "answers"), Of(Metric::AttemptSucceeded, "Average", "attempts")],
        ),
        (
            "Deliveries",
            &[Of(Metric::AttemptSucceeded, "Sum", "delivered"), Of(Metric::FailedDeliveries, "Sum", "failed")],
        ),
        (
            "Seconds from receipt to delivery",
            &[Of(Metric::DeliveryLatency, "p50", "median"), Of(Metric::DeliveryLatency, "p99", "p99")],
        ),
        ("Age of the oldest pending delivery", &[Of(Metric::OldestPendingAge, "Maximum", "seconds")]),
        ("Messages waiting", &[Waiting(Queue::Fast), Waiting(Queue::Slow), Waiting(Queue::DeadLetters)]),
        ("Destinations needing attention", &[Of(Metric::DestinationsNeedingAttention, "Maximum", "count")]),
        ("Clean sweeps", &[Of(Metric::Swept, "Sum", "in 5 minutes")]),
    ]
};

/// How a renderer writes, inside a text, what is known only once the stack is deployed.
pub struct Placeholders {
    /// The stack's name.
    pub stack: &'static str,
    /// Its region.
    pub region: &'static str,
    /// The name of the queue with this id.
    pub queue_name: fn(&str) -> String,
    /// The ARN of the alarm with this id.
    pub alarm_arn: fn(&str) -> String,
}

impl Placeholders {
    /// The dashboard's name, which must be unique across regions.
    pub fn name(&self) -> String {
        format!("{}-{}", self.stack, self.region)
    }

    /// Where the dashboard is seen.
    pub fn url(&self) -> String {
        format!("https://console.aws.amazon.com/cloudwatch/home?region={}#dashboards:name={}", self.region, self.name())
    }

    /// The dashboard, as CloudWatch's JSON.
    pub fn body(&self, alarms: &[Alarm]) -> String {
        let mut ids: Vec<_> = alarms.iter().map(Alarm::id).collect();
        ids.sort();
        let alarms: Vec<_> = ids.iter().take(MOST_ALARMS).map(|id| (self.alarm_arn)(id)).collect();
        let states = json!({"title": "Alarms", "alarms": alarms, "sortBy": "stateUpdatedTimestamp"});
        let states = json!({"type": "alarm", "width": 24, "height": 4, "properties": states});
        let widgets: Value = [states].into_iter().chain(GRAPHS.map(|graph| self.graph(graph))).collect();
        json!({"widgets": widgets}).to_string()
    }

    fn graph(&self, (title, lines): (&str, &[Line])) -> Value {
        let lines: Value = lines.iter().map(|line| self.line(*line)).collect();
        let properties = json!({"title": title, "region": self.region, "period": 300, "metrics": lines});
        json!({"type": "metric", "width": 8, "height": 6, "properties": properties})
    }

    fn line(&self, line: Line) -> Value {
        let stack = self.stack;
        match line {
            Line::Metric(metric, statistic, label) => {
                json!([NAMESPACE, metric.name(), "Stack", stack, {"stat": statistic, "label": label}])
            }
            Line::BySource(metric) => {
                let search = format!("{{{NAMESPACE},Stack,Source}} MetricName=\"{}\" Stack=\"{stack}\"", metric.name());
                json!([{"id": "sources", "expression": format!("SEARCH('{search}', 'Sum', 300)")}])
            }
            Line::Waiting(queue) => {
                let (name, options) = ((self.queue_name)(queue.id()), json!({"stat": "Maximum", "label": queue.id()}));
                json!(["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", name, options])
            }
        }
    }
}
