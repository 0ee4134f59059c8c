//! How the SDK finds AWS, and how long it waits.

use std::time::Duration;

use aws_config::environment::{EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider};
use aws_config::identity::IdentityCache;
use aws_config::meta::region::ProvideRegion;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_dynamodb::config::Credentials;
use aws_types::sdk_config::{SharedCredentialsProvider, SharedHttpClient};
use aws_types::service_config::{LoadServiceConfig, ServiceConfigKey};
use hyper_util::client::proxy::matcher::Matcher;

use crate::calls::Retries;
use crate::connections;

/// Each call takes a socket, and macOS allows a process 256 open files.
const OPERATOR_CALLS: usize = 64;
const PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_millis(100)];

/// How long a caller can wait for AWS. The SDK's own timeouts are minutes, or none.
#[derive(Clone, Copy)]
pub enum TimeoutProfile {
    /// A provider is waiting, and some give up after three seconds.
    Sender,
    /// Nobody is waiting.
    Worker,
}

impl TimeoutProfile {
    /// For a small write, or the like.
    pub(crate) fn retries(self) -> Retries {
        let attempt_time = Duration::from_millis(if let Self::Sender = self { 1200 } else { 4000 });
        Retries { attempt_time, whole_time: attempt_time * 9 / 4, pauses: &PAUSES }
    }

    /// The SDK's timeouts for a call that is `weight` times as heavy.
    pub(crate) fn timeouts(self, weight: u32) -> TimeoutConfig {
        let Retries { attempt_time, whole_time, .. } = self.retries();
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(weight * attempt_time);
        timeouts.operation_timeout(weight * whole_time).build()
    }
}

fn retries() -> RetryConfig {
    RetryConfig::standard().with_max_attempts(PAUSES.len() as u32 + 1).with_initial_backoff(PAUSES[0])
}

/// An operator's settings for `region`, with credentials from any of the usual places.
pub async fn operator_config(region: &str, profile: Option<&str>) -> SdkConfig {
    let http = connections::limited(Matcher::from_env(), OPERATOR_CALLS);
    let mut loader = aws_config::defaults(BehaviorVersion::latest()).region(Region::new(region.to_owned()));
    if let Some(profile) = profile {
        loader = loader.profile_name(profile);
    }
    loader.http_client(http).retry_config(retries()).timeout_config(TimeoutProfile::Worker.timeouts(1)).load().await
}

/// A function's settings, from its variables alone. The SDK's search of other places would slow its start.
///
/// With a `local_endpoint` every call goes there, and the real credentials do not.
pub async fn function_config(
    http: SharedHttpClient,
    timeouts: TimeoutProfile,
    local_endpoint: Option<String>,
) -> SdkConfig {
    let config = (SdkConfig::builder().behavior_version(BehaviorVersion::latest()).http_client(http))
        .region(EnvironmentVariableRegionProvider::new().region().await)
        .identity_cache(IdentityCache::no_cache())
        .retry_config(retries())
        .timeout_config(timeouts.timeouts(1));
    let (mut config, endpoint) = match local_endpoint {
        Some(_) => {
            let dummy = Credentials::new("local", "local", None, None, "landfall");
            (config.credentials_provider(SharedCredentialsProvider::new(dummy)), local_endpoint)
        }
        None => {
            let own = SharedCredentialsProvider::new(EnvironmentVariableCredentialsProvider::new());
            (config.credentials_provider(own).service_config(ServiceVariables), variable("AWS_ENDPOINT_URL"))
        }
    };
    config.set_endpoint_url(endpoint);
    config.build()
}

/// A variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// One service's settings, such as `AWS_ENDPOINT_URL_SECRETS_MANAGER`.
#[derive(Debug)]
struct ServiceVariables;

impl LoadServiceConfig for ServiceVariables {
    fn load_config(&self, key: ServiceConfigKey<'_>) -> Option<String> {
        variable(&format!("{}_{}", key.env(), key.service_id().to_uppercase().replace(' ', "_")))
    }
}
