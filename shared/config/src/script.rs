//! A destination's `filter` and `transform`, as text. Only what runs or checks them compiles them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use toml::Spanned;

use crate::error::Mistake;
use crate::values::ReadFile;

/// The most bytes of a filter.
pub const MAX_FILTER: usize = 16 * 1024;
/// Each attempt compiles it, within the transform's second.
pub const MAX_TRANSFORM: usize = 1024 * 1024;

/// A CEL expression.
#[derive(Clone, Debug)]
pub struct Expression {
    /// As it was written.
    pub text: String,
    pub(crate) span: Range<usize>,
}

/// A JavaScript file.
#[derive(Clone, Debug)]
pub struct Script {
    /// Its path, from the configuration's folder.
    pub path: String,
    /// What is in it.
    pub text: Arc<str>,
    /// What it finds in `process.env`.
    pub env: BTreeMap<String, String>,
    pub(crate) span: Range<usize>,
}

/// Why a destination's filter or transform cannot run.
#[derive(Debug)]
pub enum ScriptError {
    /// What is wrong with the filter.
    Filter {
        /// The line of the expression that has it, from 1.
        line: usize,
        /// What it is.
        message: String,
    },
    /// What is wrong with the transform, with its file and line.
    Transform(String),
}

impl Expression {
    /// None for an empty one, which is how an environment lifts the base's.
    pub(crate) fn read(written: Spanned<String>) -> Result<Option<Self>, Mistake> {
        if written.get_ref().len() > MAX_FILTER {
            return Err(Mistake::at(&written, "a filter may have up to 16 KiB"));
        }
        Ok(Some(Self { span: written.span(), text: written.into_inner() }).filter(|it| !it.text.trim().is_empty()))
    }

    /// On one line.
    pub fn inline(&self) -> String {
        self.text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// The byte of `config` at which the expression's `line` starts.
    pub(crate) fn start_of(&self, line: usize, config: &str) -> usize {
        let written = &config[self.span.clone()];
        // TOML drops a line break that follows the opening quotes.
        let is_below = written.lines().next().is_some_and(|first| ["'''", "\"\"\""].contains(&first));
        let above = written.split_inclusive('\n').take(line.saturating_sub(1) + usize::from(is_below));
        self.span.start + above.map(str::len).sum::<usize>().min(written.len() - 1)
    }
}

impl Script {
    /// None for an empty path, as with a filter.
    pub(crate) fn read(
        written: &Spanned<String>,
        env: BTreeMap<String, String>,
        read: ReadFile<'_>,
    ) -> Result<Option<Self>, Mistake> {
        let path = written.get_ref().trim();
        let mistake = |problem: &str| Mistake::at(written, format!("the transform {path} {problem}"));
        if path.is_empty() {
            return Ok(None);
        }
        if path.ends_with(".ts") {
            return Err(mistake("is TypeScript; compile it, and name the .js file"));
        }
        let text = read(path)
            .map_err(|error| mistake(&format!("cannot be read ({error}); give its path from this file's folder")))?;
        if text.len() > MAX_TRANSFORM {
            return Err(mistake("is larger than 1 MiB"));
        }
        Ok(Some(Self {
            path: path.into(),
            text: text.trim_start_matches('\u{feff}').into(),
            env,
            span: written.span(),
        }))
    }

    /// The names that it reads as `process.env.NAME`, and that are not set.
    pub fn unset_variables(&self) -> Vec<&str> {
        let names = self.text.split("process.env.").skip(1);
        let mut names: Vec<_> =
            names.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()).collect();
        names.retain(|name| !name.is_empty() && !self.env.contains_key(*name));
        names.sort_unstable();
        names.dedup();
        names
    }
}
