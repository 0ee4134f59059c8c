//! The parts of a template, and CloudFormation's functions.

use serde_json::{Map, Value, json};

/// The resources and outputs of one environment.
#[derive(Default)]
pub(super) struct Sections {
    pub resources: Map<String, Value>,
    pub outputs: Map<String, Value>,
}

impl Sections {
    pub fn add(&mut self, id: &str, kind: &str, properties: Value) -> &mut Value {
        self.resources.entry(id).or_insert(json!({"Type": kind, "Properties": properties}))
    }

    /// Adds a resource that outlives the stack, unless the deploy that creates it fails.
    pub fn retain(&mut self, id: &str, kind: &str, properties: Value) {
        let resource = self.add(id, kind, properties);
        resource["DeletionPolicy"] = "RetainExceptOnCreate".into();
        resource["UpdateReplacePolicy"] = "Retain".into();
    }

    pub fn ids_of(&self, kind: &str) -> Vec<String> {
        self.resources.iter().filter(|(_, resource)| resource["Type"] == kind).map(|(id, _)| id.clone()).collect()
    }

    pub fn output(&mut self, id: &str, description: &str, value: Value) {
        self.outputs.insert(id.into(), json!({"Description": description, "Value": value}));
    }
}

pub(super) fn reference(id: &str) -> Value {
    json!({"Ref": id})
}

pub(super) fn arn(id: &str) -> Value {
    json!({"Fn::GetAtt": [id, "Arn"]})
}

pub(super) fn substitute(text: impl Into<String>) -> Value {
    json!({"Fn::Sub": text.into()})
}
