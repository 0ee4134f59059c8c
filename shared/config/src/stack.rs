//! `[stack]`

use std::collections::BTreeMap;
use std::time::Duration;

use landfall_deploy::plan::{Architecture, Domain};
use serde::Deserialize;
use toml::Spanned;

use crate::console::{RawConsole, TeamConsole};
use crate::domain::RawDomain;
use crate::error::Mistake;
use crate::values::{DAY, MINUTE, Span, arn, count_in, duration_in};

/// With the slow lane's share, this leaves room for ingest even under a new account's limit of 10.
const DEFAULT_CONCURRENCY: u32 = 4;
/// Under the default schedule, four attempts have failed by then.
const DEFAULT_MAX_PENDING_AGE: Duration = Duration::from_secs(60 * 60);
/// Under the default schedule, the event in front has failed three times by then.
const DEFAULT_MAX_BLOCKED_AGE: Duration = Duration::from_secs(15 * 60);
/// AWS allows 50, and SAM and `sam deploy --tags` add their own.
const MAX_TAGS: usize = 40;

/// Settings of the deployed stack.
#[derive(Clone, Debug)]
pub struct Stack {
    /// The most processors that the main queue may run at once.
    pub processor_concurrency: u32,
    /// The network that the processor runs in.
    pub vpc: Option<Vpc>,
    /// Existing data to use in place of a new table and bucket.
    pub adopt: Option<Adopted>,
    /// Whether sources have Function URLs. With none, they do in the regions that offer them.
    pub function_urls: Option<bool>,
    /// Who is subscribed to the alarms.
    pub alarm_email: Option<String>,
    /// How long a delivery may be pending before that raises an alarm.
    pub max_pending_age: Duration,
    /// How long `in_order` may keep a delivery behind another before that raises an alarm.
    pub max_blocked_age: Duration,
    /// What the functions run on. With none, SAM's parameter decides.
    pub architecture: Option<Architecture>,
    /// The tags of each resource that takes them.
    pub tags: BTreeMap<String, String>,
    /// The ARN of the policy that bounds each role.
    pub permissions_boundary: Option<String>,
    /// The ARN of the key that encrypts what is stored.
    pub kms_key: Option<String>,
    /// The console that the stack serves, if it has one.
    pub console: Option<TeamConsole>,
    /// Whether an event that the table does not take goes to the bucket.
    pub spill: bool,
    /// The owner's own name for the sources' URLs.
    pub domain: Option<Domain>,
    /// Whether it has a CloudWatch dashboard.
    pub dashboard: bool,
}

/// Where in a VPC the processor runs.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vpc {
    /// Subnet ids.
    pub subnets: Vec<String>,
    /// Security group ids.
    pub security_groups: Vec<String>,
}

/// A table and the bucket that its records point into.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ table = \"…\", bucket = \"…\" }")]
pub struct Adopted {
    /// The table's name.
    pub table: String,
    /// The bucket's name.
    pub bucket: String,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [stack] table")]
pub(crate) struct RawStack {
    processor_concurrency: Option<Spanned<i64>>,
    vpc: Option<Spanned<Vpc>>,
    adopt: Option<Spanned<Adopted>>,
    function_urls: Option<bool>,
    alarm_email: Option<Spanned<String>>,
    max_pending_age: Option<Spanned<Span>>,
    max_blocked_age: Option<Spanned<Span>>,
    architecture: Option<Spanned<String>>,
    #[serde(default)]
    tags: BTreeMap<String, Spanned<String>>,
    permissions_boundary: Option<Spanned<String>>,
    kms_key: Option<Spanned<String>>,
    console: Option<RawConsole>,
    spill: Option<bool>,
    domain: Option<RawDomain>,
    dashboard: Option<bool>,
}

impl RawStack {
    pub fn check(self) -> Result<Stack, Mistake> {
        let all_start = |ids: &[String], prefix| !ids.is_empty() && ids.iter().all(|id| id.starts_with(prefix));
        if let Some(vpc) = &self.vpc
            && !(all_start(&vpc.get_ref().subnets, "subnet-") && all_start(&vpc.get_ref().security_groups, "sg-"))
        {
            return Err(Mistake::at(vpc, "vpc needs subnets = [\"subnet-…\"] and security_groups = [\"sg-…\"]"));
        }
        let concurrency = count_in("processor_concurrency", self.processor_concurrency, 2..=1000)?;
        let age = |key, age: Option<Spanned<Span>>, default| {
            age.map_or(Ok(default), |age| duration_in(key, &age, MINUTE..=30 * DAY))
        };
        let architecture = |name: Spanned<String>| name.get_ref().parse().map_err(|why: &str| Mistake::at(&name, why));
        let boundary = |value| arn("permissions_boundary", &value, "iam", "policy");
        Ok(Stack {
            processor_concurrency: concurrency.unwrap_or(DEFAULT_CONCURRENCY),
            vpc: self.vpc.map(Spanned::into_inner),
            adopt: self.adopt.as_ref().map(adopted).transpose()?,
            function_urls: self.function_urls,
            alarm_email: self.alarm_email.as_ref().map(email).transpose()?,
            max_pending_age: age("max_pending_age", self.max_pending_age, DEFAULT_MAX_PENDING_AGE)?,
            max_blocked_age: age("max_blocked_age", self.max_blocked_age, DEFAULT_MAX_BLOCKED_AGE)?,
            architecture: self.architecture.map(architecture).transpose()?,
            tags: tags(self.tags)?,
            permissions_boundary: self.permissions_boundary.map(boundary).transpose()?,
            kms_key: self.kms_key.map(|value| arn("kms_key", &value, "kms", "key")).transpose()?,
            console: self.console.map(RawConsole::check).transpose()?,
            spill: self.spill.unwrap_or(true),
            domain: self.domain.map(RawDomain::check).transpose()?,
            dashboard: self.dashboard.unwrap_or(true),
        })
    }
}

fn adopted(value: &Spanned<Adopted>) -> Result<Adopted, Mistake> {
    let name = |text: &str| {
        let name = text.trim();
        let fits =
            (3..=255).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let problem = "adopt takes the names of a table and a bucket, as in the outputs TableName and BucketName";
        fits.then(|| name.to_owned()).ok_or_else(|| Mistake::at(value, problem))
    };
    Ok(Adopted { table: name(&value.get_ref().table)?, bucket: name(&value.get_ref().bucket)? })
}

fn email(value: &Spanned<String>) -> Result<String, Mistake> {
    let address = value.get_ref().trim();
    match address.split('@').collect::<Vec<_>>()[..] {
        [user, host] if !user.is_empty() && host.contains('.') && !address.contains([' ', ',', ';', '<']) => {
            Ok(address.into())
        }
        _ => Err(Mistake::at(value, "alarm_email must be one address, such as \"oncall@example.com\"")),
    }
}

/// What every service takes. One that refused a tag would fail the deploy halfway.
fn tags(tags: BTreeMap<String, Spanned<String>>) -> Result<BTreeMap<String, String>, Mistake> {
    if let Some(extra) = tags.values().nth(MAX_TAGS) {
        return Err(Mistake::at(extra, format!("a stack may have up to {MAX_TAGS} tags")));
    }
    let fits = |text: &str, most| {
        (1..=most).contains(&text.chars().count())
            && text.chars().all(|c| c.is_alphanumeric() || " _.:/=+-@".contains(c))
    };
    let check = |(key, value): (String, Spanned<String>)| {
        if fits(&key, 128) && fits(value.get_ref(), 256) && !key.to_lowercase().starts_with("aws:") {
            return Ok((key, value.into_inner()));
        }
        let rule = "a tag takes letters, digits, spaces and _.:/=+-@: up to 128 in a name, which cannot start with \
                    \"aws:\", and 1 to 256 in a value";
        Err(Mistake::at(&value, rule))
    };
    tags.into_iter().map(check).collect()
}
