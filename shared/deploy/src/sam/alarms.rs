//! The alarms, and the topic that they notify.

use serde_json::{Value, json};

use super::sections::{Sections, reference, substitute};
use crate::plan::{Alarm, Dimension, Stack};

pub(super) fn add(sections: &mut Sections, stack: &Stack) {
    // CloudWatch cannot publish to a topic under AWS's own key, and an alarm holds no event data.
    sections.add("AlarmTopic", "AWS::SNS::Topic", json!({"DisplayName": "Landfall"}));
    sections.output("AlarmTopicArn", "Subscribe your pager to this topic", reference("AlarmTopic"));
    if let Some(address) = &stack.alarm_email {
        let subscription = json!({"TopicArn": reference("AlarmTopic"), "Protocol": "email", "Endpoint": address});
        sections.add("AlarmEmail", "AWS::SNS::Subscription", subscription);
    }
    stack.alarms.iter().for_each(|alarm| add_alarm(sections, alarm));
}

fn add_alarm(sections: &mut Sections, alarm: &Alarm) {
    let ((comparison, threshold), (namespace, name, dimensions)) = (alarm.limit.comparison(), alarm.series.metric());
    let statistic = if alarm.is_percentile() { "ExtendedStatistic" } else { "Statistic" };
    let mut properties = json!({
        "AlarmName": substitute(alarm.name("${AWS::StackName}")),
        "AlarmDescription": substitute(alarm.description("${AWS::StackName}")),
        "Namespace": namespace,
        "MetricName": name,
        statistic: alarm.statistic,
        "ComparisonOperator": comparison,
        "Threshold": threshold,
        "Period": alarm.period,
        "EvaluationPeriods": alarm.periods,
        "TreatMissingData": alarm.missing.name(),
        "AlarmActions": [reference("AlarmTopic")],
    });
    if !dimensions.is_empty() {
        properties["Dimensions"] =
            dimensions.iter().map(|(name, value)| json!({"Name": name, "Value": dimension(value)})).collect();
    }
    if alarm.announces_recovery {
        properties["OKActions"] = properties["AlarmActions"].clone();
    }
    sections.add(&alarm.id(), "AWS::CloudWatch::Alarm", properties);
}

fn dimension(dimension: &Dimension) -> Value {
    match dimension {
        Dimension::Stack => reference("AWS::StackName"),
        Dimension::Text(text) => json!(text),
        Dimension::Queue(queue) => json!({"Fn::GetAtt": [queue.id(), "QueueName"]}),
        Dimension::Function(name) => reference(&format!("{name}Function")),
    }
}
