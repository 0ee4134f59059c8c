//! Whether each event is in the table, once, and none was taken for another.

use anyhow::Result;
use landfall_core::Time;
use landfall_core::printable::count;
use landfall_core::printable::inline;
use landfall_gateway::heartbeat::Stage;

use super::finding::{Check, Finding, ok, problem, warning};
use crate::conflicts::{command, shared_id};
use crate::session::Session;
use crate::spill::{self, Spill};

/// Past this, the number changes nothing about what to do.
const MOST_COUNTED: usize = 100;

pub async fn check(session: &Session) -> Vec<Check> {
    let mut checks = spilled(session).await;
    checks.push(("conflicts", None, conflicts(session).await));
    checks.extend(migration(session).await.transpose().map(|finding| ("migration", None, finding)));
    checks
}

async fn spilled(session: &Session) -> Vec<Check> {
    let of_source = |Spill { source, detail, is_stuck, fix }| {
        ("spill", Some(source), if is_stuck { problem(detail, fix) } else { warning(detail, fix) })
    };
    let finding = match spill::waiting(session).await {
        Ok(all) if !all.is_empty() => return all.into_iter().map(of_source).collect(),
        Ok(_) if session.config.stack.spill => ok("no event waits for the table"),
        Ok(_) => ok("it is off, so a sender gets 503 while the table fails"),
        Err(error) => Err(error),
    };
    vec![("spill", None, finding)]
}

async fn conflicts(session: &Session) -> Result<Finding> {
    let waiting = session.ops.waiting_conflicts(None, Time::EPOCH, MOST_COUNTED).await?;
    let Some(latest) = waiting.first() else { return ok("there are none") };
    let at_least = if waiting.len() == MOST_COUNTED { "at least " } else { "" };
    let number = count(waiting.len(), "request", "requests");
    let [show, promote] =
        ["show", "promote"].map(|verb| inline(&command(session, verb, &latest.event.source, shared_id(latest))));
    warning(
        format!(
            "{at_least}{number} came with a known id and other content, the latest at {}",
            latest.event.received_at
        ),
        format!(
            "list them with `{}`, compare with `{show}`, and if it is another event: {promote}",
            session.command("events conflicts")
        ),
    )
}

/// None until a sweeper has run, which has a check of its own.
async fn migration(session: &Session) -> Result<Option<Finding>> {
    let heartbeat = session.ops.heartbeat().await?;
    let Some(migration) = heartbeat.migration else {
        let finding = || warning("it has not begun, since an earlier release ran last", session.home.redeploy());
        return heartbeat.at.map(|_| finding()).transpose();
    };
    let running = |what: &str| {
        warning(format!("since {} the sweeper has been {what}", migration.began_at), "wait; it goes on each minute")
    };
    match migration.stage() {
        Some(Stage::Ids) => {
            running("giving stored events their new ids, and until then a retry may be delivered again")
        }
        Some(Stage::Signatures) => running("recording what stored events sign"),
        Some(Stage::Deploy) => ok("stored events are done, and those of the half hour after the deploy are followed"),
        None => ok("it has ended"),
    }
    .map(Some)
}
