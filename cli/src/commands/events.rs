//! `landfall events`

use anyhow::Result;
use landfall_admin::conflicts::{self, ConflictRow, Promotion};
use landfall_admin::views::{
    Content, EventContents, EventDetails, EventRow, ID_MISSING, attempt_summary, order_summary, status_label,
};
use landfall_admin::{Session, events};
use landfall_core::order::OrderKey;
use landfall_core::printable::inline;
use landfall_core::record::Record;
use landfall_gateway::ops::Direction;

use super::dismiss;
use super::selection::Selection;
use crate::home;
use crate::options::Options;
use crate::output::{Table, json_line, note, note_if_idle, report};
use crate::progress::Progress;

/// A person reads a screenful. A program gets every row, so that it misses none in silence.
const DEFAULT_ROWS: usize = 50;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List events, newest first: the latest 50, or all with --json
    List(Listed),
    /// Print events with their headers and bodies as JSON Lines, oldest first
    Export(Listed),
    /// Show one event, its attempts and its body
    Show {
        /// The source's name
        source: String,
        /// The provider's id for the event
        #[arg(allow_hyphen_values = true)]
        id: String,
        /// Print only the body: byte for byte, unless it goes to a terminal
        #[arg(long)]
        raw: bool,
    },
    /// List the requests that came with a known id and other content, and have not been delivered
    Conflicts {
        /// Only this source's
        #[arg(long, value_name = "NAME")]
        source: Option<String>,
        /// At most this many [default: the latest 50, or all with --json]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Deliver an event's conflicts as events of their own. It is safe to repeat
    Promote {
        /// The source's name
        source: String,
        /// The provider's id for the event, or the id of one conflict
        #[arg(allow_hyphen_values = true)]
        id: String,
    },
    /// End failed or pending deliveries that are not wanted: one event's, or those that match the filters
    Dismiss(dismiss::Args),
    /// Give up on an event's delivery, such as one that always draws a 410. Only a replay of that event sends it
    Fail {
        /// The source's name
        source: String,
        /// The provider's id for the event
        #[arg(allow_hyphen_values = true)]
        id: String,
        /// The delivery's destination
        #[arg(long, value_name = "NAME")]
        destination: String,
    },
}

#[derive(clap::Args)]
pub struct Listed {
    #[command(flatten)]
    selection: Selection,
    /// Only events with a delivery to this destination. --state is then that delivery's
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,
}

pub async fn run(options: &Options, command: Command) -> Result<()> {
    let session = home::open(options).await?;
    match command {
        Command::List(listed) => list(&session, &listed, options.json).await,
        Command::Export(listed) => export(&session, &listed).await,
        Command::Show { source, id, raw } => {
            let record = events::find(&session, &source, &id).await?;
            if raw {
                return Ok(crate::output::raw(&events::body(&session, &record).await??)?);
            }
            let details = events::details(&session, &record).await?;
            let text = describe(&record, &details.event.content) + &describe_conflicts(&session, &details);
            Ok(report(options.json, &details, &text)?)
        }
        Command::Conflicts { source, limit } => {
            let limit = limit.unwrap_or(if options.json { usize::MAX } else { DEFAULT_ROWS });
            list_conflicts(&session, source.as_deref(), limit, options.json).await
        }
        Command::Promote { source, id } => promote(&session, &source, &id, options.json).await,
        Command::Dismiss(args) => dismiss::run(&session, args, options.json).await,
        Command::Fail { source, id, destination } => {
            dismiss::fail(&session, events::find(&session, &source, &id).await?, &destination, options.json).await
        }
    }
}

async fn list(session: &Session, Listed { selection, destination }: &Listed, json: bool) -> Result<()> {
    let limit = selection.limit.unwrap_or(if json { usize::MAX } else { DEFAULT_ROWS });
    let mut listing = session.ops.list(selection.filter(session, destination.as_deref()), Direction::NewestFirst);
    let mut table = Table::new(json, ["RECEIVED", "SOURCE", "TYPE", "ID", "STATE", "DELIVERIES"]);
    let mut rows = 0;
    while rows < limit
        && let Some(record) = listing.next().await?
    {
        let (event, state) = (&record.event, record.state().name());
        let deliveries = record.deliveries.iter().map(|(name, delivery)| format!("{name}: {}", status_label(delivery)));
        let (received, deliveries) = (event.received_at.to_string(), deliveries.collect::<Vec<_>>().join(", "));
        table.row(
            &EventRow::of(&record),
            [&received, &event.source, &event.event_type, &event.id, state, &deliveries],
        )?;
        rows += 1;
    }
    table.flush()?;
    if rows == 0 && !json {
        note("No events match.");
    } else if rows == limit && selection.limit.is_none() && listing.next().await?.is_some() {
        note("There are more; raise --limit to see them.");
    }
    Ok(())
}

async fn export(session: &Session, Listed { selection, destination }: &Listed) -> Result<()> {
    let mut listing = session.ops.list(selection.filter(session, destination.as_deref()), Direction::OldestFirst);
    let progress = Progress::start("Exporting", None);
    for _ in 0..selection.limit.unwrap_or(usize::MAX) {
        let Some(record) = listing.next().await? else { break };
        json_line(&events::details(session, &record).await?)?;
        progress.advance(1);
    }
    Ok(())
}

fn describe(record: &Record, body: &Content) -> String {
    let (event, order_key) = (&record.event, record.event.order.of_source());
    let mut lines = Vec::new();
    for (name, value) in [
        ("id", Some(event.id.clone())),
        ("source", Some(format!("{} ({})", event.source, event.provider))),
        ("type", Some(event.event_type.clone())),
        ("state", Some(record.state().to_string())),
        ("received", Some(event.received_at.to_string())),
        ("occurred", event.occurred_at.clone()),
        ("sequence", event.sequence.clone()),
        ("entity", order_key.ok().map(|key| key.entity_label().into())),
        ("position", Some(order_key.map_or_else(|why| format!("none, since {why}"), OrderKey::position_label))),
        ("query", event.query.clone()),
        ("origin", event.origin.map(|origin| origin.name().into())),
        ("repeats", event.repeats.as_ref().map(|first| format!("the signed bytes of {first}"))),
        ("redacted", event.redacted.as_ref().map(|_| "yes".into())),
        ("conflicts", conflicts::summary(record)),
        ("warning", event.id_missing.then(|| ID_MISSING.into())),
    ] {
        lines.extend(value.map(|value| format!("{name:9} {}", inline(&value))));
    }
    lines.extend(record.why_ignored().iter().map(|reason| format!("{:9} {}", "ignored", inline(reason))));
    if record.why_ignored().is_empty() {
        lines.extend(
            record.why_not_sent().iter().map(|(name, why)| format!("{:9} {name}: {}", "not sent", inline(why))),
        );
    }
    for (name, delivery) in &record.deliveries {
        let id = delivery.webhook_id(&record.key, name);
        lines.push(format!("\n{name}: {} (webhook-id {id})", status_label(delivery)));
        lines.extend(event.order.of_destination(name).map(|own| format!("  order: {}", order_summary(own))));
        for attempt in &delivery.attempts {
            lines.push(format!("  {}  {}", attempt.at, attempt_summary(attempt)));
            lines.extend(attempt.outcome.log.iter().map(|line| format!("    log: {line}")));
        }
        lines.extend(delivery.next_at.map(|at| format!("  {at}  next attempt")));
    }
    lines.push(String::new());
    lines.extend(event.headers.iter().map(|(name, value)| format!("{name}: {value}")));
    lines.push(format!("\n{}", body.lossy_text()));
    lines.join("\n")
}

/// What follows an event's own body in `events show`. It is empty if no conflict waits.
fn describe_conflicts(session: &Session, EventDetails { event, conflicting }: &EventDetails) -> String {
    let mut text = String::new();
    for EventContents { row, query, content, .. } in conflicting {
        text += &format!(
            "\n\n{}",
            inline(&format!("conflict  {}  {}, kept as {}", row.received_at, row.event_type, row.id))
        );
        text.extend(query.as_ref().map(|query| format!("\nquery     {query}")));
        text += &format!("\n{}", content.lossy_text());
    }
    if !conflicting.is_empty() {
        let promote = conflicts::command(session, "promote", &event.row.source, &event.row.id);
        text += &format!("\n\nIf these are other events, deliver them with: {}", inline(&promote));
    }
    text
}

async fn list_conflicts(session: &Session, source: Option<&str>, limit: usize, json: bool) -> Result<()> {
    let rows = conflicts::list(session, source, limit).await?;
    let mut table = Table::new(json, ["RECEIVED", "SOURCE", "TYPE", "CAME WITH THE ID", "KEPT AS"]);
    for row @ ConflictRow { event, conflicts_with } in &rows {
        table
            .row(row, [&event.received_at.to_string(), &event.source, &event.event_type, conflicts_with, &event.id])?;
    }
    table.flush()?;
    if rows.is_empty() && !json {
        note("No conflict is waiting.");
    } else if rows.len() == limit {
        note("There may be more; raise --limit to see them.");
    }
    Ok(())
}

async fn promote(session: &Session, source: &str, id: &str, json: bool) -> Result<()> {
    match conflicts::promote(session, events::find(session, source, id).await?).await? {
        Promotion::Nothing(why) => note(&format!("Nothing was promoted: {why}.")),
        Promotion::Started(rows) => {
            for row in &rows {
                report(json, row, &inline(&format!("promoted   {source} {} {}", row.event_type, row.id)))?;
            }
            note_if_idle(session)?;
        }
    }
    Ok(())
}
