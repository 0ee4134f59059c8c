//! Hookdeck's names as Landfall's, which are shorter and must differ in more than case or punctuation.

use std::collections::BTreeSet;

use landfall_config::{MAX_NAME, bare_name};

/// The names that are taken.
#[derive(Default)]
pub struct Names(BTreeSet<String>);

impl Names {
    pub fn new<'a>(taken: impl Iterator<Item = &'a String>) -> Self {
        Self(taken.map(|name| bare_name(name)).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The free name that is nearest to `wanted`.
    pub fn next(&self, wanted: &str) -> String {
        let (base, mut number) = (valid(wanted), 1);
        let mut name = base.clone();
        while self.0.contains(&bare_name(&name)) {
            number += 1;
            let suffix = format!("-{number}");
            name = format!("{}{suffix}", &base[..base.len().min(MAX_NAME - suffix.len())]);
        }
        name
    }

    pub fn take(&mut self, name: &str) {
        self.0.insert(bare_name(name));
    }
}

/// The valid name that is nearest to `wanted`.
pub fn valid(wanted: &str) -> String {
    let words = wanted.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
    let plain = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let name: String = plain.chars().skip_while(|c| !c.is_ascii_alphanumeric()).take(MAX_NAME).collect();
    if name.is_empty() { "unnamed".into() } else { name }
}
