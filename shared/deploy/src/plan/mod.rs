//! The plan: for each environment, its functions with their grants, its secrets and its alarms.

mod alarm;
pub mod dashboard;
mod function;
mod grant;
pub mod storage;

use std::collections::BTreeMap;

pub use alarm::{Alarm, Limit, Missing, Series};
pub use function::{Function, Route, Setting, Trigger, Vpc};
pub use grant::{Grant, Resource};

/// Everything that one configuration deploys.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The environment that is deployed if none is named.
    pub default_environment: String,
    /// The stack of each environment.
    pub stacks: BTreeMap<String, Stack>,
}

/// One environment's stack, beside the [`storage`] and the [`dashboard`] that each has.
#[derive(Clone, Debug)]
pub struct Stack {
    /// Existing data to use in place of a new table and bucket.
    pub adopted: Option<Adopted>,
    /// The secrets, which outlive the stack.
    pub secrets: Vec<Secret>,
    /// The functions.
    pub functions: Vec<Function>,
    /// Whether sources have Function URLs. With none, they do in the regions that offer them.
    pub function_urls: Option<bool>,
    /// The alarms, which all notify one topic.
    pub alarms: Vec<Alarm>,
    /// Who is subscribed to that topic.
    pub alarm_email: Option<String>,
}

/// A table and the bucket that its records point into.
#[derive(Clone, Debug)]
pub struct Adopted {
    /// The table's name.
    pub table: String,
    /// The bucket's name.
    pub bucket: String,
}

/// A secret in Secrets Manager.
#[derive(Clone, Debug)]
pub struct Secret {
    /// Its [logical id](logical_id).
    pub id: String,
    /// The command that sets or shows it.
    pub description: String,
    /// Whether it starts as a random key, and not empty.
    pub is_generated: bool,
}

/// A logical id such as `SourcePayoutsFunction`.
///
/// The name has one capital and no punctuation, so two names and roles never spell the same id.
pub fn logical_id(kind: &str, name: &str, role: &str) -> String {
    let name = name.replace(['-', '_'], "").to_lowercase();
    let (first, rest) = name.split_at_checked(1).unwrap_or_default();
    format!("{kind}{}{rest}{role}", first.to_uppercase())
}
