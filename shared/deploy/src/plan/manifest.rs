//! The manifest, by which commands find a stack's resources, whatever has deployed it.
//!
//! It is a JSON object of [`Setting`]s, split over the SSM parameters `/landfall/<stack>/1`, `/2` and so on.

use super::Setting;
use super::storage::Queue;

/// What the parameters' names start with, before the stack's.
pub const PREFIX: &str = "/landfall/";
/// What the name of the configuration's layer starts with, before the stack's.
pub const LAYER_PREFIX: &str = "landfall-";
/// A free parameter holds 4 KB, and the longest entry, a secret's, is under 300 bytes.
const ENTRIES_PER_PART: usize = 13;

/// What deploys a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// The SAM CLI, through CloudFormation.
    Sam,
    /// Terraform or OpenTofu.
    Terraform,
}

impl Tool {
    /// The value of [`Setting::Tool`].
    pub fn name(self) -> &'static str {
        match self {
            Self::Sam => "sam",
            Self::Terraform => "terraform",
        }
    }
}

/// The first part has what every stack has, and the rest have `particular`.
pub(super) fn parts(particular: Vec<Setting>) -> Vec<Vec<Setting>> {
    use Setting::{ApiEndpoint, BucketName, Configuration, Environment, StackId, StackName, TableName};
    let mut common =
        vec![StackName, StackId, Setting::Tool, Environment, Configuration, TableName, BucketName, ApiEndpoint];
    common.extend([Queue::Fast, Queue::Slow, Queue::DeadLetters].map(Setting::QueueUrl));
    common.push(Setting::AlarmTopic);
    [common].into_iter().chain(particular.chunks(ENTRIES_PER_PART).map(Vec::from)).collect()
}
