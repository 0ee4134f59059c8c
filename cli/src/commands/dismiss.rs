//! `landfall events dismiss` and `landfall events fail`

use anyhow::Result;
use landfall_admin::jobs::Bulk;
use landfall_admin::views::JobKind;
use landfall_admin::{Session, dismiss, events};
use landfall_core::printable::{count, quoted};
use landfall_core::record::Record;
use landfall_gateway::jobs::{Tally, Task};

use super::bulk::{self, Change, Rows};
use super::selection::Selection;
use crate::output::{note, report};

#[derive(clap::Args)]
pub struct Args {
    /// With ID, dismiss one event of this source
    #[arg(requires = "id", conflicts_with_all = ["Selection", "detach"], required_unless_present_any = ["Selection", "destination"])]
    source: Option<String>,
    /// The provider's id for the event
    #[arg(allow_hyphen_values = true)]
    id: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// Only the deliveries to this destination
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,
    #[command(flatten)]
    change: Change,
}

pub async fn run(session: &Session, args: Args, json: bool) -> Result<()> {
    let (destination, dry_run) = (args.destination.as_deref(), args.change.dry_run);
    let dismissed = match args.source.as_ref().zip(args.id.as_ref()) {
        Some((source, id)) => {
            let row = dismiss::one(session, events::find(session, source, id).await?, destination, dry_run).await?;
            Rows::of_one(JobKind::Dismiss, &row, json).map(|()| Some(1))?
        }
        None => {
            let selection = args.selection.with(session, destination);
            let all = Bulk::new(session, Task::Dismiss, &selection, args.selection.limit, session.now()).await?;
            let pending =
                |tally: &Tally| format!(", with {} still pending", count(tally.pending, "delivery", "deliveries"));
            bulk::run(session, all, &args.change, json, pending).await?.map(|tally| tally.events)
        }
    };
    match dismissed {
        Some(0) => note("Nothing was dismissed: no event that matches has a delivery that has failed or is waiting."),
        Some(_) if !dry_run => note("Only a replay of one event brings it back."),
        _ => {}
    }
    Ok(())
}

pub async fn fail(session: &Session, record: Record, destination: &str, json: bool) -> Result<()> {
    let row = dismiss::give_up(session, record, destination).await?;
    let which = format!("{} {} --destination {destination}", row.source, quoted(&row.id));
    let [replay, dismiss] = ["replay", "events dismiss"].map(|verb| session.command(&format!("{verb} {which}")));
    let text = format!(
        "The delivery to {destination} is given up. It stays failed, and no resume or replay by filter takes it.\n\
         To send it after all: {replay}\nTo be done with it: {dismiss}"
    );
    Ok(report(json, &row, &text)?)
}
