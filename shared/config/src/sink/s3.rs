//! `type = "s3"`

use landfall_deploy::plan::{Grant, Resource};

use super::SinkSettings;
use super::keys::{Keys, key_grant, region};
use crate::error::Mistake;

pub(super) const TYPE: &str = "s3";
pub(super) const KEYS: &[&str] = &["bucket", "prefix", "region", "kms_key"];

/// Leaves room for the rest in a key's 1,024 bytes.
const MAX_PREFIX: usize = 800;

/// An S3 object.
#[derive(Clone)]
pub struct S3Config {
    /// The bucket's name.
    pub bucket: String,
    /// What each key starts with. It is empty, or ends in a slash.
    pub prefix: String,
    /// The bucket's region, if that is not the stack's.
    pub region: Option<String>,
    /// The customer-managed key that encrypts the bucket.
    kms_key: Option<String>,
}

pub(super) fn read(keys: &Keys<'_>) -> Result<S3Config, Mistake> {
    let written = keys.need("bucket")?;
    let bucket = written.get_ref().trim();
    let fits = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c);
    if !(3..=63).contains(&bucket.len()) || !bucket.chars().all(fits) {
        return Err(Mistake::at(&written, "bucket must be only the bucket's name, such as \"shop-events\""));
    }
    let mut prefix = String::new();
    if let Some(written) = keys.get::<String>("prefix")? {
        prefix.extend(written.get_ref().trim().split('/').filter(|part| !part.is_empty()).flat_map(|part| [part, "/"]));
        if prefix.len() > MAX_PREFIX || !prefix.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=".contains(c)) {
            return Err(Mistake::at(
                &written,
                format!("prefix takes up to {MAX_PREFIX} letters, digits and - _ . / ="),
            ));
        }
    }
    let region = keys.get("region")?.as_ref().map(region).transpose()?.map(Into::into);
    Ok(S3Config { bucket: bucket.into(), prefix, region, kms_key: keys.kms_key()? })
}

impl SinkSettings for S3Config {
    fn kind(&self) -> &'static str {
        TYPE
    }

    fn target(&self) -> String {
        format!("s3://{}/{}", self.bucket, self.prefix)
    }

    fn places(&self) -> Vec<(&'static str, String)> {
        vec![("bucket or prefix", self.target())]
    }

    /// An archive must not point to a body that will expire.
    fn max_envelope(&self) -> usize {
        usize::MAX
    }

    fn grants(&self) -> Vec<Grant> {
        let objects = Resource::InPartition(format!("s3:::{}/{}source=*", self.bucket, self.prefix));
        let put = Grant::new(&["s3:PutObject"], [objects]);
        [put].into_iter().chain(key_grant(&self.kms_key, &["kms:GenerateDataKey", "kms:Decrypt"])).collect()
    }
}
