//! `type = "handler"`

use std::ops::Range;

use landfall_deploy::plan::{Grant, Resource};
use landfall_providers::catalog;

use super::SinkSettings;
use super::keys::{Keys, aws_name, key_grant};
use crate::Source;
use crate::error::Mistake;

pub(super) const TYPE: &str = "handler";
pub(super) const KEYS: &[&str] = &["handler", "tables", "kms_key"];

/// A Rust handler.
#[derive(Clone)]
pub struct HandlerConfig {
    /// The name that it is registered under.
    pub name: String,
    /// Where in the file that is written.
    pub(crate) span: Range<usize>,
    /// The owner's tables that it may read and write.
    tables: Vec<String>,
    /// The customer-managed key that encrypts those tables.
    kms_key: Option<String>,
}

pub(super) fn read(keys: &Keys<'_>) -> Result<HandlerConfig, Mistake> {
    let name = keys.need("handler")?;
    let tables = keys.list("tables", r#"["ledger"]"#)?.iter().map(aws_name).collect::<Result<_, _>>()?;
    Ok(HandlerConfig { name: name.get_ref().trim().into(), span: name.span(), tables, kms_key: keys.kms_key()? })
}

impl SinkSettings for HandlerConfig {
    fn kind(&self) -> &'static str {
        TYPE
    }

    fn target(&self) -> String {
        self.name.clone()
    }

    fn places(&self) -> Vec<(&'static str, String)> {
        self.tables.iter().map(|table| ("tables", table.clone())).collect()
    }

    fn grants(&self) -> Vec<Grant> {
        let table = |table: &String| {
            let with_indexes = [table, &format!("{table}/index/*")].map(|it| Resource::named("dynamodb", "table/", it));
            Grant::new(&Self::TABLE_ACTIONS, with_indexes)
        };
        key_grant(&self.kms_key, &["kms:Decrypt"]).into_iter().chain(self.tables.iter().map(table)).collect()
    }

    fn commits_writes(&self) -> bool {
        true
    }

    fn warnings(&self, sources: &[&Source]) -> Vec<String> {
        let (name, mut messages) = (&self.name, Vec::new());
        if self.kms_key.is_some() && self.tables.is_empty() {
            messages.push("kms_key has no effect without tables".into());
        }
        if let Some(provider) = catalog::names().find(|provider| name.split('-').next() == Some(provider))
            && !sources.is_empty()
            && sources.iter().all(|source| source.provider.name != provider)
        {
            messages.push(format!("{name} is named after {provider}, and no source of that provider routes to it"));
        }
        messages
    }
}

impl HandlerConfig {
    pub(crate) fn built_in(name: &str) -> Self {
        Self { name: name.into(), span: 0..0, tables: Vec::new(), kms_key: None }
    }

    /// What a function that changes events may do to Landfall's table, and the processor to each of a handler's.
    pub(crate) const TABLE_ACTIONS: [&str; 7] = [
        "dynamodb:GetItem",
        "dynamodb:BatchGetItem",
        "dynamodb:PutItem",
        "dynamodb:UpdateItem",
        "dynamodb:DeleteItem",
        "dynamodb:ConditionCheckItem",
        "dynamodb:Query",
    ];
}
