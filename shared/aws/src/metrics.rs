//! Metrics as log lines in CloudWatch's embedded format, which needs no call and no permission.

use std::io::{self, Write};

use landfall_core::Time;
use landfall_core::metric::{self, Metric};
use landfall_gateway::ports::{Clock, Meter, SystemClock};
use serde_json::{Value, json};

/// Writes readings to standard output.
pub struct EmbeddedMetrics {
    /// The value of the dimension `Stack`.
    pub stack: String,
}

impl EmbeddedMetrics {
    /// The line for readings that were taken at `now`.
    pub fn line(&self, source: Option<&str>, readings: &[(Metric, f64)], now: Time) -> Value {
        let directive = |dimension: Option<&str>| {
            let metrics = readings.iter().filter(|(metric, _)| metric.dimension() == dimension);
            let metrics: Vec<_> =
                metrics.map(|(metric, _)| json!({"Name": metric.name(), "Unit": metric.unit()})).collect();
            let dimensions: Vec<_> = ["Stack"].into_iter().chain(dimension).collect();
            (!metrics.is_empty())
                .then(|| json!({"Namespace": metric::NAMESPACE, "Dimensions": [dimensions], "Metrics": metrics}))
        };
        let directives: Vec<_> = [None, Some("Source"), Some("Cause")].into_iter().filter_map(directive).collect();
        let mut line = json!({"_aws": {"Timestamp": now.0, "CloudWatchMetrics": directives}, "Stack": self.stack});
        if let Some(source) = source {
            line["Source"] = source.into();
        }
        for (metric, value) in readings {
            line[metric.name()] = (*value).into();
            if let Metric::Refused(cause) = metric {
                line["Cause"] = (*cause).into();
            }
        }
        line
    }
}

impl Meter for EmbeddedMetrics {
    fn record(&self, source: Option<&str>, readings: &[(Metric, f64)]) {
        if !readings.is_empty() {
            // In one write, and with no way to fail the request.
            _ = io::stdout().write_all(format!("{}\n", self.line(source, readings, SystemClock.now())).as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_per_source_metric_is_billed_for_each_source() {
        let readings = [(Metric::Answered, 1.0), (Metric::Verified, 0.0)];
        let line = EmbeddedMetrics { stack: "prod".into() }.line(Some("payouts"), &readings, Time(5));
        let directive = |name, dimensions| json!({"Namespace": "Landfall", "Dimensions": [dimensions], "Metrics": [{"Name": name, "Unit": "Count"}]});
        let directives = [directive("Answered", vec!["Stack"]), directive("Verified", vec!["Stack", "Source"])];
        let head = json!({"Timestamp": 5, "CloudWatchMetrics": directives});
        assert_eq!(line, json!({"_aws": head, "Stack": "prod", "Source": "payouts", "Answered": 1.0, "Verified": 0.0}));
    }
}
