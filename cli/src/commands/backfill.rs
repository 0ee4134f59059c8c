//! `landfall backfill`

use anyhow::{Result, ensure};
use landfall_admin::Session;
use landfall_admin::backfill::{self, Backfill, Step, Summary};
use landfall_core::Time;
use landfall_core::printable::count;

use super::selection::parse_time;
use crate::options::Options;
use crate::output::{Table, note, note_if_idle, report};
use crate::progress::Progress;
use crate::{home, prompt};

#[derive(clap::Args)]
pub struct Args {
    /// The source's name
    source: String,
    /// Take events since then, though one that came under an earlier subscription is then processed twice: 2h, 2026-05-26 or 2026-05-26T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Time>,
    /// Also take events that the provider has delivered and the table lacks, as after a restore
    #[arg(long)]
    delivered: bool,
    /// Start from the first page, and not where an unfinished run stopped
    #[arg(long)]
    restart: bool,
    /// Only show what would be stored, and leave the subscription as it is
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = home::open(options).await?;
    let source = session.source(&args.source)?;
    let mut account = prompt::account(&session, source, backfill::vendor(source)?).await?;
    let Args { since, delivered, restart, dry_run, .. } = args;
    if !dry_run {
        landfall_admin::audit::record(&session, "backfill", &source.name).await?;
    }
    let mut table = Table::new(options.json, ["SOURCE", "TYPE", "ID"]);
    let progress = Progress::start("Reading the feed", None);
    let mut print = |step| match step {
        // A reader that goes away must not cut a backfill short.
        Step::Stored(row) => _ = table.row(&row, [&row.source, &row.event_type, &row.id]),
        Step::Read(events) => progress.advance(events),
    };
    let summary = backfill::run(
        &mut account,
        &Backfill { since, delivered, restart, dry_run, ..Backfill::default() },
        &mut print,
    )
    .await;
    drop(progress);
    _ = table.flush();
    conclude(&session, &args, &summary?, options.json)
}

fn conclude(session: &Session, args: &Args, summary: &Summary, json: bool) -> Result<()> {
    let Summary { tally, since, unregistered_at } = summary;
    let events = |number| count(number, "event", "events");
    let verb = if args.dry_run { "Would store" } else { "Stored" };
    let text = format!("{verb} {}; {} already here.", events(tally.stored), tally.known);
    report(json, summary, &text)?;
    if tally.too_old > 0 && args.since.is_none() {
        note(&format!("Left {} from before {since}, which may have been processed already.", events(tally.too_old)));
        if let Some(ended) = unregistered_at.filter(|ended| *ended < since.0) {
            note(&format!("To take those since the last unregister, add: --since {ended}"));
        }
    }
    if args.since.is_none() && tally.stored + tally.known + tally.too_old + tally.undecided == 0 {
        note(&format!(
            "It has looked back to {since}, and never goes before the source's first event without --since."
        ));
    }
    if tally.not_subscribed > 0 {
        note(&format!("Left {} of types that the source has not subscribed to.", events(tally.not_subscribed)));
    }
    if tally.requested > 0 {
        note(&format!(
            "GitHub was asked to send {} again, which have not come yet. Run this again later.",
            events(tally.requested)
        ));
    }
    if tally.undecided > 0 {
        note(&format!("Left {} whose webhook may still come. Run this again later.", events(tally.undecided)));
    }
    if tally.stored > 0 && !args.dry_run {
        note_if_idle(session)?;
    }
    ensure!(tally.lost == 0, "the provider no longer has {}", events(tally.lost));
    ensure!(
        tally.refused == 0,
        "the source's schema refused {}; correct it, and run this again",
        events(tally.refused)
    );
    Ok(())
}
