//! What a check finds.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

/// How much a finding matters.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// All is well.
    Ok,
    /// Worth knowing, and no reason to fail.
    Warning,
    /// Events are, or may be, lost or held up.
    Problem,
}

/// What a check found.
pub(super) struct Finding {
    pub status: Status,
    pub detail: String,
    pub fix: Option<String>,
}

pub(super) fn ok(detail: impl Into<String>) -> Result<Finding> {
    Ok(Finding { status: Status::Ok, detail: detail.into(), fix: None })
}

pub(super) fn warning(detail: impl Into<String>, fix: impl Into<String>) -> Result<Finding> {
    Ok(Finding { status: Status::Warning, detail: detail.into(), fix: Some(fix.into()) })
}

pub(super) fn problem(detail: impl Into<String>, fix: impl Into<String>) -> Result<Finding> {
    Ok(Finding { status: Status::Problem, detail: detail.into(), fix: Some(fix.into()) })
}

/// What was checked, the source or destination that it is about, and the result.
pub(super) type Check = (&'static str, Option<String>, Result<Finding>);
