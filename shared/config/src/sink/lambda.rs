//! `type = "lambda"`

use landfall_core::address;
use landfall_deploy::plan::{Grant, Resource};
use url::Url;

use super::SinkSettings;
use super::commit::{self, Commit};
use super::keys::{Keys, is_aws_name, is_region};
use crate::Source;
use crate::error::Mistake;

pub(super) const TYPE: &str = "lambda";
pub(super) const KEYS: &[&str] = &["function", "local_url", "commit", "tables", "local_keys", "kms_key"];

/// A call of a Lambda function, which waits for the result.
#[derive(Clone)]
pub struct LambdaConfig {
    /// The function's name or ARN, with any version or alias.
    pub function: String,
    /// Its region, if it was given by its ARN.
    pub region: Option<String>,
    /// Where `dev` posts in its place.
    pub local_url: Option<Url>,
    /// Where its result's writes may go, if they are committed.
    pub commit: Option<Commit>,
}

pub(super) fn read(keys: &Keys<'_>) -> Result<LambdaConfig, Mistake> {
    let written = keys.need("function")?;
    let function = written.get_ref().trim();
    let (region, name) = match &function.split(':').collect::<Vec<_>>()[..] {
        ["arn", _, "lambda", region, _, "function", name @ ..] if is_region(region) => (Some(*region), name.to_vec()),
        name => (None, name.to_vec()),
    };
    if !(1..=2).contains(&name.len()) || !is_aws_name(function) || function.contains('/') || name.contains(&"") {
        return Err(Mistake::at(
            &written,
            "function must be a name such as \"ledger\" or \"ledger:live\", or a whole ARN",
        ));
    }
    let local_url = keys.get::<String>("local_url")?.map(|text| {
        address::parse(text.get_ref(), true)
            .or(Err(Mistake::at(&text, "local_url must be like http://localhost:3000/")))
    });
    let (region, local_url) = (region.map(Into::into), local_url.transpose()?);
    Ok(LambdaConfig { function: function.into(), region, local_url, commit: commit::read(keys)? })
}

impl SinkSettings for LambdaConfig {
    fn kind(&self) -> &'static str {
        TYPE
    }

    fn target(&self) -> String {
        self.function.clone()
    }

    fn places(&self) -> Vec<(&'static str, String)> {
        [("function", self.function.clone())].into_iter().chain(self.commit.iter().flat_map(Commit::places)).collect()
    }

    fn grants(&self) -> Vec<Grant> {
        let invoke = Grant::new(&["lambda:InvokeFunction"], [Resource::named("lambda", "function:", &self.function)]);
        [invoke].into_iter().chain(self.commit.iter().flat_map(Commit::grants)).collect()
    }

    fn max_envelope(&self) -> usize {
        6 * 1024 * 1024
    }

    fn commit(&self) -> Option<&Commit> {
        self.commit.as_ref()
    }

    fn warnings(&self, _: &[&Source]) -> Vec<String> {
        self.commit.iter().flat_map(Commit::warnings).collect()
    }
}
