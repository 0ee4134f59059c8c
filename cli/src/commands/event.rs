//! `landfall events show`

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use landfall_admin::search::{self, Found};
use landfall_admin::views::{
    Content, EventContents, EventDetails, ID_MISSING, attempt_summary, occurred, order_summary, status_label,
};
use landfall_admin::{Session, conflicts, events};
use landfall_core::delivery::Attempt;
use landfall_core::order::OrderKey;
use landfall_core::printable::{inline, quoted};
use landfall_core::record::Record;

use crate::output::{raw, report};

#[derive(clap::Args)]
pub struct Args {
    /// The source's name. With no ID after it, this is the event's id, or a webhook-id
    source: String,
    /// The provider's id for the event
    #[arg(allow_hyphen_values = true)]
    id: Option<String>,
    /// Print only the body: byte for byte, unless it goes to a terminal
    #[arg(long)]
    raw: bool,
}

pub async fn show(session: &Session, args: Args, json: bool) -> Result<()> {
    let record = find(session, &args.source, args.id.as_deref()).await?;
    if args.raw {
        return Ok(raw(&events::body(session, &record).await??)?);
    }
    let details = events::details(session, &record).await?;
    let text = describe(&record, &details.event.content) + &describe_conflicts(session, &details);
    Ok(report(json, &details, &text)?)
}

/// The event that `[<source>] <id>` names.
pub async fn find(session: &Session, first: &str, second: Option<&str>) -> Result<Record> {
    match second {
        Some(id) => Ok(events::find(session, first, id).await?),
        None => find_alone(session, first).await,
    }
}

async fn find_alone(session: &Session, id: &str) -> Result<Record> {
    let Found::Events(mut found) = search::find(session, id, None, Duration::MAX).await? else {
        ensure!(!session.config.sources.contains_key(id), "{id} is a source; give the event's id after it");
        let find = session.command(&format!("events find {}", quoted(id)));
        bail!("no event has the id or the webhook-id {id:?}. For a key or an entity, run: {find}");
    };
    let sources: Vec<_> = found.iter().map(|record| record.event.source.clone()).collect();
    match (found.pop(), found.is_empty()) {
        (Some(only), true) => Ok(only),
        _ => bail!("{} each have an event with this id; name the source before it", sources.join(" and ")),
    }
}

/// One line, and under it a response of several.
fn describe_attempt(attempt: &Attempt) -> Vec<String> {
    let mut brief = attempt.clone();
    let response = brief.outcome.response.take_if(|text| text.contains('\n') || text.len() > 256).unwrap_or_default();
    let (first, log) = (format!("  {}  {}", attempt.at, attempt_summary(&brief)), attempt.outcome.log.iter());
    let more = log.map(|line| format!("    log: {line}")).chain(response.lines().map(|line| format!("    | {line}")));
    [first].into_iter().chain(more).collect()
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
        ("spilled", event.spilled_at.map(|at| format!("at {at}, since the table did not take it"))),
        ("occurred", occurred(event).map(|at| at.to_string()).or(event.occurred_at.clone())),
        ("sequence", event.sequence.clone()),
        ("entity", order_key.ok().map(|key| key.entity_label().into())),
        ("position", Some(order_key.map_or_else(|why| format!("none, since {why}"), OrderKey::position_label))),
        ("query", event.query.clone()),
        ("origin", event.origin.map(|origin| origin.name().into())),
        ("repeats", event.repeats.as_ref().map(|first| format!("the signed bytes of {first}"))),
        ("redacted", event.redacted.as_ref().map(|_| "yes".into())),
        ("removed", event.removed.as_ref().map(|removal| format!("at {}: {}", removal.at, removal.why))),
        ("conflicts", conflicts::summary(record)),
        ("warning", event.id_missing.then(|| ID_MISSING.into())),
    ] {
        lines.extend(value.map(|value| format!("{name:9} {}", inline(&value))));
    }
    lines.extend(event.keys.iter().map(|(name, value)| format!("{:9} {name}={}", "key", inline(value))));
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
        lines.extend(delivery.attempts.iter().flat_map(describe_attempt));
        lines.extend(delivery.next_at.map(|at| format!("  {at}  next attempt")));
    }
    if event.removed.is_some() {
        return lines.join("\n");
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
