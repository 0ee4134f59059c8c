//! Asks one source's provider for what it has sent, on a schedule, and brings in what is missing.

// The SDK's futures nest deeper than the default allows.
#![recursion_limit = "256"]

use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use lambda_http::lambda_runtime::{self, Error, LambdaEvent, service_fn};
use landfall_admin::backfill::reconcile;
use landfall_aws::TimeoutProfile;
use landfall_core::metric::Metric;
use landfall_gateway::Services;
use landfall_gateway::log::request_span;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tracing::Instrument;

/// What a run leaves of the function's time, to note where it has come to.
const MARGIN: Duration = Duration::from_secs(10);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let (services, sdk) = &landfall_functions::start(TimeoutProfile::Worker, &[]).await?;
    let source = &landfall_functions::required("LANDFALL_SOURCE")?;
    let handler = |event: LambdaEvent<IgnoredAny>| async move {
        let span = request_span(&event.context.request_id);
        run(services, sdk, source, event.context.deadline()).instrument(span.clone()).await.map_err(|error| {
            // Nobody reads what a scheduled function returns.
            let error = format!("{error:#}");
            span.in_scope(|| tracing::error!(source, error, "not reconciled"));
            Error::from(error)
        })
    };
    lambda_runtime::run(service_fn(handler)).await
}

async fn run(services: &Services, sdk: &SdkConfig, source: &str, deadline: SystemTime) -> anyhow::Result<Value> {
    // Each time, since a deploy can change a URL and leave this function as it is.
    let session = landfall_functions::own_stack::session(services, sdk).await?;
    let limit = deadline.duration_since(SystemTime::now()).unwrap_or_default().saturating_sub(MARGIN);
    let done = reconcile::run(&session, session.source(source)?, limit).await;
    services.meter.record(Some(source), &[(Metric::Recovered, done.recovered as f64)]);
    done.error.map_or(Ok(json!({"recovered": done.recovered})), Err)
}
