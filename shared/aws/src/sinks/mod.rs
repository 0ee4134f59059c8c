//! The sinks that reach an AWS service, in any region.

mod eventbridge;
mod sqs;

use std::sync::Arc;

use aws_config::SdkConfig;
use landfall_config::sink::SinkConfig;
use landfall_gateway::sinks::Sink;

/// The sink for a destination, with the credentials of `sdk`. None for the types that the gateway sends to itself.
pub fn build(sdk: &SdkConfig, config: &SinkConfig) -> Option<Arc<dyn Sink>> {
    match config {
        SinkConfig::Sqs(config) => Some(Arc::new(sqs::SqsSink::new(sdk, config))),
        SinkConfig::EventBridge(config) => Some(Arc::new(eventbridge::EventBridgeSink::new(sdk, config))),
        SinkConfig::Http(_) | SinkConfig::Handler(_) => None,
    }
}
