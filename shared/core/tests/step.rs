//! The delivery rules: every phase against every input, and then what the table does not show.

use std::collections::BTreeSet;
use std::time::Duration;

use landfall_core::Time;
use landfall_core::delivery::{Attempt, Delivery, Lane, Lease, Outcome, State};
use landfall_core::event::{Event, PROBE_SOURCE};
use landfall_core::health::HealthInput;
use landfall_core::order::{OrderKey, OrderKeys};
use landfall_core::report::{Cause, Report};
use landfall_core::step::{Context, Effect, Input, Phase, Policy, Refused, Transition, Wait, Write, step};

const NOW: Time = Time(1_000_000);
const SECOND: Duration = Duration::from_secs(1);
const SCHEDULE: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(3600)];

/// The phase that each input leaves an ordered delivery in. A `.` is the wrong phase, `early` is not due, and `fenced`
/// is not the lease's holder. Its destination has no `in_order`.
const TABLE: &str = "
input        ready      scheduled  blocked    parked     in-flight  lapsed     held       delivered  failed     given-up   dismissed  superseded skipped    ignored    erased
claim        in-flight  early      in-flight  in-flight  .          .          .          .          .          .          .          .          .          .          .
succeed      fenced     fenced     fenced     fenced     delivered  delivered  fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced
fail         fenced     fenced     fenced     fenced     scheduled  scheduled  fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced
gone         fenced     fenced     fenced     fenced     held       held       fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced
lose-body    fenced     fenced     fenced     fenced     failed     failed     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced
skip         fenced     fenced     fenced     fenced     skipped    skipped    fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced
bad-filter   fenced     fenced     fenced     fenced     failed     failed     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced
bad-script   fenced     fenced     fenced     fenced     scheduled  scheduled  fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced
finish-late  fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced     fenced
lapse        .          .          .          .          .          ready      .          .          .          .          .          .          .          .          .
settle       scheduled  early      scheduled  scheduled  .          .          .          .          .          .          .          .          .          .          .
rate-slot    scheduled  early      scheduled  scheduled  .          .          .          .          .          .          .          .          .          .          .
busy         scheduled  early      scheduled  scheduled  .          .          .          .          .          .          .          .          .          .          .
slow-lane    ready      early      ready      ready      .          .          .          .          .          .          .          .          .          .          .
predecessor  blocked    early      blocked    early      .          .          .          .          .          .          .          .          .          .          .
keep-place   blocked    early      .          .          .          .          .          .          .          .          .          .          .          .          .
supersede    superseded superseded superseded superseded .          .          .          .          .          .          .          .          .          .          .
hold         held       held       held       held       .          held       .          .          .          .          .          .          .          .          .
sweep        ready      scheduled  blocked    .          in-flight  lapsed     .          .          .          .          .          .          .          .          .
sweep-early  early      early      early      .          early      early      .          .          .          .          .          .          .          .          .
release      .          .          .          .          .          .          blocked    .          .          .          .          .          .          .          .
release-now  .          .          .          .          .          .          blocked    .          .          .          .          .          .          .          .
reach-front  blocked    early      blocked    blocked    .          .          .          .          .          .          .          .          .          .          .
hold-ahead   held       held       .          .          .          .          .          .          held       .          .          .          .          .          .
replay       .          .          .          .          .          .          .          blocked    blocked    blocked    blocked    blocked    blocked    blocked    blocked
hasten       blocked    blocked    blocked    blocked    .          .          .          .          .          .          .          .          .          .          .
give-up      given-up   given-up   given-up   given-up   .          given-up   given-up   .          given-up   .          .          .          .          .          .
dismiss      dismissed  dismissed  dismissed  dismissed  .          dismissed  dismissed  .          dismissed  dismissed  .          .          .          .          .
only-failed  .          .          .          .          .          .          .          .          dismissed  dismissed  .          .          .          .          .
park         .          .          .          .          .          .          .          .          .          .          .          .          .          .          .
await        .          .          blocked    parked     .          .          held       .          .          .          .          .          .          .          .
take-over    .          .          blocked    blocked    .          .          held       .          .          .          .          .          .          .          .
handed-over  .          .          .          .          .          .          .          .          .          .          .          .          .          .          .
give-way     .          .          .          blocked    .          .          .          .          .          .          .          .          .          .          .
erase        erased     erased     erased     erased     erased     erased     erased     delivered  erased     erased     dismissed  superseded skipped    .          erased
";

fn lease(token: &str, until: Time) -> Lease {
    Lease { token: token.into(), since: NOW - 60 * SECOND, until }
}

fn delivery(phase: &str) -> Delivery {
    let pending = Delivery { sweep_at: Some(NOW), ..Delivery::default() };
    let attempts = vec![Attempt { at: NOW, stale: false, spared: false, outcome: Outcome::default() }];
    let leased = |until| Delivery { lease: Some(lease("ours", until)), tries: 1, attempts, ..pending.clone() };
    match phase {
        "ready" => pending,
        "scheduled" => Delivery { next_at: Some(NOW + SECOND), ..pending },
        "blocked" => Delivery { queued: true, ..pending },
        "parked" => Delivery { queued: true, parked: Some(NOW - SECOND), ..Delivery::default() },
        "in-flight" => leased(NOW + SECOND),
        "lapsed" => leased(NOW),
        "held" => Delivery { held: true, queued: true, ..Delivery::default() },
        "given-up" => Delivery { given_up: true, ..delivery("failed") },
        name => Delivery { state: *State::ALL.iter().find(|it| it.name() == name).expect(name), ..Delivery::default() },
    }
}

fn finish(report: Report) -> Input {
    Input::Finish { token: "ours".into(), report }
}

fn answered(status: u16) -> Report {
    let mut report = Report::failure(Cause::Destination, "no");
    report.outcome.status = Some(status);
    report
}

fn input(name: &str) -> Input {
    match name {
        "claim" => Input::Claim { lease: lease("ours", NOW + SECOND), stale: false },
        "succeed" => finish(Report::default()),
        "fail" => finish(answered(500)),
        "gone" => finish(answered(410)),
        "lose-body" => finish(Report::failure(Cause::BodyLost, "lost")),
        "skip" => finish(Report::skipped("null")),
        "bad-filter" => finish(Report::failure(Cause::Filter, "no")),
        "bad-script" => finish(Report::failure(Cause::Transform, "no")),
        "finish-late" => Input::Finish { token: "theirs".into(), report: Report::default() },
        "lapse" => Input::LeaseLapsed,
        "rate-slot" => Input::Defer(Wait::RateSlot(NOW + SECOND)),
        "settle" => Input::Defer(Wait::Settle(NOW + SECOND)),
        "park" => Input::Park,
        "await" => Input::Await,
        "take-over" => Input::TakeOver,
        "handed-over" => Input::HandedOver,
        "give-way" => Input::GiveWay,
        "busy" => Input::Defer(Wait::Busy(NOW + SECOND)),
        "slow-lane" => Input::Defer(Wait::SlowLane),
        "predecessor" => Input::Defer(Wait::Predecessor),
        "keep-place" => Input::KeepPlace,
        "supersede" => Input::Supersede,
        "hold" => Input::Hold,
        "sweep" => Input::Sweep { horizon: NOW },
        "sweep-early" => Input::Sweep { horizon: NOW - SECOND },
        "release" => Input::Release { wake: None },
        "release-now" => Input::Release { wake: Some(Lane::Fast) },
        "reach-front" => Input::ReachFront(Lane::Fast),
        "hold-ahead" => Input::HoldAhead,
        "replay" => Input::Replay { new_id: true, send_stale: false },
        "hasten" => Input::Hasten { send_stale: false },
        "give-up" => Input::GiveUp,
        "erase" => Input::Erase,
        "dismiss" => Input::Dismiss { only: None },
        "only-failed" => Input::Dismiss { only: Some(State::Failed) },
        _ => panic!("there is no input {name}"),
    }
}

/// A new input does not compile until its rows are named here.
fn rows_of(input: &Input) -> &'static [&'static str] {
    match input {
        Input::Claim { .. } => &["claim"],
        Input::Finish { .. } => {
            &["succeed", "fail", "gone", "lose-body", "skip", "bad-filter", "bad-script", "finish-late"]
        }
        Input::LeaseLapsed => &["lapse"],
        Input::Defer(Wait::RateSlot(_)) => &["rate-slot"],
        Input::Defer(Wait::Busy(_)) => &["busy"],
        Input::Defer(Wait::SlowLane) => &["slow-lane"],
        Input::Defer(Wait::Predecessor) => &["predecessor"],
        Input::Defer(Wait::Settle(_)) => &["settle"],
        Input::Park => &["park"],
        Input::Await => &["await"],
        Input::TakeOver => &["take-over"],
        Input::HandedOver => &["handed-over"],
        Input::GiveWay => &["give-way"],
        Input::KeepPlace => &["keep-place"],
        Input::Supersede => &["supersede"],
        Input::Hold => &["hold"],
        Input::Sweep { .. } => &["sweep", "sweep-early"],
        Input::Release { .. } => &["release", "release-now"],
        Input::ReachFront(_) => &["reach-front"],
        Input::HoldAhead => &["hold-ahead"],
        Input::Replay { .. } => &["replay"],
        Input::Hasten { .. } => &["hasten"],
        Input::GiveUp => &["give-up"],
        Input::Erase => &["erase"],
        Input::Dismiss { .. } => &["dismiss", "only-failed"],
    }
}

/// A new phase does not compile until it is named here. Give it a column too.
fn phase_name(delivery: &Delivery, cx: &Context<'_>) -> &'static str {
    match Phase::of(delivery, cx) {
        Phase::Ready => "ready",
        Phase::Scheduled => "scheduled",
        Phase::Blocked => "blocked",
        Phase::Parked => "parked",
        Phase::InFlight => "in-flight",
        Phase::Lapsed => "lapsed",
        Phase::Held => "held",
        Phase::Done(_) if delivery.is_given_up() => "given-up",
        Phase::Done(state) => state.name(),
    }
}

fn event(source: &str, is_ordered: bool) -> Event {
    let order = if is_ordered { OrderKeys::new(Ok(OrderKey::default()), true) } else { OrderKeys::default() };
    Event { order, ..Event::new(source, "cleff", "evt_1".into(), "paid".into(), NOW) }
}

fn context(event: &Event) -> Context<'_> {
    let policy = Policy { retry: &SCHEDULE, ..Policy::default() };
    Context { now: NOW, roll: 0, lease_epoch: Time::EPOCH, event, destination: "app", policy }
}

fn strict(event: &Event) -> Context<'_> {
    Context { policy: Policy { in_order: true, ..context(event).policy }, ..context(event) }
}

/// Each cell, with the names of its input and its phase.
fn cells() -> Vec<(&'static str, &'static str, &'static str)> {
    let rows: Vec<Vec<_>> = TABLE.trim().lines().map(|row| row.split_whitespace().collect()).collect();
    assert!(rows.iter().all(|row| row.len() == rows[0].len()));
    let of_row = |row: &Vec<&'static str>| Vec::from_iter((1..row.len()).map(|at| (row[0], rows[0][at], row[at])));
    rows[1..].iter().flat_map(of_row).collect()
}

fn taken(phase: &str, name: &str) -> Transition {
    step(&delivery(phase), &input(name), &context(&event("cleff", true))).expect("it applies")
}

#[test]
fn every_phase_meets_every_input_as_the_table_says() {
    let event = event("cleff", true);
    let cx = context(&event);
    for (name, phase, expected) in cells() {
        assert_eq!(phase_name(&delivery(phase), &cx), phase);
        assert!(rows_of(&input(name)).contains(&name));
        let found = match step(&delivery(phase), &input(name), &cx) {
            Ok(transition) => phase_name(&transition.next, &cx),
            Err(Refused::WrongPhase(_)) => ".",
            Err(Refused::NotDue) => "early",
            Err(Refused::NotLeaseHolder) => "fenced",
        };
        assert_eq!(found, expected, "{name} when it is {phase}");
    }
    for state in State::ALL.into_iter().filter(|state| *state != State::Pending) {
        assert!(cells().iter().any(|(_, phase, _)| *phase == state.name()), "{state} has no column");
    }
}

/// Takes a step if it applies, and checks what must hold after any.
fn checked_step(was: &Delivery, name: &str, cx: &Context<'_>) -> Option<Delivery> {
    let Transition { next, before, with, after } = step(was, &input(name), cx).ok()?;
    let (case, has) = (format!("{name} on {was:?}"), |write| with.contains(&write));
    // The sweeper finds what is pending by its time, or else by its hold entry or its park entry.
    assert_eq!(next.sweep_at.is_some(), next.state == State::Pending && !next.held && next.parked.is_none(), "{case}");
    assert_eq!(next.held, was.held && !has(Write::DeleteHold) || has(Write::PutHold), "{case}");
    let put = next.parked.filter(|since| has(Write::PutParkEntry(*since)));
    assert_eq!(next.parked, was.parked.filter(|since| !has(Write::DeleteParkEntry(*since))).or(put), "{case}");
    assert!(was.parked.is_none_or(|since| next.parked == was.parked || has(Write::DeleteParkEntry(since))), "{case}");
    let has_entry = |delivery: &Delivery| delivery.has_place() && cx.event.order.at("app").is_some();
    let has_now = has_entry(was) && !has(Write::DeleteOrderEntry) || has(Write::PutOrderEntry);
    assert_eq!(has_entry(&next), has_now, "{case}");
    assert!(next.state == State::Pending || !next.held && !next.queued && next.lease.is_none(), "{case}");
    assert!(before.iter().all(|it| matches!(it, Effect::Wake { .. } | Effect::Health(_))), "{case}");
    // Those that are parked behind it rely on this.
    assert!(next.awaited || !was.awaited || name == "handed-over", "{case}");
    assert_eq!(next.hand_over_at.is_some(), next.awaited && !next.has_place(), "{case}");
    assert_eq!(after.contains(&Effect::HandOver), next.hand_over_at.is_some() && was.has_place(), "{case}");
    Some(next)
}

#[test]
fn no_step_strands_a_delivery_or_leaves_its_entries_untrue() {
    for event in [event("cleff", true), event("cleff", false), event(PROBE_SOURCE, false)] {
        cells().into_iter().for_each(|(name, phase, _)| _ = checked_step(&delivery(phase), name, &context(&event)));
    }
}

#[test]
fn under_in_order_a_delivery_has_its_place_for_just_as_long_as_it_is_unfinished() {
    let (event, cells, mut rng) = (event("cleff", true), cells(), fastrand::Rng::with_seed(1));
    let mut reached = BTreeSet::new();
    for _ in 0..500 {
        let mut delivery = delivery("ready");
        for _ in 0..100 {
            // Now and then a process with another configuration takes a step.
            let cx = if rng.u8(..10) == 0 { context(&event) } else { strict(&event) };
            let cx = Context { now: NOW + rng.u32(..2) * 200 * SECOND, ..cx };
            let (name, ..) = *rng.choice(&cells).unwrap();
            let Some(next) = checked_step(&delivery, name, &cx) else { continue };
            let is_unfinished = matches!(next.state, State::Pending | State::Failed);
            assert!(!cx.policy.in_order || next.has_place() == is_unfinished, "{name} on {delivery:?}");
            delivery = next;
            reached.insert(name);
        }
    }
    assert!(["park", "await", "take-over", "handed-over", "give-way"].iter().all(|name| reached.contains(name)));
}

#[test]
fn only_one_that_is_overdue_in_its_queue_is_parked_and_a_takeover_always_changes_it() {
    let event = event("cleff", true);
    let (cx, blocked) = (strict(&event), Delivery { awaited: true, in_order: true, ..delivery("blocked") });
    assert_eq!(phase_name(&step(&blocked, &Input::Park, &cx).unwrap().next, &cx), "parked");
    let taken_over = step(&blocked, &Input::TakeOver, &cx).unwrap().next;
    assert_eq!(step(&taken_over, &Input::Park, &cx), Err(Refused::NotDue));
    assert_eq!(step(&delivery("ready"), &Input::Park, &cx), Err(Refused::WrongPhase(Phase::Ready)));
}

#[test]
fn a_410_stops_the_destination_and_a_sweep_sends_before_the_write() {
    let stop = Effect::Health(HealthInput::Stop("it answered 410 Gone to cleff evt_1".into()));
    let gone = taken("in-flight", "gone");
    assert_eq!((gone.before, gone.next.tries), (vec![stop], 0));
    assert_eq!(taken("ready", "sweep").before, [Effect::Wake { at: NOW, lane: Lane::Fast }]);
    assert_eq!(taken("in-flight", "sweep").before, []);
}

#[test]
fn what_is_made_to_wait_gets_a_message_unless_its_order_queue_wakes_it() {
    let wake = |phase, name| {
        let wakes = taken(phase, name).after.into_iter();
        Vec::from_iter(wakes.filter(|effect| matches!(effect, Effect::Wake { .. } | Effect::WakeNext)))
    };
    assert_eq!(wake("in-flight", "fail"), [Effect::Wake { at: NOW + SCHEDULE[0], lane: Lane::Fast }]);
    assert_eq!(wake("ready", "rate-slot"), [Effect::Wake { at: NOW + SECOND, lane: Lane::Slow }]);
    assert_eq!(wake("ready", "settle"), [Effect::Wake { at: NOW + SECOND, lane: Lane::Fast }]);
    assert_eq!(wake("failed", "replay"), [Effect::Wake { at: NOW, lane: Lane::Slow }]);
    assert_eq!(wake("held", "release-now"), [Effect::Wake { at: NOW, lane: Lane::Fast }]);
    assert_eq!([wake("held", "release"), wake("ready", "predecessor")], [[], []]);
    assert_eq!([wake("blocked", "dismiss"), wake("blocked", "give-up")], [[Effect::WakeNext], [Effect::WakeNext]]);
}

#[test]
fn only_a_destination_that_has_had_the_event_gets_a_new_id() {
    assert_eq!(["delivered", "ignored"].map(|phase| taken(phase, "replay").next.generation), [1, 0]);
}

#[test]
fn a_test_of_a_destination_has_one_attempt_and_no_bearing_on_its_health() {
    let probe = event(PROBE_SOURCE, false);
    for (phase, name) in [("in-flight", "fail"), ("in-flight", "gone"), ("lapsed", "lapse"), ("ready", "hold")] {
        let Transition { next, before, after, .. } = step(&delivery(phase), &input(name), &context(&probe)).unwrap();
        assert_eq!(next.state, State::Failed, "{name}");
        assert!(!before.iter().chain(&after).any(|effect| matches!(effect, Effect::Health(_))), "{name}");
    }
}

fn after(tries: u32, report: &Report, roll: u64) -> Delivery {
    let (event, delivery) = (event("cleff", false), Delivery { tries, ..delivery("in-flight") });
    step(&delivery, &finish(report.clone()), &Context { roll, ..context(&event) }).expect("it holds the lease").next
}

#[test]
fn retries_follow_the_schedule_with_up_to_a_tenth_more() {
    let waits: Vec<_> = (0..5000).map(|roll| after(1, &answered(500), roll).next_at.unwrap().0 - NOW.0).collect();
    assert_eq!((waits.iter().min(), waits.iter().max()), (Some(&5000), Some(&5500)));
    assert_eq!(after(2, &answered(500), 0).next_at, Some(NOW + SCHEDULE[1]));
    assert_eq!(after(3, &answered(500), 0).state, State::Failed);
    assert_eq!(after(3, &Report::default(), 0).state, State::Delivered);
}

#[test]
fn retry_after_only_lengthens_a_wait_and_adds_no_attempt() {
    let report = Report { retry_after: Some(7 * SECOND), ..answered(503) };
    assert_eq!(after(1, &report, 999).next_at, Some(NOW + 7 * SECOND));
    assert_eq!(after(2, &report, 0).next_at, Some(NOW + SCHEDULE[1]));
    assert_eq!(after(3, &report, 999).state, State::Failed);
}

#[test]
fn failures_that_are_not_the_destinations_use_no_attempt_and_still_end() {
    let event = event("cleff", false);
    for (report, spared, hours) in [
        (Report { retry_after: Some(SECOND), ..answered(429) }, 100, 60..80),
        (Report::failure(Cause::NotSent, "no"), 100, 60..80),
        (Report::failure(Cause::Interrupted, "no"), 10, 0..1),
    ] {
        let (mut delivery, mut attempts) = (delivery("ready"), 0);
        let mut cx = Context { policy: Policy::default(), ..context(&event) };
        while delivery.state == State::Pending {
            cx.now = delivery.next_at.unwrap_or(cx.now);
            let claimed = step(&delivery, &input("claim"), &cx).unwrap().next;
            delivery = step(&claimed, &finish(report.clone()), &cx).unwrap().next;
            attempts += 1;
        }
        assert_eq!((delivery.state, attempts), (State::Failed, spared + 1), "{report:?}");
        assert!(hours.contains(&(cx.now.since(NOW).as_secs() / 3600)), "{report:?} ended at {}", cx.now);
    }
}
