//! An alarm. Each watches one metric, with no arithmetic, so that an emulator can deploy it too.

use landfall_core::metric::Metric;

use super::storage::Queue;

/// A CloudWatch alarm.
#[derive(Clone, Debug)]
pub struct Alarm {
    /// The heading of its runbook.
    pub runbook: &'static str,
    /// What tells it from others with that runbook.
    pub subject: Option<String>,
    /// What has happened, in a sentence.
    pub meaning: String,
    /// What it watches.
    pub series: Series,
    /// CloudWatch's name for the statistic, such as `Sum` or `p50`.
    pub statistic: &'static str,
    /// What fires it.
    pub limit: Limit,
    /// In seconds.
    pub period: u64,
    /// It fires when this many periods in a row are past the limit.
    pub periods: u64,
    /// What a period with no data counts as.
    pub missing: Missing,
    /// Whether OK means that the trouble is over, and not merely that it has not happened again.
    pub announces_recovery: bool,
}

/// A metric, with its dimensions.
#[derive(Clone, Debug)]
pub enum Series {
    /// One of Landfall's, for the whole stack.
    Stack(Metric),
    /// One of Landfall's, for the source with this name.
    Source(Metric, String),
    /// The messages that wait in a queue.
    Waiting(Queue),
    /// Lambda's metric with this name, for one of the stack's functions or else for the whole account.
    Lambda(&'static str, Option<String>),
}

/// The values that fire an alarm.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// Those above this.
    Above(f64),
    /// Those below this.
    Below(f64),
}

/// What a period with no data counts as.
#[derive(Clone, Copy, Debug)]
pub enum Missing {
    /// Within the limit.
    Good,
    /// Past the limit.
    Bad,
    /// Nothing: the alarm stays as it is.
    Unchanged,
    /// Nothing: the periods that have data decide.
    Skipped,
}

impl Missing {
    /// CloudWatch's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Good => "notBreaching",
            Self::Bad => "breaching",
            Self::Unchanged => "ignore",
            Self::Skipped => "missing",
        }
    }
}
