//! `landfall store`: the local data behind the few AWS calls that the functions make.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::HOST;
use http::request::Parts;
use http::uri::Authority;
use http::{Method, StatusCode};
use landfall_config::SecretName;
use landfall_gateway::ports::{Bodies, Vault};
use landfall_local::{Folder, Wire};
use serde_json::{Value, json};

use crate::output::{report, say};
use crate::session::{Home, Options, Session, local_processor};

const MAX_REQUEST: usize = 8 * 1024 * 1024;

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on. It asks for no credentials, so use loopback or Docker's bridge
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8788")]
    listen: String,
}

struct Services {
    folder: Folder,
    secrets: Vec<SecretName>,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    options.refuse_stack("store")?;
    let Session { gateway, home: Home::Local(folder), .. } = Session::open(options).await? else { return Ok(()) };
    // This creates the handlers' tables.
    local_processor(&gateway, &folder).await?;
    let listener = crate::dev::listen(&args.listen).await?;
    let url = format!("http://{}", listener.local_addr()?);
    report(
        options.json,
        &json!({"url": url}),
        &format!("Serving {} at {url}, for sam local invoke.", folder.path.display()),
    )?;
    let services = Arc::new(Services { folder, secrets: gateway.config.secrets() });
    let router = Router::new().fallback(serve).layer(DefaultBodyLimit::max(MAX_REQUEST)).with_state(services);
    Ok(axum::serve(listener, router).await?)
}

async fn serve(State(services): State<Arc<Services>>, head: Parts, body: Bytes) -> Response {
    services.answer(&head, body).await.unwrap_or_else(|error| {
        let problem = json!({"__type": "LocalStoreException", "message": format!("{error:#}")});
        (StatusCode::BAD_REQUEST, problem.to_string()).into_response()
    })
}

/// A web page can point its own name at this machine, but cannot send another name as the host.
fn check_host(head: &Parts) -> Result<()> {
    let authority = Authority::try_from(head.headers.get(HOST).context("no Host header")?.as_bytes())?;
    let host = authority.host().trim_matches(['[', ']']);
    ensure!(host.parse::<IpAddr>().is_ok() || ["localhost", "host.docker.internal"].contains(&host), "unknown host");
    Ok(())
}

impl Services {
    async fn answer(&self, head: &Parts, body: Bytes) -> Result<Response> {
        check_host(head)?;
        let Some(target) = head.headers.get("x-amz-target") else { return self.s3(head, body).await };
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
            "SendMessage" | "SendMessageBatch" | "PutEvents" => {
                say(&format!("{operation} (not passed on): {request}"))?;
                json!({"MessageId": "local", "Successful": [], "Failed": [], "FailedEntryCount": 0, "Entries": [{"EventId": "local"}]})
            }
            _ => bail!("the local store has no {operation}"),
        };
        Ok(answer.to_string().into_response())
    }

    async fn s3(&self, head: &Parts, body: Bytes) -> Result<Response> {
        let bodies = &self.folder.bodies;
        let (_bucket, key) = head.uri.path().trim_start_matches('/').split_once('/').unwrap_or_default();
        Ok(match head.method {
            Method::PUT => bodies.put(key, body).await?.into_response(),
            Method::DELETE => bodies.delete(key).await?.into_response(),
            Method::GET if !key.is_empty() => bodies.get(key).await?.into_response(),
            _ => {
                let query: BTreeMap<_, _> =
                    url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).collect();
                let [prefix, after] = ["prefix", "start-after"].map(|name| query.get(name).map_or("", |value| value));
                let entry = |key: &String| format!("<Contents><Key>{key}</Key></Contents>");
                let entries: String = bodies.list(prefix, after).await?.iter().map(entry).collect();
                format!("<ListBucketResult>{entries}</ListBucketResult>").into_response()
            }
        })
    }
}
