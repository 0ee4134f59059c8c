//! Settings that have no effect, or probably not the one that was meant.

use std::collections::BTreeSet;

use landfall_config::{Config, DEFAULT_ENVIRONMENT, Project, Warning};

use crate::{Result, Session, ignored};

/// The warnings of one environment, and any other that is refused.
pub fn warnings(project: &Project, config: &Config) -> Vec<Warning> {
    let refused = project.environments().keys().filter_map(|name| {
        let refusal = project.environment(Some(name)).err()?;
        Some(Warning { subject: format!("env.{name}"), message: format!("it cannot run: {refusal}") })
    });
    config.warnings().into_iter().chain(refused).collect()
}

/// The warnings of every environment. One that the default environment lacks names its own.
pub fn warnings_of_all(project: &Project) -> Vec<Warning> {
    let usual = project.environments()[DEFAULT_ENVIRONMENT].warnings();
    let mut all = usual.clone();
    for (name, config) in project.environments() {
        let own = config.warnings().into_iter().filter(|warning| !usual.contains(warning));
        all.extend(own.map(|it| Warning { message: format!("{} (in the environment {name})", it.message), ..it }));
    }
    let architectures = project.environments().values().map(|config| config.stack.architecture.unwrap_or_default());
    if architectures.collect::<BTreeSet<_>>().len() > 1 {
        let message = "the environments differ in it, so give sam build the same --config-env as sam deploy. \
                       Otherwise no function can start";
        all.push(Warning { subject: "stack.architecture".into(), message: message.into() });
    }
    all
}

/// A warning for each source that has a route, and whose recent events all missed it.
pub async fn warnings_of_events(session: &Session) -> Result<Vec<Warning>> {
    let (config, mut warnings) = (&session.config, Vec::new());
    for source in config.sources.values().filter(|source| config.destinations_of(source).next().is_some()) {
        let message = ignored::all_recent(session, &source.name).await?;
        warnings.extend(message.map(|message| Warning { subject: format!("sources.{}", source.name), message }));
    }
    Ok(warnings)
}
