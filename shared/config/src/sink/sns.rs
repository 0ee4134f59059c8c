//! `type = "sns"`

use landfall_deploy::plan::{Grant, Resource};

use super::SinkSettings;
use super::keys::{Keys, is_aws_name, is_region, key_grant};
use crate::error::Mistake;

pub(super) const TYPE: &str = "sns";
pub(super) const KEYS: &[&str] = &["topic_arn", "kms_key"];

/// An SNS message.
#[derive(Clone)]
pub struct SnsConfig {
    /// The topic's ARN.
    pub topic_arn: String,
    /// Its region.
    pub region: String,
    /// The customer-managed key that encrypts the topic.
    kms_key: Option<String>,
}

pub(super) fn read(keys: &Keys<'_>) -> Result<SnsConfig, Mistake> {
    let written = keys.need("topic_arn")?;
    let arn = written.get_ref().trim();
    match arn.split(':').collect::<Vec<_>>()[..] {
        ["arn", _, "sns", region, _, name] if is_aws_name(arn) && is_region(region) && !name.is_empty() => {
            Ok(SnsConfig { topic_arn: arn.into(), region: region.into(), kms_key: keys.kms_key()? })
        }
        _ => Err(Mistake::at(&written, "topic_arn must be like arn:aws:sns:us-east-1:123456789012:name")),
    }
}

impl SinkSettings for SnsConfig {
    fn kind(&self) -> &'static str {
        TYPE
    }

    fn target(&self) -> String {
        self.topic_arn.clone()
    }

    fn places(&self) -> Vec<(&'static str, String)> {
        vec![("topic_arn", self.topic_arn.clone())]
    }

    fn reorders(&self) -> bool {
        !self.target().ends_with(".fifo")
    }

    fn grants(&self) -> Vec<Grant> {
        let publish = Grant::new(&["sns:Publish"], [Resource::Arn(self.topic_arn.clone())]);
        [publish].into_iter().chain(key_grant(&self.kms_key, &["kms:GenerateDataKey", "kms:Decrypt"])).collect()
    }
}
