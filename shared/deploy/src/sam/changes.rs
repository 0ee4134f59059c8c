//! What deploying one template over another would take from a running stack.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use super::{domain, resolve, urls};
use crate::plan::REGIONS_WITHOUT_URLS;

/// Something that a stack has under the old template and not under the new.
#[derive(Debug, PartialEq)]
pub enum Loss {
    /// The stack would run on another table or bucket.
    Storage {
        /// The stack's environment.
        environment: String,
        /// `table` or `bucket`.
        kind: &'static str,
        /// The name of the one that it adopts now, or none for its own.
        old: Option<String>,
        /// The same, afterwards.
        new: Option<String>,
    },
    /// A source is removed or renamed, and its URLs go with it.
    Source {
        /// The stack's environment.
        environment: String,
        /// The source's name.
        name: String,
    },
    /// An environment loses its Function URLs, in some regions or in all.
    FunctionUrls(String),
    /// An environment loses the domain with this name.
    Domain(String),
    /// An environment's roles may no longer use the key that its stored bodies and secrets are encrypted with.
    Key(String),
    /// An environment gets its first key, which its roles may use only once the table has it.
    FirstKey(String),
    /// An environment is removed or renamed, and no deploy reaches its stack any more.
    Environment(String),
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Storage { environment, kind, old, new } => {
                let old = old.as_ref().map_or(format!("its own {kind}"), |name| format!("the {kind} {name}"));
                let new = new.as_ref().map_or(format!("a new, empty {kind}"), |name| format!("the {kind} {name}"));
                write!(f, "the stack of the environment {environment} would leave {old} for {new}")
            }
            Self::Source { environment, name } => write!(
                f,
                "the environment {environment} no longer has the source {name}, so a deploy deletes its URLs. \
                 Under another name or added back, it must be registered again"
            ),
            Self::FunctionUrls(environment) => write!(
                f,
                "the environment {environment} has another function_urls setting, so a deploy may \
                 delete its Function URLs. First register each source's route on the HTTP API"
            ),
            Self::Domain(name) => write!(
                f,
                "the domain {name} is gone, so after a deploy it leads nowhere. First register another URL for each \
                 source, unless another stack is to take the name over"
            ),
            Self::Key(environment) => write!(
                f,
                "the environment {environment} has another kms_key, or none, so after a deploy its functions cannot \
                 read the large bodies and the secrets that the old key encrypts. See docs/guides/deploy.md#use-your-own-key"
            ),
            Self::FirstKey(environment) => write!(
                f,
                "the environment {environment} now has a kms_key. If its stack is deployed already, it may answer 503 \
                 during the next deploy. See docs/guides/deploy.md#use-your-own-key"
            ),
            Self::Environment(name) => write!(
                f,
                "the environment {name} is gone. Its stack runs on with its events and URLs, and can no longer be \
                 updated. Under another name, the environment gets a new stack"
            ),
        }
    }
}

/// What the stacks of the template `old` lose when `new` is deployed.
pub fn losses(old: &Value, new: &Value) -> Vec<Loss> {
    let (kept, mut losses) = (environments(new), Vec::new());
    for environment in environments(old) {
        if !kept.contains(&environment) {
            losses.push(Loss::Environment(environment.into()));
            continue;
        }
        if drops_function_urls(old, new, environment) {
            losses.push(Loss::FunctionUrls(environment.into()));
        }
        let [old, new] = [old, new].map(|template| resolve(template, &[("Environment", environment)]));
        for (kind, output) in [("table", "TableName"), ("bucket", "BucketName")] {
            // A stack's own is a `Ref`.
            let [old, new] = [&old, &new].map(|stack| stack["Outputs"][output]["Value"].as_str().map(String::from));
            if old != new {
                losses.push(Loss::Storage { environment: environment.into(), kind, old, new });
            }
        }
        let [old_key, new_key] = [&old, &new].map(|stack| &stack["Resources"]["Queue"]["Properties"]["KmsMasterKeyId"]);
        if old_key != new_key {
            losses.push(if old_key.is_null() {
                Loss::FirstKey(environment.into())
            } else {
                Loss::Key(environment.into())
            });
        }
        let [old_name, new_name] =
            [&old, &new].map(|it| it["Resources"][domain::ID]["Properties"]["DomainName"].as_str());
        losses.extend(old_name.filter(|_| old_name != new_name).map(|name| Loss::Domain(name.into())));
        let gone = &sources(&old) - &sources(&new);
        losses.extend(gone.into_iter().map(|name| Loss::Source { environment: environment.into(), name: name.into() }));
    }
    losses
}

fn drops_function_urls(old: &Value, new: &Value, environment: &str) -> bool {
    // A template that leaves URLs to SAM says nothing of the region, and could not be deployed in one that lacks them.
    let regions = ["us-east-1", REGIONS_WITHOUT_URLS[0]].into_iter();
    regions.take(if old["Conditions"].get(urls::CONDITION).is_some() { 2 } else { 1 }).any(|region| {
        let parameters = [("Environment", environment), ("AWS::Region", region)];
        let [old, new] = [old, new].map(|template| resolve(template, &parameters)["Outputs"].take());
        let mut outputs = old.as_object().into_iter().flatten();
        let is_function_url = |output: &Value| output["Value"]["Fn::GetAtt"][1] == "FunctionUrl";
        outputs.any(|(name, old)| is_function_url(old) && new.get(name).is_some_and(|new| !is_function_url(new)))
    })
}

fn environments(template: &Value) -> Vec<&str> {
    let names = template["Parameters"]["Environment"]["AllowedValues"].as_array();
    names.into_iter().flatten().filter_map(Value::as_str).collect()
}

/// By their routes, since `a-b` and `a_b` share a logical id but not their stored events.
fn sources(stack: &Value) -> BTreeSet<&str> {
    let resources = stack["Resources"].as_object().into_iter().flat_map(|resources| resources.values());
    resources
        .filter_map(|resource| resource["Properties"]["RouteKey"].as_str()?.strip_prefix(urls::ROUTE_PREFIX))
        .collect()
}
