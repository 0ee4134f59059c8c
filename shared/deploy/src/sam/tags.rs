//! The owner's tags, in the form that each type of resource takes.

use serde_json::{Map, json};

use super::sections::Sections;
use crate::plan::{Plan, Stack};

const AS_MAP: [&str; 4] =
    ["AWS::ApiGatewayV2::Api", "AWS::ApiGatewayV2::DomainName", "AWS::ApiGatewayV2::Stage", "AWS::SSM::Parameter"];
const AS_LIST: [&str; 9] = [
    "AWS::CloudWatch::Alarm",
    "AWS::DynamoDB::Table",
    "AWS::IAM::Role",
    "AWS::Lambda::EventSourceMapping",
    "AWS::Logs::LogGroup",
    "AWS::S3::Bucket",
    "AWS::SNS::Topic",
    "AWS::SQS::Queue",
    "AWS::SecretsManager::Secret",
];

pub(super) fn apply(sections: &mut Sections, Stack { tags, .. }: &Stack, plan: &Plan) {
    // SAM would take a condition around a function's tags for a tag, so each function has every environment's names.
    let names = plan.stacks.values().flat_map(|stack| stack.tags.keys());
    let padded: Map<_, _> = names.map(|name| (name.clone(), tags.get(name).map_or("", |value| value).into())).collect();
    for resource in sections.resources.values_mut() {
        let kind = resource["Type"].as_str().unwrap_or_default();
        if kind == "AWS::Serverless::Function" && !padded.is_empty() {
            resource["Properties"]["Tags"] = padded.clone().into();
        } else if tags.is_empty() {
            continue;
        } else if AS_MAP.contains(&kind) {
            resource["Properties"]["Tags"] = json!(tags);
        } else if AS_LIST.contains(&kind) {
            resource["Properties"]["Tags"] =
                tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect();
        }
    }
}
