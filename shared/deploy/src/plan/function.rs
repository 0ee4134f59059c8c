//! A function, and what invokes it.

use std::collections::BTreeMap;

use super::Grant;
use super::storage::Queue;

/// A Lambda function with a role and a log group of its own.
#[derive(Clone, Debug)]
pub struct Function {
    /// What the logical ids of it and of its parts start with, such as `Processor`.
    pub name: String,
    /// The binary that it runs.
    pub binary: &'static str,
    /// In MB.
    pub memory: u32,
    /// In seconds.
    pub timeout: u32,
    /// Its environment variables.
    pub variables: BTreeMap<String, Setting>,
    /// What it may do, beside writing its logs.
    pub grants: Vec<Grant>,
    /// What invokes it.
    pub trigger: Trigger,
    /// The concurrency that Lambda reserves for it.
    pub reserved_concurrency: Option<u32>,
    /// The network that it runs in.
    pub vpc: Option<Vpc>,
    /// The Rust handlers that its binary must have, by destination.
    pub handlers: BTreeMap<String, String>,
}

/// The value of a variable. Most are known only once the stack is deployed.
#[derive(Clone, Debug)]
pub enum Setting {
    /// This text.
    Text(String),
    /// The stack's name.
    StackName,
    /// The environment's name.
    Environment,
    /// The table's name.
    TableName,
    /// The bucket's name.
    BucketName,
    /// A queue's URL.
    QueueUrl(Queue),
    /// The ARN of the secret with this id.
    SecretArn(String),
}

/// What invokes a function.
#[derive(Clone, Debug)]
pub enum Trigger {
    /// A source's requests, by its Function URL and by its route on the HTTP API.
    Requests(Route),
    /// The messages of these queues, each with the most invocations that it may cause at once.
    Messages(Vec<(Queue, u32)>),
    /// A schedule.
    EveryMinute,
}

/// Where a source is served.
#[derive(Clone, Debug)]
pub struct Route {
    /// The source's name, which ends its path.
    pub source: String,
    /// Who is to be given the URL.
    pub provider: &'static str,
    /// Whether that must be the HTTP API's.
    pub prefers_api: bool,
}

/// Where in a VPC a function runs.
#[derive(Clone, Debug)]
pub struct Vpc {
    /// Subnet ids.
    pub subnets: Vec<String>,
    /// Security group ids.
    pub security_groups: Vec<String>,
}
