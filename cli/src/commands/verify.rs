//! `landfall verify`

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use landfall_admin::signatures::explain;
use landfall_gateway::ingest::ProxyEvent;
use serde_json::json;

use crate::home;
use crate::options::Options;
use crate::output::{json_line, report};

#[derive(clap::Args)]
pub struct Args {
    /// The source whose secret to check with
    source: String,
    /// An HTTP API or Function URL event (payload format 2.0)
    #[arg(value_name = "EVENT.json")]
    event: PathBuf,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = home::open(options).await?;
    let (source, path) = (session.source(&args.source)?, args.event.display());
    let text = std::fs::read_to_string(&args.event).with_context(|| format!("cannot read {path} as UTF-8 text"))?;
    let event: ProxyEvent = serde_json::from_str(text.trim_start_matches('\u{feff}')).with_context(|| {
        format!("{path} is no API Gateway event in payload format 2.0, such as `send --save` writes")
    })?;
    let request = event.into_request(session.now().timestamp())?;
    let Some((error, causes)) = explain(&session, source, &request).await? else {
        return Ok(report(
            options.json,
            &json!({"valid": true}),
            &format!("The signature holds for {}.", source.name),
        )?);
    };
    if options.json {
        json_line(&json!({"valid": false, "error": error.to_string(), "causes": causes}))?;
    }
    bail!(causes.iter().fold(error.to_string(), |text, cause| format!("{text}\n  {cause}")))
}
