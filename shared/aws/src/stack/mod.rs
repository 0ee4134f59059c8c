//! A deployed stack, found through its outputs.

mod credentials;
mod dead_letters;
mod search;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use aws_config::SdkConfig;
use landfall_config::{DEFAULT_ENVIRONMENT, Project, SecretName};
use landfall_core::Time;
use landfall_core::delivery::Lane;
use landfall_deploy::plan::logical_id;
use landfall_gateway::Services;
use landfall_gateway::ports::DeadLetterQueue;
use std::path::Path;
use url::Url;

use crate::{Resources, TimeoutProfile, services};
use dead_letters::DeadLetters;
use search::Found;

/// A deployed stack.
pub struct Stack {
    /// Its name.
    pub name: String,
    /// Its ARN, which a later stack of the same name does not share.
    pub id: String,
    /// As CloudFormation gives it.
    pub status: String,
    /// When it was last deployed.
    pub deployed_at: Option<Time>,
    /// The commands that bring the template up to date, and go to its folder.
    prepare: String,
    /// Whether `sam` goes to its region without `--region`.
    is_sams_region: bool,
    sdk: SdkConfig,
    outputs: BTreeMap<String, String>,
}

/// The option that has SAM use `environment`, with a space before it.
pub fn sam_environment(environment: &str) -> String {
    if environment == DEFAULT_ENVIRONMENT { String::new() } else { format!(" --config-env {environment}") }
}

impl Stack {
    /// The stack called `name`. `prepare` is the command line that must come before `sam build`.
    pub async fn find(name: &str, samconfig: &Path, environment: Option<&str>, prepare: String) -> Result<Self> {
        let Found { stack: found, sdk, is_sams_region } = search::find(name, samconfig, environment).await?;
        let outputs =
            found.outputs.into_iter().flatten().filter_map(|output| output.output_key.zip(output.output_value));
        Ok(Self {
            name: found.stack_name.unwrap_or_else(|| name.into()),
            is_sams_region,
            id: found.stack_id.unwrap_or_default(),
            status: found.stack_status.map(|status| status.to_string()).unwrap_or_default(),
            deployed_at: found.last_updated_time.or(found.creation_time).and_then(|at| at.to_millis().ok()).map(Time),
            prepare,
            outputs: outputs.collect(),
            sdk,
        })
    }

    /// The environment that it was deployed with.
    pub fn environment(&self) -> &str {
        self.outputs.get("EnvironmentName").map_or(DEFAULT_ENVIRONMENT, |name| name)
    }

    /// The commands that deploy the local files to it.
    pub fn redeploy(&self) -> String {
        let flag = sam_environment(self.environment());
        format!("{} && sam build{flag} && sam deploy{flag} {}", self.prepare, self.sam_options())
    }

    /// The options that have `sam` work on it.
    pub fn sam_options(&self) -> String {
        let region = self.sdk.region().filter(|_| !self.is_sams_region).map(|region| format!(" --region {region}"));
        format!("--stack-name {}{}", self.name, region.unwrap_or_default())
    }

    fn output(&self, key: &str) -> Result<String> {
        let value = self.outputs.get(key).cloned();
        value.with_context(|| format!("the stack {} has no output {key}; run: {}", self.name, self.redeploy()))
    }

    /// The Function URL of `source`, or its route on the HTTP API where the stack has none.
    pub fn url(&self, source: &str) -> Result<String> {
        self.output(&logical_id("Source", source, "Url"))
    }

    /// The route of `source` on the HTTP API.
    pub fn api_url(&self, source: &str) -> Result<String> {
        self.output(&logical_id("Source", source, "ApiUrl"))
    }

    /// Whether `url` is on a host that the stack serves sources at.
    pub fn serves(&self, url: &Url) -> bool {
        let outputs = self.outputs.iter().filter(|(key, _)| key.starts_with("Source") && key.ends_with("Url"));
        outputs.flat_map(|(_, own)| Url::parse(own)).any(|own| own.origin() == url.origin())
    }

    /// The endpoint that stands in for all of AWS, if one is set.
    pub fn emulator(&self) -> Option<&str> {
        self.sdk.endpoint_url()
    }

    fn queue_url(&self, lane: Lane) -> Result<String> {
        self.output(if lane == Lane::Slow { "SlowQueueUrl" } else { "QueueUrl" })
    }

    /// Its dead-letter queue.
    pub fn dead_letters(&self) -> Result<Box<dyn DeadLetterQueue>> {
        Ok(Box::new(DeadLetters {
            client: aws_sdk_sqs::Client::new(&self.sdk),
            url: self.output("DeadLetterQueueUrl")?,
            fast_lane: self.queue_url(Lane::Fast)?,
            slow_lane: self.queue_url(Lane::Slow)?,
        }))
    }

    /// Fails if the secret is in the configuration but not yet deployed.
    pub fn secret_arn(&self, secret: &SecretName) -> Result<String> {
        self.output(&format!("{}Arn", secret.logical_id()))
    }

    /// The stack's configuration and adapters, in the environment that it was deployed with.
    pub fn services(&self, project: &Project, environment: Option<&str>) -> Result<Services> {
        let deployed = self.output("EnvironmentName")?;
        ensure!(
            environment.is_none_or(|asked| asked == deployed),
            "the stack {} runs the environment {deployed}; leave out --env, or name another stack",
            self.name
        );
        let config = project.environment(Some(&deployed))?;
        let arn = |secret: SecretName| Some((secret.clone(), self.secret_arn(&secret).ok()?));
        let resources = Resources {
            table: self.output("TableName")?,
            bucket: self.output("BucketName")?,
            queue_url: self.queue_url(Lane::Fast)?,
            slow_queue_url: self.queue_url(Lane::Slow).ok(),
            secrets: config.secrets().into_iter().filter_map(arn).collect(),
        };
        // A secret left in the shell for local work is not the stack's.
        services(&self.sdk, TimeoutProfile::Worker, config, resources, BTreeMap::new())
    }
}
