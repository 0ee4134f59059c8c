//! A deployed stack, found through its manifest.

mod account;
mod alarm_test;
mod credentials;
mod dead_letters;
mod sam;
mod search;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use aws_config::SdkConfig;
use landfall_config::{Config, Project, SecretName};
use landfall_core::Time;
use landfall_deploy::plan::Setting;
use landfall_deploy::plan::manifest::Tool;
use landfall_deploy::plan::storage::Queue;
use landfall_gateway::Services;
use landfall_gateway::drill::Account;
use landfall_gateway::ports::DeadLetterQueue;
use tokio::sync::OnceCell;
use url::Url;

pub use sam::sam_environment;

use crate::calls::Calls;
use crate::manifest::Manifest;
use crate::{Resources, TimeoutProfile, refusals, services};
use account::StackAccount;
use alarm_test::AlarmTest;
use dead_letters::DeadLetters;
use search::Found;

/// A deployed stack.
pub struct Stack {
    /// Its name.
    pub name: String,
    /// An ARN that a later stack of the same name does not share.
    pub id: String,
    /// The environment that it was deployed with.
    pub environment: String,
    /// The configuration that it was deployed with.
    pub project: Project,
    /// When a deploy last changed its configuration or its release.
    pub deployed_at: Option<Time>,
    tool: Tool,
    /// Its region, unless `sam` goes there without `--region`.
    sam_region: Option<String>,
    sdk: SdkConfig,
    identity: OnceCell<String>,
    /// What its deploy has published.
    pub manifest: Manifest,
}

impl Stack {
    /// The stack called `name`, which must run `environment` if that is given. `prepare` comes before a build.
    pub async fn find(name: &str, samconfig: &Path, environment: Option<&str>, prepare: &str) -> Result<Self> {
        let Found { manifest, sdk, sam_region } = search::find(name, samconfig, environment, prepare).await?;
        let (name, deployed) = (manifest.get(&Setting::StackName)?, manifest.get(&Setting::Environment)?);
        ensure!(
            environment.is_none_or(|asked| asked == deployed),
            "the stack {name} runs the environment {deployed}; leave out --env, or name another stack"
        );
        Ok(Self {
            name: name.into(),
            id: manifest.stack_id()?.into(),
            environment: deployed.into(),
            project: manifest.project(&sdk).await?,
            deployed_at: manifest.changed_at,
            tool: if manifest.get(&Setting::Tool)? == Tool::Sam.name() { Tool::Sam } else { Tool::Terraform },
            sam_region,
            sdk,
            identity: OnceCell::new(),
            manifest,
        })
    }

    /// How its last deploy stands, as CloudFormation says. Terraform keeps no such thing in AWS.
    pub async fn status(&self) -> Result<Option<String>> {
        if self.tool == Tool::Terraform {
            return Ok(None);
        }
        Ok(search::describe(&self.sdk, &self.id).await?.and_then(|stack| Some(stack.stack_status?.to_string())))
    }

    /// The ARN of whoever's credentials these are.
    pub async fn identity(&self) -> Result<String> {
        let ask = async || {
            let found = aws_sdk_sts::Client::new(&self.sdk).get_caller_identity().send().await;
            found.context("cannot find out whose AWS credentials these are")?.arn.context("STS names nobody")
        };
        self.identity.get_or_try_init(ask).await.cloned()
    }

    /// How many requests it has refused since `since`, by the code of each cause.
    pub async fn refusals(&self, since: Time) -> Result<Vec<(&'static str, u64)>> {
        refusals::count(&self.sdk, &self.name, since).await
    }

    /// The commands that deploy a project to it, once its files are current. `build` makes Terraform's artifacts.
    pub fn deploy_command(&self, build: &str) -> String {
        match self.tool {
            Tool::Sam => sam::deploy(&self.name, &self.environment, self.sam_region.as_deref()),
            Tool::Terraform => format!("{build}, and then terraform apply or tofu apply"),
        }
    }

    /// The command that shows its sweeper's log.
    pub fn sweeper_log_command(&self) -> String {
        match (self.tool, self.sdk.region()) {
            (Tool::Terraform, Some(region)) => {
                format!("aws logs tail /aws/lambda/{}-Sweeper --region {region}", self.name)
            }
            _ => format!("sam logs {} -n SweeperFunction", sam::target(&self.name, self.sam_region.as_deref())),
        }
    }

    fn get(&self, setting: Setting) -> Result<String> {
        self.manifest.get(&setting).map(Into::into)
    }

    /// Whether `url` is on a host that the stack serves sources at.
    pub fn serves(&self, url: &Url) -> bool {
        let sources = self.project.environments().get(&self.environment).into_iter().flat_map(|it| it.sources.values());
        let own = sources.flat_map(|source| self.manifest.urls(source)).flatten();
        own.flat_map(|own| Url::parse(&own)).any(|own| own.origin() == url.origin())
    }

    /// The endpoint that stands in for all of AWS, if one is set.
    pub fn emulator(&self) -> Option<&str> {
        self.sdk.endpoint_url()
    }

    /// Its dead-letter queue.
    pub fn dead_letters(&self) -> Result<Box<dyn DeadLetterQueue>> {
        Ok(Box::new(DeadLetters {
            client: aws_sdk_sqs::Client::new(&self.sdk),
            url: self.get(Setting::QueueUrl(Queue::DeadLetters))?,
            fast_lane: self.get(Setting::QueueUrl(Queue::Fast))?,
            slow_lane: self.get(Setting::QueueUrl(Queue::Slow))?,
        }))
    }

    /// Its account, for a drill. It fails for a stack whose release has none.
    pub fn account(&self) -> Result<Box<dyn Account>> {
        let plan = self.project.environment(Some(&self.environment))?.to_stack();
        let deployed = |name: String| Ok((name.clone(), self.get(Setting::FunctionName(name))?));
        Ok(Box::new(StackAccount {
            calls: Calls::new(&self.sdk),
            iam: Calls::to_iam(&self.sdk),
            stack: self.name.clone(),
            topic: self.get(Setting::AlarmTopic)?,
            functions: plan.functions.into_iter().map(|function| deployed(function.name)).collect::<Result<_>>()?,
            lanes: [self.get(Setting::QueueUrl(Queue::Fast))?, self.get(Setting::QueueUrl(Queue::Slow))?],
            alarm_test: AlarmTest::new(aws_sdk_sqs::Client::new(&self.sdk)),
        }))
    }

    /// Its adapters, for `config`, which is that of its environment.
    pub fn services(&self, config: Config) -> Result<Services> {
        let arn = |secret: SecretName| Ok((secret.clone(), self.get(Setting::SecretArn(secret.logical_id()))?));
        let resources = Resources {
            table: self.get(Setting::TableName)?,
            bucket: self.get(Setting::BucketName)?,
            queue_url: self.get(Setting::QueueUrl(Queue::Fast))?,
            slow_queue_url: Some(self.get(Setting::QueueUrl(Queue::Slow))?),
            secrets: config.secrets().into_iter().map(arn).collect::<Result<_>>()?,
        };
        // A secret left in the shell for local work is not the stack's.
        services(&self.sdk, TimeoutProfile::Worker, config, resources, BTreeMap::new())
    }
}
