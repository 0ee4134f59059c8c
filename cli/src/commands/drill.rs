//! `landfall drill`

use anyhow::{Result, ensure};
use landfall_admin::drill::{Drill, DrillRow, Verdict};
use landfall_core::printable::{count, inline};
use serde_json::json;

use crate::home;
use crate::options::Options;
use crate::output::{note, report};

#[derive(clap::Args)]
pub struct Args {
    /// The source to send through [default: the first whose requests can be signed]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Fire no test alarm, which everyone who is subscribed to the stack's topic gets
    #[arg(long)]
    no_alarm: bool,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = home::open(options).await?;
    let drill = Drill::prepare(&session, args.source.as_deref()).await?;
    note(&format!("Sending tests through {}. None of your destinations gets one.", drill.source.name));
    let mut failures = 0;
    let mut show = |row: DrillRow| {
        failures += usize::from(row.status == Verdict::Failed);
        let mut text =
            format!("{:8} {}: {}", json!(row.status).as_str().unwrap_or_default(), row.step, inline(&row.detail));
        text.extend(row.fix.as_ref().map(|fix| format!("\n         fix: {fix}")));
        // A reader that has gone must not keep the drill from cleaning up.
        _ = report(options.json, &row, &text);
    };
    let is_whole = tokio::select! {
        () = drill.run(!args.no_alarm, &mut show) => true,
        _ = tokio::signal::ctrl_c() => false,
    };
    show(drill.clean_up().await);
    ensure!(is_whole, "the drill was stopped");
    ensure!(failures == 0, "{} failed", count(failures, "step", "steps"));
    Ok(())
}
