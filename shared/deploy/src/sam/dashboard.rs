//! The CloudWatch dashboard.

use landfall_core::metric::NAMESPACE;
use serde_json::{Value, json};

use super::sections::{Sections, substitute};
use crate::plan::dashboard::{GRAPHS, Line};

/// A dashboard's name must be unique across regions.
const NAME: &str = "${AWS::StackName}-${AWS::Region}";
/// CloudWatch's limit for one widget.
const MOST_ALARMS: usize = 100;

fn line(line: &Line) -> Value {
    match *line {
        Line::Metric(metric, statistic, label) => {
            json!([NAMESPACE, metric.name(), "Stack", "${AWS::StackName}", {"stat": statistic, "label": label}])
        }
        Line::BySource(metric) => {
            let name = metric.name();
            let search = format!("{{{NAMESPACE},Stack,Source}} MetricName=\"{name}\" Stack=\"${{AWS::StackName}}\"");
            json!([{"id": "sources", "expression": format!("SEARCH('{search}', 'Sum', 300)")}])
        }
        Line::Waiting(queue) => {
            let (name, options) =
                (format!("${{{}.QueueName}}", queue.id()), json!({"stat": "Maximum", "label": queue.id()}));
            json!(["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", name, options])
        }
    }
}

fn graph((title, lines): (&str, &[Line])) -> Value {
    let lines: Value = lines.iter().map(line).collect();
    let properties = json!({"title": title, "region": "${AWS::Region}", "period": 300, "metrics": lines});
    json!({"type": "metric", "width": 8, "height": 6, "properties": properties})
}

pub(super) fn add(sections: &mut Sections) {
    let alarms = sections.ids_of("AWS::CloudWatch::Alarm");
    let alarms: Vec<_> = alarms.iter().take(MOST_ALARMS).map(|id| format!("${{{id}.Arn}}")).collect();
    let states = json!({"title": "Alarms", "alarms": alarms, "sortBy": "stateUpdatedTimestamp"});
    let states = json!({"type": "alarm", "width": 24, "height": 4, "properties": states});
    let widgets: Value = [states].into_iter().chain(GRAPHS.map(graph)).collect();
    let body = substitute(json!({"widgets": widgets}).to_string());
    let properties = json!({"DashboardName": substitute(NAME), "DashboardBody": body});
    sections.add("Dashboard", "AWS::CloudWatch::Dashboard", properties);
    let console = "https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards:name=";
    sections.output("DashboardUrl", "The alarms and metrics", substitute(format!("{console}{NAME}")));
}
