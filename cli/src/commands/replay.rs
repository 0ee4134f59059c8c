//! `landfall replay`

use anyhow::{Result, bail};
use landfall_admin::jobs::Bulk;
use landfall_admin::views::JobKind;
use landfall_admin::{Session, events, replay};
use landfall_core::printable::count;
use landfall_gateway::jobs::{Tally, Task};
use landfall_gateway::ops::{LeftOut, Replay};

use super::bulk::{self, Change, Rows};
use super::selection::Selection;
use crate::home;
use crate::options::Options;
use crate::output::{note, note_if_idle};

#[derive(clap::Args)]
pub struct Args {
    /// With ID, replay one event of this source
    #[arg(requires = "id", conflicts_with_all = ["Selection", "detach"])]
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
    #[command(flatten)]
    change: Change,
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
        counted_at: None,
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
        let (started, tally) = replay::one(&session, record, &replay, args.change.dry_run).await?;
        if tally.events == 0 {
            let reasons: Vec<_> = tally
                .left_out
                .iter()
                .map(|(name, why, _)| format!("{name}: {}", explain(&session, name, why)))
                .collect();
            let of_none = "it has no delivery. To send it to a destination, add --destination NAME --missing";
            let reasons = if reasons.is_empty() { of_none.into() } else { reasons.join("\n  ") };
            bail!("nothing was replayed. The event is {state}\n  {reasons}");
        }
        Rows::of_one(JobKind::Replay, &started, options.json)?;
        return conclude(&session, &tally, &args.change);
    }

    let selection = args.selection.with(&session, args.destination.as_deref());
    let all = Bulk::new(&session, Task::Replay(replay), &selection, args.selection.limit, session.now()).await?;
    let Some(tally) = bulk::run(&session, all, &args.change, options.json, |_| String::new()).await? else {
        return Ok(());
    };
    conclude(&session, &tally, &args.change)?;
    if tally.events == 0 && tally.left_out.is_empty() {
        note(match tally.matched {
            0 if args.waiting => "No event that matches has a pending delivery.",
            0 if args.force || args.missing || selection.state.is_some() => "No event matches.",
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

/// Says what was left out. Where something was replayed, only what the owner may have expected to be among it.
fn conclude(session: &Session, tally: &Tally, change: &Change) -> Result<()> {
    if tally.events > 0 && !change.dry_run {
        note_if_idle(session)?;
    }
    for (name, why, number) in tally.left_out.iter().filter(|(_, why, _)| why.is_unexpected() || tally.events == 0) {
        note(&format!(
            "Left out {} to {name}: {}",
            count(*number, "delivery", "deliveries"),
            explain(session, name, why)
        ));
    }
    if tally.skipped > 0 {
        let deliveries = count(tally.skipped, "delivery", "deliveries");
        note(&format!("{deliveries} will be skipped as stale, and not sent. To send one, add --send-stale"));
    }
    Ok(())
}
