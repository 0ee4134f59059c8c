//! The plan: for each environment, its functions with their grants, its secrets and its alarms.

mod alarm;
mod architecture;
pub mod dashboard;
mod function;
mod grant;
mod id;
pub mod manifest;
mod setting;
pub mod storage;

use std::collections::BTreeMap;

pub use alarm::{Alarm, Dimension, Limit, Missing, Series};
pub use architecture::Architecture;
pub use function::{Function, REGIONS_WITHOUT_URLS, Route, Trigger, Vpc};
pub use grant::{Grant, Resource};
pub use id::logical_id;
pub use setting::Setting;

/// Everything that one configuration deploys.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The environment that is deployed if none is named.
    pub default_environment: String,
    /// The stack of each environment.
    pub stacks: BTreeMap<String, Stack>,
}

/// One environment's stack, beside the [`storage`] that each has.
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
    /// The owner's own name for the HTTP API.
    pub domain: Option<Domain>,
    /// Whether it has the [`dashboard`].
    pub has_dashboard: bool,
    /// The alarms, which all notify one topic.
    pub alarms: Vec<Alarm>,
    /// Who is subscribed to that topic.
    pub alarm_email: Option<String>,
    /// What its functions run on. With none, whoever deploys it chooses.
    pub architecture: Option<Architecture>,
    /// The tags of each resource that takes them.
    pub tags: BTreeMap<String, String>,
    /// The ARN of the policy that bounds each role.
    pub permissions_boundary: Option<String>,
    /// The ARN of the key that encrypts the table, the bucket, the queues and the secrets.
    pub kms_key: Option<String>,
}

impl Stack {
    /// Where each source is served.
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        self.functions.iter().filter_map(|function| match &function.trigger {
            Trigger::Requests(route) => Some(route),
            _ => None,
        })
    }

    /// The queues that invoke a function, each with the seconds for which a received message stays hidden.
    pub fn lanes(&self) -> impl Iterator<Item = (storage::Queue, u32)> {
        self.functions.iter().flat_map(|function| {
            let queues = if let Trigger::Messages(queues) = &function.trigger { &queues[..] } else { &[] };
            queues.iter().map(|(queue, _)| (*queue, 6 * function.timeout))
        })
    }

    /// What each part of its [`manifest`] holds.
    pub fn manifest(&self) -> Vec<Vec<Setting>> {
        let urls = self.routes().map(|route| Setting::SourceUrl(route.source.clone()));
        let has_console = self.functions.iter().any(|function| matches!(function.trigger, Trigger::Console));
        let urls = urls.chain(has_console.then_some(Setting::ConsoleUrl));
        let urls = urls.chain(self.domain.as_ref().map(|_| Setting::DomainUrl));
        let secrets = self.secrets.iter().map(|secret| Setting::SecretArn(secret.id.clone()));
        let functions = self.functions.iter().map(|function| Setting::FunctionName(function.name.clone()));
        manifest::parts(urls.chain(secrets).chain(functions).collect())
    }
}

/// A name of the owner's, which can lead to another stack later.
#[derive(Clone, Debug)]
pub struct Domain {
    /// The host name.
    pub name: String,
    /// The ARN of its certificate, which is in the stack's region.
    pub certificate_arn: String,
    /// The Route 53 zone that gets its record. With none, the owner makes one elsewhere.
    pub hosted_zone_id: Option<String>,
}

impl Domain {
    /// What its URLs start with.
    pub fn origin(&self) -> String {
        format!("https://{}", self.name)
    }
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

impl Secret {
    /// Any 48 letters and digits are the base64 of a 36-byte key.
    pub const GENERATED_LENGTH: u32 = 48;

    /// What a generated secret has none of. The emulator heeds only such a list, and not `ExcludePunctuation`.
    pub fn excluded_characters() -> String {
        ('!'..='~').filter(char::is_ascii_punctuation).collect()
    }
}
