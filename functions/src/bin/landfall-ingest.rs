//! Verifies and stores one source's requests, from its Function URL or its HTTP API route.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use lambda_http::http::StatusCode;
use lambda_http::lambda_runtime::tower::util::MapFutureLayer;
use lambda_http::lambda_runtime::{Error, LambdaEvent, Runtime, service_fn};
use landfall_aws::TimeoutProfile;
use landfall_core::Time;
use landfall_core::metric::Metric;
use landfall_gateway::Services;
use landfall_gateway::ingest::{Answer, GATEWAY_HEADER, Ingest, Problem, ProxyEvent, source_fingerprint};
use landfall_gateway::log::request_span;
use landfall_gateway::ports::Meter;
use serde_json::{Value, json};
use tracing::Instrument;

/// Keeps a request's readings until its sender has the answer.
#[derive(Default)]
struct DeferredReadings(Mutex<Vec<Readings>>);

type Readings = (Option<String>, Vec<(Metric, f64)>);

impl Meter for DeferredReadings {
    fn record(&self, source: Option<&str>, readings: &[(Metric, f64)]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((source.map(Into::into), readings.into()));
    }
}

impl DeferredReadings {
    fn write_to(&self, meter: &dyn Meter) {
        for (source, readings) in self.0.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
            meter.record(source.as_deref(), &readings);
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let (services, _) = landfall_functions::start(TimeoutProfile::Sender, &[]).await?;
    let source = landfall_functions::required("LANDFALL_SOURCE")?;
    if !services.config.sources.contains_key(&source) {
        return Err(format!("LANDFALL_SOURCE names {source:?}, which the configuration does not have").into());
    }
    let (deferred, meter) = (&Arc::new(DeferredReadings::default()), &*services.meter);
    let ingest = &Ingest::new(&Services { meter: deferred.clone(), ..services.clone() });
    let (store, source) = (&services.store, &source);
    ingest.warm_up(source).await;

    let unsent = &Mutex::new(None);
    let handler = service_fn(move |event: LambdaEvent<ProxyEvent>| async move {
        let span = request_span(&event.context.request_id);
        let Answer { mut response, wakeups } =
            receive(ingest, source, event.payload, store.now()).instrument(span.clone()).await;
        if matches!(response.status(), StatusCode::METHOD_NOT_ALLOWED | StatusCode::FORBIDDEN) {
            response.headers_mut().insert(GATEWAY_HEADER, source_fingerprint(store, source).parse()?);
        }
        *unsent.lock().map_err(|error| error.to_string())? = Some((wakeups, span));
        Ok::<_, Error>(proxy_response(response))
    });
    // This wraps the call that posts the response, and Lambda freezes us only after it ends.
    let enqueue_afterwards = MapFutureLayer::new(move |responding| async move {
        let result: Result<(), Error> = IntoFuture::into_future(responding).await;
        deferred.write_to(meter);
        let unsent = unsent.lock().map_err(|error| error.to_string())?.take();
        if let Some((wakeups, span)) = unsent {
            ingest.enqueue(&wakeups).instrument(span).await;
        }
        result
    });
    Runtime::new(handler).layer(enqueue_afterwards).run().await
}

async fn receive(ingest: &Ingest, source: &str, event: ProxyEvent, now: Time) -> Answer {
    let request = match event.named_source() {
        Some(named) if named != source => Err(Problem::UnknownSource),
        _ => (event.method().and_then(|method| ingest.admit(source, &method, event.address())))
            .and_then(|()| event.into_request(now.timestamp())),
    };
    match request {
        Ok(request) => ingest.receive(source, &request).await,
        Err(problem) => Answer { response: problem.answer(source), wakeups: Vec::new() },
    }
}

fn proxy_response(response: lambda_http::Response<String>) -> Value {
    let headers = response.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    json!({
        "statusCode": response.status().as_u16(),
        "headers": headers.collect::<BTreeMap<_, _>>(),
        "body": response.body(),
        "isBase64Encoded": false,
    })
}
