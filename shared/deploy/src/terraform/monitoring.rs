//! The alarms and the dashboard. Their texts are templates, which the module fills.

use serde_json::{Map, Value, json};

use crate::plan::dashboard::Placeholders;
use crate::plan::{Alarm, Dimension, Stack};

const DASHBOARD: Placeholders = Placeholders {
    stack: "${stack}",
    region: "${region}",
    queue_name: |id| format!("${{queues.{id}}}"),
    alarm_arn: |id| format!("${{alarms.{id}}}"),
};

pub(super) fn dashboard(stack: &Stack) -> Value {
    json!({"name": DASHBOARD.name(), "url": DASHBOARD.url(), "body": DASHBOARD.body(&stack.alarms)})
}

pub(super) fn alarm(alarm: &Alarm) -> Value {
    let ((comparison, threshold), (namespace, name, dimensions)) = (alarm.limit.comparison(), alarm.series.metric());
    let dimensions: Map<_, _> =
        dimensions.iter().map(|(name, it)| ((*name).to_owned(), dimension(it).into())).collect();
    json!({
        "name": alarm.name(DASHBOARD.stack),
        "description": alarm.description(DASHBOARD.stack),
        "namespace": namespace,
        "metric": name,
        "dimensions": dimensions,
        "statistic": alarm.statistic,
        "is_percentile": alarm.is_percentile(),
        "comparison": comparison,
        "threshold": threshold,
        "period": alarm.period,
        "periods": alarm.periods,
        "missing": alarm.missing.name(),
        "announces_recovery": alarm.announces_recovery,
    })
}

fn dimension(dimension: &Dimension) -> String {
    match dimension {
        Dimension::Stack => DASHBOARD.stack.into(),
        Dimension::Text(text) => text.clone(),
        Dimension::Queue(queue) => (DASHBOARD.queue_name)(queue.id()),
        Dimension::Function(name) => format!("${{functions.{name}}}"),
    }
}
