//! An alarm. Each watches one metric, with no arithmetic, so that an emulator can deploy it too.

use landfall_core::metric::{Metric, NAMESPACE};

use super::logical_id;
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

impl Alarm {
    /// Its logical id.
    pub fn id(&self) -> String {
        let words = self.runbook.split('-').chain(self.subject.as_deref());
        words.fold("Alarm".to_owned(), |id, word| logical_id(&id, word, ""))
    }

    /// Its name in the stack called `stack`.
    pub fn name(&self, stack: &str) -> String {
        [stack, self.runbook].into_iter().chain(self.subject.as_deref()).collect::<Vec<_>>().join("-")
    }

    /// What its notification says.
    pub fn description(&self, stack: &str) -> String {
        let Self { meaning, runbook, .. } = self;
        format!("{meaning} Start with: landfall doctor --stack {stack}. Runbook: docs/guides/runbooks.md#{runbook}")
    }

    /// Whether its statistic is a percentile, which CloudWatch takes under another key.
    pub fn is_percentile(&self) -> bool {
        self.statistic.starts_with('p')
    }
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

/// The value of a dimension.
#[derive(Clone, Debug)]
pub enum Dimension {
    /// The stack's name.
    Stack,
    /// This text.
    Text(String),
    /// A queue's name.
    Queue(Queue),
    /// The deployed name of the function that has this name in the plan.
    Function(String),
}

impl Series {
    /// Its namespace, its name and its dimensions.
    pub fn metric(&self) -> (&'static str, String, Vec<(&'static str, Dimension)>) {
        let stack = ("Stack", Dimension::Stack);
        match self {
            Self::Stack(metric @ Metric::Refused(cause)) => {
                (NAMESPACE, metric.name(), vec![stack, ("Cause", Dimension::Text((*cause).into()))])
            }
            Self::Stack(metric) => (NAMESPACE, metric.name(), vec![stack]),
            Self::Source(metric, source) => {
                (NAMESPACE, metric.name(), vec![stack, ("Source", Dimension::Text(source.clone()))])
            }
            Self::Waiting(queue) => {
                ("AWS/SQS", "ApproximateNumberOfMessagesVisible".into(), vec![("QueueName", Dimension::Queue(*queue))])
            }
            Self::Lambda(name, function) => {
                let function = function.iter().map(|name| ("FunctionName", Dimension::Function(name.clone())));
                ("AWS/Lambda", (*name).into(), function.collect())
            }
        }
    }
}

/// The values that fire an alarm.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// Those above this.
    Above(f64),
    /// Those below this.
    Below(f64),
}

impl Limit {
    /// CloudWatch's name for the comparison, and the threshold.
    pub fn comparison(self) -> (&'static str, f64) {
        match self {
            Self::Above(limit) => ("GreaterThanThreshold", limit),
            Self::Below(limit) => ("LessThanThreshold", limit),
        }
    }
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
