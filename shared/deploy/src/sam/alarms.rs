//! The alarms, and the topic that they notify.

use landfall_core::metric::NAMESPACE;
use serde_json::{Value, json};

use super::sections::{Sections, reference, substitute};
use crate::plan::{Alarm, Limit, Series, Stack, logical_id};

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
    let Alarm { runbook, subject, meaning, .. } = alarm;
    let (comparison, threshold) = match alarm.limit {
        Limit::Above(limit) => ("GreaterThanThreshold", limit),
        Limit::Below(limit) => ("LessThanThreshold", limit),
    };
    let suffix = subject.as_ref().map(|subject| format!("-{subject}")).unwrap_or_default();
    let advice =
        format!("Start with: landfall doctor --stack ${{AWS::StackName}}. Runbook: docs/guides/runbooks.md#{runbook}");
    let statistic = if alarm.statistic.starts_with('p') { "ExtendedStatistic" } else { "Statistic" };
    let (namespace, name, dimensions) = metric_of(&alarm.series);
    let mut properties = json!({
        "AlarmName": substitute(format!("${{AWS::StackName}}-{runbook}{suffix}")),
        "AlarmDescription": substitute(format!("{meaning} {advice}")),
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
        properties["Dimensions"] = dimensions.into();
    }
    if alarm.announces_recovery {
        properties["OKActions"] = properties["AlarmActions"].clone();
    }
    let id =
        runbook.split('-').chain(subject.as_deref()).fold("Alarm".to_owned(), |id, word| logical_id(&id, word, ""));
    sections.add(&id, "AWS::CloudWatch::Alarm", properties);
}

/// The namespace, the name and the dimensions.
fn metric_of(series: &Series) -> (&'static str, String, Vec<Value>) {
    let dimension = |name: &str, value: Value| json!({"Name": name, "Value": value});
    let stack = dimension("Stack", reference("AWS::StackName"));
    match series {
        Series::Stack(metric) => (NAMESPACE, metric.name(), vec![stack]),
        Series::Source(metric, source) => (NAMESPACE, metric.name(), vec![stack, dimension("Source", json!(source))]),
        Series::Waiting(queue) => {
            let queue = dimension("QueueName", json!({"Fn::GetAtt": [queue.id(), "QueueName"]}));
            ("AWS/SQS", "ApproximateNumberOfMessagesVisible".into(), vec![queue])
        }
        Series::Lambda(name, function) => {
            let function = function.iter().map(|name| dimension("FunctionName", reference(&format!("{name}Function"))));
            ("AWS/Lambda", (*name).into(), function.collect())
        }
    }
}
