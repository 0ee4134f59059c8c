//! What a stack raises an alarm for.

use std::time::Duration;

use landfall_core::metric::{ADDRESS_NOT_ALLOWED, Metric};
use landfall_deploy::plan::storage::Queue;
use landfall_deploy::plan::{Alarm, Function, Limit, Missing, Series, Trigger};

use super::functions::SWEEPER;
use crate::values::{DAY, MINUTE};
use crate::{Config, Source};

const FIVE_MINUTES: u64 = 300;
/// Up to this many bad signatures in five minutes, beyond the 1% that are allowed, are taken for scanners.
const SIGNATURE_FAILURE_FLOOR: f64 = 20.0;
/// With more functions, two alarms for each would not fit a stack's 500 resources.
const MOST_FUNCTIONS_WATCHED: usize = 32;

/// A metric and a statistic of it.
type Watched = (Series, &'static str);

pub(super) fn all(config: &Config, functions: &[Function]) -> Vec<Alarm> {
    let of_sources = config.sources.values().flat_map(|source| [Some(signatures_failing(source)), silence(source)]);
    let of_stack = receiving().into_iter().chain(delivering(config.stack.max_pending_age));
    let of_stack = of_stack.chain(config.has_strict_order().then(|| entity_blocked(config.stack.max_blocked_age)));
    let of_stack = of_stack.chain(config.stack.spill.then(spilled));
    let of_stack = of_stack.chain(config.sources.values().any(|it| it.allow_from.is_some()).then(address_refused));
    of_stack.chain(of_sources.flatten()).chain(of_functions(functions)).collect()
}

fn ours(metric: Metric, statistic: &'static str) -> Watched {
    (Series::Stack(metric), statistic)
}

fn verified(source: &Source) -> Watched {
    (Series::Source(Metric::Verified, source.name.clone()), "Maximum")
}

/// For a state that lasts.
fn lasting(runbook: &'static str, meaning: impl Into<String>, watched: Watched, limit: Limit, periods: u64) -> Alarm {
    Alarm {
        runbook,
        subject: None,
        meaning: meaning.into(),
        series: watched.0,
        statistic: watched.1,
        limit,
        period: FIVE_MINUTES,
        periods,
        missing: Missing::Good,
        announces_recovery: true,
    }
}

/// For something that must not happen even once.
fn any(runbook: &'static str, meaning: impl Into<String>, watched: Watched) -> Alarm {
    Alarm { announces_recovery: false, ..lasting(runbook, meaning, watched, Limit::Above(0.0), 1) }
}

/// For a level, where a gap says nothing about whether the trouble is over.
fn gauge(runbook: &'static str, meaning: &str, watched: Watched, most: f64) -> Alarm {
    Alarm { missing: Missing::Unchanged, ..lasting(runbook, meaning, watched, Limit::Above(most), 1) }
}

fn receiving() -> [Alarm; 4] {
    [
        lasting(
            "answer-success-rate",
            "Over 1% of requests are answered with a 5xx.",
            ours(Metric::Answered, "Average"),
            Limit::Below(0.99),
            1,
        ),
        lasting(
            "signature-failures",
            "Over 1% of requests fail their signature.",
            ours(Metric::SignatureFailuresOverBudget, "Sum"),
            Limit::Above(SIGNATURE_FAILURE_FLOOR),
            2,
        ),
        any(
            "signed-request-refused",
            "A provider's request was refused, and its event may be lost.",
            ours(Metric::SignedRefused, "Sum"),
        ),
        any(
            "conflicts",
            "A request came with a known id and other content, and has not been delivered.",
            ours(Metric::Conflicts, "Sum"),
        ),
    ]
}

fn delivering(max_pending_age: Duration) -> [Alarm; 7] {
    [
        lasting(
            "delivery-success-rate",
            "Over 1% of delivery attempts fail.",
            ours(Metric::AttemptSucceeded, "Average"),
            Limit::Below(0.99),
            3,
        ),
        lasting(
            "delivery-latency",
            "The median time from receipt to delivery is over 60 seconds.",
            ours(Metric::DeliveryLatency, "p50"),
            Limit::Above(60.0),
            2,
        ),
        any("failed-deliveries", "A delivery has used up its retries.", ours(Metric::FailedDeliveries, "Sum")),
        gauge(
            "oldest-pending",
            &format!("A delivery has been pending for over {}.", humantime::format_duration(max_pending_age)),
            ours(Metric::OldestPendingAge, "Maximum"),
            max_pending_age.as_secs_f64(),
        ),
        gauge(
            "destination-needs-attention",
            "A destination is no longer sent to, and its events are held.",
            ours(Metric::DestinationsNeedingAttention, "Maximum"),
            0.0,
        ),
        gauge(
            "dead-letters",
            "The dead-letter queue is not empty.",
            (Series::Waiting(Queue::DeadLetters), "Maximum"),
            0.0,
        ),
        Alarm {
            missing: Missing::Bad,
            ..lasting(
                "sweeper-not-running",
                "The sweeper has not finished a run for 10 minutes.",
                ours(Metric::Swept, "Maximum"),
                Limit::Below(1.0),
                2,
            )
        },
    ]
}

fn spilled() -> Alarm {
    any("spilled", "The table did not take an event, which went to the bucket.", ours(Metric::Spilled, "Sum"))
}

/// Nothing of such a request is read, so it may be from a new address of the provider's.
fn address_refused() -> Alarm {
    let meaning = "A request came from outside a source's allow_from. If the provider sent it, its event may be lost.";
    any("address-refused", meaning, ours(Metric::Refused(ADDRESS_NOT_ALLOWED), "Sum"))
}

fn entity_blocked(most: Duration) -> Alarm {
    let meaning =
        format!("An event has waited behind an older one of its entity for over {}.", humantime::format_duration(most));
    gauge("entity-blocked", &meaning, ours(Metric::OldestBlockedAge, "Maximum"), most.as_secs_f64())
}

fn signatures_failing(source: &Source) -> Alarm {
    let meaning = format!("Every well-formed signature sent to {} has failed for 15 minutes.", source.name);
    let series = verified(source);
    // A quiet source's few failures count even with empty periods between them.
    let alarm = lasting("signatures-failing", meaning, series, Limit::Below(1.0), 3);
    Alarm { missing: Missing::Skipped, announces_recovery: false, subject: Some(source.name.clone()), ..alarm }
}

fn silence(source: &Source) -> Option<Alarm> {
    let span = source.expect_every?;
    let meaning = format!("{} has sent nothing for {}.", source.name, humantime::format_duration(span));
    // CloudWatch looks back further than a day only in whole hours.
    let period = if span <= DAY { FIVE_MINUTES } else { (60 * MINUTE).as_secs() };
    let (series, periods) = (verified(source), span.as_secs().div_ceil(period));
    let alarm = lasting("source-silent", meaning, series, Limit::Below(1.0), periods);
    Some(Alarm { period, missing: Missing::Bad, subject: Some(source.name.clone()), ..alarm })
}

/// A request that Lambda throttles, or that kills its function, leaves none of our own metrics.
fn of_functions(functions: &[Function]) -> Vec<Alarm> {
    let alarm = |(runbook, what, metric), subject: Option<&String>| {
        let name = subject.map_or("A function in this account and region", |name| name);
        let alarm = any(runbook, format!("{name} {what}."), (Series::Lambda(metric, subject.cloned()), "Sum"));
        Alarm { subject: subject.cloned(), ..alarm }
    };
    let both @ [_, errors] =
        [("lambda-throttles", "was throttled", "Throttles"), ("lambda-errors", "has failed or timed out", "Errors")];
    if functions.len() > MOST_FUNCTIONS_WATCHED {
        return both.map(|kind| alarm(kind, None)).into();
    }
    let of_one = |function: &Function| {
        let kinds = match function.trigger {
            // Whatever stops it fires `sweeper-not-running`.
            _ if function.name == SWEEPER => Vec::new(),
            // A throttled batch comes again, and a lasting delay has its own alarms.
            Trigger::Messages(_) => vec![errors],
            _ => both.into(),
        };
        kinds.into_iter().map(|kind| alarm(kind, Some(&function.name))).collect::<Vec<_>>()
    };
    functions.iter().flat_map(of_one).collect()
}
