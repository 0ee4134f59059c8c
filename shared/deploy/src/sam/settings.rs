//! Settings, as CloudFormation's functions.

use serde_json::{Value, json};

use super::sections::reference;
use super::{console, makefile, urls};
use crate::plan::manifest::Tool;
use crate::plan::{Domain, Setting, Stack};

pub(super) fn setting(setting: &Setting, stack: &Stack) -> Value {
    match setting {
        Setting::Text(text) => json!(text),
        Setting::StackName => reference("AWS::StackName"),
        Setting::StackId => reference("AWS::StackId"),
        Setting::Tool => Tool::Sam.name().into(),
        Setting::Environment => reference("Environment"),
        Setting::Configuration => reference(makefile::LAYER),
        Setting::TableName => reference("Table"),
        Setting::BucketName => reference("Bucket"),
        Setting::QueueUrl(queue) => reference(queue.id()),
        Setting::ApiEndpoint => json!({"Fn::GetAtt": ["Api", "ApiEndpoint"]}),
        Setting::DomainUrl => json!(stack.domain.as_ref().map(Domain::origin)),
        Setting::AlarmTopic => reference("AlarmTopic"),
        Setting::FunctionName(name) => reference(&format!("{name}Function")),
        Setting::ConsoleUrl => console::url(),
        Setting::SourceUrl(source) => urls::url(source, stack),
        Setting::SecretArn(id) => reference(id),
    }
}
