//! `landfall replay`

use anyhow::{Result, bail};
use futures_util::{Stream, stream};
use landfall_admin::replay::{self, Tally};
use landfall_admin::views::Affected;
use landfall_admin::{Session, events};
use landfall_core::printable::count;
use landfall_gateway::ops::{LeftOut, Replay};

use super::selection::{Selection, print_affected};
use crate::home;
use crate::options::Options;
use crate::output::{note, note_if_idle};
use crate::progress::Progress;
use crate::prompt::confirm;

const PROGRESS_EVERY: usize = 500;

#[derive(clap::Args)]
pub struct Args {
    /// With ID, replay one event of this source
    #[arg(requires = "id", conflicts_with = "Selection")]
    source: Option<String>,
    /// The provider's id for the event
    #[arg(allow_hyphen_values = true)]
    id: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// Only the deliveries to this destination
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,
    /// Catch the destination up: take only the events that it never had
    #[arg(long, requires = "destination", conflicts_with_all = ["force", "waiting"])]
    missing: bool,
    /// Take finished deliveries too. A handler's only if --destination names it, and its writes then commit again
    #[arg(long)]
    force: bool,
    /// Send with a new webhook-id, to get past the destination's own deduplication
    #[arg(long)]
    new_id: bool,
    /// Send an older event marked stale, where the destination would skip it or has
    #[arg(long)]
    send_stale: bool,
    /// Take only pending deliveries that wait for a retry, a 429 or a rate that has changed, and make them due now
    #[arg(long, conflicts_with_all = ["force", "new_id"])]
    waiting: bool,
    /// Only show what would be replayed
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before replaying by filter
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = home::open(options).await?;
    let named = args.destination.as_ref().map(|name| session.destination(Some(name), |_| true)).transpose()?;
    let replay = Replay {
        destination: args.destination.clone(),
        force: args.force,
        missing: args.missing,
        new_id: args.new_id,
        send_stale: args.send_stale,
        waiting: args.waiting,
        counted_at: args.id.is_none().then(|| session.now()),
    };
    if let Some(handler) = named.filter(|destination| args.force && destination.sink.commits_writes()) {
        note(&format!(
            "note: {} commits its writes again. To catch it up, use --missing in place of --force",
            handler.name
        ));
    }

    if let Some((source, id)) = args.source.as_ref().zip(args.id.as_ref()) {
        let record = events::find(&session, source, id).await?;
        let state = record.state();
        let (started, tally) = replay::one(&session, record, &replay, args.dry_run).await?;
        if tally.events == 0 {
            let reasons: Vec<_> =
                tally.left_out().map(|(name, why, _)| format!("{name}: {}", explain(&session, name, why))).collect();
            let of_none = "it has no delivery. To send it to a destination, add --destination NAME --missing";
            let reasons = if reasons.is_empty() { of_none.into() } else { reasons.join("\n  ") };
            bail!("nothing was replayed. The event is {state}\n  {reasons}");
        }
        print(&session, stream::iter([Ok(started)]), (!args.dry_run).then_some(1), options.json).await?;
        note_omissions(&session, &tally, true);
        return Ok(());
    }

    // What arrives from here on was not counted, and is not replayed.
    let filter = args.selection.filter(&session, None).up_to(session.now());
    let (most, mut tally) = (args.selection.limit.unwrap_or(usize::MAX), Tally::default());
    let done = if args.dry_run {
        print(&session, replay::preview(&session, &filter, &replay, most, &mut tally), None, options.json).await?
    } else {
        let counting = Progress::waiting("Counting the events to replay");
        tally = replay::count(&session, &filter, &replay, most).await?;
        drop(counting);
        if tally.events > 0 && !args.yes {
            confirm(&format!("Replay {}?", count(tally.events, "event", "events")), "replayed")?;
        }
        print(&session, replay::all(&session, &filter, &replay, tally.events), Some(tally.events), options.json).await?
    };
    note_omissions(&session, &tally, done > 0);
    if done == 0 && tally.left_out().next().is_none() {
        note(match tally.matched {
            0 if args.waiting => "No event that matches has a pending delivery.",
            0 if args.force || args.missing || filter.state.is_some() => "No event matches.",
            0 => "No event that matches has a failed delivery. See --force, --missing and --waiting for the others.",
            _ => {
                "The events that match have no delivery. To send them to a destination, add --destination NAME --missing"
            }
        });
    }
    Ok(())
}

/// Why the delivery to `destination` is left out, and what would take it.
fn explain(session: &Session, destination: &str, why: &LeftOut) -> String {
    let remedy = match why {
        LeftOut::GivenUp | LeftOut::Dismissed => "Only a replay of that one event sends it".into(),
        LeftOut::Commits => format!("If that is meant, add --destination {destination}"),
        LeftOut::Stale => "To send it marked stale, add --send-stale".into(),
        LeftOut::Finished => "To send it again, add --force".into(),
        LeftOut::Held => format!("Run: {}", session.command(&format!("destinations resume {destination}"))),
        LeftOut::Waiting => "To make that now, use --waiting".into(),
        LeftOut::Missing => "To catch it up, add --missing".into(),
        _ => return why.to_string(),
    };
    format!("{why}. {remedy}")
}

/// Where something was replayed, only what the owner may have expected to be among it.
fn note_omissions(session: &Session, tally: &Tally, has_replayed: bool) {
    for (name, why, number) in tally.left_out().filter(|(_, why, _)| why.is_unexpected() || !has_replayed) {
        note(&format!(
            "Left out {} to {name}: {}",
            count(number, "delivery", "deliveries"),
            explain(session, name, why)
        ));
    }
    if tally.skipped > 0 {
        let deliveries = count(tally.skipped, "delivery", "deliveries");
        note(&format!("{deliveries} will be skipped as stale, and not sent. To send one, add --send-stale"));
    }
}

/// Prints the events as they are replayed, and counts them. A dry run has no `total`.
async fn print(
    session: &Session,
    rows: impl Stream<Item = landfall_admin::Result<Affected>>,
    total: Option<usize>,
    json: bool,
) -> Result<usize> {
    let bar = Progress::start(if total.is_some() { "Replaying" } else { "Looking" }, total);
    let progress = move |done: usize| {
        bar.advance(1);
        if let Some(total) = total.filter(|_| !bar.is_shown() && done.is_multiple_of(PROGRESS_EVERY)) {
            note(&format!("{done} of {total}"));
        }
    };
    let done = print_affected(rows, json, "the rest are as they were", progress).await?;
    note(&format!("{} {}.", if total.is_some() { "Replayed" } else { "Would replay" }, count(done, "event", "events")));
    if done > 0 && total.is_some() {
        note_if_idle(session)?;
    }
    Ok(done)
}
