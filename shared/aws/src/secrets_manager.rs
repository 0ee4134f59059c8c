//! Secrets, in Secrets Manager.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_secretsmanager::Client;
use landfall_config::SecretName;
use landfall_gateway::ports::SecretStore;
use landfall_providers::Secret;

use crate::lazy_client::{Lazy, lazy};

pub(crate) struct SecretsManager {
    client: Lazy<Client>,
    arns: BTreeMap<SecretName, String>,
}

impl SecretsManager {
    pub fn new(sdk: &SdkConfig, arns: BTreeMap<SecretName, String>) -> Self {
        Self { client: lazy(sdk, Client::new), arns }
    }
}

#[async_trait]
impl SecretStore for SecretsManager {
    async fn read(&self, name: &SecretName) -> Result<Secret> {
        let Some(arn) = self.arns.get(name) else { return Ok(Secret::new("")) };
        match self.client.get_secret_value().secret_id(arn).send().await {
            Ok(output) => Ok(Secret::new(output.secret_string().unwrap_or_default())),
            // This is also the answer for a secret that exists and has never had a value.
            Err(error) if error.as_service_error().is_some_and(|e| e.is_resource_not_found_exception()) => {
                Ok(Secret::new(""))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn write(&self, name: &SecretName, text: &Secret) -> Result<()> {
        let arn = self.arns.get(name).context("the stack has no such secret; deploy it again")?;
        self.client.put_secret_value().secret_id(arn).secret_string(text.expose()).send().await?;
        Ok(())
    }

    fn arn(&self, name: &SecretName) -> Option<&str> {
        self.arns.get(name).map(String::as_str)
    }
}
