//! The manifest's parameters, and the layer that it names.

use serde_json::{Map, json};

use super::makefile;
use super::sections::{Sections, substitute};
use super::settings::setting;
use crate::plan::Stack;
use crate::plan::manifest::{LAYER_PREFIX, PREFIX};

pub(super) fn add(sections: &mut Sections, stack: &Stack) {
    let layer = json!({
        "LayerName": substitute(format!("{LAYER_PREFIX}${{AWS::StackName}}")),
        "Description": "The deployed landfall.toml, for commands with --stack",
        "ContentUri": makefile::FOLDER,
        "RetentionPolicy": "Delete",
    });
    sections.add(makefile::LAYER, "AWS::Serverless::LayerVersion", layer)["Metadata"] = makefile::metadata();

    for (number, part) in (1..).zip(stack.manifest()) {
        let text: Map<_, _> = part.iter().map(|it| (it.key(), format!("${{{}}}", it.key()).into())).collect();
        let values: Map<_, _> = part.iter().map(|it| (it.key(), setting(it, stack))).collect();
        let parameter = json!({
            "Name": substitute(format!("{PREFIX}${{AWS::StackName}}/{number}")),
            "Type": "String",
            "Value": {"Fn::Sub": [json!(text).to_string(), values]},
        });
        let resource = sections.add(&format!("Manifest{number}"), "AWS::SSM::Parameter", parameter);
        // So that a command does not take a configuration for deployed before it runs.
        resource["DependsOn"] = json!(["ProcessorFunction", "SweeperFunction"]);
        // The linter calls that needless in a part that names them, though it may do so in only some environments.
        resource["Metadata"] = json!({"cfn-lint": {"config": {"ignore_checks": ["W3005"]}}});
    }
}
