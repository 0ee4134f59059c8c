//! The drill: it proves on the owner's own account what the manual promises, and reaches none of their destinations.

mod causes;
mod events;
mod steps;
mod wiring;

use std::sync::Mutex;
use std::time::Duration;

use landfall_config::Source;
use landfall_core::{EventKey, Time};
use landfall_deploy::plan::Stack;
use landfall_gateway::drill::{Account, DrillEvent, Kind};
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{refuse, require};
use crate::samples::{Recipient, Sample, Sending};
use crate::{Result, Session, audit};

/// How a step has ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It has proved what it is for.
    Passed,
    /// It has found a fault.
    Failed,
    /// It could not be tried.
    Skipped,
}

/// One step, as `drill` gives it.
#[derive(Serialize, JsonSchema)]
pub struct DrillRow {
    /// What it proves.
    pub step: &'static str,
    /// How it has ended.
    pub status: Verdict,
    /// What was seen. For a failure, this has the cause.
    pub detail: String,
    /// The time that the detail gives, if it has one.
    pub milliseconds: Option<u64>,
    /// What to do about a failure.
    pub fix: Option<String>,
}

/// Why a step has not passed.
#[derive(Clone)]
enum Miss {
    Failed { detail: String, fix: String },
    Skipped(String),
}

impl Miss {
    /// For what no fault of an account explains.
    fn broken(detail: &str) -> Self {
        Self::Failed { detail: detail.into(), fix: "this is a fault of Landfall's; please report it".into() }
    }

    /// For a stack that differs from its template. CloudFormation deploys only what the template has changed.
    fn drifted(detail: String) -> Self {
        Self::Failed { detail, fix: "put it back; see docs/guides/drill.md#when-a-step-fails".into() }
    }
}

impl From<anyhow::Error> for Miss {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed { detail: format!("{error:#}"), fix: "put that right, and run this again".into() }
    }
}

/// What a step has seen, with the time that it took.
type Proof = (String, Option<Duration>);

/// One run of the drill.
pub struct Drill<'a> {
    session: &'a Session,
    /// Whose URL it sends to.
    pub source: &'a Source,
    /// None in `dev`.
    account: Option<Box<dyn Account>>,
    plan: Stack,
    run: u32,
    began_at: Time,
    /// The keys of the events that it has sent.
    sent: Mutex<Vec<EventKey>>,
}

impl<'a> Drill<'a> {
    /// Chooses the source, unless it is `named`. Nothing is sent yet.
    pub async fn prepare(session: &'a Session, named: Option<&str>) -> Result<Self> {
        session.require_operator()?;
        require!(
            !session.home.is_idle()?,
            "name a deployed stack with --stack, or first start the gateway with `{}`",
            session.command("dev")
        );
        let account = session.home.stack().map(|stack| stack.account()).transpose()?;
        let source = choose(session, named).await?;
        audit::record(session, "drill", &source.name).await?;
        let (plan, run) = (session.config.to_stack(), fastrand::u32(..));
        Ok(Self { session, source, account, plan, run, began_at: session.now(), sent: Mutex::default() })
    }

    /// Takes the steps, and has `tell` called as each ends. [`Drill::clean_up`] must follow, also if this is cut short.
    pub async fn run(&self, with_alarm: bool, mut tell: impl FnMut(DrillRow)) {
        let mut passes = |step, result| {
            let row = row(step, result);
            (row.status != Verdict::Failed, tell(row)).0
        };
        if let Some(account) = &self.account {
            passes("triggers", self.triggers(&**account).await);
            passes("permissions", self.permissions(&**account).await);
        }
        let first = self.accepted().await;
        let works = passes("accepted", first.clone().map(|(_, proof)| proof))
            && passes("delivered", async { self.delivered(&first?.0).await }.await);
        if works {
            // It waits longest, so it starts first.
            let lost = self.send(Kind::LosesMessage).await;
            passes("deduplicated", self.deduplicated().await);
            passes("large", self.large().await);
            passes("ordered", self.ordered().await);
            passes("retried", self.retried().await);
            passes("spilled", self.spilled().await);
            passes("swept", async { self.swept(&lost?).await }.await);
        } else {
            for step in ["deduplicated", "large", "ordered", "retried", "spilled", "swept"] {
                passes(step, Err(Miss::Skipped("a plain event does not get through".into())));
            }
        }
        match &self.account {
            Some(account) if with_alarm => passes("alarm", self.alarm(&**account).await),
            Some(_) => passes("alarm", Err(Miss::Skipped("it was left out".into()))),
            None => true,
        };
    }

    /// Removes its events, and whatever else it has made.
    pub async fn clean_up(&self) -> DrillRow {
        let keys = self.sent().clone();
        let mut results = vec![self.session.ops.remove_drill_events(&self.source.name, &keys).await];
        if let Some(account) = &self.account {
            results.push(account.clean_up().await);
        }
        let failed = |error| Miss::Failed { detail: format!("{error:#}"), fix: "delete it by hand".into() };
        let result = results.into_iter().collect::<anyhow::Result<()>>().map_err(failed);
        row("cleaned up", result.map(|()| ("what it stored and made is deleted".into(), None)))
    }

    fn sent(&self) -> std::sync::MutexGuard<'_, Vec<EventKey>> {
        self.sent.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn next_event(&self, kind: Kind) -> DrillEvent {
        let mut sent = self.sent();
        let event = DrillEvent { run: self.run, number: sent.len() as u8, kind };
        sent.push(event.key(&self.source.name));
        event
    }
}

fn row(step: &'static str, result: Result<Proof, Miss>) -> DrillRow {
    let (status, detail, time, fix) = match result {
        Ok((detail, time)) => (Verdict::Passed, detail, time, None),
        Err(Miss::Failed { detail, fix }) => (Verdict::Failed, detail, None, Some(fix)),
        Err(Miss::Skipped(why)) => (Verdict::Skipped, why, None, None),
    };
    DrillRow { step, status, detail, milliseconds: time.map(|time| time.as_millis() as u64), fix }
}

/// The first source that this command can sign for. One with `allow_from` comes last, since it may refuse this machine.
async fn choose<'a>(session: &'a Session, named: Option<&str>) -> Result<&'a Source> {
    let mut sources = match named {
        Some(name) => vec![session.source(name)?],
        None => session.config.sources.values().collect(),
    };
    sources.sort_by_key(|source| source.allow_from.is_some());
    let mut reasons = Vec::new();
    for source in sources {
        let sign = async {
            anyhow::Ok(Sending::prepare(session, source, &Sample::default(), &Recipient::Source).await?.sign().await?)
        };
        match sign.await {
            Ok(_) => return Ok(source),
            Err(error) => reasons.push(format!("{error:#}")),
        }
    }
    refuse!("a drill needs a source whose requests it can sign: {}", reasons.join("; "))
}
