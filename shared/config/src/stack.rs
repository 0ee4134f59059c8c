//! `[stack]`

use serde::Deserialize;
use toml::Spanned;

use crate::error::Mistake;
use crate::values::count_in;

/// With the slow lane's share, this leaves room for ingest even under a new account's limit of 10.
const DEFAULT_CONCURRENCY: u32 = 4;

/// Settings of the deployed stack.
#[derive(Clone, Debug)]
pub struct Stack {
    /// The most processors that the main queue may run at once.
    pub processor_concurrency: u32,
    /// The network that the processor runs in.
    pub vpc: Option<Vpc>,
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

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [stack] table")]
pub(crate) struct RawStack {
    processor_concurrency: Option<Spanned<i64>>,
    vpc: Option<Spanned<Vpc>>,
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
        Ok(Stack {
            processor_concurrency: concurrency.unwrap_or(DEFAULT_CONCURRENCY),
            vpc: self.vpc.map(Spanned::into_inner),
        })
    }
}
