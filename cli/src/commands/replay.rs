//! `landfall replay`

use std::pin::pin;

use anyhow::{Context, Result, ensure};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use landfall_config::Target;
use landfall_gateway::Gateway;
use landfall_gateway::operations::{REPLAYS_AT_ONCE, Replay};
use landfall_gateway::record::{Record, State};
use serde_json::json;

use super::events::Selection;
use crate::output::{Table, confirm, count, note};
use crate::session::{Options, Session};

const PROGRESS_EVERY: usize = 500;

#[derive(clap::Args)]
pub struct Args {
    /// With ID, replay one event of this source
    #[arg(requires = "id", conflicts_with = "Selection")]
    source: Option<String>,
    /// The provider's id for the event
    #[arg(allow_negative_numbers = true)]
    id: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// Only the deliveries to this destination
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,
    /// Take finished deliveries too. A handler's writes then commit again
    #[arg(long)]
    force: bool,
    /// Send with a new webhook-id, to get past the destination's own deduplication
    #[arg(long)]
    new_id: bool,
    /// Take only pending deliveries that wait for a retry or under a rate that has changed, and make them due now
    #[arg(long, conflicts_with_all = ["force", "new_id"])]
    waiting: bool,
    /// Only show what would be replayed
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before replaying by filter
    #[arg(long, short)]
    yes: bool,
}

/// An event and the destinations that it would be replayed to.
type Choice = (Record, Vec<String>);

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = Session::open(options).await?;
    let gateway = &*session.gateway;
    if let Some(name) = &args.destination {
        session.destination(Some(name), |_| true)?;
    }
    let replay = Replay {
        destination: args.destination.clone(),
        force: args.force,
        new_id: args.new_id,
        waiting: args.waiting,
        counted_at: args.id.is_none().then(|| gateway.now()),
    };
    let run = Run { session: &session, replay: &replay, dry_run: args.dry_run, json: options.json };

    if args.force {
        warn_of_handlers(gateway, args.destination.as_deref());
    }

    if let Some((source, id)) = args.source.as_ref().zip(args.id.as_ref()) {
        let record = session.event(source, id).await?;
        let names = gateway.replayable(&record, &replay).await?;
        let advice = match record.state() {
            _ if args.waiting => {
                "--waiting takes only a delivery that waits for a retry, or under a rate that has changed"
            }
            State::Pending => "A held delivery goes out on a resume; to hurry one that waits, add --waiting",
            State::Ignored => "To send it to a destination that was added since, use --force --destination NAME",
            _ => "To send a finished delivery again, add --force",
        };
        ensure!(!names.is_empty(), "the event is {}, and has no delivery to replay. {advice}", record.state());
        return run.apply(stream::iter([Ok((record, names))]), 1).await;
    }

    let mut filter = args.selection.filter(&session);
    // What arrives from here on was not counted, and is not replayed.
    filter.until = Some(filter.until.map_or(gateway.now(), |until| until.min(gateway.now())));
    let chosen = |most| gateway.replay_choices(filter.clone(), &replay).take(most);
    let limit = args.selection.limit.unwrap_or(usize::MAX);
    if args.dry_run {
        return run.apply(chosen(limit), limit).await;
    }
    let total = chosen(limit).try_fold(0, |total, _| async move { Ok(total + 1) }).await?;
    if total > 0 && !args.yes {
        confirm(&format!("Replay {}?", count(total, "event", "events")), "replayed")?;
    }
    run.apply(chosen(total), total).await
}

fn warn_of_handlers(gateway: &Gateway, only: Option<&str>) {
    for (name, destination) in &gateway.config.destinations {
        if matches!(destination.target, Target::Handler { .. }) && only.is_none() {
            note(&format!("note: --force commits the handler {name} again; --destination NAME leaves it out"));
        }
    }
}

struct Run<'a> {
    session: &'a Session,
    replay: &'a Replay,
    dry_run: bool,
    json: bool,
}

impl Run<'_> {
    async fn apply(&self, choices: impl Stream<Item = Result<Choice>>, total: usize) -> Result<()> {
        let start = |(record, names): Choice| async move {
            let event = record.event.clone();
            Ok((event, if self.dry_run { names } else { self.session.gateway.replay(record, self.replay).await? }))
        };
        let mut results = pin!(choices.map_ok(start).try_buffered(REPLAYS_AT_ONCE));
        let (mut table, mut done) = (Table::new(self.json, ["SOURCE", "TYPE", "ID", "TO"]), 0);
        while let Some(result) = results.next().await {
            let (event, names) = result.with_context(|| format!("stopped after {done}; the rest are as they were"))?;
            if names.is_empty() {
                continue;
            }
            let row = json!({
                "source": event.source,
                "id": event.id,
                "type": event.event_type,
                "destinations": names,
                "dry_run": self.dry_run,
            });
            // A reader that goes away must not cut a replay short.
            let printed = table.row(&row, [&event.source, &event.event_type, &event.id, &names.join(", ")]);
            if self.dry_run {
                printed?;
            }
            done += 1;
            if done % PROGRESS_EVERY == 0 && !self.dry_run {
                note(&format!("{done} of {total}"));
            }
        }
        table.flush()?;
        note(&format!(
            "{} {}.",
            if self.dry_run { "Would replay" } else { "Replayed" },
            count(done, "event", "events")
        ));
        if done > 0 && !self.dry_run {
            self.session.note_if_idle()?;
        }
        Ok(())
    }
}
