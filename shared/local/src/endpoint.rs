//! A data folder behind the few AWS calls that the functions make, for `sam local invoke`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::request::Parts;
use http::{Method, StatusCode};
use landfall_config::SecretName;
use landfall_gateway::ports::{BlobStore, SecretStore};
use landfall_providers::Secret;
use serde_json::{Value, json};

use crate::{Folder, Wire};

const MAX_REQUEST: usize = 8 * 1024 * 1024;

/// Takes the name and the request of a call that sends a message.
pub type OnMessage = Box<dyn Fn(&str, &Value) -> Result<()> + Send + Sync>;

/// What is served.
pub struct Endpoint {
    /// The table, the bodies and the secrets' values.
    pub folder: Folder,
    /// The secrets that may be asked for.
    pub secrets: Vec<SecretName>,
    /// What the path of every request must start with.
    pub token: Secret,
    /// Is told of each message for a destination on AWS or for a queue, which goes no further.
    pub on_message: OnMessage,
}

/// Answers as DynamoDB, S3, Secrets Manager, and the services that are destinations.
pub fn router(endpoint: Endpoint) -> Router {
    let endpoint = Arc::new(endpoint);
    let router = Router::new().fallback(serve).layer(DefaultBodyLimit::max(MAX_REQUEST));
    router.layer(from_fn_with_state(endpoint.clone(), admit)).with_state(endpoint)
}

fn refusal(status: StatusCode, kind: &str, message: &str) -> Response {
    (status, json!({"__type": kind, "message": message}).to_string()).into_response()
}

/// Refuses a request whose path does not start with the token, before its body is read.
async fn admit(State(endpoint): State<Arc<Endpoint>>, request: Request, next: Next) -> Response {
    if request.uri().path().split('/').nth(1).is_some_and(|first| endpoint.token.is(first.as_bytes())) {
        return next.run(request).await;
    }
    let message = "the local store asks for its token; give sam local invoke the -n that the store printed";
    refusal(StatusCode::FORBIDDEN, "AccessDeniedException", message)
}

async fn serve(State(endpoint): State<Arc<Endpoint>>, head: Parts, body: Bytes) -> Response {
    let answer = endpoint.answer(&head, body).await;
    answer.unwrap_or_else(|error| refusal(StatusCode::BAD_REQUEST, "LocalStoreException", &format!("{error:#}")))
}

impl Endpoint {
    async fn answer(&self, head: &Parts, body: Bytes) -> Result<Response> {
        let Some(target) = head.headers.get("x-amz-target") else { return self.rest(head, body).await };
        let (service, operation) = target.to_str()?.split_once('.').unwrap_or_default();
        if service.starts_with("DynamoDB") {
            let reply = self.folder.table.call(operation, &body).await?;
            return Ok((StatusCode::from_u16(reply.status)?, reply.body).into_response());
        }
        let request: Value = serde_json::from_slice(&body)?;
        let answer = match operation {
            "GetSecretValue" => {
                // `sam local invoke` gives a function the logical id in place of the ARN.
                let name = self.secrets.iter().find(|name| request["SecretId"] == name.logical_id());
                let secret = self.folder.secrets.read(name.context("the configuration has no such secret")?).await?;
                json!({"SecretString": secret.expose()})
            }
            "DescribeEventBus" => json!({}),
            // No queue is kept, and a long poll of an empty one takes its time.
            "ReceiveMessage" => {
                tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                json!({})
            }
            "SendMessage" | "SendMessageBatch" | "PutEvents" => {
                (self.on_message)(operation, &request)?;
                json!({"MessageId": "local", "Successful": [], "Failed": [], "FailedEntryCount": 0, "Entries": [{"EventId": "local"}]})
            }
            _ => bail!("the local store has no {operation}"),
        };
        Ok(answer.to_string().into_response())
    }

    /// The calls that name no operation in a header: Lambda's, SNS's and S3's.
    async fn rest(&self, head: &Parts, body: Bytes) -> Result<Response> {
        let bodies = &self.folder.bodies;
        // For S3, the path is /<token>/<bucket>/<key>.
        let key = head.uri.path().splitn(4, '/').nth(3).unwrap_or_default();
        let show = |operation, target: &str| {
            let target = percent_encoding::percent_decode_str(target).decode_utf8_lossy();
            (self.on_message)(operation, &json!({"Target": target, "Body": String::from_utf8_lossy(&body)}))
        };
        Ok(match head.method {
            Method::POST if key.is_empty() => {
                (self.on_message)("Publish", &url::form_urlencoded::parse(&body).collect())?;
                "<MessageId>local</MessageId>".into_response()
            }
            Method::POST => show("Invoke", key.split('/').nth(1).unwrap_or_default()).map(|()| "null")?.into_response(),
            // The key of no body has an equals sign.
            Method::PUT if key.contains("source%3D") => show("PutObject", key)?.into_response(),
            Method::PUT => bodies.put(key, body).await?.into_response(),
            Method::DELETE => bodies.delete(key).await?.into_response(),
            Method::GET if !key.is_empty() => bodies.get(key).await?.into_response(),
            Method::GET => {
                let query: BTreeMap<_, _> =
                    url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).collect();
                let [prefix, after] = ["prefix", "start-after"].map(|name| query.get(name).map_or("", |value| value));
                let entry = |key: &String| format!("<Contents><Key>{key}</Key></Contents>");
                let entries: String = bodies.list(prefix, after).await?.iter().map(entry).collect();
                format!("<ListBucketResult>{entries}</ListBucketResult>").into_response()
            }
            _ => bail!("the local store has no such operation"),
        })
    }
}
