//! A function, and what invokes it.

use std::collections::BTreeMap;

use super::storage::Queue;
use super::{Grant, Setting};

/// Where Lambda has no Function URLs. Never add a region that has them: its stacks would lose their URLs.
pub const REGIONS_WITHOUT_URLS: [&str; 14] = [
    "ap-east-2",
    "ap-south-2",
    "ap-southeast-4",
    "ap-southeast-5",
    "ap-southeast-6",
    "ap-southeast-7",
    "ca-west-1",
    "cn-northwest-1",
    "eu-central-2",
    "il-central-1",
    "me-central-1",
    "mx-central-1",
    "us-gov-east-1",
    "us-gov-west-1",
];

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
}

/// What invokes a function.
#[derive(Clone, Debug)]
pub enum Trigger {
    /// A source's requests, by its Function URL and by its route on the HTTP API.
    Requests(Route),
    /// The messages of these queues, each with the most invocations that it may cause at once.
    Messages(Vec<(Queue, u32)>),
    /// Every request to an HTTP API of its own, which shares no origin with what a source answers.
    Console,
    /// A schedule.
    Schedule {
        /// The time between two runs.
        minutes: u32,
    },
}

impl Trigger {
    /// The requests a second that the console takes, and its burst. A flood then leaves Lambda's concurrency to ingest.
    pub const CONSOLE_THROTTLE: (u32, u32) = (20, 40);

    /// How EventBridge writes a schedule of so many `minutes`.
    pub fn rate(minutes: u32) -> String {
        format!("rate({minutes} minute{})", if minutes == 1 { "" } else { "s" })
    }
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

impl Route {
    /// What the path of a source's route on the HTTP API starts with.
    pub const PREFIX: &str = "/webhooks/";
}

/// Where in a VPC a function runs.
#[derive(Clone, Debug)]
pub struct Vpc {
    /// Subnet ids.
    pub subnets: Vec<String>,
    /// Security group ids.
    pub security_groups: Vec<String>,
}
