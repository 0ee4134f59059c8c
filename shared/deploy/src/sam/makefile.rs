//! How `sam build` gets each artifact: it runs `make`, which runs `landfall build`.
//!
//! SAM tells `make` no architecture, so there is a Makefile for each, and the parameter chooses between them.

use serde_json::{Value, json};

use super::sections::substitute;
use crate::plan::{Architecture, Plan};

/// The folder that has the Makefiles.
pub const FOLDER: &str = "sam";
/// The logical id of the layer that holds the configuration.
pub const LAYER: &str = "Configuration";

pub(super) fn metadata() -> Value {
    let folder = substitute(format!("{FOLDER}/${{Architecture}}"));
    json!({"BuildMethod": "makefile", "ProjectRootDirectory": folder, "WorkingDirectory": "."})
}

/// The path and the text of each Makefile. `command` runs Landfall, and `release` says which it must be.
pub fn render(command: &str, release: &str) -> [(String, String); 2] {
    Architecture::ALL.map(|architecture| {
        let text = format!(
            "# Written by `landfall template`, for {release}. `sam build` runs it.\n\
             build-%:\n\t@{command} build --architecture {architecture} --sam-resource $*\n"
        );
        (format!("{FOLDER}/{architecture}/Makefile"), text)
    })
}

/// The binary of the function whose logical id is `id`.
pub fn binary_of(plan: &Plan, id: &str) -> Option<&'static str> {
    let (name, mut all) = (id.strip_suffix("Function")?, plan.stacks.values().flat_map(|stack| &stack.functions));
    all.find(|function| function.name == name).map(|function| function.binary)
}
