//! CloudWatch: it reads metrics out of log lines, and judges each alarm of a template by them once a minute.

use std::collections::{BTreeMap, BTreeSet};

use landfall_core::Time;
use serde_json::Value;

pub const STACK: &str = "shop";
const MINUTE: i64 = 60_000;
/// When data is missing, CloudWatch looks back this many periods further for some.
const FURTHER_PERIODS: i64 = 2;

/// A namespace, a name and the dimensions.
type Series = (String, String, BTreeMap<String, String>);

#[derive(Default)]
pub struct CloudWatch(BTreeMap<Series, Vec<(Time, f64)>>);

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A resource's logical id stands for its deployed name.
fn deployed(value: &Value) -> String {
    let name = value.as_str().or(value["Ref"].as_str()).or(value["Fn::GetAtt"][0].as_str()).unwrap();
    name.replace("AWS::StackName", STACK)
}

impl CloudWatch {
    /// Takes a line in the embedded format.
    pub fn read(&mut self, line: &Value) {
        let at = Time(line["_aws"]["Timestamp"].as_i64().unwrap());
        for directive in list(&line["_aws"]["CloudWatchMetrics"]) {
            for (names, metric) in
                list(&directive["Dimensions"]).flat_map(|it| list(&directive["Metrics"]).map(move |m| (it, m)))
            {
                let dimensions = list(names).map(|name| (text(name), text(&line[text(name)]))).collect();
                let (name, namespace) = (text(&metric["Name"]), text(&directive["Namespace"]));
                let value = line[&name].as_f64().unwrap();
                self.0.entry((namespace, name, dimensions)).or_default().push((at, value));
            }
        }
    }

    /// Takes a value of one of AWS's own metrics.
    pub fn put(&mut self, [namespace, name, dimension, resource]: [&str; 4], at: Time, value: f64) {
        let series = (namespace.into(), name.into(), [(dimension.into(), resource.into())].into());
        self.0.entry(series).or_default().push((at, value));
    }

    /// The runbooks of the alarms among `resources` that are in alarm at some minute from `start` to `end`.
    pub fn fired(&self, resources: &Value, start: Time, end: Time) -> BTreeSet<String> {
        let fires = |alarm: &&Value| {
            let mut state = false;
            (start.0..=end.0).step_by(MINUTE as usize).any(|now| {
                state = self.judge(alarm, now).unwrap_or(state);
                state
            })
        };
        alarms(resources).filter(fires).map(runbook).collect()
    }

    /// None if the alarm stays as it is.
    fn judge(&self, alarm: &Value, now: i64) -> Option<bool> {
        let dimensions = list(&alarm["Dimensions"]).map(|it| (text(&it["Name"]), deployed(&it["Value"]))).collect();
        let points = self.0.get(&(text(&alarm["Namespace"]), text(&alarm["MetricName"]), dimensions));
        let (period, periods) =
            (1000 * alarm["Period"].as_i64().unwrap(), alarm["EvaluationPeriods"].as_i64().unwrap());
        let breaches = |age: i64| {
            let span = now - (age + 1) * period..now - age * period;
            let values = points.into_iter().flatten().filter(|(at, _)| span.contains(&at.0)).map(|(_, value)| *value);
            let (value, threshold) = (statistic(alarm, values.collect())?, alarm["Threshold"].as_f64().unwrap());
            Some(match &*text(&alarm["ComparisonOperator"]) {
                "GreaterThanThreshold" => value > threshold,
                "LessThanThreshold" => value < threshold,
                other => panic!("{other} is not known here"),
            })
        };
        let found: Vec<_> = (0..periods + FURTHER_PERIODS).filter_map(breaches).take(periods as usize).collect();
        let (all_breach, is_whole) = (found.iter().all(|it| *it), found.len() == periods as usize);
        match &*text(&alarm["TreatMissingData"]) {
            "breaching" => Some(all_breach),
            "notBreaching" => Some(all_breach && is_whole),
            "ignore" => is_whole.then_some(all_breach),
            "missing" => Some(all_breach && (is_whole || breaches(periods - 1).is_some())),
            other => panic!("{other} is not known here"),
        }
    }
}

fn statistic(alarm: &Value, mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let (most, sum) = (*values.last()?, values.iter().sum::<f64>());
    Some(match alarm["Statistic"].as_str().or(alarm["ExtendedStatistic"].as_str()).unwrap() {
        "Sum" => sum,
        "Average" => sum / values.len() as f64,
        "Maximum" => most,
        "p50" => values[values.len() / 2],
        other => panic!("{other} is not known here"),
    })
}

pub fn alarms(resources: &Value) -> impl Iterator<Item = &Value> {
    let all = resources.as_object().unwrap().values();
    all.filter(|resource| resource["Type"] == "AWS::CloudWatch::Alarm").map(|alarm| &alarm["Properties"])
}

pub fn runbook(alarm: &Value) -> String {
    text(&alarm["AlarmDescription"]["Fn::Sub"]).rsplit_once('#').unwrap().1.into()
}
