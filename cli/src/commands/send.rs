//! `landfall send`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method};
use landfall_config::{SecretName, Source, url_rules};
use landfall_gateway::delivery::client_builder;
use landfall_gateway::ingest::{ProxyEvent, Request};
use landfall_gateway::label::{label, shorten};
use landfall_gateway::record::EventKey;
use landfall_providers::{Locator, Sample};
use serde_json::{Value, json};
use url::Url;

use super::views;
use crate::dev::RunFile;
use crate::output::{inline, note, report, say};
use crate::session::{Home, Options, Session};

const ANSWER_TIME: Duration = Duration::from_secs(30);
const PROCESSING_TIME: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// The source to send to
    source: String,
    /// The sample's event type; `landfall providers` lists them
    #[arg(value_name = "TYPE", conflicts_with = "body")]
    event_type: Option<String>,
    /// Send this file's bytes in place of a sample
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,
    /// The event's id [default: a new one]
    #[arg(long)]
    id: Option<String>,
    /// Send it a second time, as a provider's retry would
    #[arg(long, conflicts_with = "save")]
    repeat: bool,
    /// Send to this URL [default: landfall dev, or the stack's Function URL]
    #[arg(long, value_name = "URL", conflicts_with = "save")]
    to: Option<String>,
    /// Save it as an API Gateway event for `sam local invoke`, and send nothing
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = Session::open(options).await?;
    let source = session.source(&args.source)?;
    let id = args.id.clone().unwrap_or_else(|| format!("evt_{:016x}", fastrand::u64(..)));
    let request = sign(&session, source, &id, body(&session, source, &id, &args)?).await?;
    if let Some(path) = &args.save {
        let event = format!("{:#}\n", ProxyEvent::capture(&source.name, &request));
        std::fs::write(path, event).with_context(|| format!("cannot write {}", path.display()))?;
        return Ok(report(options.json, &json!({"saved": path}), &format!("Saved {}.", path.display()))?);
    }

    let url = match (&args.to, &session.home) {
        (Some(url), _) => url.clone(),
        (None, Home::Stack(stack)) => stack.url(&source.name)?,
        (None, Home::Local(folder)) => RunFile::read(folder)?.url(&source.name)?,
    };
    let url = url_rules::parse(&url, true).map_err(anyhow::Error::msg).context("cannot use --to")?;
    let identity = source.provider.identify(&request.headers, &request.body);
    let (event_id, event_type) = (label(&identity.id), label(identity.event_type.as_deref().unwrap_or(b"unknown")));
    let what = inline(&format!("{} {event_type} {event_id}", source.name));

    let is_new = post(&url, &request, &what, options.json).await?;
    if is_new && !options.json {
        show_processing(&session, &EventKey::new(&source.name, &event_id)).await?;
    }
    if args.repeat {
        post(&url, &sign(&session, source, &id, request.body).await?, &what, options.json).await?;
    } else if is_new && !options.json && args.body.is_none() && args.id.is_none() {
        note(&format!("To see a duplicate, run this again with --id {id}"));
    }
    Ok(())
}

fn body(session: &Session, source: &Source, id: &str, args: &Args) -> Result<Bytes> {
    let provider = source.provider;
    if let Some(path) = &args.body {
        let takes_id = args.id.is_none() || matches!(provider.id, Locator::Header(_));
        ensure!(takes_id, "{} keeps the id in the body; put it there and leave out --id", provider.name);
        return Ok(std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?.into());
    }
    let event_type = args.event_type.as_deref().unwrap_or(provider.sample_types[0]);
    if !provider.sample_types.contains(&event_type) {
        note(&format!(
            "note: {} has samples for {}; this one is generic",
            provider.name,
            provider.sample_types.join(", ")
        ));
    }
    Ok((provider.sample)(&Sample { id, event_type, now: session.gateway.now().timestamp() }).into())
}

async fn sign(session: &Session, source: &Source, id: &str, body: Bytes) -> Result<Request> {
    let (now, name) = (session.gateway.now(), SecretName::Source(source.name.clone()));
    let secrets = session.gateway.secrets.get(&name, now).await?;
    let secret = secrets.into_iter().find(|secret| source.provider.scheme.key.accepts(secret)).with_context(|| {
        format!("{0} has no usable secret; check {1}, or run: landfall secret set {0}", source.name, name.variable())
    })?;
    let mut headers = source.provider.scheme.sign(&[secret], id, now.timestamp(), &body)?;
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Ok(Request { method: Method::POST, headers, body, received: now.timestamp() })
}

/// Sends the request, prints the answer, and says whether the event was new.
async fn post(url: &Url, request: &Request, what: &str, json: bool) -> Result<bool> {
    let post = client_builder().timeout(ANSWER_TIME).build()?.post(url.clone()).headers(request.headers.clone());
    let response = post.body(request.body.clone()).send().await.map_err(reqwest::Error::without_url);
    let response = response.with_context(|| {
        format!(
            "cannot reach {}; start the gateway with `landfall dev`, or give its URL with --to",
            url_rules::redact(url)
        )
    })?;
    let (status, text) = (response.status(), response.text().await?);
    let mut answer =
        serde_json::from_str(&text).ok().filter(Value::is_object).unwrap_or_else(|| json!({"response": text}));
    answer["http_status"] = status.as_u16().into();
    let word = if status.is_success() { answer["status"].as_str().unwrap_or("sent") } else { "refused" };
    report(json, &answer, &format!("{word:10} {what}  HTTP {}", status.as_u16()))?;

    let detail = answer["detail"].as_str().unwrap_or(shorten(&text, 200));
    let advice = match status.as_u16() {
        401 => ". Give this command the secret that the gateway has: the same --data, --stack or variable",
        404 => ". If the source is new, restart or deploy the gateway",
        _ => "",
    };
    ensure!(status.is_success(), "the answer was {status}: {detail}{advice}");
    Ok(word == "accepted")
}

/// Shows nothing if the event went to a gateway whose data this command does not see.
async fn show_processing(session: &Session, key: &EventKey) -> Result<()> {
    let Some(record) = session.watch(key, PROCESSING_TIME).await? else { return Ok(()) };
    if record.deliveries.is_empty() {
        say(&match record.state() {
            landfall_gateway::record::State::Ignored => "ignored    no destination wants it".into(),
            state => format!("{state:10} not processed yet; see: landfall events list"),
        })?;
    }
    Ok(record.deliveries.iter().try_for_each(|(name, delivery)| say(&views::summary(name, delivery)))?)
}
