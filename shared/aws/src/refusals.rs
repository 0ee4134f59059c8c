//! How many requests a stack has refused, from its metrics.

use anyhow::{Context, Result};
use aws_config::SdkConfig;
use landfall_core::Time;
use landfall_core::metric::{Metric, NAMESPACE};
use landfall_gateway::ingest::CAUSES;
use landfall_gateway::ports::{Clock, SystemClock};
use serde_json::{Value, json};

use crate::calls::Calls;

/// In seconds. A week of these for each cause fits one answer.
const PERIOD: u32 = 300;

/// The count since `since` for the code of each cause.
pub async fn count(sdk: &SdkConfig, stack: &str, since: Time) -> Result<Vec<(&'static str, u64)>> {
    let query = |(code, _)| {
        let dimensions = json!([{"Name": "Stack", "Value": stack}, {"Name": "Cause", "Value": code}]);
        let metric =
            json!({"Namespace": NAMESPACE, "MetricName": Metric::Refused(code).name(), "Dimensions": dimensions});
        json!({"Id": code, "MetricStat": {"Metric": metric, "Period": PERIOD, "Stat": "Sum"}})
    };
    let (start, end) = (since.0 / 1000, SystemClock.now().0 / 1000 + 1);
    let input = json!({"StartTime": start, "EndTime": end, "MetricDataQueries": CAUSES.map(query)});
    let answer =
        Calls::new(sdk).cloudwatch("GetMetricData", &input).await.context("cannot read the stack's metrics")?;
    let sum = |(code, _)| {
        let series = answer["MetricDataResults"].as_array().into_iter().flatten().filter(|it| it["Id"] == code);
        let values = series.filter_map(|it| it["Values"].as_array()).flatten().filter_map(Value::as_f64);
        (code, values.sum::<f64>() as u64)
    };
    Ok(CAUSES.map(sum).into())
}
