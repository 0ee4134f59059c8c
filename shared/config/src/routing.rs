//! Which sources' events can reach which destinations, as far as the configuration tells.

use std::fmt::Display;

use landfall_providers::{Matcher, REDACTED, Selected, Selector, Term};

use crate::{Config, Destination, Source, filter};

/// A destination's filter that no event can pass.
pub(crate) struct Dead {
    /// Whether the fault is in `where`, and not in `events`.
    pub is_where: bool,
    pub message: String,
}

pub(crate) fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn check_type(pattern: &Matcher, source: &Source) -> Result<(), String> {
    let (text, is_start) = filter::parts(pattern);
    source.provider.check_type(&text, is_start)
}

fn check_value(term: &Term<Selector>, source: &Source) -> Result<(), String> {
    let steps = term.subject.steps().unwrap_or_default();
    if source.redact.hides(&steps) && !term.accepts(&Selected::of_text(REDACTED)) {
        return Err("the value is redacted before any filter sees it".into());
    }
    term.subject.check(&source.provider)
}

/// The first source's reason, if `check` fails for every source.
fn fails_for_all(sources: &[&Source], check: impl Fn(&Source) -> Result<(), String>) -> Option<String> {
    let reasons: Vec<_> = sources.iter().map(|source| check(source).err()).collect::<Option<_>>()?;
    let names = joined(sources.iter().map(|source| &source.name));
    Some(format!("can match no event of {names}: {}", reasons.first()?))
}

impl Destination {
    /// Whether its `sources` let this one's events through.
    pub fn takes_source(&self, source: &str) -> bool {
        self.sources.as_ref().is_none_or(|sources| sources.iter().any(|wanted| wanted == source))
    }

    /// Says how an event fails its `sources` or its `events`.
    pub fn mismatch(&self, source: &str, event_type: &str) -> Option<String> {
        if !self.takes_source(source) {
            return Some(format!("source {source} is not in [{}]", joined(self.sources.iter().flatten())));
        }
        let (failed, _) = self.types.failure(|_| Some(Selected::of_text(event_type)))?;
        Some(format!("type {event_type} is not in [{}]", joined(&failed.any_of)))
    }

    /// The patterns of its `events`. With none, it wants every type.
    pub fn patterns(&self) -> &[Matcher] {
        self.types.terms.first().map_or(&[], |term| &term.any_of)
    }

    /// Its `events`, `where`, `filter` and `transform`, in words.
    pub fn describe_filters(&self) -> String {
        let mut text = if self.patterns().is_empty() { "every type".into() } else { joined(self.patterns()) };
        for (index, term) in self.values.terms.iter().enumerate() {
            text += &format!("{} {}", if index == 0 { ", where" } else { " and" }, filter::describe(term));
        }
        text.extend(self.filter.as_ref().map(|filter| format!(", if {}", filter.inline())));
        text.extend(self.transform.as_ref().map(|script| format!(", through {}", script.path)));
        text
    }

    /// Says why its `events` and `where` let no event of `source` through.
    pub(crate) fn check_source(&self, source: &Source) -> Result<(), String> {
        for term in &self.values.terms {
            check_value(term, source).map_err(|reason| format!("for {}, {reason}", term.subject))?;
        }
        match self.patterns() {
            events @ [_, ..] if events.iter().all(|pattern| check_type(pattern, source).is_err()) => {
                Err(format!("none has a type in [{}]", joined(events)))
            }
            _ => Ok(()),
        }
    }

    /// Fails on a filter that no event of any of its sources can pass.
    pub(crate) fn check_filters<'a>(&self, all: impl Iterator<Item = &'a Source>) -> Result<(), Dead> {
        let sources: Vec<_> = all.filter(|source| self.takes_source(&source.name)).collect();
        for pattern in self.patterns() {
            if let Some(reason) = fails_for_all(&sources, |source| check_type(pattern, source)) {
                return Err(Dead { is_where: false, message: format!("{:?} {reason}", pattern.to_string()) });
            }
        }
        let in_where = |message| Err(Dead { is_where: true, message });
        for (index, term) in self.values.terms.iter().enumerate() {
            if let Some(reason) = fails_for_all(&sources, |source| check_value(term, source)) {
                return in_where(format!("{:?} {reason}", term.subject.to_string()));
            }
            if let Some(other) = self.values.terms[..index].iter().find(|other| filter::contradict(other, term)) {
                let (first, second) = (&other.subject, &term.subject);
                return in_where(format!("{first} and {second} are one value, which cannot pass both tests; keep one"));
            }
        }
        fails_for_all(&sources, |source| self.check_source(source))
            .map_or(Ok(()), |reason| in_where(format!("together, these filters {reason}")))
    }

    /// Whether some event of `source` can pass its filters.
    pub fn can_get(&self, source: &Source) -> bool {
        self.takes_source(&source.name) && self.check_source(source).is_ok()
    }
}

impl Config {
    /// The destinations that some event of `source` can reach.
    pub fn destinations_of<'a>(&'a self, source: &'a Source) -> impl Iterator<Item = &'a Destination> {
        self.destinations.values().filter(|destination| destination.can_get(source))
    }

    /// The sources of which some event can reach `destination`.
    pub fn sources_of<'a>(&'a self, destination: &'a Destination) -> impl Iterator<Item = &'a Source> {
        self.sources.values().filter(|source| destination.can_get(source))
    }
}
