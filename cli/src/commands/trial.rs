//! `landfall try`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use landfall_admin::events;
use landfall_admin::samples::Sample;
use landfall_admin::trial::{Output, TrialRow, Trier, ValueRow, Verdict};
use landfall_core::printable::inline;

use super::send::{header, read_body};
use crate::home;
use crate::options::Options;
use crate::output::{note, report};

#[derive(clap::Args)]
pub struct Args {
    /// The destination's name
    destination: String,
    /// The source's name
    source: String,
    /// The id of a stored event [default: a sample of the source's provider]
    #[arg(allow_hyphen_values = true, conflicts_with_all = ["body", "event_type", "header"])]
    id: Option<String>,
    /// Try this file's bytes, as the source would store them
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,
    /// The type of the sample, or of a body whose provider has that in a header
    #[arg(long = "type", value_name = "TYPE")]
    event_type: Option<String>,
    /// A header of the request. It can be repeated
    #[arg(long, value_name = "'NAME: VALUE'", value_parser = header)]
    header: Vec<(http::HeaderName, http::HeaderValue)>,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = home::open(options).await?;
    // An edit is tried on a stack's events before it is deployed.
    let is_local = !session.is_stack() || !options.is_demo();
    let project = if is_local { options.project()? } else { (*session.project).clone() };
    project.check_scripts(landfall_script::check)?;
    if is_local && session.is_stack() {
        note(&format!("note: the filters and the transform are those of {}", options.config_path().display()));
    }
    let config = project.environment(Some(session.home.environment()))?;
    let trier = Trier::new(&session, &config, &args.destination)?;
    let rows = match &args.id {
        Some(id) => vec![trier.stored(&events::find(&session, &args.source, id).await?).await?],
        None => {
            let body = args.body.as_deref().map(read_body).transpose()?.map(Into::into);
            let sample = Sample { event_type: args.event_type, body, headers: args.header, ..Sample::default() };
            trier.sample(&args.source, &sample).await?
        }
    };
    ensure!(!rows.is_empty(), "the body is a batch with no events");
    rows.iter().try_for_each(|row| report(options.json, row, &describe(row)))?;
    ensure!(rows.iter().all(|row| row.verdict != Verdict::Failed), "the delivery to {} would fail", args.destination);
    Ok(())
}

fn describe(TrialRow { destination, input, verdict, reason, values, log, output, .. }: &TrialRow) -> String {
    let event = &input.row;
    let mut lines = vec![inline(&format!("{} {} {} → {destination}", event.source, event.event_type, event.id))];
    lines.push(inline(&format!(
        "{}{}.",
        verdict.describe(),
        reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default()
    )));
    lines.extend(values.iter().map(|ValueRow { path, value }| match value {
        Some(value) => format!("  {path} = {}", value.lines().map(str::trim).collect::<Vec<_>>().join(" ")),
        None => format!("  {path} is missing"),
    }));
    lines.extend(log.iter().map(|line| format!("  log: {line}")));
    if let Some(Output { target, headers, content }) = output {
        lines.push(format!("\nTo {target}"));
        lines.extend(headers.iter().map(|(name, value)| format!("{name}: {value}")));
        lines.push(format!("\n{}", content.lossy_text()));
    }
    lines.join("\n")
}
