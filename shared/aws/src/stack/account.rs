//! What a drill asks of a stack's account: its roles, triggers, logs and alarms.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use async_trait::async_trait;
use landfall_core::Time;
use landfall_core::delivery::Lane;
use landfall_gateway::drill::Account;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::alarm_test::AlarmTest;
use crate::calls::{Calls, Refusal};
use crate::signed::element;

pub(super) struct StackAccount {
    pub calls: Calls,
    pub iam: Calls,
    pub stack: String,
    pub topic: String,
    /// The deployed name of each function.
    pub functions: BTreeMap<String, String>,
    /// The URLs of the fast queue and the slow one.
    pub lanes: [String; 2],
    pub alarm_test: AlarmTest,
}

/// A policy has one value or a list of them in the same place.
fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), |all| all)
}

impl StackAccount {
    fn deployed(&self, function: &str) -> Result<&String> {
        self.functions.get(function).with_context(|| format!("the stack has no function {function}"))
    }

    async fn configuration(&self, function: &str) -> Result<Value> {
        self.calls.lambda(&format!("/2015-03-31/functions/{}/configuration", self.deployed(function)?)).await
    }
}

#[async_trait]
impl Account for StackAccount {
    async fn allowed_actions(&self, function: &str, policy: &str) -> Result<BTreeSet<String>> {
        let configuration = self.configuration(function).await?;
        let role = configuration["Role"].as_str().and_then(|arn| arn.rsplit('/').next()).context("it has no role")?;
        let fields =
            [("Action", "GetRolePolicy"), ("Version", "2010-05-08"), ("RoleName", role), ("PolicyName", policy)];
        let answer = match self.iam.query("iam", &fields).await {
            Err(error) if error.downcast_ref().is_some_and(|it: &Refusal| it.code == "NoSuchEntity") => {
                return Ok(BTreeSet::new());
            }
            answer => answer?,
        };
        let document = element(&answer, "PolicyDocument").context("IAM gave no policy")?;
        let document: Value = serde_json::from_slice(&percent_decode_str(document).collect::<Vec<_>>())?;
        let allowing = elements(&document["Statement"]).iter().filter(|statement| statement["Effect"] == "Allow");
        Ok(allowing.flat_map(|it| elements(&it["Action"])).filter_map(Value::as_str).map(Into::into).collect())
    }

    async fn trigger(&self, function: &str, lane: Lane) -> Result<Option<String>> {
        let path = format!("/2015-03-31/event-source-mappings?FunctionName={}", self.deployed(function)?);
        let (answer, queue) =
            (self.calls.lambda(&path).await?, self.lanes[usize::from(!lane.is_fast())].rsplit('/').next());
        let is_of_lane = |it: &&Value| it["EventSourceArn"].as_str().and_then(|arn| arn.rsplit(':').next()) == queue;
        let mapping = elements(&answer["EventSourceMappings"]).iter().find(is_of_lane);
        Ok(mapping.and_then(|mapping| mapping["State"].as_str()).map(Into::into))
    }

    async fn errors(&self, function: &str, since: Time) -> Result<Vec<String>> {
        let group = self.configuration(function).await?["LoggingConfig"]["LogGroup"].take();
        let input = json!({"logGroupName": group, "startTime": since.0, "filterPattern": "error", "limit": 100});
        let answer = self.calls.json("logs", "1.1", "Logs_20140328.FilterLogEvents", &input).await?;
        let lines = elements(&answer["events"]).iter().filter_map(|event| event["message"].as_str());
        Ok(lines.flat_map(str::lines).map(Into::into).collect())
    }

    async fn wired_alarms(&self) -> Result<BTreeSet<String>> {
        let (mut names, mut input) = (BTreeSet::new(), json!({"AlarmNamePrefix": format!("{}-", self.stack)}));
        loop {
            let mut page = self.calls.cloudwatch("DescribeAlarms", &input).await?;
            let is_wired = |alarm: &&Value| {
                alarm["ActionsEnabled"] != false && elements(&alarm["AlarmActions"]).iter().any(|to| *to == *self.topic)
            };
            let wired = elements(&page["MetricAlarms"]).iter().filter(is_wired);
            names.extend(wired.filter_map(|alarm| alarm["AlarmName"].as_str().map(Into::into)));
            if page["NextToken"].as_str().is_none_or(str::is_empty) {
                return Ok(names);
            }
            input["NextToken"] = page["NextToken"].take();
        }
    }

    async fn sound_alarm(&self, run: u32) -> Result<bool> {
        self.alarm_test.run(&self.calls, (&self.stack, run), &self.topic).await
    }

    async fn clean_up(&self) -> Result<()> {
        self.alarm_test.clean_up(&self.calls).await
    }
}
