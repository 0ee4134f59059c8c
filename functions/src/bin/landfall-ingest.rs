//! Verifies and stores one source's requests, from its Function URL or its HTTP API route.

use std::collections::BTreeMap;
use std::sync::Mutex;

use lambda_http::http::StatusCode;
use lambda_http::lambda_runtime::tower::util::MapFutureLayer;
use lambda_http::lambda_runtime::{Error, LambdaEvent, Runtime, service_fn};
use landfall_aws::Patience;
use landfall_gateway::Gateway;
use landfall_gateway::ingest::{Answer, GATEWAY_HEADER, Problem, ProxyEvent};
use serde_json::{Value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let (gateway, _) = landfall_functions::start(Patience::Sender).await?;
    let source = landfall_functions::required("LANDFALL_SOURCE")?;
    if !gateway.config.sources.contains_key(&source) {
        return Err(format!("LANDFALL_SOURCE names {source:?}, which the configuration does not have").into());
    }
    gateway.warm_up(&source).await;
    let (gateway, source, unannounced) = (&*gateway, &source, &Mutex::new(Vec::new()));

    let handler = service_fn(move |event: LambdaEvent<ProxyEvent>| async move {
        let Answer { mut response, rings } = receive(gateway, source, event.payload).await;
        if response.status() == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(GATEWAY_HEADER, gateway.mark(source).parse()?);
        }
        *unannounced.lock().map_err(|error| error.to_string())? = rings;
        Ok::<_, Error>(proxy_response(response))
    });
    // This wraps the call that posts the response, and Lambda freezes us only after it ends.
    let announce_afterwards = MapFutureLayer::new(move |responding| async move {
        let result: Result<(), Error> = IntoFuture::into_future(responding).await;
        let rings = std::mem::take(&mut *unannounced.lock().map_err(|error| error.to_string())?);
        gateway.announce_all(&rings).await;
        result
    });
    Runtime::new(handler).layer(announce_afterwards).run().await
}

async fn receive(gateway: &Gateway, source: &str, event: ProxyEvent) -> Answer {
    let request = match event.named_source() {
        Some(named) if named != source => Err(Problem::UnknownSource),
        _ => event.into_request(gateway.now().timestamp()),
    };
    match request {
        Ok(request) => gateway.receive(source, &request).await,
        Err(problem) => Answer { response: problem.answer(source), rings: Vec::new() },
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
