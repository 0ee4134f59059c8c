//! Queues overdue work, once a minute.

// The SDK's futures nest deeper than the default allows.
#![recursion_limit = "256"]

use lambda_http::lambda_runtime::{self, Error, LambdaEvent, service_fn};
use landfall_aws::TimeoutProfile;
use landfall_gateway::Services;
use landfall_gateway::log::request_span;
use landfall_gateway::sweep::Sweeper;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tracing::Instrument;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let (services, _) = &landfall_functions::start(TimeoutProfile::Worker, &[]).await?;
    let sweeper = &Sweeper::new(services);
    let handler =
        |event: LambdaEvent<IgnoredAny>| sweep(services, sweeper).instrument(request_span(&event.context.request_id));
    lambda_runtime::run(service_fn(handler)).await
}

async fn sweep(services: &Services, sweeper: &Sweeper) -> Result<Value, Error> {
    let paused = landfall_functions::pause_for_new_secrets(services).await;
    let mut sweep = sweeper.run().await;
    sweep.errors.extend(paused.err());
    sweep.log_problems();
    tracing::info!(queued = sweep.queued, released = sweep.released, "swept");
    match sweep.errors.into_iter().next() {
        Some(error) => Err(error.into()),
        None => Ok(json!({"queued": sweep.queued, "released": sweep.released})),
    }
}
