//! Delivers the events that a batch of queue messages names, and takes turns at jobs.

use std::io;
use std::sync::Arc;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use lambda_http::lambda_runtime::tower::util::MapFutureLayer;
use lambda_http::lambda_runtime::{Error, LambdaEvent, Runtime, service_fn};
use landfall_aws::TimeoutProfile;
use landfall_gateway::dispatch::{DEFAULT_ATTEMPTS, Dispatcher};
use landfall_gateway::http_client::{HttpClient, SystemResolver};
use landfall_gateway::log::request_span;
use landfall_gateway::ports::{Inbox, Message};
use landfall_gateway::processor::Processor;
use landfall_gateway::{Services, sinks};
use landfall_handlers::App;
use tracing::Instrument;

use crate::start::{pause_for_new_secrets, required, start};

/// Runs the processor with the handlers of `app`, until Lambda stops it.
#[tokio::main(flavor = "current_thread")]
pub async fn run(app: App) -> Result<(), Error> {
    let (services, sdk) = start(TimeoutProfile::Worker, app.crates()).await?;
    let services = &Services { scripts: landfall_script::load(&services.config), ..services };
    let http = Arc::new(HttpClient::new(Arc::new(SystemResolver))?);
    let sinks =
        sinks::build(services, http, app.handlers(), |config| landfall_aws::sinks::build(&sdk, services, config));
    let processor = &Processor::new(services, Dispatcher::new(services, sinks, DEFAULT_ATTEMPTS));
    let fast = &landfall_aws::inbox(&sdk, required("LANDFALL_QUEUE_URL")?);
    let handler = |event: LambdaEvent<SqsEvent>| {
        let span = request_span(&event.context.request_id);
        let work = async move {
            pause_for_new_secrets(services).await?;
            Ok::<_, Error>(process(processor, event.payload, fast).await)
        };
        work.instrument(span)
    };
    // This wraps the call that posts the response.
    let restart_afterwards = MapFutureLayer::new(|responding| async move {
        let result: Result<(), Error> = IntoFuture::into_future(responding).await;
        if landfall_script::has_abandoned_a_run() { Err(restart()?.into()) } else { result }
    });
    Runtime::new(service_fn(handler)).layer(restart_afterwards).run().await
}

/// Runs this program anew in the same process, which ends its other threads. Lambda would take an exit for a crash.
fn restart() -> io::Result<io::Error> {
    tracing::warn!("the processor starts anew, to end a filter or a transform that is still running");
    #[cfg(unix)]
    return Ok(std::os::unix::process::CommandExt::exec(&mut std::process::Command::new(std::env::current_exe()?)));
    #[cfg(not(unix))]
    Ok(io::ErrorKind::Unsupported.into())
}

/// A message that is reported comes back, and after five times SQS moves it to the dead-letter queue.
async fn process(processor: &Processor, batch: SqsEvent, fast: &dyn Inbox) -> SqsBatchResponse {
    let (mut response, mut ids, mut messages) = (SqsBatchResponse::default(), Vec::new(), Vec::new());
    for record in batch.records {
        let message_id = record.message_id.unwrap_or_default();
        if let Ok(message) = serde_json::from_str::<Message>(&record.body.unwrap_or_default()) {
            ids.push(message_id);
            messages.push(message);
        } else {
            tracing::error!(message_id, "the message is not one of Landfall's");
            response.add_failure(message_id);
        }
    }
    for (id, _) in
        ids.into_iter().zip(processor.process_and_poll(&messages, fast).await).filter(|(_, result)| result.is_err())
    {
        response.add_failure(id);
    }
    response
}
