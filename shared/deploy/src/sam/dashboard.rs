//! The CloudWatch dashboard.

use serde_json::json;

use super::sections::{Sections, substitute};
use crate::plan::Stack;
use crate::plan::dashboard::Placeholders;

const DASHBOARD: Placeholders = Placeholders {
    stack: "${AWS::StackName}",
    region: "${AWS::Region}",
    queue_name: |id| format!("${{{id}.QueueName}}"),
    alarm_arn: |id| format!("${{{id}.Arn}}"),
};

pub(super) fn add(sections: &mut Sections, stack: &Stack) {
    let (name, body) = (substitute(DASHBOARD.name()), substitute(DASHBOARD.body(&stack.alarms)));
    sections.add("Dashboard", "AWS::CloudWatch::Dashboard", json!({"DashboardName": name, "DashboardBody": body}));
    sections.output("DashboardUrl", "The alarms and metrics", substitute(DASHBOARD.url()));
}
