//! Whether what runs is what the local files describe.

use std::time::Duration;

use anyhow::Result;
use landfall_config::differences;
use landfall_gateway::heartbeat::{Heartbeat, VERSION};

use super::finding::{Check, Finding, ok, problem, warning};
use crate::session::Session;
use crate::{DeployedStack, LocalFile, Notice};

/// The sweeper runs each minute, and its schedule can be late.
const OVERDUE: Duration = Duration::from_secs(180);
const FIRST_RUN: Duration = Duration::from_secs(90);

pub async fn check(session: &Session) -> Vec<Check> {
    let mut checks = Vec::new();
    let heartbeat = fresh_heartbeat(session).await;
    match session.home.stack() {
        Some(stack) => checks.extend([
            ("stack", None, status(session, stack).await),
            (
                "sweeper",
                None,
                heartbeat.as_ref().map_err(copy).and_then(|heartbeat| sweeper(session, stack, heartbeat)),
            ),
        ]),
        None => match session.home.is_idle() {
            Ok(false) => checks.push(("gateway", None, ok("it is running"))),
            other => {
                return vec![(
                    "gateway",
                    None,
                    other.and_then(|_| problem("it is not running", session.command("dev"))),
                )];
            }
        },
    }
    if session.is_stack() && session.config.stack.adopt.is_some() {
        checks.push(("adopted table", None, table(session).await));
    }
    checks.push(("configuration", None, heartbeat.and_then(|heartbeat| configuration(session, &heartbeat))));
    checks
}

fn copy(error: &anyhow::Error) -> anyhow::Error {
    anyhow::anyhow!("{error:#}")
}

/// Just after a deploy or a start, the latest heartbeat is still that of what ran before.
async fn fresh_heartbeat(session: &Session) -> Result<Heartbeat> {
    let started = session.home.started_at()?;
    let mut is_announced = false;
    loop {
        let heartbeat = session.ops.heartbeat().await?;
        let is_stale = heartbeat.at < started && !unlike(session, &heartbeat).is_empty();
        if !is_stale || started.is_none_or(|started| session.now() > started + FIRST_RUN) {
            return Ok(heartbeat);
        }
        if !std::mem::replace(&mut is_announced, true) {
            session.tell(Notice::Progress(
                "Waiting up to 90 seconds for the sweeper's first run since the deploy.".into(),
            ));
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn status(session: &Session, stack: &dyn DeployedStack) -> Result<Finding> {
    let Some(status) = stack.status().await? else { return ok("it has the manifest that Terraform publishes") };
    match &*status {
        "CREATE_COMPLETE" | "UPDATE_COMPLETE" | "IMPORT_COMPLETE" => ok(status),
        busy if busy.ends_with("IN_PROGRESS") => warning(busy, "wait for the deploy to end"),
        other => problem(format!("the last deploy ended in {other}"), session.home.redeploy()),
    }
}

/// A restored table has neither setting, and the template does not manage an adopted one.
async fn table(session: &Session) -> Result<Finding> {
    let store = &session.store;
    let (table, (expires, is_recoverable)) = (store.table(), store.upkeep().await?);
    let expiry = format!(
        "aws dynamodb update-time-to-live --table-name {table} --time-to-live-specification Enabled=true,AttributeName=expires"
    );
    let recovery = format!(
        "aws dynamodb update-continuous-backups --table-name {table} \
         --point-in-time-recovery-specification PointInTimeRecoveryEnabled=true"
    );
    let settings = [(expires, "time to live", expiry), (is_recoverable, "point-in-time recovery", recovery)];
    let (names, fixes): (Vec<_>, Vec<_>) =
        settings.into_iter().filter(|(on, ..)| !on).map(|(_, name, fix)| (name, fix)).unzip();
    if names.is_empty() {
        return ok(format!("{table} has a time to live and point-in-time recovery"));
    }
    problem(format!("{table} has no {}", names.join(" and no ")), fixes.join(" && "))
}

fn sweeper(session: &Session, stack: &dyn DeployedStack, heartbeat: &Heartbeat) -> Result<Finding> {
    let fix = format!("{}; see docs/guides/runbooks.md#sweeper-not-running", stack.sweeper_log_command());
    match heartbeat.at {
        Some(at) if session.now().since(at) <= OVERDUE => ok(format!("it last ran at {at}")),
        Some(at) => problem(format!("it has not run since {at}"), fix),
        None => problem("it has never run", fix),
    }
}

fn configuration(session: &Session, heartbeat: &Heartbeat) -> Result<Finding> {
    let (local, tables) = (session.home.stack().map(DeployedStack::local_file), unlike(session, heartbeat));
    let known = if local.is_none() || local == Some(LocalFile::Equal) { "the local file" } else { "what was deployed" };
    match local {
        Some(LocalFile::Differs(how)) => problem(how, session.home.redeploy()),
        _ if heartbeat.at.is_none() => {
            warning("not known, since it is the sweeper that reports it", "get the sweeper running")
        }
        _ if !tables.is_empty() => {
            problem(format!("what runs differs from {known} in {}", tables.join(", ")), session.home.redeploy())
        }
        _ if heartbeat.version == VERSION => ok(format!("what runs equals {known}")),
        _ => warning(
            format!("Landfall {} runs there, and this is {VERSION}", heartbeat.version),
            "see docs/guides/upgrade.md",
        ),
    }
}

/// The tables in which what runs is not the session's configuration.
fn unlike(session: &Session, heartbeat: &Heartbeat) -> Vec<String> {
    differences(&session.config.fingerprints, &heartbeat.fingerprints)
}
