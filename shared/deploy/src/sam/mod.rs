//! Renders a [`Plan`] as `template.yaml`.
//!
//! Every resource is written out, since `Fn::ForEach` breaks `sam build` and `sam package`.

mod adoption;
mod alarms;
mod changes;
mod conditions;
mod config_file;
mod console;
mod dashboard;
mod domain;
mod environments;
mod functions;
pub mod makefile;
mod manifest;
mod policies;
mod sections;
mod settings;
mod storage;
mod tags;
mod urls;
mod yaml;

use serde_json::{Value, json};

pub use changes::{Loss, losses};
pub use conditions::resolve;
pub use config_file::{SamTarget, sam_target};
pub use storage::table_properties;

use crate::plan::{Architecture, Plan, Stack, logical_id};
use sections::{Sections, reference};

const HEADER: &str = "# Written by `landfall template` from landfall.toml. Edit that file, not this one.\n";

/// One of CloudFormation's limits is passed.
#[derive(Debug, thiserror::Error)]
#[error("the template would have {count} {what} and CloudFormation allows {most}; split the sources over two projects")]
pub struct TooLarge {
    what: &'static str,
    count: usize,
    most: usize,
}

/// The template, as a JSON value. One serves every environment.
pub fn build(plan: &Plan) -> Result<Value, TooLarge> {
    let sections: Vec<_> = plan.stacks.iter().map(|(name, stack)| (name.as_str(), sections_of(stack, plan))).collect();
    let (merged, mut conditions) = environments::merge(&sections);
    if !merged.ids_of("AWS::Lambda::Url").is_empty() {
        conditions.insert(urls::CONDITION.into(), urls::condition(plan));
    }
    // SAM adds a rule and a permission for a function's schedule.
    let expanded = |resource: &Value| if resource["Properties"]["Events"].is_object() { 3 } else { 1 };
    let resources = merged.resources.values().map(expanded).sum();
    for (what, count, most) in [("resources", resources, 500), ("outputs", merged.outputs.len(), 200)] {
        if count > most {
            return Err(TooLarge { what, count, most });
        }
    }
    let mut template = json!({
        "AWSTemplateFormatVersion": "2010-09-09",
        "Transform": "AWS::Serverless-2016-10-31",
        "Description": "Landfall, a webhook inbox",
        "Parameters": {
            "Environment": {
                "Type": "String",
                "Description": "The environment of landfall.toml to run",
                "Default": plan.default_environment,
                "AllowedValues": plan.stacks.keys().collect::<Vec<_>>(),
            },
            "Architecture": {
                "Type": "String",
                "Description": "Give sam build and sam deploy the same value",
                "Default": plan.stacks[&plan.default_environment].architecture.unwrap_or_default().name(),
                "AllowedValues": Architecture::ALL.map(Architecture::name),
            },
            "LogRetentionDays": {
                "Type": "Number",
                "Default": 30,
                "AllowedValues": [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1827, 3653],
            },
        },
        "Resources": merged.resources,
        "Outputs": merged.outputs,
    });
    if !conditions.is_empty() {
        template["Conditions"] = conditions.into();
    }
    for (environment, stack) in &plan.stacks {
        if let Some(architecture) = stack.architecture {
            template["Rules"][logical_id("ArchitectureOf", environment, "")] = rule(environment, architecture);
        }
    }
    Ok(template)
}

/// A deploy keeps a parameter's last value unless it is given another, and would then run binaries that do not fit.
fn rule(environment: &str, architecture: Architecture) -> Value {
    let assertion = json!({
        "Assert": {"Fn::Equals": [reference("Architecture"), architecture.name()]},
        "AssertDescription": format!("landfall.toml says {architecture}, so build and deploy with Architecture={architecture}"),
    });
    json!({"RuleCondition": {"Fn::Equals": [reference("Environment"), environment]}, "Assertions": [assertion]})
}

/// The text of `template.yaml`.
pub fn render(plan: &Plan) -> Result<String, TooLarge> {
    Ok(format!("{HEADER}{}", yaml::write(&build(plan)?)))
}

/// Whether `saved` is `rendered`, however an editor or Git has saved it.
pub fn agrees(saved: &str, rendered: &str) -> bool {
    saved.trim_start_matches('\u{feff}').trim_end().lines().map(str::trim_end).eq(rendered.lines())
}

fn sections_of(stack: &Stack, plan: &Plan) -> Sections {
    let mut sections = Sections::default();
    storage::add(&mut sections, stack);
    urls::add_api(&mut sections);
    stack.functions.iter().for_each(|function| functions::add(&mut sections, function, stack));
    stack.routes().for_each(|route| urls::add(&mut sections, route, stack));
    stack.domain.iter().for_each(|domain| domain::add(&mut sections, domain));
    alarms::add(&mut sections, stack);
    if stack.has_dashboard {
        dashboard::add(&mut sections, stack);
    }
    manifest::add(&mut sections, stack);
    tags::apply(&mut sections, stack, plan);
    if let Some(adopted) = &stack.adopted {
        adoption::apply(&mut sections, adopted);
    }
    sections.output("EnvironmentName", "The environment of landfall.toml that runs here", reference("Environment"));
    sections
}
