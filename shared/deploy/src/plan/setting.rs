//! The values that a function's variables and the manifest hold.

use super::logical_id;
use super::storage::Queue;

/// A value. Most are known only once the stack is deployed.
#[derive(Clone, Debug)]
pub enum Setting {
    /// This text.
    Text(String),
    /// The stack's name.
    StackName,
    /// An ARN that ends in `stack/<name>/<id>`, and that a later stack of the same name does not share.
    StackId,
    /// What has deployed the stack: one of [`Tool`](super::manifest::Tool)'s names.
    Tool,
    /// The environment's name.
    Environment,
    /// The ARN of the layer version that holds the deployed configuration.
    Configuration,
    /// The table's name.
    TableName,
    /// The bucket's name.
    BucketName,
    /// A queue's URL.
    QueueUrl(Queue),
    /// The origin of the HTTP API.
    ApiEndpoint,
    /// The origin of the owner's domain.
    DomainUrl,
    /// The ARN of the topic that the alarms notify.
    AlarmTopic,
    /// The deployed name of the function that has this name in the plan.
    FunctionName(String),
    /// The origin of the team console.
    ConsoleUrl,
    /// The Function URL of the source with this name, or its route on the HTTP API where it has none.
    SourceUrl(String),
    /// The ARN of the secret with this id.
    SecretArn(String),
}

impl Setting {
    /// Its name in the manifest.
    pub fn key(&self) -> String {
        match self {
            Self::Text(_) => "Text".into(),
            Self::StackName => "StackName".into(),
            Self::StackId => "StackId".into(),
            Self::Tool => "Tool".into(),
            Self::Environment => "EnvironmentName".into(),
            Self::Configuration => "ConfigurationArn".into(),
            Self::TableName => "TableName".into(),
            Self::BucketName => "BucketName".into(),
            Self::QueueUrl(queue) => format!("{}Url", queue.id()),
            Self::ApiEndpoint => "ApiEndpoint".into(),
            Self::DomainUrl => "DomainUrl".into(),
            Self::AlarmTopic => "AlarmTopicArn".into(),
            Self::FunctionName(name) => format!("{name}FunctionName"),
            Self::ConsoleUrl => "ConsoleUrl".into(),
            Self::SourceUrl(source) => logical_id("Source", source, "Url"),
            Self::SecretArn(id) => format!("{id}Arn"),
        }
    }
}
