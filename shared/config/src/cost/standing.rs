//! What a stack costs each month, whatever the number of its events.

use landfall_core::SHARDS;
use landfall_deploy::plan::{Architecture, Trigger};

use super::Usage;
use crate::{Config, FUNCTION_MEMORY, SWEEPER};

const HOURS: f64 = 30.0 * 24.0;
const MINUTES: f64 = 60.0 * HOURS;
/// Lambda's receives from an empty queue, a minute: assumed to be 5 pollers, each every 20 seconds.
const EMPTY_POLLS: f64 = 15.0;
/// Beside each source's `Verified`, those that a request and a delivery write when all is well.
const METRICS_OF_EVENTS: f64 = 4.0;

/// One part of that cost.
#[derive(Clone, Debug)]
pub struct Standing {
    /// What it is for.
    pub name: &'static str,
    /// How many there are, if they are priced by the piece.
    pub count: Option<usize>,
    /// Dollars a month.
    pub dollars: f64,
}

/// What the sweeper uses in the mean of five calm runs, of which one looks at everything.
pub fn sweep(config: &Config) -> Usage {
    let (of_index, of_holds) = (0.5 * f64::from(SHARDS), 32.0);
    let read_units = of_index + 6.0 + config.destinations.len() as f64;
    let light = Usage { read_units, write_units: 1.0, ..Usage::invocation(FUNCTION_MEMORY, 50.0, 440.0) };
    let more = Usage {
        read_units: 2.0 * of_index + of_holds + 1.0,
        write_units: 1.0,
        object_puts: 1.0,
        gb_seconds: 0.008,
        ..Usage::default()
    };
    light + more * 0.2
}

impl Standing {
    /// Every part, for a month with so many `events`. A metric is billed only for the hours in which it is written.
    pub fn all(config: &Config, architecture: Architecture, events: u64) -> Vec<Self> {
        let plan = config.to_stack();
        let pieces = |name, count: usize, price: f64| Self { name, count: Some(count), dollars: count as f64 * price };
        let used = |name, usage: Usage| Self { name, count: None, dollars: usage.bill(architecture).total() };
        let reconciles = plan.functions.iter().filter(|it| it.name != SWEEPER).filter_map(|it| match it.trigger {
            Trigger::Schedule { minutes } => Some(MINUTES / f64::from(minutes)),
            _ => None,
        });
        let reconcile =
            Usage { read_units: 3.0, write_units: 1.0, ..Usage::invocation(FUNCTION_MEMORY, 1000.0, 500.0) };
        let reconciles: f64 = reconciles.sum();

        let sources = config.sources.len() as f64;
        let busy_share = |events: f64| (events / HOURS).min(1.0);
        let of_events =
            METRICS_OF_EVENTS * busy_share(events as f64) + sources * busy_share(events as f64 / sources.max(1.0));
        let metrics = 1.0 + f64::from(reconciles > 0.0) + of_events;
        let mut all = vec![
            pieces("secrets", plan.secrets.len(), 0.4),
            pieces("alarms", plan.alarms.len(), 0.1),
            Self { name: "metrics", count: Some(metrics.ceil() as usize), dollars: 0.3 * metrics },
            pieces("dashboard", plan.has_dashboard.into(), 3.0),
            used("sweeper", sweep(config) * MINUTES),
            used("reconcilers", reconcile * reconciles),
            used(
                "empty polls",
                Usage { queue_calls: EMPTY_POLLS * MINUTES * plan.lanes().count() as f64, ..Usage::default() },
            ),
        ];
        all.retain(|part| part.dollars > 0.0);
        all
    }
}
