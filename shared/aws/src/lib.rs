//! The gateway's ports, on AWS.

mod bucket;
mod dead_letters;
mod messaging;
mod metrics;
mod vault;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, ConfigLoader, SdkConfig};
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use landfall_config::{Config, SecretName};
use landfall_gateway::ports::Unmetered;
use landfall_gateway::secrets::{CACHE_LIFE, Secrets};
use landfall_gateway::store::Store;
use landfall_gateway::{Dice, Gateway, SystemClock};
use landfall_providers::Secret;

pub use dead_letters::{DeadLetter, DeadLetters};
pub use messaging::AwsOutlets;
pub use metrics::EmbeddedMetrics;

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

/// How long a caller can wait for AWS. The SDK's own timeouts are minutes, or none.
#[derive(Clone, Copy)]
pub enum Patience {
    /// A provider is waiting, and some give up after three seconds.
    Sender,
    /// Nobody is waiting.
    Worker,
}

impl Patience {
    /// The timeouts for a call that is `weight` times as heavy as a small write.
    fn timeouts(self, weight: u32) -> TimeoutConfig {
        let attempt = weight * Duration::from_millis(if let Self::Sender = self { 1200 } else { 4000 });
        TimeoutConfig::builder().operation_attempt_timeout(attempt).operation_timeout(attempt * 9 / 4).build()
    }
}

/// Finds the region and credentials in the usual places. Every client shares its connections.
pub fn loader(patience: Patience) -> ConfigLoader {
    let http = aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::Ring)).build_https();
    aws_config::defaults(BehaviorVersion::latest())
        .http_client(http)
        .retry_config(RetryConfig::standard().with_max_attempts(3).with_initial_backoff(Duration::from_millis(50)))
        .timeout_config(patience.timeouts(1))
}

/// The gateway over `resources`. A secret in `variables` wins over the stored one.
pub fn gateway(
    sdk: &SdkConfig,
    patience: Patience,
    config: Config,
    resources: Resources,
    variables: BTreeMap<String, Secret>,
) -> Result<Gateway> {
    let vault = vault::SecretsManager::new(sdk, resources.secrets);
    Ok(Gateway {
        config,
        store: Store::new(aws_sdk_dynamodb::Client::new(sdk), resources.table, Arc::new(SystemClock), Dice::new()?),
        bodies: Arc::new(bucket::Bucket::new(sdk, patience.timeouts(2), resources.bucket)),
        doorbell: Arc::new(messaging::Queues::new(sdk, resources.queue_url, resources.slow_queue_url)),
        secrets: Secrets::new(Arc::new(vault), variables, CACHE_LIFE),
        meter: Arc::new(Unmetered),
        alone_since: None,
    })
}
