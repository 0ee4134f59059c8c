//! Hashes by which a running gateway's configuration is compared with a file's, table by table.

use std::collections::{BTreeMap, BTreeSet};

use crate::Source;
use crate::values::hash;

/// A hash of the values in each of `sources.<name>`, `destinations.<name>` and `stack`.
pub type Fingerprints = BTreeMap<String, String>;

pub(crate) fn of(settings: &toml::Table, sources: &BTreeMap<String, Source>) -> Fingerprints {
    let tables = |kind| settings.get(kind).and_then(toml::Value::as_table).into_iter().flatten();
    // What is disabled does not run, so it counts as absent.
    let enabled = |kind| {
        tables(kind).filter_map(|(name, table)| {
            let mut table = table.as_table()?.clone();
            (table.remove("enabled") != Some(false.into())).then_some((name, table))
        })
    };
    let mut texts = BTreeMap::new();
    for (name, mut table) in enabled("sources") {
        // Only commands read it, so changing it needs no deploy.
        table.remove("api_url");
        let schema = sources.get(name).and_then(|source| source.schema.as_ref());
        texts.insert(format!("sources.{name}"), format!("{table}{}", schema.map_or("", |schema| &schema.fingerprint)));
    }
    texts.extend(enabled("destinations").map(|(name, table)| (format!("destinations.{name}"), table.to_string())));
    texts.insert("stack".into(), tables("stack").map(|(key, value)| format!("{key} = {value}\n")).collect());
    texts.into_iter().map(|(name, text)| (name, hash(&text))).collect()
}

/// The tables in which two configurations differ, each as `[sources.name]`.
pub fn differences(one: &Fingerprints, other: &Fingerprints) -> Vec<String> {
    let names: BTreeSet<_> = one.keys().chain(other.keys()).collect();
    names.into_iter().filter(|name| one.get(*name) != other.get(*name)).map(|name| format!("[{name}]")).collect()
}
