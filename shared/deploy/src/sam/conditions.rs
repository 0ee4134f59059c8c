//! Evaluates a template's conditions, as CloudFormation does for one stack.

use serde_json::{Value, json};

/// The template as a stack with these `parameters` has it: no `Fn::If`, and nothing whose condition is false.
///
/// A parameter that is not given has its default.
pub fn resolve(template: &Value, parameters: &[(&str, &str)]) -> Value {
    Stack { template, parameters }.resolve(template).unwrap_or_default()
}

struct Stack<'a> {
    template: &'a Value,
    parameters: &'a [(&'a str, &'a str)],
}

impl Stack<'_> {
    /// None for what the stack leaves out.
    fn resolve(&self, value: &Value) -> Option<Value> {
        if let Some(choice) = value.get("Fn::If") {
            return self.resolve(&choice[if self.holds(&choice[0]) { 1 } else { 2 }]);
        }
        // A policy statement's `Condition` is an object.
        let is_off = value.get("Condition").is_some_and(|name| name.is_string() && !self.holds(name));
        match value {
            _ if is_off || *value == json!({"Ref": "AWS::NoValue"}) => None,
            Value::Array(items) => Some(items.iter().filter_map(|item| self.resolve(item)).collect()),
            Value::Object(members) => {
                Some(members.iter().filter_map(|(key, member)| Some((key, self.resolve(member)?))).collect())
            }
            scalar => Some(scalar.clone()),
        }
    }

    /// `condition` is a name or a call.
    fn holds(&self, condition: &Value) -> bool {
        if let Some(name) = condition.as_str() {
            return self.holds(&self.template["Conditions"][name]);
        }
        let Some((function, arguments)) = condition.as_object().and_then(|call| call.iter().next()) else {
            return false;
        };
        let mut each = arguments.as_array().into_iter().flatten().map(|argument| self.holds(argument));
        match function.as_str() {
            "Condition" => self.holds(arguments),
            "Fn::Equals" => self.text(&arguments[0]) == self.text(&arguments[1]),
            "Fn::And" => each.all(|holds| holds),
            "Fn::Or" => each.any(|holds| holds),
            "Fn::Not" => each.all(|holds| !holds),
            _ => false,
        }
    }

    fn text<'a>(&'a self, value: &'a Value) -> Option<&'a str> {
        let Some(name) = value["Ref"].as_str() else { return value.as_str() };
        let given = self.parameters.iter().find(|(parameter, _)| *parameter == name);
        given.map(|(_, value)| *value).or(self.template["Parameters"][name]["Default"].as_str())
    }
}
