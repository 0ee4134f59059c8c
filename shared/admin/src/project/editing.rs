//! Changing an owner's files, with their comments and their layout kept.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table, TableLike};

/// A file that does not exist yet is empty.
pub(super) fn read(path: &Path) -> Result<String> {
    if !path.exists() {
        return Ok(String::new());
    }
    fs::read_to_string(path).with_context(|| format!("cannot read {} as UTF-8 text", path.display()))
}

pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// `text` with each of `tables` added at its end, under its path.
pub(super) fn with_tables(text: &str, tables: Vec<(Vec<&str>, Table)>) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    // A comment at the end is about what it follows.
    let mut comments = document.trailing().as_str().unwrap_or_default().to_owned();
    document.set_trailing("");
    for (index, (path, mut table)) in tables.into_iter().enumerate() {
        let gap = if document.is_empty() && comments.is_empty() { "" } else { "\n" };
        table.decor_mut().set_prefix(std::mem::take(&mut comments) + gap);
        table.set_position(Some(i32::MAX as isize + index as isize));
        let (name, parents) = path.split_last().context("a table needs a name")?;
        let mut parent: &mut dyn TableLike = document.as_table_mut();
        for key in parents {
            let mut implicit = Table::new();
            implicit.set_implicit(true);
            let child = parent.entry(key).or_insert(Item::Table(implicit));
            parent = child.as_table_like_mut().with_context(|| format!("{key} is no table"))?;
        }
        parent.insert(name, Item::Table(table));
    }
    // The editor writes neither of these back.
    let mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(document.to_string().lines().fold(mark.into(), |text: String, line| text + line + ending))
}
