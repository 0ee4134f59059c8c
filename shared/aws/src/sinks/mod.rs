//! The sinks that reach an AWS service, in any region.

mod eventbridge;
mod lambda;
mod s3;
mod sns;
mod sqs;

use std::sync::Arc;

use aws_config::SdkConfig;
use landfall_config::sink::SinkConfig;
use landfall_gateway::Services;
use landfall_gateway::sinks::{FunctionSink, Sink};

/// The sink for a destination, with the credentials of `sdk`. None for the types that the gateway sends to itself.
pub fn build(sdk: &SdkConfig, services: &Services, config: &SinkConfig) -> Option<Arc<dyn Sink>> {
    match config {
        SinkConfig::Sqs(config) => Some(Arc::new(sqs::SqsSink::new(sdk, config))),
        SinkConfig::EventBridge(config) => Some(Arc::new(eventbridge::EventBridgeSink::new(sdk, config))),
        SinkConfig::Lambda(config) => {
            Some(Arc::new(FunctionSink::new(config, services, lambda::Function::new(sdk, config))))
        }
        SinkConfig::Sns(config) => Some(Arc::new(sns::SnsSink::new(sdk, config))),
        SinkConfig::S3(config) => Some(Arc::new(s3::S3Sink::new(sdk, config))),
        SinkConfig::Http(_) | SinkConfig::Handler(_) => None,
    }
}
