//! A minute without the table, under load, with every ingest process killed halfway.

use std::collections::BTreeSet;
use std::process::Command;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::report::Report;
use crate::report::Target::AtMost;
use crate::rig::aws::Outage;
use crate::rig::events::{PLAIN, SMALL, Webhook, webhook};
use crate::rig::lambda::{Function, Invocation};
use crate::rig::programs::Programs;
use crate::rig::stack::{self, Inbox, Stack};

const OUTAGE: Duration = Duration::from_secs(60);
const SENDERS: usize = 8;
const PAUSE: Duration = Duration::from_millis(200);
/// For the queue and the spill to empty afterwards.
const RECOVERY: Duration = Duration::from_secs(300);

#[derive(Default)]
struct Sent {
    answered: Vec<String>,
    cut_off: Vec<String>,
    slowest: Duration,
}

impl Sent {
    fn note(&mut self, webhook: Webhook, invocation: &Invocation, since: Instant) -> Result<()> {
        let output = invocation.output()?;
        ensure!(output["statusCode"] == 200, "a request got {output}");
        self.slowest = self.slowest.max(invocation.answered - since);
        self.answered.push(webhook.id);
        sleep(PAUSE);
        Ok(())
    }
}

/// Runs each of two processes for half the outage, and kills it during a request. A start counts toward its first answer.
fn send(sender: usize, commands: [Command; 2]) -> Result<Sent> {
    let (start, mut sent) = (Instant::now(), Sent::default());
    let mut webhooks = (0..).map(|number| webhook(PLAIN, SMALL, number * SENDERS + sender));
    let mut next = || webhooks.next().context("the events have run out");
    for (command, end) in commands.into_iter().zip([OUTAGE / 2, OUTAGE]) {
        let first = next()?;
        let (ingest, invocation) = Function::start(command, &first.lambda_event())?;
        sent.note(first, &invocation, ingest.started)?;
        while start.elapsed() < end {
            let (webhook, since) = (next()?, Instant::now());
            let invocation = ingest.invoke(&webhook.lambda_event())?;
            sent.note(webhook, &invocation, since)?;
        }
        let last = next()?;
        ingest.begin(&last.lambda_event())?;
        sleep(PAUSE * sender as u32 / 6);
        sent.cut_off.push(last.id);
    }
    Ok(sent)
}

/// Gives how many were answered, the slowest answer, and how long after the outage the last was delivered.
fn run(programs: &Programs, outage: Outage) -> Result<(usize, Duration, Duration)> {
    let stack = Stack::start_with(programs, Duration::ZERO, "")?;
    let (processor, (sweeper, _)) = (stack.processor()?, Function::start(stack.landfall("sweeper"), &json!({}))?);
    let ingest = || stack.inbox(Inbox::Fetched, PLAIN);
    let commands = (0..SENDERS).map(|_| Ok([ingest()?, ingest()?])).collect::<Result<Vec<_>>>()?;
    let process = || {
        let batch = stack.aws.state().receive(false);
        if batch.is_empty() {
            sleep(Duration::from_millis(10))
        } else {
            stack::process(&processor, &batch).map(drop)?
        }
        anyhow::Ok(())
    };
    stack.aws.state().outage = Some(outage);
    let sent = thread::scope(|scope| {
        let senders = Vec::from_iter(commands.into_iter().enumerate().map(|(n, it)| scope.spawn(move || send(n, it))));
        while !senders.iter().all(|sender| sender.is_finished()) {
            process()?;
        }
        senders.into_iter().map(|sender| sender.join().ok().context("a sender panicked")?).collect::<Result<Vec<_>>>()
    })?;
    stack.aws.state().outage = None;

    let (ended, mut swept) = (Instant::now(), Instant::now());
    let is_busy = || {
        let state = stack.aws.state();
        state.count_objects("spill/") > 0 || !state.queue.is_empty()
    };
    while is_busy() {
        ensure!(ended.elapsed() < RECOVERY, "the spill has not been drained");
        if swept.elapsed() > Duration::from_secs(60) {
            (_, swept) = (sweeper.invoke(&json!({}))?, Instant::now());
        }
        process()?;
    }
    let arrivals = Vec::from_iter(stack.destination.arrivals.try_iter());
    let mut arrived = BTreeSet::from_iter(arrivals.iter().map(|arrival| &arrival.id));
    ensure!(arrived.len() == arrivals.len(), "an event was delivered twice");
    sent.iter().flat_map(|it| &it.cut_off).for_each(|id| _ = arrived.remove(id));
    let answered = BTreeSet::from_iter(sent.iter().flat_map(|it| &it.answered));
    ensure!(arrived == answered, "{} were answered, and {} delivered", answered.len(), arrived.len());
    let last = arrivals.last().context("nothing was delivered")?.at - ended;
    Ok((answered.len(), sent.iter().map(|it| it.slowest).max().unwrap_or_default(), last))
}

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading(&format!("A minute without the table, with {SENDERS} senders whose functions are killed halfway"));
    // Side by side, since they mostly wait.
    let runs = thread::scope(|scope| {
        let all = [Outage::Refusing, Outage::Hanging, Outage::Throttling];
        all.map(|outage| (outage, scope.spawn(move || run(programs, outage)))).map(|(outage, run)| (outage, run.join()))
    });
    for (outage, result) in runs {
        let (answered, slowest, last) =
            result.ok().context("a run panicked")?.with_context(|| format!("{outage:?}"))?;
        report.figure(&format!("{outage:?}: the slowest answer"), slowest.as_secs_f64(), " s", AtMost(2.5, None));
        report.line(
            "",
            &format!("all {answered} got a 200 and were delivered once, the last {last:.0?} after the outage"),
        );
    }
    Ok(())
}
