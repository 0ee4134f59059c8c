//! `samconfig.toml`, which is the owner's to edit, and which must keep up with the environments.

use std::collections::BTreeMap;

use anyhow::Result;
use landfall_config::DEFAULT_ENVIRONMENT;
use landfall_deploy::plan::{Architecture, Plan};
use toml_edit::{DocumentMut, Item, Table, Value, value};

use super::editing::with_tables;

/// What a stack is called where nothing names it.
pub(super) const DEFAULT_STACK: &str = "landfall";

/// `samconfig` with a section for each environment, and with the architecture of each that states one.
pub(super) fn updated(samconfig: &str, plan: &Plan, names: &BTreeMap<String, String>) -> Result<String> {
    let (mut existing, mut tables, mut is_edited) = (samconfig.parse::<DocumentMut>()?, Vec::new(), false);
    for (name, stack) in &plan.stacks {
        if let Some(section) = existing.get_mut(name) {
            is_edited |= stack.architecture.is_some_and(|stated| set_architecture(section, stated));
            continue;
        }
        let overrides = format!("Environment={name} Architecture={}", stack.architecture.unwrap_or_default());
        let global = [("stack_name", names[name].clone()), ("parameter_overrides", overrides)];
        let deploy = [
            ("capabilities", value("CAPABILITY_IAM CAPABILITY_AUTO_EXPAND")),
            ("resolve_s3", value(true)),
            ("fail_on_empty_changeset", value(false)),
        ];
        tables.push((vec![name.as_str(), "global", "parameters"], Table::from_iter(global)));
        tables.push((vec![name.as_str(), "deploy", "parameters"], Table::from_iter(deploy)));
    }
    let start = match is_edited {
        true if samconfig.contains("\r\n") => existing.to_string().replace("\r\n", "\n").replace('\n', "\r\n"),
        true => existing.to_string(),
        // SAM reads no file without its version.
        false if existing.is_empty() => format!("{samconfig}\nversion = 0.1\n").trim_start_matches('\n').into(),
        false => samconfig.into(),
    };
    if tables.is_empty() { Ok(start) } else { with_tables(&start, tables) }
}

/// The name of each environment's stack. One that has none yet gets the default one's, and its own after it.
pub(super) fn stack_names(samconfig: &str, plan: &Plan, usual: &str) -> Result<BTreeMap<String, String>> {
    let existing = samconfig.parse::<DocumentMut>()?;
    let written = |environment: &str| {
        let of = |command| existing.get(environment)?.get(command)?.get("parameters")?.get("stack_name")?.as_str();
        ["deploy", "global"].into_iter().find_map(of)
    };
    let usual = written(DEFAULT_ENVIRONMENT).unwrap_or(usual);
    let name = |environment: &str| match written(environment) {
        Some(name) => name.to_owned(),
        None if environment == DEFAULT_ENVIRONMENT => usual.to_owned(),
        None => format!("{usual}-{}", environment.replace('_', "-")),
    };
    Ok(plan.stacks.keys().map(|environment| (environment.clone(), name(environment))).collect())
}

/// Changes each override of the parameter in an environment's `section`, and says whether there was one to change.
fn set_architecture(section: &mut Item, stated: Architecture) -> bool {
    let commands = section.as_table_like_mut().into_iter().flat_map(|commands| commands.iter_mut());
    let overrides = commands.filter_map(|(_, command)| {
        let parameters = command.as_table_like_mut()?.get_mut("parameters")?;
        parameters.as_table_like_mut()?.get_mut("parameter_overrides")?.as_value_mut()
    });
    let texts = overrides.flat_map(|overrides| match overrides {
        Value::Array(items) => items.iter_mut().collect(),
        text => vec![text],
    });
    let mut is_edited = false;
    for text in texts {
        let Some(old) = text.as_str() else { continue };
        // `sam deploy --guided` writes the quotes.
        let forms = Architecture::ALL.into_iter().flat_map(|other| ["", "\""].map(|quote| (other, quote)));
        let new = forms.fold(old.to_owned(), |text, (other, quote)| {
            text.replace(&format!("Architecture={quote}{other}"), &format!("Architecture={quote}{stated}"))
        });
        if new != old {
            let decor = text.decor().clone();
            (*text, is_edited) = (new.into(), true);
            *text.decor_mut() = decor;
        }
    }
    is_edited
}
