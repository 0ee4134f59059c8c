//! Folds each environment's resources into one template, with conditions where they differ.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::sections::{Sections, reference};
use crate::plan::logical_id;

/// What some environments have at one place in the template.
type Variants<'a> = Vec<(&'a str, &'a Value)>;

/// The sections that serve every environment, and the conditions that they use.
pub(super) fn merge(environments: &[(&str, Sections)]) -> (Sections, Map<String, Value>) {
    let mut conditions = Conditions::default();
    let resources = conditions.section(environments, |sections| &sections.resources);
    let outputs = conditions.section(environments, |sections| &sections.outputs);
    (Sections { resources, outputs }, conditions.0)
}

#[derive(Default)]
struct Conditions(Map<String, Value>);

impl Conditions {
    fn section(
        &mut self,
        environments: &[(&str, Sections)],
        pick: fn(&Sections) -> &Map<String, Value>,
    ) -> Map<String, Value> {
        let ids: BTreeSet<_> = environments.iter().flat_map(|(_, sections)| pick(sections).keys()).collect();
        let mut section = Map::new();
        for id in ids {
            let variants: Variants<'_> =
                environments.iter().filter_map(|(name, sections)| Some((*name, pick(sections).get(id)?))).collect();
            let mut entry = variants[0].1.clone();
            // CloudFormation evaluates conditions in these two only.
            for key in ["Properties", "Value"] {
                if entry.get(key).is_some() {
                    entry[key] = self.value(&members(&variants, key));
                }
            }
            for (_, variant) in &variants[1..] {
                add_missing(&mut entry, variant, "Metadata");
            }
            if variants.len() < environments.len() {
                let among = self.among(&variants);
                entry["Condition"] =
                    entry["Condition"].as_str().map_or(among.clone(), |own| self.both(own, &among)).into();
            }
            section.insert(id.clone(), entry);
        }
        section
    }

    fn value(&mut self, variants: &Variants<'_>) -> Value {
        let first = variants[0].1;
        let (same, others): (Variants<'_>, Variants<'_>) = variants.iter().partition(|(_, value)| *value == first);
        if others.is_empty() {
            return first.clone();
        }
        if let Some(objects) = variants.iter().map(|(_, value)| plain_object(value)).collect::<Option<Vec<_>>>() {
            let keys: BTreeSet<_> = objects.into_iter().flat_map(Map::keys).collect();
            return keys.into_iter().map(|key| (key.clone(), self.member(variants, key))).collect();
        }
        if let Some(lists) = variants.iter().map(|(_, value)| value.as_array()).collect::<Option<Vec<_>>>() {
            return self.list(variants, &lists);
        }
        json!({"Fn::If": [self.among(&same), first, self.value(&others)]})
    }

    fn member(&mut self, variants: &Variants<'_>, key: &str) -> Value {
        let present = members(variants, key);
        let value = self.value(&present);
        self.only_in(&present, variants, value)
    }

    /// The lists that differ are sets, except a role's single policy, which is merged in place.
    fn list(&mut self, variants: &Variants<'_>, lists: &[&Vec<Value>]) -> Value {
        if lists.iter().all(|list| list.len() == 1) {
            return json!([self.value(&variants.iter().map(|(name, list)| (*name, &list[0])).collect())]);
        }
        let mut seen = Vec::new();
        let mut merged = Vec::new();
        for item in lists.iter().copied().flatten() {
            if !seen.contains(&item) {
                seen.push(item);
                let holders = variants.iter().zip(lists).filter(|(_, list)| list.contains(item));
                merged.push(self.only_in(&holders.map(|(variant, _)| *variant).collect(), variants, item.clone()));
            }
        }
        merged.into()
    }

    fn only_in(&mut self, some: &Variants<'_>, all: &Variants<'_>, value: Value) -> Value {
        if some.len() == all.len() {
            return value;
        }
        json!({"Fn::If": [self.among(some), value, reference("AWS::NoValue")]})
    }

    /// The name of the condition that holds where these two do.
    fn both(&mut self, one: &str, other: &str) -> String {
        let name = format!("{one}{other}");
        self.0.insert(name.clone(), json!({"Fn::And": [{"Condition": one}, {"Condition": other}]}));
        name
    }

    /// The name of the condition that holds in these environments.
    fn among(&mut self, variants: &Variants<'_>) -> String {
        let name = variants.iter().fold("In".to_owned(), |name, (environment, _)| logical_id(&name, environment, ""));
        let tests: Vec<_> = variants
            .iter()
            .map(|(environment, _)| json!({"Fn::Equals": [reference("Environment"), environment]}))
            .collect();
        self.0.insert(name.clone(), if let [only] = &tests[..] { only.clone() } else { json!({"Fn::Or": tests}) });
        name
    }
}

fn members<'a>(variants: &Variants<'a>, key: &str) -> Variants<'a> {
    variants.iter().filter_map(|(name, value)| Some((*name, value.get(key)?))).collect()
}

/// An object that is not a call of an intrinsic function.
fn plain_object(value: &Value) -> Option<&Map<String, Value>> {
    value.as_object().filter(|object| !object.keys().any(|key| key == "Ref" || key.starts_with("Fn::")))
}

/// Adds to `into[key]` whatever only `from[key]` has.
fn add_missing(into: &mut Value, from: &Value, key: &str) {
    match (into.get_mut(key), from.get(key)) {
        (Some(own), Some(other @ Value::Object(members))) => {
            members.keys().for_each(|member| add_missing(own, other, member));
        }
        (None, Some(other)) => into[key] = other.clone(),
        _ => {}
    }
}
