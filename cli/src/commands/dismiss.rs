//! `landfall events dismiss` and `landfall events fail`

use anyhow::Result;
use futures_util::{StreamExt, stream};
use landfall_admin::{Session, dismiss, events};
use landfall_core::printable::{count, quoted};
use landfall_core::record::Record;

use super::selection::{Selection, print_affected};
use crate::output::{note, report};
use crate::prompt::confirm;

#[derive(clap::Args)]
pub struct Args {
    /// With ID, dismiss one event of this source
    #[arg(requires = "id", conflicts_with = "Selection", required_unless_present_any = ["Selection", "destination"])]
    source: Option<String>,
    /// The provider's id for the event
    #[arg(allow_hyphen_values = true)]
    id: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// Only the deliveries to this destination
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,
    /// Only show what would be dismissed
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before dismissing by filter
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(session: &Session, args: Args, json: bool) -> Result<()> {
    // What arrives from here on was not counted, and is not dismissed.
    let filter = args.selection.filter(session, args.destination.as_deref()).up_to(session.now());
    let mut most = args.selection.limit.unwrap_or(usize::MAX);
    let rows = match args.source.as_ref().zip(args.id.as_ref()) {
        Some((source, id)) => {
            let dismissed =
                dismiss::one(session, events::find(session, source, id).await?, &filter, args.dry_run).await?;
            stream::iter([Ok(dismissed)]).left_stream()
        }
        None => {
            if !args.yes && !args.dry_run {
                let dismiss::Count { events, pending } = dismiss::count(session, &filter, most).await?;
                most = events;
                if events > 0 {
                    let (events, pending) =
                        (count(events, "event", "events"), count(pending, "delivery", "deliveries"));
                    confirm(&format!("Dismiss {events}, with {pending} still pending?"), "dismissed")?;
                }
            }
            dismiss::all(session, &filter, most, args.dry_run)?.right_stream()
        }
    };
    let done = print_affected(rows, json, "run this again for the rest", drop).await?;
    note(&match (done, args.dry_run) {
        (0, _) => "Nothing was dismissed: no event that matches has a delivery that has failed or is waiting.".into(),
        (_, true) => format!("Would dismiss {}.", count(done, "event", "events")),
        (_, false) => {
            format!("Dismissed {}. Only a replay of one event brings it back.", count(done, "event", "events"))
        }
    });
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
