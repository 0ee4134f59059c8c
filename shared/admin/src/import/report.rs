//! What an import tells its owner.

use landfall_core::printable::{inline, safe};
use serde::Serialize;

/// Starts the comment by which a later import knows a table.
pub(super) const ORIGIN: &str = "# From Hookdeck: ";

/// What was imported, and what was not.
#[derive(Default, Serialize)]
pub struct Report {
    /// The sources that are added.
    pub sources: Vec<SourceRow>,
    /// The destinations that are added.
    pub destinations: Vec<DestinationRow>,
    /// How many connections an earlier import has added.
    pub imported_before: usize,
    /// What could not be carried over.
    pub not_carried: Vec<Finding>,
    /// The secrets that are still to be set or handed on.
    pub secrets: Vec<SecretStep>,
}

/// A source that is added.
#[derive(Serialize)]
pub struct SourceRow {
    /// Its name in Landfall.
    pub name: String,
    /// Its provider.
    pub provider: &'static str,
    /// Whether it takes requests.
    pub enabled: bool,
}

/// A destination that is added.
#[derive(Serialize)]
pub struct DestinationRow {
    /// Its name in Landfall.
    pub name: String,
    /// The sources that it takes.
    pub sources: Vec<String>,
    /// The ids of the connections that it stands for.
    pub connections: Vec<String>,
    /// Whether it gets events.
    pub enabled: bool,
}

/// Something that is not as it was in Hookdeck.
#[derive(Clone, PartialEq, Serialize)]
pub struct Finding {
    /// What it is about.
    pub subject: String,
    /// What became of that.
    pub effect: Effect,
    /// What could not be carried over.
    pub problem: String,
    /// What to do.
    pub fix: String,
}

/// What became of something that could not be carried over whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It is not written.
    LeftOut,
    /// It is written with `enabled = false`.
    Disabled,
    /// It is written, and works with this difference.
    Differs,
}

/// A command that sets or shows a secret.
#[derive(Serialize)]
pub struct SecretStep {
    /// What follows `landfall`.
    pub command: String,
    /// What to give it, or to do with what it prints.
    pub what: String,
}

/// The findings about one thing, whose name may not be settled yet.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Findings(Vec<Finding>);

impl Findings {
    pub fn add(&mut self, effect: Effect, problem: impl AsRef<str>, fix: impl AsRef<str>) {
        let (problem, fix) = (one_line(problem.as_ref()), one_line(fix.as_ref()));
        self.0.push(Finding { subject: String::new(), effect, problem, fix });
    }

    pub fn leave_out(&mut self, problem: impl AsRef<str>, fix: impl AsRef<str>) {
        self.add(Effect::LeftOut, problem, fix);
    }

    pub fn disable(&mut self, problem: impl AsRef<str>, fix: impl AsRef<str>) {
        self.add(Effect::Disabled, problem, fix);
    }

    pub fn note(&mut self, problem: impl AsRef<str>, fix: impl AsRef<str>) {
        self.add(Effect::Differs, problem, fix);
    }

    pub fn has(&self, effect: Effect) -> bool {
        self.0.iter().any(|finding| finding.effect == effect)
    }

    /// Of something that is left out, only the reasons for that are worth telling.
    pub fn about(&self, subject: &str) -> impl Iterator<Item = Finding> {
        let told = self.0.iter().filter(|it| it.effect == Effect::LeftOut || !self.has(Effect::LeftOut));
        told.map(move |finding| Finding { subject: one_line(subject), ..finding.clone() })
    }

    /// The comment above a table: where it came from, and why it is disabled.
    pub fn comment(&self, origin: &str) -> String {
        let reasons = self.0.iter().filter(|finding| finding.effect == Effect::Disabled);
        let lines = reasons.map(|Finding { problem, fix, .. }| format!("# Disabled: {problem}.\n#   To do: {fix}.\n"));
        format!("{ORIGIN}{}\n{}", one_line(origin), lines.collect::<String>())
    }
}

/// A name from the export cannot end a comment.
fn one_line(text: &str) -> String {
    safe(&inline(text).replace('\r', "\\r"))
}
