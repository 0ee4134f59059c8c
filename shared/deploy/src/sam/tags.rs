//! The owner's tags, in the form that each type of resource takes.

use std::collections::BTreeMap;

use serde_json::json;

use super::sections::Sections;

const AS_MAP: [&str; 4] =
    ["AWS::ApiGatewayV2::Api", "AWS::ApiGatewayV2::Stage", "AWS::SSM::Parameter", "AWS::Serverless::Function"];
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

pub(super) fn apply(sections: &mut Sections, tags: &BTreeMap<String, String>) {
    for resource in sections.resources.values_mut().filter(|_| !tags.is_empty()) {
        let kind = resource["Type"].as_str().unwrap_or_default();
        if AS_MAP.contains(&kind) {
            resource["Properties"]["Tags"] = json!(tags);
        } else if AS_LIST.contains(&kind) {
            resource["Properties"]["Tags"] =
                tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect();
        }
    }
}
