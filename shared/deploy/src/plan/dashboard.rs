//! The graphs of a stack's dashboard, which follow the states of its alarms.

use landfall_core::metric::Metric;

use super::storage::Queue;

/// A line of a graph.
#[derive(Clone, Copy, Debug)]
pub enum Line {
    /// A statistic of one of Landfall's metrics, and its label.
    Metric(Metric, &'static str, &'static str),
    /// The sum of a metric, with a line for each source.
    BySource(Metric),
    /// The messages that wait in a queue.
    Waiting(Queue),
}

/// Each graph's title and lines.
pub const GRAPHS: [(&str, &[Line]); 10] = {
    use Line::{BySource, Metric as Of, Waiting};
    [
        ("Verified requests", &[BySource(Metric::Verified)]),
        (
            "Refused requests",
            &[Of(Metric::SignatureFailed, "Sum", "bad signature"), Of(Metric::SignedRefused, "Sum", "signed")],
        ),
        ("Conflicts", &[Of(Metric::Conflicts, "Sum", "a known id, other content")]),
        (
            "Success rate",
            &[Of(Metric::Answered, "Average", "answers"), Of(Metric::AttemptSucceeded, "Average", "attempts")],
        ),
        (
            "Deliveries",
            &[Of(Metric::AttemptSucceeded, "Sum", "delivered"), Of(Metric::FailedDeliveries, "Sum", "failed")],
        ),
        (
            "Seconds from receipt to delivery",
            &[Of(Metric::DeliveryLatency, "p50", "median"), Of(Metric::DeliveryLatency, "p99", "p99")],
        ),
        ("Age of the oldest pending delivery", &[Of(Metric::OldestPendingAge, "Maximum", "seconds")]),
        ("Messages waiting", &[Waiting(Queue::Fast), Waiting(Queue::Slow), Waiting(Queue::DeadLetters)]),
        ("Destinations needing attention", &[Of(Metric::DestinationsNeedingAttention, "Maximum", "count")]),
        ("Clean sweeps", &[Of(Metric::Swept, "Sum", "in 5 minutes")]),
    ]
};
