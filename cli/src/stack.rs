//! A deployed stack, found through its outputs.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use aws_config::SdkConfig;
use landfall_aws::{Patience, Resources};
use landfall_config::template::logical_id;
use landfall_config::{Project, SecretName};
use landfall_gateway::Gateway;

pub struct Stack {
    pub name: String,
    sdk: SdkConfig,
    outputs: BTreeMap<String, String>,
}

impl Stack {
    pub async fn find(name: &str) -> Result<Self> {
        let sdk = landfall_aws::loader(Patience::Worker).load().await;
        let region = sdk.region().context("no AWS region is set; set AWS_REGION or AWS_PROFILE")?;
        let found = aws_sdk_cloudformation::Client::new(&sdk).describe_stacks().stack_name(name).send().await;
        let found = found.with_context(|| {
            format!("cannot find the stack {name:?} in {region}; check its name, AWS_REGION and your credentials")
        })?;
        let outputs = found.stacks.into_iter().flatten().flat_map(|stack| stack.outputs).flatten();
        let outputs = outputs.filter_map(|output| output.output_key.zip(output.output_value)).collect();
        Ok(Self { name: name.into(), sdk, outputs })
    }

    fn output(&self, key: &str) -> Result<String> {
        let value = self.outputs.get(key).cloned();
        value.with_context(|| format!("the stack {} has no output {key}; run: sam build && sam deploy", self.name))
    }

    /// The Function URL of `source`.
    pub fn url(&self, source: &str) -> Result<String> {
        self.output(&logical_id("Source", source, "Url"))
    }

    /// Fails if the secret is in the configuration but not yet deployed.
    pub fn secret_arn(&self, secret: &SecretName) -> Result<String> {
        self.output(&format!("{}Arn", secret.logical_id()))
    }

    /// The stack's gateway, in the environment that it was deployed with.
    pub fn gateway(&self, project: &Project, environment: Option<&str>) -> Result<Gateway> {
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
            queue_url: self.output("QueueUrl")?,
            slow_queue_url: self.output("SlowQueueUrl").ok(),
            secrets: config.secrets().into_iter().filter_map(arn).collect(),
        };
        // A secret left in the shell for local work is not the stack's.
        landfall_aws::gateway(&self.sdk, Patience::Worker, config, resources, BTreeMap::new())
    }
}
