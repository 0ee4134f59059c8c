//! The steps that look at the stack's account: its triggers, its roles and its alarms.

use std::collections::BTreeSet;
use std::time::Instant;

use landfall_core::delivery::Lane;
use landfall_core::printable::count;
use landfall_deploy::plan::{Function, Grant, Trigger};
use landfall_gateway::drill::Account;

use super::{Drill, Miss, Proof};

/// The drill's other steps do not need the right to look.
fn unseen(error: anyhow::Error) -> Miss {
    Miss::Skipped(format!("it cannot be looked at: {error:#}"))
}

impl Drill<'_> {
    /// The name in the plan of the function that `is_it` picks.
    fn function(&self, is_it: impl Fn(&Trigger) -> bool) -> &str {
        self.plan.functions.iter().find(|function| is_it(&function.trigger)).map_or("", |function| &function.name)
    }

    pub(super) fn ingest(&self) -> &str {
        self.function(|trigger| matches!(trigger, Trigger::Requests(route) if route.source == self.source.name))
    }

    pub(super) fn processor(&self) -> &str {
        self.function(|trigger| matches!(trigger, Trigger::Messages(_)))
    }

    /// Why a queue does not invoke the processor, if one does not.
    pub(super) async fn trigger_fault(&self, account: &dyn Account) -> anyhow::Result<Option<String>> {
        for (lane, queue) in [(Lane::Fast, "main"), (Lane::Slow, "slow")] {
            let state = match account.trigger(self.processor(), lane).await? {
                Some(state) if state == "Enabled" => continue,
                Some(state) => state.to_lowercase(),
                None => "missing".into(),
            };
            return Ok(Some(format!("the {queue} queue's trigger of the processor is {state}")));
        }
        Ok(None)
    }

    pub(super) async fn triggers(&self, account: &dyn Account) -> Result<Proof, Miss> {
        match self.trigger_fault(account).await.map_err(unseen)? {
            Some(fault) => Err(Miss::drifted(fault)),
            None => Ok(("both queues invoke the processor".into(), None)),
        }
    }

    pub(super) async fn permissions(&self, account: &dyn Account) -> Result<Proof, Miss> {
        let mut faults = Vec::new();
        for Function { name, binary, grants, .. } in &self.plan.functions {
            let allowed = account.allowed_actions(name, binary).await.map_err(unseen)?;
            let needed = grants.iter().cloned().chain([Grant::write_logs()]).flat_map(|grant| grant.actions);
            let lacking = Vec::from_iter(needed.filter(|it| !allowed.contains(*it)).collect::<BTreeSet<_>>());
            faults.extend((!lacking.is_empty()).then(|| format!("the role of {name} lacks {}", lacking.join(", "))));
        }
        if !faults.is_empty() {
            return Err(Miss::drifted(faults.join("; ")));
        }
        Ok((
            format!("each of {} has the actions that it needs", count(self.plan.functions.len(), "role", "roles")),
            None,
        ))
    }

    pub(super) async fn alarm(&self, account: &dyn Account) -> Result<Proof, Miss> {
        let (stack, wired) =
            (self.session.home.stack().map_or("", |stack| stack.name()), account.wired_alarms().await?);
        let names = self.plan.alarms.iter().map(|alarm| alarm.name(stack));
        let unwired: Vec<_> = names.filter(|name| !wired.contains(name)).collect();
        if !unwired.is_empty() {
            return Err(Miss::drifted(format!(
                "these alarms are missing, or do not notify the topic: {}",
                unwired.join(", ")
            )));
        }
        let start = Instant::now();
        if !account.sound_alarm(self.run).await? {
            let fix = "see that the topic's policy, and any key of its own, let CloudWatch publish".into();
            return Err(Miss::Failed { detail: "an alarm fired, and did not reach the topic".into(), fix });
        }
        let (alarms, took) = (self.plan.alarms.len(), start.elapsed());
        Ok((
            format!("all {alarms} notify the topic, and a test alarm reached it in {} ms", took.as_millis()),
            Some(took),
        ))
    }
}
