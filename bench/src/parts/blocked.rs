//! What entities that are blocked under `in_order` cost the others, in `landfall dev`.
//!
//! Two projects get the same events. In one each entity's first event is refused, and in the other all are delivered.
//! They then take turns at the same rounds of other entities' events, so that the machine's drift falls on both alike.

use std::collections::BTreeMap;
use std::ops::RangeFrom;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use landfall_local::Table;

use crate::report::Target::AtMost;
use crate::report::{Report, Times, quantile};
use crate::rig::dev::{Dev, Project};
use crate::rig::events::{SMALL, Webhook, entity_step};
use crate::rig::parked;
use crate::rig::programs::Programs;

const ENTITIES: usize = 1000;
/// Behind each entity's first event.
const WAITERS: usize = 2;
/// The retry does not come by itself. A failure for good would not do, since ten in a row stop the destination.
const SETTINGS: &str = "in_order = true\nretry = [\"1h\"]\n";
/// About a second's work, so that most rounds meet one of the sweeper's looks and a median cannot hide those.
const ROUND: usize = 200;
/// Short enough to end before the first waiter is parked.
const TURNS_TIME: Duration = Duration::from_secs(45);

struct Side {
    dev: Dev,
    project: Project,
}

impl Side {
    fn start(programs: &Programs) -> Result<Self> {
        let project = Project::ordered(programs, SETTINGS)?;
        Ok(Self { dev: project.dev()?, project })
    }

    /// It fails if an event arrives that should be waiting.
    fn deliver(&self, webhooks: &[Webhook]) -> Result<Duration> {
        self.project.deliver_all(&self.dev, webhooks)
    }
}

struct Pair {
    blocked: Side,
    free: Side,
    /// The entities that have had no event yet.
    others: RangeFrom<usize>,
}

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading(&format!("{ROUND} entities' events, beside {ENTITIES} entities that each have {WAITERS} waiting"));
    let step = |step| (0..ENTITIES).map(move |entity| entity_step(SMALL, entity, step));
    let events: Vec<_> = (0..=WAITERS).flat_map(step).collect();
    let (fronts, waiters) = events.split_at(ENTITIES);
    let mut pair = Pair { blocked: Side::start(programs)?, free: Side::start(programs)?, others: ENTITIES.. };
    let table = pair.blocked.project.table()?;

    pair.free.deliver(&events)?;
    pair.blocked.project.destination.answer_with(500);
    pair.blocked.deliver(fronts)?;
    pair.blocked.project.destination.answer_with(200);
    let began = Instant::now();
    pair.blocked.dev.send_all(waiters)?;
    // The processor takes messages as they came, so after a round it has seen every waiter.
    pair.turn(false)?;

    pair.compare(report, "before they are parked", began + TURNS_TIME)?;
    check_blocked(&pair.blocked.project, fronts)?;
    ensure!(parked::count(&table)? == 0, "the machine is too slow to finish before the waiters are parked");
    pair.watch_parking(report, &table, began + parked::AFTER)?;
    pair.compare(report, "once they are parked", Instant::now() + TURNS_TIME)?;
    check_blocked(&pair.blocked.project, fronts)?;

    drop(pair.free);
    drain(report, &pair.blocked.project, &events)
}

impl Pair {
    fn round(&mut self) -> Vec<Webhook> {
        self.others.by_ref().take(ROUND).map(|entity| entity_step(SMALL, entity, 0)).collect()
    }

    /// The blocked project's time for a round, and the free one's for the same.
    fn turn(&mut self, is_free_first: bool) -> Result<(Duration, Duration)> {
        let round = self.round();
        let first = is_free_first.then(|| self.free.deliver(&round)).transpose()?;
        Ok((self.blocked.deliver(&round)?, first.map_or_else(|| self.free.deliver(&round), Ok)?))
    }

    fn compare(&mut self, report: &mut Report, when: &str, until: Instant) -> Result<()> {
        let (mut with, mut without, mut changes) = (Times::default(), Times::default(), Vec::new());
        while Instant::now() < until {
            let (blocked, free) = self.turn(changes.len() % 2 == 1)?;
            with.push(blocked);
            without.push(free);
            changes.push((blocked.div_duration_f64(free) - 1.0) * 100.0);
        }
        ensure!(changes.len() >= 9, "the machine is too slow: {} rounds are too few for a median", changes.len());
        let [low, median, high] = [0.25, 0.5, 0.75].map(|share| quantile(&changes, share));
        report.figure(&format!("slower {when}"), median, "%", AtMost(10.0, None));
        report.line("  the middle half of the rounds", &format!("{low:.1}% to {high:.1}%"));
        report.times("  a round, with them", &with);
        report.times("  a round, without", &without);
        Ok(())
    }

    /// The sweeper would slow both projects, and get on during the free one's turn. So the blocked one takes its rounds
    /// in a row, and the free one takes the same afterwards.
    fn watch_parking(&mut self, report: &Report, table: &Table, begins: Instant) -> Result<()> {
        sleep(begins.saturating_duration_since(Instant::now()));
        let (mut rounds, mut with) = (Vec::new(), Duration::ZERO);
        while parked::count(table)? < ENTITIES * WAITERS {
            ensure!(begins.elapsed() < parked::AFTER, "the waiters are not being parked");
            let round = self.round();
            with += self.blocked.deliver(&round)?;
            rounds.push(round);
        }
        let without = rounds.iter().map(|round| self.free.deliver(round)).sum::<Result<Duration>>()?;
        let (change, count) = ((with.div_duration_f64(without) - 1.0) * 100.0, rounds.len());
        let text = format!("{change:.0}%  ({count} rounds in {with:.1?}, and without them in {without:.1?})");
        report.line("slower while they are being parked", &text);
        Ok(())
    }
}

/// Fails unless the entities that wait are those of `fronts`, each whole and behind a retry.
fn check_blocked(project: &Project, fronts: &[Webhook]) -> Result<()> {
    let rows = project.rows("entities list")?;
    ensure!(rows.len() == fronts.len(), "{} entities wait", rows.len());
    let by_front: BTreeMap<_, _> = rows.iter().map(|row| (row["behind"]["id"].as_str(), row)).collect();
    for Webhook { id, .. } in fronts {
        let row = by_front.get(&Some(id)).with_context(|| format!("nothing waits behind {id}"))?;
        ensure!(row["waiting"] == WAITERS && row["behind"]["status"] == "retrying", "this is not blocked: {row}");
    }
    Ok(())
}

/// Makes the fronts' retries due, and times the arrival of `events`, which are listed step by step.
fn drain(report: &Report, project: &Project, events: &[Webhook]) -> Result<()> {
    ensure!(project.destination.arrivals.try_recv().is_err(), "something was sent while its entity was blocked");
    let start = Instant::now();
    project.rows("replay --waiting --yes")?;
    let arrivals = events.iter().map(|_| project.destination.next()).collect::<Result<Vec<_>>>()?;
    ensure!(arrivals.iter().all(|arrival| !arrival.is_stale), "an event came marked stale");
    let places: BTreeMap<_, _> = arrivals.iter().enumerate().map(|(place, arrival)| (&arrival.id, place)).collect();
    let place = |Webhook { id, .. }: &Webhook| places.get(id).with_context(|| format!("{id} has not come"));
    for (older, newer) in events.iter().zip(&events[ENTITIES..]) {
        ensure!(place(older)? < place(newer)?, "{} came before {}", newer.id, older.id);
    }
    let [half, most, all] = [50, 99, 100].map(|percent| arrivals[events.len() * percent / 100 - 1].at - start);
    let text = format!("half after {half:.1?}, 99% after {most:.1?}, and the last after {all:.1?}");
    report.line(&format!("their {} events, from the start of a replay", events.len()), &text);
    Ok(())
}
