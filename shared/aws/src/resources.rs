//! A stack's resources, and the adapters over them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use aws_config::SdkConfig;
use aws_sdk_dynamodb::Client;
use aws_types::endpoint_config::AccountIdEndpointMode;
use landfall_config::{Config, SecretName};
use landfall_gateway::ports::{SystemClock, Unmetered};
use landfall_gateway::public_keys::PublicKeys;
use landfall_gateway::secrets::{CACHE_LIFE, Secrets};
use landfall_gateway::store::{DynamoDb, Store};
use landfall_gateway::{Rng, Services};
use landfall_providers::Secret;

use crate::TimeoutProfile;
use crate::bucket::Bucket;
use crate::calls::Calls;
use crate::key_source::KeyClient;
use crate::queues::Queues;
use crate::secrets_manager::SecretsManager;
use crate::signed_puts::SignedPuts;

/// A stack's resources.
pub struct Resources {
    /// The table's name.
    pub table: String,
    /// The bucket's name.
    pub bucket: String,
    /// The main queue's URL.
    pub queue_url: String,
    /// The slow lane's URL. Without one, the main queue serves.
    pub slow_queue_url: Option<String>,
    /// The ARN of each secret.
    pub secrets: BTreeMap<SecretName, String>,
}

/// The adapters for `resources`. A secret in `variables` wins over the stored one. They have no scripts yet.
pub fn services(
    sdk: &SdkConfig,
    timeouts: TimeoutProfile,
    config: Config,
    resources: Resources,
    variables: BTreeMap<String, Secret>,
) -> Result<Services> {
    let calls = || Calls::with(sdk, None, timeouts.retries());
    let store = |client, name| anyhow::Ok(Store::new(client, name, Arc::new(SystemClock), Rng::new()?));
    let store = match timeouts {
        TimeoutProfile::Worker => store(Client::new(sdk), resources.table)?,
        TimeoutProfile::Sender => {
            // The region's host and not the account's, so that a transaction shares the puts' connection.
            let regional = sdk.to_builder().account_id_endpoint_mode(AccountIdEndpointMode::Disabled).build();
            let sdk = DynamoDb { client: Client::new(&regional), name: resources.table };
            store(sdk.client.clone(), sdk.name.clone())?.through(Arc::new(SignedPuts { calls: calls(), sdk }))
        }
    };
    let secrets = SecretsManager { calls: calls(), arns: resources.secrets };
    Ok(Services {
        config: config.into(),
        store: store.into(),
        blobs: Arc::new(Bucket::new(sdk, timeouts.timeouts(2), resources.bucket)),
        copies: None,
        queue: Arc::new(Queues::new(sdk, resources.queue_url, resources.slow_queue_url)),
        secrets: Secrets::new(Arc::new(secrets), variables, CACHE_LIFE).into(),
        keys: PublicKeys::new(Arc::new(KeyClient), Arc::new(SystemClock)).into(),
        meter: Arc::new(Unmetered),
        scripts: Arc::default(),
    })
}
