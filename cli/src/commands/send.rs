//! `landfall send`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use http::{HeaderName, HeaderValue};
use landfall_admin::samples::{Posted, Recipient, Sample, Sending};
use landfall_admin::views::delivery_summary;
use landfall_admin::{Session, events};
use landfall_core::EventKey;
use landfall_core::delivery::State;
use landfall_core::printable::{count, inline};
use landfall_local::private;
use serde_json::json;

use crate::home;
use crate::options::Options;
use crate::output::{note, report, say};

const PROCESSING_TIME: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// The source to send to
    source: String,
    /// The sample's event type; `landfall providers` lists them
    #[arg(value_name = "TYPE")]
    event_type: Option<String>,
    /// Send this file's bytes in place of a sample's
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,
    /// The event's id, or the value that its id is made from [default: a new one]
    #[arg(long)]
    id: Option<String>,
    /// Set a header, before signing
    #[arg(long = "header", value_name = "'NAME: VALUE'", value_parser = header)]
    headers: Vec<(HeaderName, HeaderValue)>,
    /// Send it a second time, as a provider's retry would
    #[arg(long, conflicts_with = "save")]
    repeat: bool,
    /// Send to this URL [default: landfall dev, or the stack's Function URL]
    #[arg(long, value_name = "URL", conflicts_with = "save")]
    to: Option<String>,
    /// On a stack, let your destinations get it too. It is otherwise only recorded there
    #[arg(long)]
    deliver: bool,
    /// Save it as an API Gateway event for `sam local invoke`, and send nothing
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

pub(super) fn header(text: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let parts = text.split_once(':');
    parts
        .and_then(|(name, value)| Some((name.trim().parse().ok()?, value.trim().parse().ok()?)))
        .ok_or("write NAME: VALUE")
}

pub(super) fn read_body(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = home::open(options).await?;
    let source = session.source(&args.source)?;
    let body = args.body.as_deref().map(read_body).transpose()?.map(Into::into);
    let sample =
        Sample { event_type: args.event_type, id: args.id, body, headers: args.headers, deliver: args.deliver };
    let to = if args.save.is_some() { Recipient::File } else { args.to.map_or(Recipient::Source, Recipient::Url) };
    let sending = Sending::prepare(&session, source, &sample, &to).await?;
    if let Some(path) = &args.save {
        let (event, public_key) = sending.capture().await?;
        private::write(path, event.as_bytes()).with_context(|| format!("cannot write {}", path.display()))?;
        let key = public_key.as_ref().map(|key| format!(" It verifies with the public key {key}")).unwrap_or_default();
        let saved = json!({"saved": path, "public_key": public_key});
        return Ok(report(options.json, &saved, &format!("Saved {}.{key}", path.display()))?);
    }

    let new_id = show_answer(&source.name, sending.post().await?, options.json)?.filter(|_| !options.json);
    match &new_id {
        Some(_) if !sending.test.deliver => say("ignored    it is a test; add --deliver for destinations to get one")?,
        Some(id) => show_processing(&session, &EventKey::new(&source.name, id)).await?,
        None => {}
    }
    if args.repeat {
        show_answer(&source.name, sending.post().await?, options.json)?;
    } else if let Some(id) = new_id.filter(|_| sample.body.is_none() && sample.id.is_none()) {
        let option = if id == sending.id { format!("--id {id}") } else { "--repeat".into() };
        note(&format!("To see a duplicate, run this again with {option}"));
    }
    Ok(())
}

/// Fails on a refusal, and otherwise gives the first event's id if an event was new.
fn show_answer(source: &str, posted: Posted, json: bool) -> Result<Option<String>> {
    let Posted { answer, status, outcome, response, events, new_id, refusal } = posted;
    let what = match &events[..] {
        [] => String::new(),
        [(id, event_type)] => format!(" {event_type} {id}"),
        several => format!(" {}", count(several.len(), "event", "events")),
    };
    let mut line = format!("{outcome:10} {source}{what}  HTTP {}", status.as_u16());
    line.extend(response.map(|text| format!("  {text}")));
    report(json, &answer, &inline(&line))?;
    refusal.map_or(Ok(new_id), |refusal| Err(anyhow!(refusal)))
}

/// Shows nothing if the event went to a gateway whose data this command does not see.
async fn show_processing(session: &Session, key: &EventKey) -> Result<()> {
    let Some(record) = events::watch(session, key, PROCESSING_TIME).await? else { return Ok(()) };
    if record.deliveries.is_empty() {
        say(&match record.state() {
            State::Ignored => {
                let lines: Vec<_> =
                    record.why_ignored().iter().map(|why| format!("ignored    {}", inline(why))).collect();
                lines.join("\n")
            }
            state => format!("{state:10} not processed yet; see: {}", session.command("events list")),
        })?;
    }
    Ok(record.deliveries.iter().try_for_each(|(name, delivery)| say(&delivery_summary(name, delivery)))?)
}
