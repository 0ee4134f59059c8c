//! Ordered events in `landfall dev`: how a long order queue drains, and what is left of the order after many kills.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::report::Report;
use crate::report::Target::AtMost;
use crate::rig::destination::Arrival;
use crate::rig::dev::Project;
use crate::rig::events::payout_step;
use crate::rig::process::Process;
use crate::rig::programs::Programs;

const KILLS: usize = 50;
const ENTITIES: usize = 15;
const MOMENT: Duration = Duration::from_millis(100);
/// Less than the sweeper takes to look at an order queue again, so one that has stopped does not pass for drained.
const TIME_LIMIT: Duration = Duration::from_secs(45);

fn wait_until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !holds()? {
        ensure!(start.elapsed() < TIME_LIMIT, "gave up waiting until {what}");
        sleep(5 * MOMENT);
    }
    Ok(())
}

pub fn order_queue(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading("One entity's held events, from the start of a resume");
    let [short, long] = [200, 2000].map(|length| drain(programs, report, length));
    report.figure("2,000 ÷ 200", long?.as_secs_f64() / short?.as_secs_f64(), "×", AtMost(12.0, None));
    Ok(())
}

fn drain(programs: &Programs, report: &Report, length: usize) -> Result<Duration> {
    let project = Project::new(programs)?;
    let dev = project.dev()?;
    project.rows("destinations pause app")?;
    let (mut connection, mut steps) = (dev.connect()?, (0..length).collect::<Vec<_>>());
    fastrand::Rng::with_seed(1).shuffle(&mut steps);
    for webhook in steps.into_iter().map(|step| payout_step(0, step)) {
        webhook.check(&connection.exchange(&webhook.request().to_bytes())?.body)?;
    }
    wait_until("all are held", || Ok(project.rows("destinations list")?[0]["held"] == length))?;

    let start = Instant::now();
    let _resume = Process::start(project.landfall("destinations resume app").stdout(Stdio::null()))?;
    let arrivals = (0..length).map(|_| project.destination.next()).collect::<Result<Vec<_>>>()?;
    for (step, arrival) in arrivals.iter().enumerate() {
        ensure!(arrival.id == payout_step(0, step).id && !arrival.is_stale, "{} came as number {step}", arrival.id);
    }
    let (first, last) = (arrivals[0].at - start, arrivals[length - 1].at - start);
    report.line(&format!("{length} events"), &format!("the first after {first:.1?}, and the last after {last:.1?}"));
    Ok(last)
}

pub fn kills(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading(&format!(
        "{KILLS} kills, while {ENTITIES} entities get events and the destination is paused and resumed"
    ));
    let (project, mut rng) = (Project::new(programs)?, fastrand::Rng::with_seed(1));
    let (mut steps, mut pauses) = ([0; ENTITIES], 0);
    for kill in 0..KILLS {
        let (dev, is_over) = (project.dev()?, &AtomicBool::new(false));
        let command = ["destinations pause app", "destinations resume app"].get(kill % 5);
        pauses += usize::from(kill % 5 == 0);
        // The command is killed too, wherever it has come to.
        let _command = command
            .map(|it| Process::start(project.landfall(it).stdout(Stdio::null()).stderr(Stdio::null())))
            .transpose()?;
        thread::scope(|scope| {
            for (entity, step) in steps.iter_mut().enumerate() {
                let mut connection = dev.connect()?;
                scope.spawn(move || {
                    // As a provider does, it sends an event again until it hears a 200.
                    while !is_over.load(Ordering::Relaxed)
                        && let Ok(answer) = connection.exchange(&payout_step(entity, *step).request().to_bytes())
                    {
                        *step += usize::from(answer.subject() == "200");
                        sleep(MOMENT);
                    }
                });
            }
            sleep(Duration::from_millis(rng.u64(200..2000)));
            drop(dev);
            is_over.store(true, Ordering::Relaxed);
            anyhow::Ok(())
        })?;
    }

    let (_dev, start) = (project.dev()?, Instant::now());
    project.rows("destinations resume app")?;
    wait_until("nothing is pending", || Ok(project.rows("events list --state pending --limit 1")?.is_empty()))?;
    let drained = start.elapsed();
    ensure!(project.rows("events list --state failed")?.is_empty(), "some events have failed");
    let arrivals: Vec<_> = project.destination.arrivals.try_iter().collect();
    let arrived: BTreeSet<_> = arrivals.iter().map(|arrival| &arrival.id).collect();
    for (entity, step) in
        steps.iter().enumerate().flat_map(|(entity, steps)| (0..*steps).map(move |step| (entity, step)))
    {
        ensure!(arrived.contains(&payout_step(entity, step).id), "step {step} of entity {entity} is lost");
    }
    check_order(&arrivals)?;
    let (answered, stale) = (steps.iter().sum::<usize>(), arrivals.iter().filter(|arrival| arrival.is_stale).count());
    report.line("answered, and pauses", &format!("{answered}, {pauses}"));
    report.line("sent again, and marked stale", &format!("{}, {stale}", arrivals.len() - arrived.len()));
    report.line("lost, failed, or backwards unmarked", "none");
    report.line("drained after the last start", &format!("{drained:.1?}"));
    Ok(())
}

fn check_order(arrivals: &[Arrival]) -> Result<()> {
    let mut newest = BTreeMap::new();
    for Arrival { id, is_stale, .. } in arrivals {
        let (entity, step) = id.rsplit_once('_').context("an id is not ours")?;
        let (step, newest) = (step.parse::<usize>()?, newest.entry(entity).or_default());
        ensure!(*is_stale || step >= *newest, "{id} came unmarked after step {newest}");
        *newest = step.max(*newest);
    }
    Ok(())
}
