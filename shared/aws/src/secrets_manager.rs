//! Secrets, in Secrets Manager.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use async_trait::async_trait;
use landfall_config::SecretName;
use landfall_gateway::ports::SecretStore;
use landfall_gateway::secrets::random;
use landfall_providers::Secret;
use serde_json::{Value, json};

use crate::calls::{Calls, Refusal};

pub(crate) struct SecretsManager {
    pub calls: Calls,
    pub arns: BTreeMap<SecretName, String>,
}

impl SecretsManager {
    async fn call(&self, operation: &str, input: Value) -> Result<Value> {
        self.calls.json("secretsmanager", "1.1", &format!("secretsmanager.{operation}"), &input).await
    }
}

#[async_trait]
impl SecretStore for SecretsManager {
    async fn read(&self, name: &SecretName) -> Result<Secret> {
        let Some(arn) = self.arns.get(name) else { return Ok(Secret::new("")) };
        match self.call("GetSecretValue", json!({"SecretId": arn})).await {
            Ok(output) => Ok(Secret::new(output["SecretString"].as_str().unwrap_or_default())),
            // This is also the answer for a secret that exists and has never had a value.
            Err(error) if error.downcast_ref().is_some_and(|it: &Refusal| it.code == "ResourceNotFoundException") => {
                Ok(Secret::new(""))
            }
            Err(error) => Err(error),
        }
    }

    async fn write(&self, name: &SecretName, text: &Secret) -> Result<()> {
        let arn = self.arns.get(name).context("the stack has no such secret; deploy it again")?;
        // It names the new version, so that a retry makes no second one.
        let token = hex::encode(&random()?[..16]);
        let input = json!({"SecretId": arn, "SecretString": text.expose(), "ClientRequestToken": token});
        self.call("PutSecretValue", input).await.map(drop)
    }

    fn arn(&self, name: &SecretName) -> Option<&str> {
        self.arns.get(name).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fake::Server;
    use crate::{TimeoutProfile, connections};

    async fn store(server: &Server) -> (SecretsManager, SecretName) {
        let calls = Calls::with(&server.sdk(connections()).await, None, TimeoutProfile::Worker.retries());
        let name = SecretName::Source("shop".into());
        (SecretsManager { calls, arns: [(name.clone(), "arn".into())].into() }, name)
    }

    #[tokio::test]
    async fn tells_a_secret_with_no_value_from_a_denied_one() {
        for (status, body, text) in [
            (200, r#"{"SecretString":"word"}"#, Some("word")),
            (400, r#"{"__type":"ResourceNotFoundException"}"#, Some("")),
            (400, r#"{"__type":"AccessDeniedException"}"#, None),
        ] {
            let (store, name) = store(&Server::answering(move |_| (status, body))).await;
            assert_eq!(store.read(&name).await.ok().as_ref().map(Secret::expose), text);
        }
    }

    #[tokio::test]
    async fn a_retry_of_a_write_has_its_token_and_the_next_write_has_another() {
        let mut statuses = [0, 200, 200].into_iter();
        let server = Server::answering(move |_| (statuses.next().unwrap(), "{}"));
        let (store, name) = store(&server).await;
        for _ in 0..2 {
            store.write(&name, &Secret::new("word")).await.unwrap();
        }
        let bodies = server.bodies();
        assert!(bodies[0] == bodies[1] && bodies[1] != bodies[2]);
    }
}
