//! `landfall events erase`

use anyhow::Result;
use landfall_admin::jobs::Bulk;
use landfall_admin::views::JobKind;
use landfall_admin::{Session, erase};
use landfall_core::event::Event;
use landfall_core::printable::{count, inline};
use landfall_gateway::jobs::{Tally, Task};

use super::bulk::{self, Change, Rows};
use super::event;
use super::selection::Selection;
use crate::output::note;
use crate::prompt::confirm;

#[derive(clap::Args)]
pub struct Args {
    /// To erase one event, its source. With no ID after it, this is the event's id, or a webhook-id
    #[arg(conflicts_with_all = ["Selection", "destination", "detach"])]
    #[arg(required_unless_present_any = ["Selection", "destination"])]
    source: Option<String>,
    /// The provider's id for the event
    #[arg(allow_hyphen_values = true)]
    id: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// Only events with a delivery to this destination. Each is erased whole
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,
    #[command(flatten)]
    change: Change,
}

/// How the question ends.
fn for_good(stopped: usize) -> String {
    let deliveries = count(stopped, "unfinished delivery", "unfinished deliveries");
    if stopped > 0 { format!(" for good, and stop {deliveries}") } else { " for good".into() }
}

pub async fn run(session: &Session, args: Args, json: bool) -> Result<()> {
    let Change { dry_run, yes, .. } = args.change;
    let erased = match &args.source {
        Some(first) => {
            let record = event::find(session, first, args.id.as_deref()).await?;
            let Event { source, id, .. } = &record.event;
            if record.event.is_erased() {
                note("It was erased before. To repeat that finishes an erasure that was cut short.");
            }
            if !yes && !dry_run {
                let stopped = erase::one(session, record.clone(), true).await?.destinations.len();
                confirm(&inline(&format!("Erase {source} {id}{}?", for_good(stopped))), "erased")?;
            }
            Rows::of_one(JobKind::Erase, &erase::one(session, record, dry_run).await?, json).map(|()| Some(1))?
        }
        None => {
            let selection = args.selection.with(session, args.destination.as_deref());
            let all = Bulk::new(session, Task::Erase, &selection, args.selection.limit, session.now()).await?;
            let more = |tally: &Tally| for_good(tally.deliveries.values().sum());
            bulk::run(session, all, &args.change, json, more).await?.map(|tally| tally.events)
        }
    };
    match erased {
        Some(0) => note("No event matches, or each that does has been erased."),
        Some(_) if !dry_run && session.is_stack() => {
            note("Destinations keep what they were sent, and the table's backups keep it for up to 35 days.");
        }
        Some(_) if !dry_run => note("Destinations keep what they were sent."),
        _ => {}
    }
    Ok(())
}
