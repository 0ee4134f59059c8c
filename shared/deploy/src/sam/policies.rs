//! Grants, as IAM statements.

use serde_json::{Value, json};

use super::sections::{arn, substitute};
use crate::plan::{Grant, Resource};

pub(super) fn statement(grant: &Grant) -> Value {
    let resources = match &grant.resources[..] {
        [only] => resource(only),
        several => several.iter().map(resource).collect(),
    };
    let mut statement = json!({"Effect": "Allow", "Action": grant.actions, "Resource": resources});
    if !grant.partition_keys.is_empty() {
        statement["Condition"] = json!({"ForAllValues:StringLike": {"dynamodb:LeadingKeys": grant.partition_keys}});
    }
    statement
}

pub(super) fn write_logs(log_group: &str) -> Value {
    json!({"Effect": "Allow", "Action": ["logs:CreateLogStream", "logs:PutLogEvents"], "Resource": arn(log_group)})
}

fn resource(resource: &Resource) -> Value {
    match resource {
        Resource::Table => arn("Table"),
        Resource::Index(name) => substitute(format!("${{Table.Arn}}/index/{name}")),
        Resource::Bucket => arn("Bucket"),
        Resource::Objects(pattern) => substitute(format!("${{Bucket.Arn}}/{pattern}")),
        Resource::Queue(queue) => arn(queue.id()),
        // On AWS this is the same ARN as a Ref, for which the emulator gives only the name.
        Resource::Secret(id) => json!({"Fn::GetAtt": [id, "Id"]}),
        Resource::Named { service, kind, name } => substitute(own_arn(service, kind, name)),
        Resource::Arn(arn) => arn.as_str().into(),
        Resource::Any => "*".into(),
    }
}

/// The ARN of a resource in the stack's account and region.
pub(super) fn own_arn(service: &str, kind: &str, name: &str) -> String {
    format!("arn:${{AWS::Partition}}:{service}:${{AWS::Region}}:${{AWS::AccountId}}:{kind}/{name}")
}
