//! `type = "sqs"`

use landfall_deploy::plan::{Grant, Resource};
use url::Url;

use super::SinkSettings;
use super::keys::{Keys, is_aws_name, key_grant};
use crate::error::Mistake;

pub(super) const TYPE: &str = "sqs";
pub(super) const KEYS: &[&str] = &["queue_url", "kms_key"];

/// An SQS message.
#[derive(Clone)]
pub struct SqsConfig {
    /// The queue's URL.
    pub url: String,
    arn: String,
    /// The customer-managed key that encrypts the queue.
    kms_key: Option<String>,
}

pub(super) fn read(keys: &Keys<'_>) -> Result<SqsConfig, Mistake> {
    let url = keys.need("queue_url")?;
    let arn = queue_arn(url.get_ref()).ok_or_else(|| {
        Mistake::at(&url, "queue_url must be like https://sqs.us-east-1.amazonaws.com/123456789012/name")
    })?;
    Ok(SqsConfig { url: url.get_ref().trim().into(), arn, kms_key: keys.kms_key()? })
}

impl SinkSettings for SqsConfig {
    fn kind(&self) -> &'static str {
        TYPE
    }

    fn target(&self) -> String {
        self.arn.clone()
    }

    fn places(&self) -> Vec<(&'static str, String)> {
        vec![("queue_url", self.arn.clone())]
    }

    fn reorders(&self) -> bool {
        !self.target().ends_with(".fifo")
    }

    fn grants(&self) -> Vec<Grant> {
        let send = Grant::new(&["sqs:SendMessage"], [Resource::Arn(self.arn.clone())]);
        [send].into_iter().chain(key_grant(&self.kms_key, &["kms:GenerateDataKey", "kms:Decrypt"])).collect()
    }
}

fn queue_arn(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let (region, domain) = url.host_str()?.strip_prefix("sqs.")?.split_once('.')?;
    let (account, name) = url.path().strip_prefix('/')?.split_once('/')?;
    let partition = match domain {
        "amazonaws.com.cn" => "aws-cn",
        "amazonaws.com" if region.starts_with("us-gov-") => "aws-us-gov",
        "amazonaws.com" => "aws",
        _ => return None,
    };
    let arn = format!("arn:{partition}:sqs:{region}:{account}:{name}");
    (account.len() == 12 && !name.is_empty() && !name.contains('/') && is_aws_name(&arn)).then_some(arn)
}
