//! `landfall destinations`

use std::time::Duration;

use anyhow::{Context, Result, bail};
use landfall_admin::destinations::{DestinationDetails, DestinationSummary};
use landfall_admin::load::{Cause, Load, Loads};
use landfall_admin::secrets::{set_client_secret, set_headers};
use landfall_admin::views::{EventRow, Rfc3339, delivery_summary};
use landfall_admin::{Session, destinations};
use landfall_config::Destination;
use landfall_config::sink::AuthConfig;
use landfall_core::delivery::State;
use landfall_core::printable::{inline, quoted};
use landfall_gateway::ops::Resumed;
use serde_json::json;

use crate::options::Options;
use crate::output::{Table, note, note_if_idle, report};
use crate::{home, prompt};

/// How long deliveries are counted for. More than that are shown as so many and a plus.
const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the destinations, their health, and what is retrying, held and failed for each
    List,
    /// Show what routes to a destination, and its failures by their cause
    Show(Named),
    /// Hold a destination's events as pending
    Pause(Named),
    /// Send to a paused or stopped destination again. Held events go after their entities' older ones that had failed
    Resume(Named),
    /// Send one synthetic event, even to a paused or stopped destination
    Test(Named),
    /// Make a new signing secret. The old one signs too, for 24 hours
    Rotate(Named),
    /// Print the secret that the destination verifies requests with
    Secret(Named),
    /// Set the extra headers of a destination with secret_headers = true, one "Name: value" a line
    Headers(Named),
    /// Set the client secret of a destination whose auth is OAuth2
    Auth(Named),
}

#[derive(clap::Args)]
pub struct Named {
    /// The destination, if there is more than one
    name: Option<String>,
}

pub async fn run(options: &Options, command: Command) -> Result<()> {
    let (session, json) = (home::open(options).await?, options.json);
    let any = |named: Named| session.destination(named.name.as_deref(), |_| true);
    match command {
        Command::List => list(&session, json).await?,
        Command::Show(Named { name }) => {
            let name = name.map_or_else(|| any(Named { name: None }).map(|only| only.name.clone()), Ok)?;
            let details = destinations::details(&session, &name, TIME_LIMIT).await?;
            report(json, &details, &describe(&session, &details))?;
        }
        Command::Pause(named) => {
            let destination @ Destination { name, .. } = any(named)?;
            let is = if destinations::pause(&session, destination).await? { "was already" } else { "is" };
            let resume = session.command(&format!("destinations resume {name}"));
            let text = format!("{name} {is} paused. Its events are held until: {resume}");
            report(json, &json!({"name": name, "state": "paused"}), &text)?;
        }
        Command::Resume(named) => {
            let destination @ Destination { name, .. } = any(named)?;
            let resumed = destinations::resume(&session, destination).await?;
            let Resumed { released, restarted, failed, .. } = resumed;
            let row = json!({"name": name, "state": "active", "released": released, "restarted": restarted, "failed": failed});
            report(json, &row, &destinations::resume_summary(&session, name, &resumed))?;
            if released > 0 {
                note_if_idle(&session)?;
            }
        }
        Command::Test(named) => test(&session, any(named)?, json).await?,
        Command::Rotate(named) => {
            let (name, until) = destinations::rotate(&session, named.name.as_deref()).await?;
            let text = format!(
                "{name} has a new secret, which signs within 5 minutes. The old one signs too until {until}.\n\
                 Show the new one with: {}",
                session.command(&format!("destinations secret {name}"))
            );
            report(json, &json!({"name": name, "old_secret_until": Rfc3339(until)}), &text)?;
        }
        Command::Secret(named) => {
            let (name, secret) = destinations::signing_secret(&session, named.name.as_deref()).await?;
            report(json, &json!({"name": name, "secret": secret.expose()}), secret.expose())?;
        }
        Command::Headers(named) => {
            let has_headers =
                |destination: &Destination| destination.sink.http().is_some_and(|http| http.secret_headers);
            let found = session.destination(named.name.as_deref(), has_headers);
            let destination @ Destination { name, .. } =
                found.context("this needs an http destination with secret_headers = true")?;
            set_headers(&session, destination, &prompt::secret("Header (Name: value)")?).await?;
            report(json, &json!({"name": name}), &format!("Stored the extra headers of {name}."))?;
        }
        Command::Auth(named) => {
            let is_client =
                |it: &Destination| it.sink.http().is_some_and(|http| matches!(http.auth, Some(AuthConfig::OAuth2(_))));
            let found = session.destination(named.name.as_deref(), is_client);
            let destination @ Destination { name, .. } =
                found.context("this needs an http destination with auth = { type = \"oauth2\", … }")?;
            set_client_secret(&session, destination, &prompt::secret("Client secret")?).await?;
            report(json, &json!({"name": name}), &format!("Stored the client secret of {name}."))?;
        }
    }
    Ok(())
}

async fn list(session: &Session, json: bool) -> Result<()> {
    let rows = destinations::summaries(session, &Loads::read(session, None, TIME_LIMIT).await?).await?;
    if rows.is_empty() {
        note("There is no destination. Add a [destinations.<name>] table to landfall.toml.");
    }
    let headings = ["NAME", "TYPE", "TARGET", "STATE", "PENDING", "RETRYING", "HELD", "FAILED", "WHY"];
    let mut table = Table::new(json, headings);
    for summary @ DestinationSummary { row, load } in &rows {
        let why = row.reason.as_deref().or(load.last_error.as_deref());
        let [kind, target, why] = [row.kind, row.target.as_deref(), why].map(Option::unwrap_or_default);
        let ([pending, retrying, failed], held) = (figures(load), row.held.to_string());
        table.row(summary, [&row.name, kind, target, row.state.name(), &pending, &retrying, &held, &failed, why])?;
    }
    Ok(table.flush()?)
}

fn figures(load: &Load) -> [String; 3] {
    [load.pending, load.retrying, load.failed].map(|count| format!("{count}{}", if load.is_whole { "" } else { "+" }))
}

fn describe(session: &Session, DestinationDetails { summary, sources, settings }: &DestinationDetails) -> String {
    let (DestinationSummary { row, load }, [pending, retrying, failed]) = (summary, figures(&summary.load));
    let facts = [
        ("name", Some(row.name.clone())),
        ("about", row.description.clone()),
        ("target", row.kind.zip(row.target.as_ref()).map(|(kind, target)| format!("{kind} {target}"))),
        (
            "state",
            Some([Some(row.state.name()), row.reason.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(": ")),
        ),
        ("waiting", Some(format!("{pending} pending, {retrying} retrying, {} held, {failed} failed", row.held))),
        ("sources", Some(if sources.is_empty() { "none".into() } else { sources.join(", ") })),
    ];
    let all = facts.into_iter().chain(settings.iter().map(|it| (it.name, Some(it.value.clone()))));
    let mut lines: Vec<_> = all.filter_map(|(name, value)| Some(format!("{name:9} {}", inline(&value?)))).collect();
    for Cause { id, cause, state, count, latest } in &load.causes {
        let (label, waiting) = if *state == State::Failed { ("failed", "") } else { ("retrying", " --waiting") };
        lines.push(format!("\n{count} {label}: {}", inline(cause)));
        lines.push(inline(&format!("  latest   {} {}, at {}", latest.source, quoted(&latest.id), latest.at)));
        lines.extend(latest.response.iter().flat_map(|text| text.lines()).map(|line| format!("    | {line}")));
        let group = format!("--destination {} --state {state} --cause {id}", row.name);
        lines.push(format!("  replay   {}", session.command(&format!("replay {group}{waiting}"))));
        lines.push(format!("  dismiss  {}", session.command(&format!("events dismiss {group}"))));
    }
    lines.join("\n")
}

async fn test(session: &Session, destination: &Destination, json: bool) -> Result<()> {
    let (record, name) = (destinations::test(session, destination).await?, &destination.name);
    let delivery = &record.deliveries[name];
    report(json, &EventRow::of(&record), &delivery_summary(name, delivery))?;
    match delivery.state {
        State::Delivered => Ok(()),
        State::Pending => {
            let show = session.command(&format!("events show {} {}", record.event.source, record.event.id));
            bail!("the test has not ended yet; see: {show}")
        }
        _ if delivery.attempts.is_empty() => {
            bail!("the processor does not know {name}; run: {}", session.home.redeploy())
        }
        _ => bail!("the test failed; fix {name} and test it again"),
    }
}
