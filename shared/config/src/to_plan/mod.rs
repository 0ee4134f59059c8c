//! From a configuration to the plan of its stacks.

mod alarms;
pub(crate) mod functions;
mod grants;

use std::collections::BTreeMap;

use landfall_deploy::plan::{Adopted, Plan, Secret, Stack};

pub use functions::{FUNCTION_MEMORY, PROCESSOR_BINARY, SWEEPER};

use crate::{Config, ConfigError, DEFAULT_ENVIRONMENT, Project, SecretName};

/// Why a configuration cannot be deployed.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    /// One plan has every environment, and one of them is refused.
    #[error(transparent)]
    Refused(#[from] ConfigError),
    /// It would receive nothing.
    #[error(
        "the configuration has no enabled source, so its stack would receive nothing; run: landfall add <provider>"
    )]
    NoSource,
    /// The ARNs of the destinations' secrets overflow the processor's variables.
    #[error(
        "the environment {0} has more destination secrets than fit Lambda's 4 KB of variables; \
         shorten the destinations' names or remove one"
    )]
    TooManySecrets(String),
}

impl Project {
    /// What it deploys.
    pub fn to_plan(&self) -> Result<Plan, PlanError> {
        let mut stacks = BTreeMap::new();
        for name in self.environments().keys() {
            let config = self.environment(Some(name))?;
            if !functions::secrets_fit(&config) {
                return Err(PlanError::TooManySecrets(name.clone()));
            }
            stacks.insert(name.clone(), config.to_stack());
        }
        if self.environments().values().all(|config| config.sources.is_empty()) {
            return Err(PlanError::NoSource);
        }
        Ok(Plan { default_environment: DEFAULT_ENVIRONMENT.into(), stacks })
    }
}

impl Config {
    /// What it deploys.
    pub fn to_stack(&self) -> Stack {
        stack(self)
    }
}

fn stack(config: &Config) -> Stack {
    let ingests = config.sources.values().map(|source| functions::ingest(config, source));
    let reconcilers = config.sources.values().filter_map(|source| functions::reconciler(config, source));
    let workers = [functions::processor(config), functions::sweeper(config)];
    let functions: Vec<_> = ingests.chain(workers).chain(reconcilers).chain(functions::console(config)).collect();
    Stack {
        adopted: config.stack.adopt.clone().map(|it| Adopted { table: it.table, bucket: it.bucket }),
        // A secret that left the stack would come back empty when its owner is enabled again.
        secrets: config.secrets().iter().chain(&config.disabled.secrets()).map(secret).collect(),
        function_urls: config.stack.function_urls,
        domain: config.stack.domain.clone(),
        has_dashboard: config.stack.dashboard,
        alarms: alarms::all(config, &functions),
        alarm_email: config.stack.alarm_email.clone(),
        architecture: config.stack.architecture,
        tags: config.stack.tags.clone(),
        permissions_boundary: config.stack.permissions_boundary.clone(),
        kms_key: config.stack.kms_key.clone(),
        functions,
    }
}

fn secret(name: &SecretName) -> Secret {
    let description = match name {
        SecretName::Source(name) => format!("Set with: landfall secret set {name}"),
        SecretName::VerifyToken(name) => format!("Set with: landfall secret set {name} --verify-token"),
        SecretName::ApiKey(name) => format!("Set with: landfall secret set {name} --api-key"),
        SecretName::Signing(name) => format!("Show with: landfall destinations secret {name}"),
        SecretName::Headers(name) => format!("Set with: landfall destinations headers {name}"),
        SecretName::Client(name) => format!("Set with: landfall destinations auth {name}"),
        SecretName::HashKey(name) => format!("Keys the hashes of the redacted values of {name}. Never change it"),
        SecretName::ConsoleKey => "Signs the team console's cookies. A new one logs everybody out".into(),
        SecretName::ConsoleClient => "Set with: landfall console secret".into(),
    };
    Secret {
        id: name.logical_id(),
        description,
        is_generated: matches!(name, SecretName::Signing(_) | SecretName::HashKey(_) | SecretName::ConsoleKey),
    }
}
