//! `samconfig.toml`: where `sam` deploys a stack.

use toml::de::Error;
use toml::{Table, Value};

/// What `samconfig.toml` tells `sam deploy` about a stack's account and region.
#[derive(Debug, Default)]
pub struct SamTarget {
    /// `region`.
    pub region: Option<String>,
    /// `profile`.
    pub profile: Option<String>,
}

/// The target in the section that deploys `stack`, or else in that of `environment`.
pub fn sam_target(samconfig: &str, stack: &str, environment: &str) -> Result<SamTarget, Error> {
    let sections: Table = samconfig.parse()?;
    let setting = |section: &Value, key: &str| {
        let of = |command: &&str| Some(section.get(command)?.get("parameters")?.get(key)?.as_str()?.to_owned());
        ["deploy", "global"].iter().find_map(of)
    };
    let own = sections.get(environment);
    let mut candidates = own.into_iter().chain(sections.values());
    let section = candidates.find(|section| setting(section, "stack_name").is_some_and(|name| name == stack)).or(own);
    let [region, profile] = ["region", "profile"].map(|key| setting(section?, key));
    Ok(SamTarget { region, profile })
}
