//! The `sam` commands that work on a stack.

use landfall_config::DEFAULT_ENVIRONMENT;

/// The option that has SAM use `environment`, with a space before it.
pub fn sam_environment(environment: &str) -> String {
    if environment == DEFAULT_ENVIRONMENT { String::new() } else { format!(" --config-env {environment}") }
}

/// The options that name the stack, and its region where that is not SAM's own.
pub(super) fn target(name: &str, region: Option<&str>) -> String {
    format!("--stack-name {name}{}", region.map(|region| format!(" --region {region}")).unwrap_or_default())
}

pub(super) fn deploy(name: &str, environment: &str, region: Option<&str>) -> String {
    let flag = sam_environment(environment);
    format!("sam build{flag} && sam deploy{flag} {}", target(name, region))
}
