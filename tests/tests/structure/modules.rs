//! Reads a crate's modules, and which of them each one uses.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::{Item, UseTree, Visibility};

/// A path from the crate's root, or as it is written.
type Names = Vec<String>;

#[derive(Default)]
struct Module {
    /// What its `use` items bring in, by the name that each then has.
    imports: BTreeMap<String, Names>,
    /// The paths that its code names. A re-export is not among them, since it makes no use of what it names.
    paths: Vec<Names>,
}

#[derive(Default)]
pub struct Modules(BTreeMap<Names, Module>);

impl Modules {
    /// The modules of the crate whose root is the file at `root`, without their unit tests.
    pub fn read(root: &Path) -> Self {
        let mut modules = Self::default();
        modules.add(root, root.parent().unwrap(), Vec::new());
        modules
    }

    fn add(&mut self, file: &Path, folder: &Path, name: Names) {
        let (text, mut module) = (fs::read_to_string(file).unwrap(), Module::default());
        for item in syn::parse_file(&text).unwrap().items {
            match item {
                Item::Mod(child) if child.ident == "tests" => {}
                Item::Mod(child) if child.content.is_none() => {
                    let (folder, own) = (folder.join(child.ident.to_string()), child.ident.to_string());
                    let file = Some(folder.join("mod.rs")).filter(|file| file.exists());
                    self.add(&file.unwrap_or(folder.with_extension("rs")), &folder, [&name[..], &[own]].concat());
                }
                Item::Use(item) => {
                    for (alias, path) in flatten(&item.tree, &[]) {
                        module.paths.extend(matches!(item.vis, Visibility::Inherited).then(|| path.clone()));
                        module.imports.insert(alias, path);
                    }
                }
                other => add_paths(quote::ToTokens::into_token_stream(other), &mut module.paths),
            }
        }
        self.0.insert(name, module);
    }

    /// The module that defines what `path` names in the module `from`. None if that is in another crate.
    fn resolve(&self, from: &[String], path: &[String]) -> Option<Names> {
        let mut at = from.to_vec();
        for (index, step) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(step)].concat();
            match step.as_str() {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => at = child,
                _ => {
                    return match self.0[&at]
                        .imports
                        .get(step)
                        .filter(|imported| imported[0] != *step || imported.len() > 1 && self.0.contains_key(&child))
                    {
                        Some(imported) => self.resolve(&at, &[imported, &path[index + 1..]].concat()),
                        None => Some(at).filter(|_| index > 0),
                    };
                }
            }
        }
        Some(at)
    }

    /// The other modules that each one uses. A module also uses each sibling that anything inside it reaches into.
    pub fn uses(&self) -> BTreeMap<String, BTreeSet<String>> {
        let shown = |name: &[String]| name.iter().fold("crate".to_owned(), |path, step| format!("{path}::{step}"));
        let mut uses: BTreeMap<_, _> = self.0.keys().map(|name| (shown(name), BTreeSet::new())).collect();
        let mut add = |user: &[String], used: &[String]| uses.get_mut(&shown(user)).unwrap().insert(shown(used));
        for (name, module) in &self.0 {
            for used in module.paths.iter().filter_map(|path| self.resolve(name, path)).filter(|used| used != name) {
                add(name, &used);
                if let Some(fork) = name.iter().zip(&used).position(|(own, other)| own != other) {
                    add(&name[..=fork], &used[..=fork]);
                }
            }
        }
        uses
    }
}

/// Each name that `tree` imports, with its path.
fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<(String, Names)> {
    let with = |step: &syn::Ident| [prefix, &[step.to_string()]].concat();
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &with(&path.ident)),
        UseTree::Group(group) => group.items.iter().flat_map(|tree| flatten(tree, prefix)).collect(),
        UseTree::Name(name) if name.ident == "self" => vec![(prefix[prefix.len() - 1].clone(), prefix.into())],
        UseTree::Name(name) => vec![(name.ident.to_string(), with(&name.ident))],
        UseTree::Rename(rename) => vec![(rename.rename.to_string(), with(&rename.ident))],
        UseTree::Glob(_) => vec![("*".into(), prefix.into())],
    }
}

/// Adds every path in `tokens`, inside macros too. A field or a method after a dot is none.
fn add_paths(tokens: TokenStream, paths: &mut Vec<Names>) {
    let (mut colons, mut is_member) = (0, false);
    let mut found: Vec<Names> = Vec::new();
    for token in tokens {
        match &token {
            TokenTree::Ident(name) if colons == 2 => {
                found.last_mut().into_iter().for_each(|path| path.push(name.to_string()))
            }
            TokenTree::Ident(name) if !is_member => found.push(vec![name.to_string()]),
            TokenTree::Group(group) => add_paths(group.stream(), paths),
            _ => {}
        }
        let mark = if let TokenTree::Punct(mark) = token { mark.as_char() } else { ' ' };
        (colons, is_member) = (if mark == ':' { colons + 1 } else { 0 }, mark == '.');
    }
    // A lone word in lower case is a variable, which may have a module's name.
    paths.extend(found.into_iter().filter(|path| path.len() > 1 || path[0].starts_with(char::is_uppercase)));
}
