//! Reads a type's own keys, so that a mistake names its line.

use landfall_deploy::plan::{Grant, Resource};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, ValueDeserializer};

use crate::error::Mistake;
use crate::shape::check_list;

/// A destination's table.
pub(super) struct Keys<'a> {
    pub kind: &'a Spanned<String>,
    pub table: &'a DeTable<'a>,
}

impl Keys<'_> {
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<Spanned<T>>, Mistake> {
        let read = |value: &Spanned<_>| Spanned::deserialize(ValueDeserializer::from(value.clone()));
        Ok(self.table.get(key).map(read).transpose()?)
    }

    /// A string that must be there.
    pub fn need(&self, key: &str) -> Result<Spanned<String>, Mistake> {
        let kind = self.kind.get_ref().trim();
        self.get(key)?.ok_or_else(|| Mistake::at(self.kind, format!("type = {kind:?} needs {key} = \"…\"")))
    }

    /// A boolean that is false unless it is set.
    pub fn flag(&self, key: &str) -> Result<bool, Mistake> {
        Ok(self.get(key)?.is_some_and(Spanned::into_inner))
    }

    /// A list of strings, such as `example`, that is empty unless it is set.
    pub fn list(&self, key: &str, example: &str) -> Result<Vec<Spanned<String>>, Mistake> {
        check_list(self.table, key, example)?;
        Ok(self.get(key)?.map(Spanned::into_inner).unwrap_or_default())
    }

    /// The id or ARN of a customer-managed key. IAM grants nothing on one that a policy names by its alias.
    pub fn kms_key(&self) -> Result<Option<String>, Mistake> {
        let Some(value) = self.get("kms_key")? else { return Ok(None) };
        let key = aws_name(&value)?;
        if key.contains("alias/") {
            return Err(Mistake::at(&value, "a role cannot be given an alias; write the key's own id or ARN"));
        }
        Ok(Some(key))
    }
}

/// These go into IAM policies, where a `*` or `${` would grant more than was named.
pub(super) fn is_aws_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/".contains(c))
}

pub(super) fn is_region(name: &str) -> bool {
    name.split('-').count() >= 3 && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

pub(super) fn region(written: &Spanned<String>) -> Result<&str, Mistake> {
    let name = written.get_ref().trim();
    if is_region(name) { Ok(name) } else { Err(Mistake::at(written, "region must be like \"us-east-1\"")) }
}

/// Allows `actions` on a destination's `kms_key`, if it has one.
pub(super) fn key_grant(key: &Option<String>, actions: &[&'static str]) -> Option<Grant> {
    key.as_ref().map(|key| Grant::new(actions, [Resource::named("kms", "key/", key)]))
}

/// The name or ARN of something that the processor is given access to.
pub(super) fn aws_name(value: &Spanned<String>) -> Result<String, Mistake> {
    let name = value.get_ref().trim();
    if !is_aws_name(name) {
        return Err(Mistake::at(value, format!("{name:?} is no AWS name or ARN; use letters, digits and - _ . : /")));
    }
    Ok(name.into())
}
