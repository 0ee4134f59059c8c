//! From how an attempt ended to what happens next.

use std::time::Duration;

use super::input::Context;
use super::{Effect, Observation, Transition};
use crate::delivery::State;
use crate::health::HealthInput;
use crate::report::{Cause, Report};

const SECOND: Duration = Duration::from_secs(1);
/// How long a 429 with no `Retry-After` slows its destination.
const DEFAULT_THROTTLE: Duration = Duration::from_secs(5);
/// About three days of them. Later ones count, so that every delivery ends.
const MOST_SPARED: u8 = 100;
/// Few, since the event may be what kills its workers.
const MOST_INTERRUPTIONS: u8 = 10;
/// Through this many spared attempts, a delivery stays ahead of its entity's newer events. After that it is stuck.
const SPARED_IN_QUEUE: u8 = 10;
const LONGEST_SPARED_WAIT: Duration = Duration::from_secs(3600);

impl Transition {
    pub(super) fn finish(&mut self, report: &Report, cx: &Context<'_>) {
        self.end_attempt(&report.outcome);
        let is_success = report.outcome.error.is_none();
        // A test of a destination has its one attempt, and no bearing on the destination's health.
        if cx.event.is_probe() {
            self.reset(if is_success { State::Delivered } else { State::Failed });
            return self.after.push(Effect::Observe(Observation::AttemptEnded));
        }
        if report.outcome.status == Some(410) {
            return self.stop_destination(cx);
        }

        let rest = (report.outcome.status == Some(429)).then(|| report.retry_after.unwrap_or(DEFAULT_THROTTLE));
        if report.outcome.skipped.is_some() {
            self.reset(State::Skipped);
        } else if is_success {
            self.reset(State::Delivered);
            self.next.undecided = false;
        } else if let Some(wait) = self.next_wait(report, rest, cx) {
            self.next.lane = report.lane();
            self.schedule(cx.now + wait, cx);
        } else {
            self.reset(State::Failed);
        }
        self.after.push(Effect::Observe(Observation::AttemptEnded));
        self.after.extend(rest.map(|rest| Effect::Health(HealthInput::Throttled(cx.now + rest))));
        match (self.next.state, report.cause) {
            (State::Delivered, _) => self.after.push(Effect::Health(HealthInput::Succeeded)),
            (State::Failed, Cause::Destination) => self.after.push(Effect::Health(HealthInput::Failed)),
            _ => {}
        }
    }

    /// The destination stops first, or the sweeper would release the hold at once.
    fn stop_destination(&mut self, cx: &Context<'_>) {
        let reason = format!("it answered 410 Gone to {} {}", cx.event.source, cx.event.id);
        self.before.push(Effect::Health(HealthInput::Stop(reason)));
        self.spare_attempt();
        self.mark_held();
        self.after.push(Effect::Observe(Observation::Held));
    }

    /// The wait after a failure, unless that was the last attempt. `rest` is what a 429 has asked for.
    fn next_wait(&mut self, report: &Report, rest: Option<Duration>, cx: &Context<'_>) -> Option<Duration> {
        let may_spare = self.next.spared < MOST_SPARED;
        match (report.cause, rest) {
            (Cause::BodyLost | Cause::Filter, _) => None,
            (Cause::Interrupted, _) if self.next.interruptions < MOST_INTERRUPTIONS => {
                self.spare_attempt();
                self.next.interruptions += 1;
                Some(Duration::ZERO)
            }
            (Cause::Destination, Some(rest)) if may_spare => Some(rest + self.spare()),
            (Cause::NotSent, _) if may_spare => Some(SECOND + self.spare()),
            _ => {
                let wait = *cx.policy.retry.get(self.next.tries.saturating_sub(1) as usize)?;
                Some((wait + wait * (cx.roll % 1001) as u32 / 10_000).max(report.retry_after.unwrap_or_default()))
            }
        }
    }

    /// Spares the attempt, and gives a wait that grows by a quarter each time.
    /// An event that always draws a 429 thereby lets others reach the destination.
    fn spare(&mut self) -> Duration {
        let seconds = 1.25_f64.powi(self.next.spared.into()) - 1.0;
        self.spare_attempt();
        self.next.spared += 1;
        self.next.queued = self.next.spared <= SPARED_IN_QUEUE;
        LONGEST_SPARED_WAIT.min(Duration::from_secs_f64(seconds))
    }
}
