//! The shape of the code, as `ARCHITECTURE.md` describes it.

#![allow(clippy::unwrap_used, reason = "a test's helper fails by panicking")]

mod modules;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use modules::Modules;

/// Each crate's folder, and the crates that it may depend on beside whatever those may.
const LAYERS: [(&str, &[&str]); 16] = [
    ("shared/providers", &[]),
    ("shared/core", &["providers"]),
    ("shared/deploy", &["core"]),
    ("shared/config", &["deploy"]),
    ("shared/gateway", &["config"]),
    ("shared/aws", &["gateway"]),
    ("shared/script", &["gateway"]),
    ("shared/local", &["script"]),
    ("shared/handlers", &["gateway"]),
    ("shared/admin", &["script"]),
    ("shared/web", &["admin"]),
    ("functions", &["aws", "handlers", "web"]),
    ("cli", &["aws", "local", "handlers", "web"]),
    ("app", &["functions", "cli"]),
    ("tests", &["local", "handlers"]),
    ("bench", &["local"]),
];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn read_toml(path: &Path) -> toml::Table {
    fs::read_to_string(root().join(path)).unwrap().parse().unwrap()
}

/// The dependencies of the crate in `folder`, but for those of its tests.
fn dependencies(folder: &str) -> BTreeSet<String> {
    let manifest = read_toml(&Path::new(folder).join("Cargo.toml"));
    let tables = ["dependencies", "build-dependencies"].into_iter().filter_map(|key| manifest.get(key)?.as_table());
    tables.flat_map(|table| table.keys().cloned()).collect()
}

fn may_use(folder: &str) -> BTreeSet<String> {
    let (_, below) = LAYERS.iter().find(|(known, _)| *known == folder).unwrap();
    let with_its_own = |name: &&str| {
        let (folder, _) = LAYERS.iter().find(|(folder, _)| folder.trim_start_matches("shared/") == *name).unwrap();
        may_use(folder).into_iter().chain([if *name == "cli" { "landfall".into() } else { format!("landfall-{name}") }])
    };
    below.iter().flat_map(with_its_own).collect()
}

/// Every package that the crates in `folders` are built from, as far as the lock file tells.
fn all_packages(folders: &[&str]) -> BTreeSet<String> {
    let lock = read_toml(Path::new("Cargo.lock"));
    let (mut found, mut next) = (BTreeSet::new(), Vec::from_iter(folders.iter().flat_map(|it| dependencies(it))));
    while let Some(name) = next.pop() {
        // One of ours has the dependencies of its tests there too.
        if found.insert(name.clone()) && !name.starts_with("landfall") {
            let packages = lock["package"].as_array().unwrap().iter().filter(|it| it["name"].as_str() == Some(&name));
            let named = packages.filter_map(|package| package.get("dependencies")?.as_array()).flatten();
            next.extend(named.filter_map(|it| Some(it.as_str()?.split(' ').next()?.to_owned())));
        }
    }
    found
}

/// A way from `start` back to itself, if there is one.
fn circle(uses: &BTreeMap<String, BTreeSet<String>>, start: &str) -> Option<Vec<String>> {
    let (mut seen, mut ways) = (BTreeSet::new(), vec![vec![start.to_owned()]]);
    while let Some(way) = ways.pop() {
        for next in &uses[way.last()?] {
            let longer = [&way[..], std::slice::from_ref(next)].concat();
            if next == start {
                return Some(longer);
            }
            ways.extend(seen.insert(next).then_some(longer));
        }
    }
    None
}

fn first_circle(crate_root: &Path) -> Option<String> {
    let uses = Modules::read(crate_root).uses();
    uses.keys().find_map(|start| circle(&uses, start)).map(|way| way.join(" -> "))
}

#[test]
fn no_crate_depends_on_one_above_it() {
    for folder in fs::read_dir(root().join("shared")).unwrap() {
        let folder = format!("shared/{}", folder.unwrap().file_name().display());
        assert!(LAYERS.iter().any(|(known, _)| *known == folder), "give {folder} its place in LAYERS");
    }
    for (folder, _) in LAYERS {
        let ours = dependencies(folder).into_iter().filter(|name| name.starts_with("landfall"));
        let upward: Vec<_> = ours.filter(|name| !may_use(folder).contains(name)).collect();
        assert!(upward.is_empty(), "{folder} may not depend on {upward:?}");
    }
    assert!(!dependencies("shared/gateway").contains("landfall-deploy"), "the gateway knows nothing of deploying");
}

#[test]
fn the_rules_are_built_with_no_runtime_and_no_sdk() {
    let is_runtime = |name: &String| name == "tokio" || name.starts_with("aws-sdk");
    assert!(all_packages(&["shared/gateway"]).iter().any(is_runtime));
    assert_eq!(all_packages(&["shared/core", "shared/providers"]).into_iter().find(is_runtime), None);
}

#[test]
fn no_modules_form_a_circle() {
    let circles = LAYERS.iter().filter_map(|(folder, _)| {
        let roots = ["lib.rs", "main.rs"].map(|file| root().join(folder).join("src").join(file));
        Some((folder, first_circle(roots.iter().find(|file| file.exists()).unwrap())?))
    });
    assert_eq!(Vec::from_iter(circles), []);
}

#[test]
fn a_circle_is_found_however_its_modules_name_each_other() {
    let folder = tempfile::tempdir().unwrap();
    let with = |b: &str| {
        let files =
            [("lib", "mod a; mod b; pub use a::A;"), ("a", "use crate::b::{self, B}; pub struct A(B);"), ("b", b)];
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(format!("{name}.rs")), text).unwrap());
        first_circle(&folder.path().join("lib.rs"))
    };
    assert_eq!(with("pub struct B; fn f(a: u8) {} #[cfg(test)] mod tests { use crate::A; }"), None);
    for b in ["use crate::A;", "use super::a::*;", "fn f() { vec![crate::a::A::new()]; }", "fn f() { use crate::A; }"] {
        assert_eq!(with(b).as_deref(), Some("crate::a -> crate::b -> crate::a"), "{b}");
    }
}

#[test]
fn a_circle_is_found_between_modules_whose_files_form_none() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("a")).unwrap();
    for (name, text) in [
        ("lib", "mod a; mod b;"),
        ("a", "pub mod high; pub mod low;"),
        ("a/high", "use crate::b::B;"),
        ("a/low", "pub struct Low;"),
        ("b", "pub struct B(crate::a::low::Low);"),
    ] {
        fs::write(folder.path().join(format!("{name}.rs")), text).unwrap();
    }
    assert_eq!(first_circle(&folder.path().join("lib.rs")).as_deref(), Some("crate::a -> crate::b -> crate::a"));
}
